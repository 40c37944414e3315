//! Typed arrays, held as bit patterns.

/// What an element is. Integers need no sign, as they are only ever compared for equality.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Type {
    B8,
    B16,
    B32,
    B64,
    F16,
    Bf16,
    F32,
    F64,
}

/// The layout of a floating-point type.
#[derive(Clone, Copy)]
pub struct Format {
    pub exponent: u32,
    pub fraction: u32,
}

impl Type {
    pub fn bytes(self) -> usize {
        match self {
            Self::B8 => 1,
            Self::B16 | Self::F16 | Self::Bf16 => 2,
            Self::B32 | Self::F32 => 4,
            Self::B64 | Self::F64 => 8,
        }
    }

    pub fn bits(self) -> u32 {
        self.bytes() as u32 * 8
    }

    pub fn mask(self) -> u64 {
        u64::MAX >> (64 - self.bits())
    }

    pub fn format(self) -> Option<Format> {
        let exponent = match self {
            Self::F16 => 5,
            Self::Bf16 | Self::F32 => 8,
            Self::F64 => 11,
            _ => return None,
        };
        Some(Format { exponent, fraction: self.bits() - 1 - exponent })
    }

    pub fn is_nan(self, bits: u64) -> bool {
        self.format().is_some_and(|format| format.magnitude(bits) > format.infinity())
    }
}

impl Format {
    pub fn sign(self) -> u64 {
        1 << (self.exponent + self.fraction)
    }

    pub fn magnitude(self, bits: u64) -> u64 {
        bits & (self.sign() - 1)
    }

    pub fn infinity(self) -> u64 {
        self.sign() - (1 << self.fraction)
    }

    pub fn bias(self) -> i32 {
        (1 << (self.exponent - 1)) - 1
    }

    /// The bits of two to a power, clamped between zero and infinity.
    pub fn power(self, exponent: i32) -> u64 {
        ((exponent + self.bias()).clamp(0, 2 * self.bias() + 1) as u64) << self.fraction
    }

    /// The value of a finite number.
    pub fn value(self, bits: u64) -> f64 {
        let field = (self.magnitude(bits) >> self.fraction) as i32;
        let fraction = (bits % (1 << self.fraction)) as f64 / (1u64 << self.fraction) as f64;
        let size = (fraction + f64::from(field.min(1))) * 2f64.powi(field.max(1) - self.bias());
        if bits & self.sign() == 0 { size } else { -size }
    }
}

#[derive(Clone, PartialEq)]
pub struct Data {
    pub ty: Type,
    pub elements: Vec<u64>,
}

impl Data {
    pub fn new(ty: Type, elements: impl IntoIterator<Item = u64>) -> Self {
        let mask = ty.mask();
        Self { ty, elements: elements.into_iter().map(|bits| bits & mask).collect() }
    }

    pub fn from_bytes(ty: Type, bytes: &[u8]) -> Self {
        let element = |bytes: &[u8]| {
            let mut word = [0; 8];
            word[..bytes.len()].copy_from_slice(bytes);
            u64::from_le_bytes(word)
        };
        Self { ty, elements: bytes.chunks(ty.bytes()).map(element).collect() }
    }

    pub fn to_bytes(&self) -> Vec<u8> {
        let width = self.ty.bytes();
        let mut bytes = Vec::with_capacity(self.elements.len() * width);
        for element in &self.elements {
            bytes.extend_from_slice(&element.to_le_bytes()[..width]);
        }
        bytes
    }

    pub fn hex(&self, index: usize) -> String {
        format!("{:01$x}", self.elements[index], self.ty.bytes() * 2)
    }
}
