//! Floating-point arithmetic, with each rounding mode, `ftz` and `sat`.

use super::{Form, family};
use crate::compare::{Nans, Tolerance, absolute, ulps};

const EXACT: &[(&str, &str, Nans)] = &[
    ("{add,sub,mul}{,.rn,.rz,.rm,.rp}{,.ftz}{,.sat}.f32", "T = T T", Nans::Unspecified),
    ("fma.{rn,rz,rm,rp}{,.ftz}{,.sat}.f32 mad.{rn,rz}.f32", "T = T T T", Nans::Unspecified),
    ("div.{rn,rz,rm,rp}{,.ftz}.f32", "T = T T", Nans::Unspecified),
    ("{rcp,sqrt}.{rn,rz,rm,rp}{,.ftz}.f32", "T = T", Nans::Unspecified),
    ("{add,sub,mul}{,.rn,.rz,.rm,.rp}.f64 div.{rn,rz,rm,rp}.f64", "T = T T", Nans::Propagated),
    ("fma.{rn,rz,rm,rp}.f64 mad.{rn,rz}.f64", "T = T T T", Nans::Propagated),
    ("{rcp,sqrt}.{rn,rz,rm,rp}.f64", "T = T", Nans::Propagated),
    (
        "{add,sub,mul}{,.rn}{,.ftz}{,.sat}.f16{,x2} {add,sub,mul}{,.rn}.bf16{,x2}",
        "T = T T",
        Nans::Unspecified,
    ),
    ("fma.rn{,.ftz}{,.sat}.f16{,x2} fma.rn.bf16{,x2}", "T = T T T", Nans::Unspecified),
    ("fma.rn{,.ftz}.relu.f16{,x2} fma.rn.relu.bf16{,x2}", "T = T T T", Nans::Exact),
    ("{abs,neg}{,.ftz}.{f16,f16x2,f32} {abs,neg}.bf16{,x2} neg.f64", "T = T", Nans::Unspecified),
    ("abs.f64", "T = T", Nans::Exact),
    ("{min,max}{,.ftz}{,.xorsign.abs}.{f16,f16x2,f32} {min,max}.f64", "T = T T", Nans::Unspecified),
    ("{min,max}{,.xorsign.abs}.bf16{,x2}", "T = T T", Nans::Unspecified),
    ("{min,max}{,.ftz}.NaN{,.xorsign.abs}.{f16,f16x2,f32}", "T = T T", Nans::Exact),
    ("{min,max}.NaN{,.xorsign.abs}.bf16{,x2} copysign.{f32,f64}", "T = T T", Nans::Exact),
];

/// Each tolerance admits the correctly rounded result, and is no more than PTX allows.
const APPROXIMATE: &[(&str, &str, Tolerance)] = &[
    ("div.{approx,full}{,.ftz}.f32", "T = T T", ulps(2, "good to 2 ulps")),
    ("{rcp,sqrt}.approx{,.ftz}.f32", "T = T", ulps(1, "good to 2^-23, relative")),
    ("rsqrt.approx{,.ftz}.f32", "T = T", ulps(2, "good to 2^-22.9, relative")),
    ("ex2.approx{,.ftz}.f32", "T = T", ulps(2, "good to 2 ulps")),
    ("lg2.approx{,.ftz}.f32", "T = T", ulps(2, "good to 2^-22").or_absolute(2.4e-7)),
    ("tanh.approx.f32", "T = T", ulps(256, "2^-11 is allowed, but the H100 is within 2^-16")),
    ("{rcp,rsqrt}.approx.ftz.f64", "T = T", ulps(1 << 32, "it works out only the upper word")),
    ("rsqrt.approx.f64", "T = T", ulps(1, "it is refined in software")),
    ("ex2.approx.f16{,x2} ex2.approx.ftz.bf16{,x2}", "T = T", ulps(1, "good to the last place")),
    ("tanh.approx.{f16,bf16}{,x2}", "T = T", ulps(1, "good to the last place")),
];

pub fn forms() -> Vec<Form> {
    let mut forms = Vec::new();
    for &(names, signature, nans) in EXACT {
        forms.extend(family(names, signature).map(|form| form.nans(nans)));
    }
    for &(names, signature, tolerance) in APPROXIMATE {
        forms.extend(family(names, signature).map(|form| form.within(tolerance)));
    }
    let tolerance = absolute(6.8e-7, "good to 2^-20.5 within a turn");
    let waves = family("{sin,cos}.approx{,.ftz}.f32", "T = T");
    forms.extend(waves.map(|form| form.restrict(within_one_period).within(tolerance)));
    forms
}

/// The error of `sin.approx` and `cos.approx` grows with the angle, and has no bound far out.
fn within_one_period(_: usize, row: &mut [u64]) {
    let angle = f32::from_bits(row[0] as u32);
    if angle.is_finite() {
        row[0] = (angle % std::f32::consts::TAU).to_bits().into();
    }
}
