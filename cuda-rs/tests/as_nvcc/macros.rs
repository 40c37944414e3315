//! The macros, as nvcc lists them.

use std::collections::BTreeMap;

use cuda_rs::Result;

use crate::{Group, assert_alike, nvcc, run_nvcc};

const C_HEADERS: &str = "#include <float.h>\n#include <inttypes.h>\n#include <stdbool.h>\n";

/// The texts in which we define macros.
const DEFINITIONS: [&str; 5] = [
    include_str!("../../src/compile/standard/include/float.h"),
    include_str!("../../src/compile/standard/include/inttypes.h"),
    include_str!("../../src/compile/standard/include/linux.h"),
    include_str!("../../src/compile/standard/include/macros.h"),
    include_str!("../../src/compile/standard/include/stdint.h"),
];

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
    let all = tests.iter().cloned().chain(values).collect();
    assert_alike(&[
        Group { expressions: tests, ..Group::default() },
        Group { opening: C_HEADERS.into(), expressions: all, ..Group::default() },
    ])
}

#[test]
#[ignore = "its result depends on the host; run it to bring host_macros.txt up to a new one"]
fn each_macro_of_the_hosts_is_ours_too_or_sends_a_source_to_nvcc() -> Result<()> {
    let listed = include_str!("../../src/compile/standard/host_macros.txt");
    let listed =
        listed.lines().filter(|line| !line.starts_with('#')).flat_map(str::split_whitespace);
    let is_listed = |name: &str| {
        let matches =
            |word: &str| word.strip_suffix('*').map_or(word == name, |it| name.starts_with(it));
        listed.clone().any(matches)
    };
    assert!(nvcc().is_some(), "the toolkit has no nvcc");
    let all = run_nvcc(C_HEADERS, &["-E", "-Xcompiler=-dM"]);
    let predefined = run_nvcc("", &["-x", "c++", "-E", "-Xcompiler=-dM"]);
    // The headers' other reserved names are their include guards and helpers.
    let public = definitions(&all).into_keys().filter(|name| !name.starts_with('_'));
    let names = public.chain(definitions(&predefined).into_keys()).filter(|name| !is_listed(name));
    let expressions = names.map(|name| format!("#ifdef {name}")).collect();
    assert_alike(&[Group { opening: C_HEADERS.into(), expressions, ..Group::default() }])
}
