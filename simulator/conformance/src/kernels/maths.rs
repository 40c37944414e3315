//! The maths library's functions, on ordinary, huge, tiny and special arguments.

use crate::case::{Case, Code, Program};
use crate::compare::{Nans, Tolerance, absolute, ulps};
use crate::data::{Data, Type};
use crate::inputs::{Fill, Rng, real, reals};

const EXACT: u64 = 0;

/// Each function, the range of its ordinary arguments, and its tolerances in ulps for `f32` and for
/// `f64`. It is exact if it is defined so, as `fmod` is, or if its PTX has no approximate
/// instruction and nothing for ptxas to fuse.
const FUNCTIONS: &[(&str, f64, f64, [u64; 2])] = &[
    ("sin", -20.0, 20.0, [EXACT, EXACT]),
    ("cos", -20.0, 20.0, [EXACT, EXACT]),
    ("tan", -20.0, 20.0, [2, 1]),
    ("sinpi", -4.0, 4.0, [EXACT, EXACT]),
    ("asin", -1.0, 1.0, [2, 1]),
    ("acos", -1.0, 1.0, [2, 1]),
    ("atan", -5.0, 5.0, [2, 1]),
    ("atan2", -5.0, 5.0, [EXACT, EXACT]),
    ("sinh", -9.0, 9.0, [2, EXACT]),
    ("cosh", -9.0, 9.0, [2, 1]),
    ("tanh", -3.0, 3.0, [2, 1]),
    ("asinh", -9.0, 9.0, [2, 1]),
    ("exp", -100.0, 90.0, [2, EXACT]),
    ("exp2", -150.0, 130.0, [2, EXACT]),
    ("exp10", -40.0, 40.0, [2, EXACT]),
    ("expm1", -2.0, 2.0, [1, EXACT]),
    ("pow", 0.0, 12.0, [2, 1]),
    ("log", 0.0, 9.0, [EXACT, 1]),
    ("log2", 0.0, 9.0, [EXACT, 1]),
    ("log10", 0.0, 9.0, [EXACT, 1]),
    ("log1p", -1.0, 2.0, [EXACT, 1]),
    ("sqrt", 0.0, 9.0, [EXACT, EXACT]),
    ("rsqrt", 0.0, 9.0, [2, 1]),
    ("cbrt", -99.0, 99.0, [1, 1]),
    ("hypot", -9.0, 9.0, [EXACT, 1]),
    ("erf", -3.0, 3.0, [2, 1]),
    ("erfc", -2.0, 9.0, [2, 2]),
    ("erfinv", -1.0, 1.0, [2, 2]),
    ("tgamma", -5.0, 30.0, [2, 2]),
    ("lgamma", 0.0, 30.0, [2, 2]),
    ("fmod", -99.0, 99.0, [EXACT, EXACT]),
    ("remainder", -99.0, 99.0, [EXACT, EXACT]),
    ("nextafter", -9.0, 9.0, [EXACT, EXACT]),
    ("fdim", -9.0, 9.0, [EXACT, EXACT]),
    ("round", -9.0, 9.0, [EXACT, EXACT]),
    ("rint", -9.0, 9.0, [EXACT, EXACT]),
    ("logb", -9.0, 9.0, [EXACT, EXACT]),
    ("ldexp", -160.0, 160.0, [EXACT, EXACT]),
];

const INEXACT: &str = "it starts from an approximate instruction, or has a product to fuse";

/// The fast intrinsics, within the ranges for which their errors are documented.
const FAST: &[(&str, f64, f64, Option<Tolerance>)] = &[
    ("sin", -3.0, 3.0, Some(absolute(3.6e-7, "__sinf is good to 2^-21.41"))),
    ("cos", -3.0, 3.0, Some(absolute(4.2e-7, "__cosf is good to 2^-21.19"))),
    ("exp", -20.0, 20.0, Some(ulps(2, "ex2.approx"))),
    ("log", 0.0, 50.0, Some(ulps(3, "lg2.approx, then a product").or_absolute(3.6e-7))),
    ("pow", 0.5, 3.0, Some(ulps(6, "ex2.approx magnifies the error of y * lg2.approx"))),
    ("divide", -9.0, 9.0, Some(ulps(2, "div.approx"))),
    ("saturate", -1.0, 2.0, None),
];

pub fn cases() -> Vec<Case> {
    let mut all = Vec::new();
    for &(name, low, high, bounds) in FUNCTIONS {
        for (ty, bound) in [Type::F32, Type::F64].into_iter().zip(bounds) {
            let tolerance = (bound != EXACT).then_some(ulps(bound, INEXACT));
            let fill = |len, operand| arguments(ty, len, operand, low, high);
            all.push(case(&format!("{name}_f{}", ty.bits()), ty, tolerance, fill));
        }
    }
    for &(name, low, high, tolerance) in FAST {
        let fill = |len, _| reals(Type::F32, len, low, high);
        all.push(case(&format!("fast_{name}"), Type::F32, tolerance, fill));
    }
    all
}

fn case<F: Fill>(
    name: &str,
    ty: Type,
    tolerance: Option<Tolerance>,
    fill: impl Fn(usize, usize) -> F,
) -> Case {
    // Every value is recorded where there is a tolerance, so such a case has few.
    let len = if tolerance.is_some() { 48 } else { 512 };
    let case = cuda!("maths.cu").case(name, 1, len as u32);
    let mut case = case.input(fill(len, 0)).input(fill(len, 1)).output(ty, len);
    (case.nans, case.tolerance) = (Nans::Unspecified, tolerance);
    case
}

/// Special values first. Of the rest, a quarter are of any size and the others are in the range.
fn arguments(ty: Type, len: usize, operand: usize, low: f64, high: f64) -> impl Fill {
    let infinity = f64::INFINITY;
    let mut special =
        [0.0, -0.0, 1.0, -1.0, 2.5, 1e-40, 1e6, -3e9, 1e22, infinity, -infinity, f64::NAN];
    special.rotate_left(operand * 3);
    move |rng: &mut Rng| {
        let element = |index: usize| match special.get(index) {
            Some(&value) => real(ty, value),
            None if index % 4 == 0 => rng.bits(),
            None => real(ty, rng.between(low, high)),
        };
        Data::new(ty, (0..len).map(element))
    }
}
