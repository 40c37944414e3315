//! Comparisons, tests and selections.

use super::{Form, family};
use crate::compare::Nans;

const FLOAT_TESTS: &str = "{eq,ne,lt,le,gt,ge,equ,neu,ltu,leu,gtu,geu,num,nan}";

/// `TESTS` stands for [`FLOAT_TESTS`].
const FORMS: &[(&str, &str)] = &[
    ("setp.{eq,ne,lt,le,gt,ge}.{u,s}{16,32,64} setp.{eq,ne}.b{16,32,64}", "pred = T T"),
    ("setp.{lo,ls,hi,hs}.u{16,32,64}", "pred = T T"),
    ("setp.TESTS.{f16,bf16,f32,ftz.f32,f64} setp.{eq,lt,geu}.ftz.f16", "pred = T T"),
    ("setp.{eq,lt,geu,nan}.{f16x2,bf16x2}", "pred pred = T T"),
    ("setp.{lt,ne}.{and,or,xor}.{s32,u64,f32,f64}", "pred pred = T T pred"),
    ("set.{eq,lt}.{u32,s32,f32}.{s16,u32,s64,f32,f64} set.{gt,neu}.ftz.u32.f32", "U = T T"),
    ("set.{eq,ltu}.{f16,u16,u32}.f16 set.{eq,ltu}.{f16x2,u32}.f16x2", "U = T T"),
    ("set.{eq,ltu}.{u16,u32}.bf16 set.{eq,ltu}.{bf16x2,u32}.bf16x2", "U = T T"),
    ("set.ge.{and,or,xor}.{u32,f32}.s32", "U = T T pred"),
    ("testp.{finite,infinite,number,notanumber,normal,subnormal}.{f32,f64}", "pred = T"),
    ("selp.{b16,u32,s64,f32,f64}", "T = T T pred"),
    ("slct.{b16,u32,f32,f64}.{s32,f32} slct.ftz.{u32,f32}.f32", "U = U U T"),
];

/// The compilers leave a `switch` as branches unless they are asked for this.
const JUMP_TABLE: &str = "table: .branchtargets first, second, last, first;\n\
                          mov.b32 %d, %a;\nand.b32 %t, %a, 3;\nOP %t, table;\n\
                          first:\nadd.u32 %d, %d, 7;\nsecond:\nbrev.b32 %d, %d;\nlast:";

pub fn forms() -> Vec<Form> {
    let mut forms = Vec::new();
    for (names, signature) in FORMS {
        let names = names.replace("TESTS", FLOAT_TESTS);
        forms.extend(family(&names, signature).map(|form| form.nans(Nans::Exact)));
    }
    let negated = family("setp.lt.{and,or,xor}.s32", "pred pred = T T pred");
    forms.extend(negated.map(|form| form.body("OP %d|%r, %a, %b, !%c;").variant("not")));
    forms.push(Form::new("brx.idx".into(), "u32 = u32").body(JUMP_TABLE));
    forms
}
