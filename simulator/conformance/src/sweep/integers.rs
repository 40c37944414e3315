//! Integer arithmetic, logic and bit fields.

use super::{Form, family};

const PLAIN: &[(&str, &str)] = &[
    ("{add,sub,min,max,mul.lo,mul.hi}.{u,s}{16,32,64} {add,sub}.sat.s32", "T = T T"),
    ("{add,min,max}.{u,s}16x2 {min,max}.relu.{s16x2,s32} mul24.{lo,hi}.{u,s}32", "T = T T"),
    ("{mad.lo,mad.hi,sad}.{u,s}{16,32,64} mad24.{lo,hi}.{u,s}32", "T = T T T"),
    ("{mad,mad24}.hi.sat.s32 {dp4a,dp2a.lo,dp2a.hi}.{u,s}32.{u,s}32", "T = T T T"),
    ("mul.wide.{u,s}{16,32}", "W = T T"),
    ("mad.wide.{u,s}{16,32}", "W = T T W"),
    ("{abs,neg}.s{16,32,64} {not,cnot}.b{16,32,64} brev.b{32,64} not.pred", "T = T"),
    ("{and,or,xor}.{pred,b16,b32,b64}", "T = T T"),
    ("{popc,clz}.b{32,64} bfind{,.shiftamt}.{u,s}{32,64}", "u32 = T"),
    ("shl.b{16,32,64} shr.{b,u,s}{16,32,64} szext.{clamp,wrap}.{u,s}32", "T = T count"),
    ("shf.{l,r}.{clamp,wrap}.b32", "T = T T count"),
    ("bmsk.{clamp,wrap}.b32", "T = count count"),
    ("prmt.b32{,.f4e,.b4e,.rc8,.ecl,.ecr,.rc16}", "b32 = b32 b32 b32"),
];

pub fn forms() -> Vec<Form> {
    let mut forms: Vec<_> = PLAIN.iter().flat_map(|(names, types)| family(names, types)).collect();
    // Division by zero is machine-specific.
    let divisions = family("{div,rem}.{u,s}{16,32,64}", "T = T T");
    forms.extend(divisions.map(|form| form.restrict(|_, row| row[1] = row[1].max(1))));

    // A field's position and length are defined up to 255, and the base of `fns` up to 31.
    let fields = family("bfe.{u,s}{32,64}", "T = T count count");
    forms.extend(fields.chain(family("bfi.b{32,64}", "T = T T count count")).map(|form| {
        form.restrict(|_, row| row.iter_mut().rev().take(2).for_each(|count| *count %= 256))
    }));
    forms.extend(family("fns.b32", "T = T count count").map(|form| {
        form.restrict(|_, row| (row[1], row[2]) = (row[1] % 32, (row[2] % 41).wrapping_sub(20)))
    }));

    for table in ["0x1e", "0x80", "0x96", "0xca", "0xe8"] {
        let body = format!("OP %d, %a, %b, %c, {table};");
        forms.extend(family("lop3.b32", "T = T T T").map(|form| form.body(&body).variant(table)));
    }
    forms.extend(carries());
    forms
}

/// The last operand sets the carry flag, and the second result shows it afterwards. Sums and
/// differences are kept apart, as only a chain of one kind says what the flag means.
fn carries() -> Vec<Form> {
    let chains = [
        ("add{.cc,c,c.cc}.{u,s}{32,64}", "T u32 = T T u32", "add", "%b", "%c"),
        ("sub{.cc,c,c.cc}.{u,s}{32,64}", "T u32 = T T u32", "sub", "%b", "%c"),
        ("{mad,madc}.{lo,hi}.cc.{u,s}{32,64}", "T u32 = T T T u32", "add", "%b, %c", "%e"),
        ("madc.{lo,hi}.{u,s}{32,64}", "T u32 = T T T u32", "add", "%b, %c", "%e"),
    ];
    let chain = |(names, signature, op, rest, flag)| {
        let body =
            format!("{op}.cc.u32 %t, {flag}, 0x80000000;\nOP %d, %a, {rest};\n{op}c.u32 %r, 0, 0;");
        family(names, signature).map(move |form| form.body(&body))
    };
    chains.into_iter().flat_map(chain).collect()
}
