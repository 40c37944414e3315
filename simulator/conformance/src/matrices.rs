//! The instructions of tensor cores, each in a generated kernel of one warp.

use cuda_ptx::Type;

use crate::case::{Case, Code, Program};
use crate::data::Type::B32;
use crate::inputs::{Fill, Rng, each, random};

/// The words of each buffer, which is room for any matrix with its padding.
const WORDS: usize = 2048;
/// The elements from one line of a `wmma` matrix to the next.
const STRIDE: usize = 48;

/// The width of an element.
fn bits(ty: &str) -> usize {
    if ty.starts_with('e') { 8 } else { Type::named(ty).expect("a type of PTX").bits as usize }
}

/// Random elements. Floats lie between 1/8 and 32, with either sign.
fn elements(ty: &'static str) -> impl Fill {
    let exponent = match ty {
        "e4m3" => 4,
        "e5m2" | "f16" => 5,
        "bf16" | "tf32" | "f32" => 8,
        "f64" => 11,
        _ => 0,
    };
    let width = bits(ty).min(32);
    let element = move |rng: &mut Rng| {
        let raw = rng.bits() % (1 << width);
        if exponent == 0 {
            return raw;
        }
        let shift = width - 1 - exponent;
        let bias = (1 << exponent) / 2;
        raw & !(((1 << exponent) - 1) << shift) | (bias - 4 + rng.below(8)) << shift
    };
    each(B32, WORDS, move |rng| {
        (0..32).step_by(width).fold(0, |word, at| word | element(rng) << at)
    })
}

/// A kernel with the buffers `a`, `b`, `c` and `d`. `%own` is the offset of a lane's 64 bytes, and
/// `%row` the shared address of a row for it.
fn kernel(name: &str, body: &str) -> Case {
    let pointers = ["a", "b", "c", "d"]
        .map(|it| format!("ld.param.u64 %{it}, [{it}]; cvta.to.global.u64 %{it}, %{it};"));
    let ptx = format!(
        ".version 8.4\n.target sm_90\n.address_size 64\n\
         .visible .entry k(.param .u64 a, .param .u64 b, .param .u64 c, .param .u64 d) {{\n\
         .reg .b64 %a, %b, %c, %d, %own, %at, %wide<32>; .reg .b32 %lane, %row, %r<32>;\n\
         .shared .align 16 .b8 rows[512];\n{}\n\
         mov.u32 %lane, %laneid; mul.wide.u32 %own, %lane, 64;\n\
         mov.u32 %row, rows; xor.b32 %lane, %lane, 5; mad.lo.u32 %row, %lane, 16, %row;\n{body}\n}}\n",
        pointers.join("\n")
    );
    let mut case = Program { name: name.into(), code: Code::Ptx(ptx) }.case(name, 1, 32);
    case.entry = "k".into();
    case
}

/// The registers of matrix `index`, which holds `count` elements.
fn registers(index: usize, ty: &str, count: usize) -> Vec<String> {
    let (name, width) = if bits(ty) == 64 { ("wide", 64) } else { ("r", 32) };
    (0..count * bits(ty) / width / 32).map(|at| format!("%{name}{}", 8 * index + at)).collect()
}

/// The registers of `A`, `B`, `C` and `D`, given the types and the elements of the first three.
fn matrices([a, b, c]: [&str; 3], [in_a, in_b, in_c]: [usize; 3]) -> [Vec<String>; 4] {
    [registers(0, a, in_a), registers(1, b, in_b), registers(2, c, in_c), registers(3, c, in_c)]
}

fn vector(registers: &[String]) -> String {
    format!("{{{}}}", registers.join(", "))
}

/// Moves each lane's registers from its own part of a buffer, or for `d` to it.
fn own(buffer: &str, registers: &[String]) -> String {
    let moves = registers.iter().enumerate().map(|(index, it)| {
        let (width, at) = (if it.contains("wide") { 64 } else { 32 }, 8 * index);
        if buffer == "d" {
            format!("st.global.b{width} [%at+{at}], {it};\n")
        } else {
            format!("ld.global.b{width} {it}, [%at+{at}];\n")
        }
    });
    format!("add.u64 %at, %{buffer}, %own;\n{}", String::from_iter(moves))
}

