//! The objects that describe a matrix, an operation and a caller's preferences, with their
//! attributes. The numbers are those of `cublasLt.h`.

use crate::element::Element;
use crate::status::{Result, Status, require_supported, require_valid};

/// An object that has a `SetAttribute` function.
pub trait Descriptor {
    fn set(&mut self, attribute: u32, value: &[u8]) -> Result;
}

fn read_32(value: &[u8]) -> Result<u32> {
    value.try_into().map(u32::from_ne_bytes).or(Err(Status::INVALID_VALUE))
}

fn read_64(value: &[u8]) -> Result<u64> {
    value.try_into().map(u64::from_ne_bytes).or(Err(Status::INVALID_VALUE))
}

/// A batch of column-major matrices. The strides are in elements.
#[derive(Clone, Copy, PartialEq)]
#[repr(C)]
pub struct Layout {
    pub element: Element,
    pub rows: usize,
    pub columns: usize,
    pub leading: usize,
    pub batches: usize,
    pub batch_stride: usize,
}

impl Layout {
    /// One matrix with no gaps.
    pub fn packed(element: Element, rows: usize, columns: usize) -> Self {
        Self { element, rows, columns, leading: rows, batches: 1, batch_stride: 0 }
    }

    pub fn new(element: u32, rows: usize, columns: usize, leading: isize) -> Result<Self> {
        let leading = usize::try_from(leading).or(Err(Status::INVALID_VALUE))?;
        Ok(Self { leading, ..Self::packed(Element::from_raw(element)?, rows, columns) })
    }
}

impl Descriptor for Layout {
    fn set(&mut self, attribute: u32, value: &[u8]) -> Result {
        const BATCH_COUNT: u32 = 5;
        const STRIDED_BATCH_OFFSET: u32 = 6;
        match attribute {
            BATCH_COUNT => self.batches = read_32(value)? as usize,
            STRIDED_BATCH_OFFSET => {
                let stride = read_64(value)? as i64;
                self.batch_stride = stride.try_into().or(Err(Status::NOT_SUPPORTED))?;
            }
            _ => return Err(Status::NOT_SUPPORTED),
        }
        Ok(())
    }
}

/// Whether an input is multiplied as it is stored.
#[derive(Clone, Copy, PartialEq)]
#[repr(u64)]
pub enum Form {
    Plain,
    Transposed,
}

impl Form {
    fn from_raw(raw: u32) -> Result<Self> {
        match raw {
            0 => Ok(Self::Plain),
            1 => Ok(Self::Transposed),
            _ => Err(Status::NOT_SUPPORTED),
        }
    }

    /// The rows and the columns of an input as it is multiplied.
    pub fn shape(self, layout: &Layout) -> (usize, usize) {
        match self {
            Self::Plain => (layout.rows, layout.columns),
            Self::Transposed => (layout.columns, layout.rows),
        }
    }
}

#[derive(Clone, Copy)]
#[repr(u64)]
pub enum Activation {
    None,
    Relu,
    Gelu,
}

/// A `cublasLtMatmulDesc_t`.
pub struct Operation {
    /// The type of the sums, of the epilogue, and of `alpha` and `beta`.
    pub sum: Element,
    pub allows_tf32: bool,
    pub forms: [Form; 2],
    pub activation: Activation,
    pub has_bias: bool,
    pub bias: u64,
    pub bias_element: Option<Element>,
    /// The addresses of the inputs' scales, or 0.
    pub scales: [u64; 2],
}

