//! The reader gives constants, markers and attributes the meaning that `ptxas` gives them.

use std::fs;
use std::process::Command;

use cuda_ptx::{Item, Literal, Module, Piece, check};
use fastrand::Rng;

const HEADER: &str = ".version 7.2\n.target sm_75\n.address_size 64\n";

fn evaluate(expression: &str) -> Result<Literal, String> {
    let text = format!("{HEADER}.global .b64 x = {expression};");
    let module = Module::read(text.as_bytes()).map_err(|error| error.message)?;
    let [Item::Variable(variable)] = &module.items[..] else { panic!("{module}") };
    let pieces = Vec::from_iter(variable.initialiser.unwrap().pieces());
    let [Piece::Value(value)] = pieces[..] else { panic!("{expression} is {pieces:?}") };
    Ok(value)
}

/// The cubin that `ptxas` makes of the text.
fn assemble(text: &str) -> Vec<u8> {
    let ptxas = cuda_toolkit::Toolkit::find().unwrap().program("ptxas").unwrap();
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join("a.ptx"), text).unwrap();
    let mut command = Command::new(ptxas);
    command.args(["-arch=sm_75", "a.ptx", "-o", "a.cubin"]).current_dir(folder.path());
    let output = command.output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    fs::read(folder.path().join("a.cubin")).unwrap()
}

/// Whether `ptxas` makes the same cubin of the text as of what we write for it, which has values
/// in place of the expressions.
fn ptxas_agrees(text: &str) -> bool {
    let written = Module::read(text.as_bytes()).unwrap().to_string();
    assemble(text) == assemble(&written)
}

fn assert_ptxas_agrees(ty: &str, expressions: &[String]) {
    let agrees = |some: &[String]| {
        let values = some.join(",\n");
        ptxas_agrees(&format!("{HEADER}.visible .global .{ty} x[{}] = {{{values}}};", some.len()))
    };
    if !agrees(expressions) {
        let first = expressions.chunks(1).find(|one| !agrees(one));
        panic!("ptxas has another value for {first:?}");
    }
}

#[test]
fn each_operator_has_its_rule_of_signedness() {
    let cases: &[(&str, i64)] = &[
        ("0x8000000000000000 >> 60", 8),
        ("-9223372036854775808 >> 60", 8),
        ("(.s64)0x8000000000000000 >> 60", -8),
        ("(.u64)-1 >> 60", 15),
        ("-1U >> 60", 15),
        ("~0 >> 60", 15),
        ("-8 >> 1U", -4),
        ("-1 << 1U >> 60", -1),
        ("1 << 65", 2),
        ("-7 / 2", -3),
        ("-7 / 2U", i64::MAX - 3),
        ("-7 % 3", 0),
        ("7 % 4 - 4 >> 60", 15),
        ("(-1 & -1) >> 60", -1),
        ("(-1 & -1U) >> 60", 15),
        ("-1 < 0", 1),
        ("-1 < 0U", 0),
        ("(1U < 2U) - 2 >> 60", -1),
        ("(1U && 2U) - 2 >> 60", -1),
        ("!0U - 2 >> 60", -1),
        ("2 & 2 == 2", 0),
        ("(1 ? -1 : 0U) >> 60", -1),
        ("0 ? 2 : 0 ? 3 : 4", 4),
        ("1 ? 0 ? 5 : 6 : 4", 6),
        ("WARP_SZ - 010 - 0b11", 21),
        ("1.5 <= 2.5", 1),
        ("0d7FF8000000000000 != 0d7FF8000000000000", 1),
    ];
    for &(expression, value) in cases {
        assert_eq!(evaluate(expression), Ok(Literal::Integer(value as u64)), "{expression}");
    }
    assert_ptxas_agrees("u64", &Vec::from_iter(cases.iter().map(|case| case.0.to_owned())));
}

#[test]
fn floating_point_expressions_have_double_precision() {
    for (expression, value) in [
        ("0.1 + 0.2", 0.1 + 0.2),
        ("1.5 - 2. * -.25e+1", 6.5),
        ("1.e2 / 0d4010000000000000", 25.0),
        ("0 ? 1.5 : 2.5", 2.5),
    ] {
        assert_eq!(evaluate(expression), Ok(Literal::Double(value)), "{expression}");
    }
    assert_eq!(evaluate("(0f3F800000)"), Ok(Literal::Single(0x3f80_0000)));
}

#[test]
fn an_expression_with_no_value_is_refused_with_its_cause() {
    for (expression, cause) in [
        ("1 / 0", "divides by zero"),
        ("1 ? 2 : 1 % 0", "divides by zero"),
        ("1.0 / -0.0", "divides by zero"),
        ("(.s64)0x8000000000000000 / -1", "overflows"),
        ("1.5 + 2", "an integer and a floating-point operand"),
        ("1 ? 1.5 : 2", "an integer and a floating-point operand"),
        ("1.5 % 1.0", "needs an integer"),
        ("(.s64)1.5", "needs an integer"),
        ("1.5 ? 1 : 2", "needs an integer"),
        ("-(0f3F800000)", "`0f` constant"),
        ("(.u32)1", "`.s64` or `.u64`"),
        ("1 < < 2", "expected an operand"),
        ("1e999", "expected a number"),
        (&"1 ? 1 : ".repeat(100_000), "nested too deeply"),
        (&"(.s64)".repeat(100_000), "nested too deeply"),
    ] {
        let message = evaluate(expression).unwrap_err();
        assert!(message.contains(cause), "{expression:.40}: {message}");
    }
}

