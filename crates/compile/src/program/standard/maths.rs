//! The overloads of the maths functions. All of them would add a third to the time of a small
//! compile, so a source gets those that it can name.

use std::collections::BTreeSet;

/// The functions, by the macro of `math.h` that declares their overloads.
const FUNCTIONS: [(&str, &str); 6] = [
    (
        "MIXED",
        "acos acosh asin asinh atan atan2 atanh cbrt ceil copysign cos cosh erf erfc exp exp2 \
         expm1 fabs fdim floor fma fmax fmin fmod hypot ilogb lgamma llrint llround log log10 \
         log1p log2 logb lrint lround nearbyint nextafter remainder rint round sin sinh sqrt tan \
         tanh tgamma trunc",
    ),
    ("BY_INT", "ldexp scalbn"),
    ("BY_LONG", "scalbln"),
    ("AS_IS", "frexp modf nan remquo"),
    ("TEST", "isfinite isinf isnan signbit"),
    ("POWER", "pow"),
];

/// The declarations for a source with these identifiers, or for any source if there is no list.
pub(super) fn declarations(identifiers: Option<&BTreeSet<String>>) -> String {
    let is_named = |function: &&str| {
        identifiers
            .is_none_or(|all| all.contains(*function) || all.contains(&format!("{function}f")))
    };
    let mut text = String::new();
    for (kind, functions) in FUNCTIONS {
        for function in functions.split(' ').filter(is_named) {
            text += &format!("__CUDA_RS_{kind}({function})\n");
        }
    }
    if text.is_empty() { text } else { super::join_lines(include_str!("include/math.h")) + &text }
}
