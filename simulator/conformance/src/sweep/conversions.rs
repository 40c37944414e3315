//! `cvt` between every pair of types.

use super::{Form, expand, family};
use crate::compare::Nans;

/// `INT` stands for the integer types, `ROUND` for the modes that round to a float, and `WHOLE` for
/// those that round to a whole number.
const SINGLE: &[&str] = &[
    "cvt.INT.INT",
    "cvt.WHOLE.INT.{f16,f32,f64} cvt.WHOLE.{u,s}{16,32,64}.bf16",
    "cvt.{rmi,rpi}.ftz.{u,s}{32,64}.f32 cvt.rzi.sat.{u8,s32}.f32",
    "cvt.ROUND.{f16,f32,f64}.INT cvt.ROUND.bf16.{u,s}{16,32,64} cvt.rn.sat.f32.s32",
    "cvt.WHOLE.{f16.f16,bf16.bf16,f64.f64} cvt{,.rni,.rzi,.rmi,.rpi}{,.ftz}{,.sat}.f32.f32",
    "cvt.ROUND{,.ftz}{,.sat}.{f16.f32,f32.f64} cvt.ROUND.{f16.f64,bf16.f32,bf16.f64}",
    "cvt{,.ftz}{,.sat}.{f32.f16,f64.f32} cvt{,.sat}.f64.{f16,f64} cvt.{f32,f64}.bf16",
    "cvt.rn.{f16.bf16,bf16.f16} cvt.{rn,rz}{.relu,.satfinite,.relu.satfinite}.{f16,bf16}.f32",
    "cvt.rn{,.relu}.f16x2.{e4m3x2,e5m2x2} cvt.rn.satfinite{,.relu}.{e4m3x2,e5m2x2}.f16x2",
];

const PAIRS: &str = "cvt.{rn,rz}{,.relu}{,.satfinite}.{f16x2,bf16x2}.f32 \
                     cvt.rn.satfinite{,.relu}.{e4m3x2,e5m2x2}.f32";

const INT: &str = "{u,s}{8,16,32,64}";

pub fn forms() -> Vec<Form> {
    let single = (SINGLE.join(" ").replace("INT", INT))
        .replace("ROUND", "{rn,rz,rm,rp}")
        .replace("WHOLE", "{rni,rzi,rmi,rpi}");
    let mut forms: Vec<_> = family(&single, "U = T").collect();
    for to in expand(INT) {
        for from in expand(INT).iter().filter(|from| can_overflow(&to, from)) {
            forms.push(Form::new(format!("cvt.sat.{to}.{from}"), "U = T"));
        }
    }
    forms.extend(family(PAIRS, "U = T T"));
    forms.extend(family("cvt.pack.sat.{u,s}16.s32", "b32 = T T"));
    forms.extend(family("cvt.pack.sat.{u,s}8.s32.b32", "T = U U T"));
    // `relu` gives the canonical NaN.
    let pin = |form: Form| if form.name.contains(".relu") { form.nans(Nans::Exact) } else { form };
    forms.into_iter().map(pin).collect()
}

/// PTX allows `sat` between integers only where it can matter.
fn can_overflow(to: &str, from: &str) -> bool {
    let range = |name: &str| {
        let bits: u32 = name[1..].parse().expect("an integer type ends in its width");
        if name.starts_with('s') { -1i128 << (bits - 1)..1 << (bits - 1) } else { 0..1 << bits }
    };
    range(from).start < range(to).start || range(from).end > range(to).end
}
