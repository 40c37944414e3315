//! Floating point in every format and rounding mode.
//!
//! Operands are `f64`, which holds any value of any format exactly. Results are bits.

mod arithmetic;
mod format;

pub use arithmetic::{add, div, fma, mul, sqrt};
pub use format::{Format, Rounding};
