//! How a case's results are summarised for a recording, and how new results are compared with that.

use crate::Result;
use crate::case::Case;
use crate::data::{Data, Type};
use crate::inputs::digest;

/// How much of a NaN result PTX specifies.
#[derive(Clone, Copy)]
pub enum Nans {
    /// Every bit: it is moved, or is the canonical NaN.
    Exact,
    /// Only that it is a NaN.
    Unspecified,
    /// The payload, if it came from the only NaN among the operands. This is the rule for `f64`.
    Propagated,
}

impl Nans {
    /// Normalises the bits of each NaN in an output that PTX leaves unspecified.
    pub fn normalize(self, inputs: &[&Data], output: &mut Data) {
        let (Some(format), ty) = (output.ty.format(), output.ty) else { return };
        let nans = output.elements.iter_mut().enumerate().filter(|(_, bits)| ty.is_nan(**bits));
        for (row, bits) in nans {
            let sources = inputs.iter().filter(|data| data.ty.is_nan(data.elements[row]));
            *bits = match self {
                Self::Exact => *bits,
                Self::Propagated if sources.count() == 1 => format.magnitude(*bits),
                Self::Unspecified | Self::Propagated => format.sign() - 1,
            };
        }
    }
}

/// How far a finite result may be from the recorded one. Meeting either bound is enough.
#[derive(Clone, Copy)]
pub struct Tolerance {
    ulps: u64,
    absolute: f64,
    reason: &'static str,
}

pub const fn ulps(ulps: u64, reason: &'static str) -> Tolerance {
    Tolerance { ulps, absolute: 0.0, reason }
}

pub const fn absolute(absolute: f64, reason: &'static str) -> Tolerance {
    ulps(0, reason).or_absolute(absolute)
}

impl Tolerance {
    pub const fn or_absolute(self, absolute: f64) -> Self {
        Self { absolute, ..self }
    }

    fn admits(self, ty: Type, got: u64, want: u64) -> bool {
        let finite = |bits| ty.format().filter(|f| f.magnitude(bits) < f.infinity());
        let Some(format) = finite(got).and(finite(want)) else { return got == want };
        let same_sign = (got ^ want) & format.sign() == 0;
        (same_sign && got.abs_diff(want) <= self.ulps)
            || (format.value(got) - format.value(want)).abs() < self.absolute
    }
}

/// A digest of an exact case's outputs, or else all their values.
pub fn summary(case: &Case, outputs: &[Data]) -> String {
    if case.tolerance.is_none() {
        let elements = outputs.iter().flat_map(|data| &data.elements);
        return format!("{:016x}", digest(elements.copied()));
    }
    cells(outputs).map(|(data, index)| data.hex(index)).collect::<Vec<_>>().join(" ")
}

fn cells(outputs: &[Data]) -> impl Iterator<Item = (&Data, usize)> {
    outputs.iter().flat_map(|data| (0..data.elements.len()).map(move |index| (data, index)))
}

/// Checks outputs against a recorded [`summary`].
pub fn check(case: &Case, outputs: &[Data], recorded: &str) -> Result<()> {
    let Some(tolerance) = case.tolerance else {
        let same = summary(case, outputs) == recorded;
        return if same { Ok(()) } else { Err("the bits differ from the recording".into()) };
    };
    if recorded.split(' ').count() != cells(outputs).count() {
        return Err("the recording has a different number of values".into());
    }
    let mut misses = Vec::new();
    for ((data, index), want) in cells(outputs).zip(recorded.split(' ')) {
        if !tolerance.admits(data.ty, data.elements[index], u64::from_str_radix(want, 16)?) {
            misses.push(format!("[{index}] is {}, not {want}", data.hex(index)));
        }
    }
    if misses.is_empty() {
        return Ok(());
    }
    let (Tolerance { ulps, absolute, reason }, count) = (tolerance, misses.len());
    let first = misses[..count.min(3)].join("; ");
    Err(format!("{count} beyond {ulps} ulps and {absolute:e} ({reason}): {first}").into())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn admits(tolerance: Tolerance, got: f32, want: f32) -> bool {
        tolerance.admits(Type::F32, got.to_bits().into(), want.to_bits().into())
    }

    #[test]
    fn a_tolerance_admits_its_bound_and_no_more() {
        assert!(admits(ulps(2, ""), 1.0 + 2.0 * f32::EPSILON, 1.0));
        assert!(!admits(ulps(2, ""), 1.0 + 3.0 * f32::EPSILON, 1.0));
        assert!(admits(absolute(0.5, ""), -0.2, 0.2));
        assert!(!admits(absolute(0.5, ""), -0.3, 0.3));
    }

    #[test]
    fn ulps_do_not_reach_infinity_a_nan_or_the_other_zero() {
        assert!(!admits(ulps(2, ""), f32::MAX, f32::INFINITY));
        assert!(!admits(ulps(u64::MAX, ""), f32::NAN, 1.0));
        assert!(!admits(ulps(2, ""), -0.0, 0.0));
    }

    #[test]
    fn a_payload_counts_only_where_one_operand_is_a_nan() {
        let nan = f64::NAN.to_bits() | 5;
        let (a, b) = (Data::new(Type::F64, [0, nan, nan]), Data::new(Type::F64, [0, 0, nan]));
        let mut output = Data::new(Type::F64, [nan; 3]);
        Nans::Propagated.normalize(&[&a, &b], &mut output);
        assert_eq!(output.elements, [u64::MAX >> 1, nan, u64::MAX >> 1]);
    }
}
