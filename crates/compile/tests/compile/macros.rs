//! The macros, as nvcc lists them.
//!
//! Each expression becomes a kernel that stores its value and a description of its type. Those are
//! constants, so NVRTC and nvcc must give the kernel the same instructions.

use std::collections::BTreeMap;
use std::fs;
use std::path::PathBuf;
use std::process::Command;

use cuda_compile::{ComputeCapability, Result, Source};
use cuda_toolkit::Toolkit;

const C_HEADERS: &str = "#include <float.h>\n#include <inttypes.h>\n#include <stdbool.h>\n";

/// The texts in which we define macros.
const DEFINITIONS: [&str; 5] = [
    include_str!("../../src/program/standard/include/float.h"),
    include_str!("../../src/program/standard/include/inttypes.h"),
    include_str!("../../src/program/standard/include/linux.h"),
    include_str!("../../src/program/standard/include/macros.h"),
    include_str!("../../src/program/standard/include/stdint.h"),
];

/// Every type that the expressions have. Any other is stored as 0.
const TYPES: &str = "bool,char,signed char,unsigned char,short,unsigned short,int,unsigned,long,\
    unsigned long,long long,unsigned long long,float,double";

fn nvcc() -> Option<PathBuf> {
    Some(Toolkit::find().unwrap().program("nvcc")?.canonicalize().unwrap())
}

/// What nvcc writes for a source.
fn run_nvcc(text: &str, options: &[&str]) -> String {
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join("k.cu"), text).unwrap();
    let mut command = Command::new(nvcc().unwrap());
    command.args(["-arch=compute_75", "--expt-relaxed-constexpr", "-w", "-o", "out", "k.cu"]);
    let output = command.args(options).current_dir(&folder).output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    fs::read_to_string(folder.path().join("out")).unwrap()
}

/// A kernel for each expression. One that starts with `#` is a directive that opens a condition.
fn kernels(opening: &str, expressions: &[String]) -> String {
    let mut text = format!("{opening}template <class T> __device__ int kind(T) {{ return 0; }}\n");
    for (index, name) in TYPES.split(',').enumerate() {
        text += &format!("template <> __device__ int kind({name}) {{ return {}; }}\n", index + 1);
    }
    text += "template <class T> __device__ void put(int *type, T *out, T value) {
            *type = kind(value), *out = value;
        }\n";
    for (index, expression) in expressions.iter().enumerate() {
        let value = match expression.starts_with('#') {
            true => format!("\n{expression}\n1\n#else\n0\n#endif\n"),
            false => format!("({expression})"),
        };
        text += &format!(
            "extern \"C\" __global__ void k{index}(int *type, void *out) {{
                auto value = {value};
                put(type, (decltype(value) *)out, value);
            }}\n"
        );
    }
    text
}

/// The instructions of one of those kernels.
fn body(ptx: &str, index: usize) -> &str {
    let (_, rest) = ptx.split_once(&format!(".entry k{index}(")).unwrap();
    rest.split_once("ret;").unwrap().0
}

/// Asserts that NVRTC compiles the expressions, and as nvcc does if the toolkit has nvcc.
fn assert_alike(opening: &str, expressions: &[String]) -> Result<()> {
    let text = kernels(opening, expressions);
    let guard = "#ifndef __CUDACC_RTC__\n#error nvcc was used\n#endif\n";
    let compiled = Source::cuda(format!("{text}{guard}")).compile(ComputeCapability::new(7, 5))?;
    if nvcc().is_some() {
        let expected = run_nvcc(&text, &["-ptx"]);
        for (index, expression) in expressions.iter().enumerate() {
            assert_eq!(
                body(compiled.ptx().unwrap(), index),
                body(&expected, index),
                "{expression}"
            );
        }
    }
    Ok(())
}

/// The definition of each macro in a text, by its name.
fn definitions(text: &str) -> BTreeMap<&str, &str> {
    let rests = text.lines().filter_map(|line| line.strip_prefix("#define "));
    rests.map(|rest| rest.split_at(rest.find([' ', '(']).unwrap_or(rest.len()))).collect()
}

#[test]
fn each_macro_of_ours_is_defined_where_nvcc_has_it_and_with_its_value() -> Result<()> {
    let mut ours = BTreeMap::from_iter(DEFINITIONS.into_iter().flat_map(definitions));
    ours.retain(|name, _| !name.starts_with("__CUDA_RS"));
    let tests = Vec::from_iter(ours.keys().map(|name| format!("#ifdef {name}")));
    let values = ours.iter().filter_map(|(&name, definition)| match name {
        "offsetof" | "NULL" | "_Bool" => None,
        _ if name.ends_with("_TYPE__") => Some(format!("({name})-1")),
        _ if name.starts_with("PRI") => Some(format!("{name}[0] * 256 + {name}[1]")),
        _ if definition.starts_with('(') => Some(format!("{name}(1)")),
        _ => Some(name.into()),
    });
    let all = Vec::from_iter(tests.iter().cloned().chain(values));
    assert_alike("", &tests)?;
    assert_alike(C_HEADERS, &all)
}

#[test]
#[ignore = "its result depends on the host; run it to bring host_macros.txt up to a new one"]
fn each_macro_of_the_hosts_is_ours_too_or_sends_a_source_to_nvcc() -> Result<()> {
    let listed = include_str!("../../src/program/standard/host_macros.txt");
    let listed =
        listed.lines().filter(|line| !line.starts_with('#')).flat_map(str::split_whitespace);
    let is_listed = |name: &str| {
        let matches = |word: &str| {
            word.strip_suffix('*').map_or(word == name, |start| name.starts_with(start))
        };
        listed.clone().any(matches)
    };
    assert!(nvcc().is_some(), "the toolkit has no nvcc");
    let all = run_nvcc(C_HEADERS, &["-E", "-Xcompiler=-dM"]);
    let predefined = run_nvcc("", &["-x", "c++", "-E", "-Xcompiler=-dM"]);
    // The headers' other reserved names are their include guards and helpers.
    let public = definitions(&all).into_keys().filter(|name| !name.starts_with('_'));
    let names = public.chain(definitions(&predefined).into_keys()).filter(|name| !is_listed(name));
    assert_alike(C_HEADERS, &Vec::from_iter(names.map(|name| format!("#ifdef {name}"))))
}
