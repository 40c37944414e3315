//! The C structs of DLPack.

use std::ffi::c_void;
use std::fmt;

use crate::types::{Class, Number};

/// `kDLCUDA`.
pub(super) const CUDA: i32 = 2;
pub(super) const READ_ONLY: u64 = 1;

/// `DLTensor`.
#[derive(Clone, Copy)]
#[repr(C)]
pub(super) struct Description {
    pub data: *mut c_void,
    /// Its type and its ordinal.
    pub device: [i32; 2],
    pub rank: i32,
    pub data_type: DlDataType,
    pub shape: *const i64,
    /// Null stands for row-major order with no gaps.
    pub strides: *const i64,
    pub byte_offset: u64,
}

/// `DLManagedTensorVersioned`. Every version starts with the first three fields.
#[repr(C)]
pub(super) struct Versioned {
    pub version: [u32; 2],
    pub manager: *mut c_void,
    pub deleter: Option<unsafe extern "C" fn(*mut Versioned)>,
    pub flags: u64,
    pub description: Description,
}

/// `DLManagedTensor`, the older form.
#[repr(C)]
pub(super) struct Unversioned {
    pub description: Description,
    pub manager: *mut c_void,
    pub deleter: Option<unsafe extern "C" fn(*mut Unversioned)>,
}

/// The type of a tensor's elements: DLPack's `DLDataType`. It displays as NumPy's name for it.
///
/// ```
/// assert_eq!(cuda_rs::DlDataType::of::<f32>().to_string(), "float32");
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[repr(C)]
pub struct DlDataType {
    /// A `DLDataTypeCode`, such as 2 for `kDLFloat`.
    pub code: u8,
    /// The bits of each lane.
    pub bits: u8,
    /// The lanes of each element: 1, except in vector types.
    pub lanes: u16,
}

impl DlDataType {
    /// The type of `T`s.
    pub fn of<T: Number>() -> Self {
        let code = match T::CLASS {
            Class::Signed => 0,
            Class::Unsigned => 1,
            Class::Float => 2,
            Class::Bfloat => 4,
            Class::Bool => 6,
            Class::E4M3 => 10,
            Class::E5M2 => 12,
        };
        Self { code, bits: size_of::<T>() as u8 * 8, lanes: 1 }
    }
}

impl fmt::Display for DlDataType {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { code, bits, lanes } = *self;
        match code {
            0 => write!(f, "int{bits}"),
            1 => write!(f, "uint{bits}"),
            2 => write!(f, "float{bits}"),
            4 => write!(f, "bfloat{bits}"),
            5 => write!(f, "complex{bits}"),
            6 => write!(f, "bool"),
            10 => write!(f, "float8_e4m3fn"),
            12 => write!(f, "float8_e5m2"),
            _ => write!(f, "type {code} of {bits} bits"),
        }?;
        if lanes == 1 { Ok(()) } else { write!(f, "x{lanes}") }
    }
}