impl Operation {
    pub fn new(compute_type: u32, scale_type: u32) -> Result<Self> {
        const COMPUTE_32F: u32 = 68;
        const COMPUTE_32F_PEDANTIC: u32 = 69;
        const COMPUTE_64F: u32 = 70;
        const COMPUTE_32F_FAST_TF32: u32 = 77;
        let sum = match compute_type {
            COMPUTE_32F | COMPUTE_32F_PEDANTIC | COMPUTE_32F_FAST_TF32 => Element::F32,
            COMPUTE_64F => Element::F64,
            _ => return Err(Status::NOT_SUPPORTED),
        };
        require_supported(Element::from_raw(scale_type)? == sum)?;
        let is_tf32_forced = std::env::var_os("NVIDIA_TF32_OVERRIDE").is_some_and(|on| on == "1");
        let allows_tf32 = match compute_type {
            COMPUTE_32F => is_tf32_forced,
            _ => compute_type == COMPUTE_32F_FAST_TF32,
        };
        Ok(Self {
            sum,
            allows_tf32,
            forms: [Form::Plain; 2],
            activation: Activation::None,
            has_bias: false,
            bias: 0,
            bias_element: None,
            scales: [0; 2],
        })
    }

    fn set_epilogue(&mut self, epilogue: u32) -> Result {
        const DEFAULT: u32 = 1;
        const RELU: u32 = 2;
        const BIAS: u32 = 4;
        const RELU_BIAS: u32 = RELU | BIAS;
        const GELU: u32 = 32;
        const GELU_BIAS: u32 = GELU | BIAS;
        self.activation = match epilogue {
            DEFAULT | BIAS => Activation::None,
            RELU | RELU_BIAS => Activation::Relu,
            GELU | GELU_BIAS => Activation::Gelu,
            _ => return Err(Status::NOT_SUPPORTED),
        };
        self.has_bias = epilogue & BIAS != 0;
        Ok(())
    }
}

impl Descriptor for Operation {
    fn set(&mut self, attribute: u32, value: &[u8]) -> Result {
        const TRANSA: u32 = 3;
        const TRANSB: u32 = 4;
        const EPILOGUE: u32 = 7;
        const BIAS_POINTER: u32 = 8;
        const A_SCALE_POINTER: u32 = 17;
        const B_SCALE_POINTER: u32 = 18;
        const BIAS_DATA_TYPE: u32 = 26;
        match attribute {
            TRANSA => self.forms[0] = Form::from_raw(read_32(value)?)?,
            TRANSB => self.forms[1] = Form::from_raw(read_32(value)?)?,
            EPILOGUE => self.set_epilogue(read_32(value)?)?,
            BIAS_POINTER => self.bias = read_64(value)?,
            A_SCALE_POINTER => self.scales[0] = read_64(value)?,
            B_SCALE_POINTER => self.scales[1] = read_64(value)?,
            BIAS_DATA_TYPE => self.bias_element = Some(Element::from_raw(read_32(value)?)?),
            _ => return Err(Status::NOT_SUPPORTED),
        }
        Ok(())
    }
}

/// A `cublasLtMatmulPreference_t`.
pub struct Preference {
    pub largest_workspace: usize,
    /// Whether the parts of a split sum may be kept in the type of the sums.
    pub allows_split: bool,
    /// What the caller promises of the addresses of A, B, C and D, in bytes.
    pub alignments: [u64; 4],
}

impl Default for Preference {
    fn default() -> Self {
        Self { largest_workspace: 0, allows_split: true, alignments: [256; 4] }
    }
}

impl Descriptor for Preference {
    fn set(&mut self, attribute: u32, value: &[u8]) -> Result {
        const MAX_WORKSPACE_BYTES: u32 = 1;
        const REDUCTION_SCHEME_MASK: u32 = 3;
        const MIN_ALIGNMENT_A_BYTES: u32 = 5;
        const MIN_ALIGNMENT_D_BYTES: u32 = 8;
        const SCHEME_COMPUTE_TYPE: u32 = 2;
        match attribute {
            MAX_WORKSPACE_BYTES => self.largest_workspace = read_64(value)? as usize,
            REDUCTION_SCHEME_MASK => self.allows_split = read_32(value)? & SCHEME_COMPUTE_TYPE != 0,
            MIN_ALIGNMENT_A_BYTES..=MIN_ALIGNMENT_D_BYTES => {
                let alignment = read_32(value)?;
                require_valid(alignment.is_power_of_two())?;
                self.alignments[(attribute - MIN_ALIGNMENT_A_BYTES) as usize] = alignment.into();
            }
            _ => return Err(Status::NOT_SUPPORTED),
        }
        Ok(())
    }
}