/// Chooses among words.
fn pick(rng: &mut Rng, words: &'static str) -> &'static str {
    rng.choice(Vec::from_iter(words.split_whitespace())).unwrap()
}

fn random_integer(rng: &mut Rng, depth: u32) -> String {
    const LITERALS: &str = "0 1 2 3U 7 017 60 64 0b101 WARP_SZ 0xffffffff 4294967296U \
        0x7fffffffffffffff 0x8000000000000000 18446744073709551615";
    if depth == 0 {
        return pick(rng, LITERALS).into();
    }
    let [a, b, c] = [(); 3].map(|()| random_integer(rng, depth - 1));
    match rng.u8(..12) {
        0 | 1 => format!("{}{a}", pick(rng, "+ - - ! ~ (.s64) (.u64)")),
        2 => format!("({a} ? {b} : {c})"),
        3 => format!("({} {} {})", random_double(rng, 1), pick(rng, "< >="), random_double(rng, 1)),
        4 => format!("{a} {} {b}", pick(rng, "< <= > >= == != && ||")),
        5..=7 => format!("({a} {} {b})", pick(rng, "* / % + - - << >> >> & ^ |")),
        _ => format!("{a} {} {b}", pick(rng, "* / % + - - << >> >> & ^ |")),
    }
}

fn random_double(rng: &mut Rng, depth: u32) -> String {
    if depth == 0 {
        return pick(rng, "0.1 1. .5 3e2 1.e-3 .7E+1 -2.25 0d400921FB54442D18").into();
    }
    let [a, b] = [(); 2].map(|()| random_double(rng, depth - 1));
    let text = format!("{a} {} {b}", pick(rng, "+ - * /"));
    if rng.bool() { format!("-({text})") } else { text }
}

#[test]
fn seeded_expressions_have_the_values_that_ptxas_gives_them() {
    let mut rng = Rng::with_seed(1);
    let has_value = |expression: &String| match evaluate(expression) {
        Ok(_) => true,
        Err(message) if message.contains("by zero") || message.contains("overflows") => false,
        Err(message) => panic!("{expression}: {message}"),
    };
    let mut integers = Vec::from_iter((0..6000).map(|n| random_integer(&mut rng, 1 + n % 4)));
    integers.retain(has_value);
    let mut doubles = Vec::from_iter((0..1000).map(|n| random_double(&mut rng, n % 4)));
    doubles.retain(has_value);
    assert!(integers.len() > 4500 && doubles.len() > 900);
    assert_ptxas_agrees("u64", &integers);
    assert_ptxas_agrees("f64", &doubles);
}

#[test]
fn expressions_and_line_markers_are_read_wherever_ptxas_takes_them() {
    let text = format!(
        "#line 1 \"first.ptx\"\n{HEADER}
        # 7 \"second; {{.ptx\" 1 3
        .visible .global .u8 bytes[WARP_SZ] = {{WARP_SZ, 0xff00(WARP_SZ << 8), 0xff(1 ? 2 : 3)}};
        .visible .entry k(.param .u64 out) .maxntid WARP_SZ, 02 {{
            .reg .b64 a; .reg .b32 r; .reg .f32 f;
            ld.param.u64 a, [out];
            mov.b32 r, #line 9 \"third.ptx\"
                !0 + 1;
            st.global.u32 [a + 1 ? 4 : 8], r;
            mov.f32 f, .5 * 3.;
            st.global.f32 [a + 0x8000000000000000 >> 60], f;
        }}"
    );
    assert!(ptxas_agrees(&text));
    let table = check::confine(text.as_bytes()).unwrap().table;
    assert!(table.kernels[0].checked.is_ok(), "{table:?}");
    for other in ["#define A 1", "#line 1", "#line 1 \"a\" .global .u32 x;"] {
        let error = Module::read(format!("{HEADER}{other}\n").as_bytes()).unwrap_err();
        assert_eq!(error.to_string(), "line 4: expected a directive, found `#`");
    }
}

#[test]
fn a_unified_symbol_is_kept_and_only_its_variables_users_are_refused() {
    let text = ".version 8.0 .target sm_90 .address_size 64
        .global .attribute(.managed, .unified(1, 2)) .u32 both;
        .global .attribute(.unified(19, 0xffffffffffffffff)) .u32 fixed = 1;
        .func .attribute(.unified(0xAB, 0xCD)) (.param .b32 result) f() { ret; }
        .entry calls() { .param .b32 result; call (result), f; }
        .entry loads() { .reg .b32 r; ld.global.u32 r, [fixed]; }";
    let written = Module::read(text.as_bytes()).unwrap().to_string();
    for part in [
        ".attribute(.managed) .attribute(.unified(0x1, 0x2)) .u32 both",
        ".attribute(.unified(0x13, 0xffffffffffffffff)) .u32 fixed",
        ".func .attribute(.unified(0xab, 0xcd)) (.param .b32 result) f",
    ] {
        assert!(written.contains(part), "{written}");
    }
    let table = check::confine(text.as_bytes()).unwrap().table;
    assert!(table.kernels[0].checked.is_ok(), "{table:?}");
    assert!(table.kernels[1].checked.as_ref().is_err_and(|why| why.contains("`.unified`")));
}
