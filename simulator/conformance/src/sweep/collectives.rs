//! Atomic operations, and those that span a warp.

use super::{Form, family};

pub fn forms() -> Vec<Form> {
    let mut forms = atomics();
    forms.extend(shuffles());
    forms.extend(votes());
    forms
}

/// Each thread has a cell of its own. The results are what the operation returned and what it left.
fn atomics() -> Vec<Form> {
    let mut forms = Vec::new();
    for space in [".global", ".shared", ""] {
        let updates = |op: &str| {
            format!(
                "{op}{space}.add.{{u32,s32,u64,f32,f64}} {op}{space}.add.noftz.{{f16,bf16}}{{,x2}} \
                 {op}{space}.{{min,max}}.{{u,s}}{{32,64}} {op}{space}.{{inc,dec}}.u32 \
                 {op}{space}.{{and,or,xor}}.b{{32,64}}"
            )
        };
        let atoms = format!("{} atom{space}.exch.b{{32,64}}", updates("atom"));
        let swaps = format!("atom{space}.cas.b{{16,32,64}}");
        let groups = [
            (atoms, "T T = T T", "OP %r, [%place], %b;"),
            (swaps, "T T = T T T", "OP %r, [%place], %b, %c;"),
            (updates("red"), "T = T T", "OP [%place], %b;"),
        ];
        for (names, signature, operation) in groups {
            forms.extend(family(&names, signature).map(|form| on_cell(form, space, operation)));
        }
    }
    let ordered = "atom.{relaxed,acquire,release,acq_rel}.{cta,gpu,sys}.global.add.u32";
    let ordered = family(ordered, "T T = T T");
    forms.extend(ordered.map(|form| on_cell(form, ".global", "OP %r, [%place], %b;")));
    forms
}

fn on_cell(form: Form, space: &str, operation: &str) -> Form {
    let place = match space {
        ".global" => "mov.b64 %place, %cell;",
        ".shared" => {
            ".shared .align 8 .b8 cells[1024];\nmov.u64 %place, cells;\n\
             mov.u32 %t, %tid.x;\nmad.wide.u32 %place, %t, 8, %place;"
        }
        _ => "cvta.global.u64 %place, %cell;",
    };
    let ty = format!("{space}.b{}", form.operands[0].bytes() * 8);
    form.body(&format!(
        ".reg .b64 %place;\n{place}\nst{ty} [%place], %a;\n{operation}\nld{ty} %d, [%place];"
    ))
}

/// Every lane has its own source, segment mask and clamp.
fn shuffles() -> Vec<Form> {
    let names = "shfl.sync.{up,down,bfly,idx}.b32";
    let mut forms: Vec<_> = family(names, "T pred = T count b32")
        .map(|form| form.body("OP %d|%r, %a, %b, %c, -1;").restrict(|_, row| row[2] &= 0x1f1f))
        .collect();
    // What CUDA C++ passes for widths of 32 and 8: `up` has no clamp, and the others have 31.
    for control in ["0", "0x1f", "0x1800", "0x181f"] {
        let body = format!("OP %d|%r, %a, %b, {control}, -1;");
        forms.extend(family(names, "T pred = T count").map(|f| f.body(&body).variant(control)));
    }
    forms
}

/// Each runs over the whole warp, and over two sets of its lanes that take different branches.
fn votes() -> Vec<Form> {
    let groups = [
        ("vote.sync.{all,any,uni}.pred", "pred = pred", "OP %d, %a, MASK;"),
        ("vote.sync.ballot.b32", "b32 = pred", "OP %d, !%a, MASK;"),
        ("match.any.sync.b{32,64}", "b32 = T", "OP %d, %a, MASK;"),
        ("match.all.sync.b{32,64}", "b32 pred = T", "OP %d|%r, %a, MASK;"),
        (
            "redux.sync.{add,min,max}.{u,s}32 redux.sync.{and,or,xor}.b32",
            "T = T",
            "OP %d, %a, MASK;",
        ),
    ];
    let mut forms = Vec::new();
    for (names, signature, operation) in groups {
        let over = |mask| operation.replace("MASK", mask);
        let split = format!(
            ".reg .pred %inside;\nmov.u32 %t, %lanemask_eq;\nand.b32 %t, %t, 0x0f0f3355;\n\
             setp.ne.b32 %inside, %t, 0;\n@%inside bra inside;\n{}\nbra joined;\n\
             inside:\n{}\njoined:",
            over("0xf0f0ccaa"),
            over("0x0f0f3355"),
        );
        let forms_of = || family(names, signature).map(|form| form.restrict(agree));
        forms.extend(forms_of().map(|form| form.body(&over("-1"))));
        forms.extend(forms_of().map(|form| form.body(&split).variant("split")));
    }
    forms
}

/// Makes all the lanes of every other warp agree, or all but one, as random values never do.
fn agree(index: usize, row: &mut [u64]) {
    let (warp, lane) = (index / 32, index % 32);
    if warp % 2 == 1 {
        row[0] = (warp as u64 / 2 % 2) ^ u64::from(warp % 3 != 0 && lane == warp / 2);
    }
}