fn product(name: &str, body: &str, [a, b, c]: [&'static str; 3]) -> Case {
    kernel(name, body).input(elements(a)).input(elements(b)).input(elements(c)).output(B32, WORDS)
}

fn mma([m, n, k]: [usize; 3], extra: &str, types @ [a, b, c]: [&'static str; 3]) -> Case {
    let name = format!("mma.sync.aligned.m{m}n{n}k{k}.row.col{extra}.{c}.{a}.{b}.{c}");
    let all = matrices(types, [m * k, n * k, m * n]);
    let [x, y, z, d] = all.each_ref().map(|it| vector(it));
    let loads = [own("a", &all[0]), own("b", &all[1]), own("c", &all[2])].concat();
    product(&name, &format!("{loads}{name} {d}, {x}, {y}, {z};\n{}", own("d", &all[3])), types)
}

fn wmma(
    [m, n, k]: [usize; 3],
    [first, second]: [&str; 2],
    ty: &'static str,
    sum: &'static str,
) -> Case {
    let shape = format!("m{m}n{n}k{k}");
    let counts = if ty == "f16" { [512, 512, m * n] } else { [m * k, n * k, m * n] };
    let [a, b, c, d] = matrices([ty, ty, sum], counts).map(|registers| vector(&registers));
    let types = if ty == "f16" { format!("{sum}.{sum}") } else { format!("{sum}.{ty}.{ty}.{sum}") };
    let name = format!("wmma.mma.sync.aligned.{first}.{second}.{shape}.{types}");
    let body = format!(
        "wmma.load.a.sync.aligned.{first}.{shape}.global.{ty} {a}, [%a], {STRIDE};\n\
         wmma.load.b.sync.aligned.{second}.{shape}.global.{ty} {b}, [%b], {STRIDE};\n\
         wmma.load.c.sync.aligned.{second}.{shape}.global.{sum} {c}, [%c];\n\
         {name} {d}, {a}, {b}, {c};\n\
         wmma.store.d.sync.aligned.{first}.{shape}.global.{sum} [%d], {d}, {STRIDE};"
    );
    product(&name, &body, [ty, ty, sum])
}

fn movement(name: &str, instruction: &str) -> Case {
    let all = registers(0, "b32", 128);
    let four = vector(&all);
    let sync = "bar.warp.sync -1;";
    let mut body = own("a", &all);
    body += &format!("st.shared.v4.b32 [%row], {four}; {sync}\n{name} {instruction};\n");
    if name.starts_with("st") {
        body += &format!("{sync} ld.shared.v4.b32 {four}, [%row];");
    }
    body += &format!("\n{}", own("d", &all));
    kernel(name, &body)
        .input(random(B32, 512))
        .input(random(B32, 1))
        .input(random(B32, 1))
        .output(B32, 512)
}

pub fn cases() -> Vec<Case> {
    let mut all = vec![
        movement("movmatrix.sync.aligned.m8n8.trans.b16", "%r0, %r1"),
        mma([16, 8, 4], "", ["tf32", "tf32", "f32"]),
        mma([16, 8, 8], "", ["tf32", "tf32", "f32"]),
        mma([8, 8, 4], "", ["f64"; 3]),
        wmma([16, 16, 8], ["row", "col"], "tf32", "f32"),
        wmma([8, 8, 4], ["row", "col"], "f64", "f64"),
    ];
    for (count, transposed) in [1, 2, 4].into_iter().flat_map(|it| [(it, ""), (it, ".trans")]) {
        let form = format!("sync.aligned.m8n8.x{count}{transposed}.shared.b16");
        let some = vector(&registers(0, "b32", 32 * count));
        all.push(movement(&format!("ldmatrix.{form}"), &format!("{some}, [%row]")));
        all.push(movement(&format!("stmatrix.{form}"), &format!("[%row], {some}")));
    }
    let halves = [("f16", "f16"), ("f16", "f32"), ("bf16", "f32")];
    for (ty, sum) in halves {
        all.extend([8, 16].map(|k| mma([16, 8, k], "", [ty, ty, sum])));
    }
    for shape in [[8, 8, 16], [16, 8, 16], [16, 8, 32]] {
        for (extra, a, b) in [("", "s8", "s8"), ("", "u8", "s8"), (".satfinite", "s8", "u8")] {
            all.push(mma(shape, extra, [a, b, "s32"]));
        }
    }
    for (a, b) in [("e4m3", "e4m3"), ("e4m3", "e5m2"), ("e5m2", "e5m2")] {
        all.push(mma([16, 8, 32], "", [a, b, "f32"]));
    }
    for shape in [[16, 16, 16], [32, 8, 16], [8, 32, 16]] {
        for (ty, sum) in halves.into_iter().chain([("s8", "s32")]) {
            all.push(wmma(shape, ["row", "col"], ty, sum));
            all.push(wmma(shape, ["col", "row"], ty, sum));
        }
    }
    all.push(wmma([16; 3], ["row", "row"], "u8", "s32"));
    all
}
