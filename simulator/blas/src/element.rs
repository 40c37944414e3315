//! The element types, and their conversions to and from `f64`, which holds any of their values.

use cuda_sim_ptx::{Format, Rounding};

use crate::status::{Result, Status};

/// The type of a matrix's elements, of a bias, or of a sum.
#[derive(Clone, Copy, PartialEq, Eq)]
#[repr(u64)]
pub enum Element {
    F64,
    F32,
    /// An `f32` that is rounded to TF32 when it is read.
    Tf32,
    F16,
    Bf16,
    E4M3,
    E5M2,
}

impl Element {
    /// The type that a `cudaDataType` names.
    pub fn from_raw(raw: u32) -> Result<Self> {
        match raw {
            0 => Ok(Self::F32),
            1 => Ok(Self::F64),
            2 => Ok(Self::F16),
            14 => Ok(Self::Bf16),
            28 => Ok(Self::E4M3),
            29 => Ok(Self::E5M2),
            _ => Err(Status::NOT_SUPPORTED),
        }
    }

    pub fn size(self) -> usize {
        match self {
            Self::F64 => 8,
            Self::F32 | Self::Tf32 => 4,
            Self::F16 | Self::Bf16 => 2,
            Self::E4M3 | Self::E5M2 => 1,
        }
    }

    fn format(self) -> Format {
        match self {
            Self::F64 => Format::F64,
            Self::F32 => Format::F32,
            Self::Tf32 => Format::TF32,
            Self::F16 => Format::F16,
            Self::Bf16 => Format::BF16,
            Self::E4M3 => Format::E4M3,
            Self::E5M2 => Format::E5M2,
        }
    }

    /// The nearest value of this type.
    pub fn round(self, value: f64) -> f64 {
        let format = self.format();
        format.decode(format.encode(value, Rounding::Nearest))
    }

    /// The values of the elements in `bytes`.
    pub fn decode(self, bytes: &[u8]) -> Vec<f64> {
        let single = |bytes: &[u8]| f64::from(f32::from_le_bytes(bytes.try_into().unwrap()));
        let any = |bytes: &[u8]| {
            let bits = bytes.iter().rfold(0, |bits, &byte| bits << 8 | u64::from(byte));
            self.format().decode(bits)
        };
        match self {
            // A model's time goes into this arm, which the compiler vectorises.
            Self::F32 => bytes.chunks_exact(4).map(single).collect(),
            Self::Tf32 => bytes.chunks_exact(4).map(|bytes| self.round(single(bytes))).collect(),
            _ => bytes.chunks_exact(self.size()).map(any).collect(),
        }
    }

    /// The bytes of the nearest elements. No output has the type `Tf32`.
    pub fn encode(self, values: &[f64]) -> Vec<u8> {
        let mut bytes = Vec::with_capacity(values.len() * self.size());
        for &value in values {
            let bits = self.format().encode(value, Rounding::Nearest);
            bytes.extend_from_slice(&bits.to_le_bytes()[..self.size()]);
        }
        bytes
    }
}
