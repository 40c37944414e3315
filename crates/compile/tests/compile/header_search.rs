//! Which file an include means, under both compilers.
#![cfg(unix)]

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use cuda_compile::*;
use cuda_toolkit::Toolkit;
use fastrand::Rng;

use crate::AMPERE;

/// A line that sends a source to nvcc.
const HOST_CODE: &str = "void on_host() {}\n";

fn nvcc() -> Option<PathBuf> {
    Some(Toolkit::find().unwrap().program("nvcc")?.canonicalize().unwrap())
}

/// The texts that send a source to each compiler that the toolkit has.
fn tails() -> Vec<&'static str> {
    ["#ifndef __CUDACC_RTC__\n#error nvcc was used\n#endif\n"]
        .into_iter()
        .chain(nvcc().map(|_| HOST_CODE))
        .collect()
}

fn write(path: &Path, text: impl AsRef<[u8]>) {
    fs::create_dir_all(path.parent().unwrap()).unwrap();
    fs::write(path, text).unwrap();
}

/// The initialiser of the variable `value`.
fn value(ptx: &str) -> &str {
    let definition = ptx.split_once(" value").unwrap().1;
    definition.split_once(" = ").unwrap().1.split(';').next().unwrap()
}

fn compile(source: Source) -> Result<String> {
    let compiled = Program::new(source).cache(Cache::off()).compile(AMPERE)?;
    Ok(value(compiled.ptx().unwrap()).into())
}

/// A project in a temporary folder. `src/k.cu` has `include` on its search path.
struct Project(tempfile::TempDir);

impl Project {
    fn new(files: &[(&str, &str)]) -> Self {
        let project = Self(tempfile::tempdir().unwrap());
        for (name, text) in files {
            write(&project.0.path().join(name), text);
        }
        project
    }

    fn source(&self, opening: &str, tail: &str) -> Source {
        let path = self.0.path().join("src/k.cu");
        write(&path, format!("{opening}\n__device__ int value = VALUE;\n{tail}"));
        Source::file(path).unwrap().include_dir(self.0.path().join("include"))
    }
}

#[test]
fn only_a_quoted_name_is_looked_for_beside_its_includer() -> Result<()> {
    let project = Project::new(&[
        ("src/config.h", "#define VALUE 3"),
        ("src/error.h", "#define VALUE 3"),
        ("src/stdint.h", "#define VALUE 3"),
        ("include/config.h", "#define VALUE 5"),
        ("include/lib/api.h", "#include \"config.h\""),
        ("include/own/api.h", "#include \"stdint.h\""),
        ("include/own/stdint.h", "#include <stdint.h>\n#define VALUE INT8_MAX"),
    ]);
    for (opening, expected) in [
        ("#include \"config.h\"", "3"),
        ("#include \"error.h\"", "3"),
        ("#include \"stdint.h\"", "3"),
        ("#include <config.h>", "5"),
        ("#include <lib/api.h>", "5"),
        ("#include <own/api.h>", "127"),
        ("#define NAME \"config.h\"\n#include NAME", "3"),
        ("#define NAME \"../include/config.h\"\n#include NAME", "5"),
        ("#define HAS_INCLUDE(x) 0\n#if !HAS_INCLUDE(<stdint.h>)\n#define VALUE 7\n#endif", "7"),
        ("#define NAME <lib/api.h>\n#include NAME", "5"),
    ] {
        for tail in tails() {
            assert_eq!(compile(project.source(opening, tail))?, expected, "{opening} {tail}");
        }
    }
    Ok(())
}

#[test]
fn a_projects_own_string_h_does_not_break_cstring() -> Result<()> {
    let project = Project::new(&[("src/string.h", "#define VALUE 3")]);
    let opening = "#include \"string.h\"\n#include <cstring>\n\
        __device__ void copy(int *to, const int *from) { std::memcpy(to, from, 4); }";
    for tail in tails() {
        assert_eq!(compile(project.source(opening, tail))?, "3");
    }
    Ok(())
}

#[test]
fn a_header_in_memory_lies_beside_the_source_and_first_on_the_path() -> Result<()> {
    let project = Project::new(&[
        ("src/a.h", "#define VALUE 2"),
        ("src/disk.h", "#define VALUE 3"),
        ("include/lib/a.h", "#define VALUE 4"),
        ("include/lib/own.h", "#include \"a.h\""),
        ("include/lib/path.h", "#include <a.h>"),
    ]);
    for (name, expected) in [
        ("\"a.h\"", "1"),
        ("<lib/path.h>", "1"),
        ("<lib/own.h>", "4"),
        ("<outer.h>", "3"),
        ("<sub/outer.h>", "5"),
    ] {
        for tail in tails() {
            let source = project
                .source(&format!("#include {name}"), tail)
                .header("a.h", "#define VALUE 1")
                .header("outer.h", "#include \"disk.h\"")
                .header("sub/outer.h", "#include \"a.h\"")
                .header("./sub/a.h", "#define VALUE 5");
            assert_eq!(compile(source)?, expected, "{name} {tail}");
        }
    }
    Ok(())
}

#[test]
fn a_header_in_utf16_is_read_by_both_compilers_beside_one_of_the_same_name() -> Result<()> {
    let project = Project::new(&[("include/lib/api.h", "#include \"a.h\""), ("src/a.h", "")]);
    let text = "\u{feff}#define VALUE 7\r\n".encode_utf16().flat_map(u16::to_le_bytes);
    write(&project.0.path().join("include/lib/a.h"), Vec::from_iter(text));
    for tail in tails() {
        assert_eq!(compile(project.source("#include \"a.h\"\n#include <lib/api.h>", tail))?, "7");
    }
    Ok(())
}

#[test]
fn has_include_finds_a_header_of_the_hosts_only_if_nvcc_can_include_it() -> Result<()> {
    let text = "#if __has_include(<vector>)\n#define VALUE 1\n#else\n#define VALUE 2\n#endif";
    let expected = if nvcc().is_some() { "1" } else { "2" };
    assert_eq!(compile(Project::new(&[]).source(text, ""))?, expected);
    Ok(())
}

const FOLDERS: [&str; 7] = ["src", "src/sub", "two", "two/sub", "one", "one/sub", "other"];
/// A header includes only later names, so that there is no cycle. One name is a standard header's.
const NAMES: [&str; 5] = ["a.h", "b.h", "iso646.h", "c.h", "d.h"];

/// Directives that include some of `names`. Each either finds a file, or is skipped.
fn includes(random: &mut Rng, names: &[&str], count: usize) -> String {
    let mut text = String::new();
    for name in (0..count).filter_map(|_| random.choice(names)).collect::<Vec<_>>() {
        let prefix = random.choice(["", "", "", "sub/", "../", "../other/", "./"]).unwrap();
        // Through a macro, NVRTC cannot have both a stand-in and a file of that name, so nvcc
        // would serve the source.
        let is_computed = random.u8(..8) == 0 && *name != "iso646.h";
        let name = match random.bool() {
            true => format!("\"{prefix}{name}\""),
            false => format!("<{prefix}{name}>"),
        };
        let directive = match is_computed {
            true => format!("#undef NAME\n#define NAME {name}\n#include NAME"),
            false => format!("#include {name}"),
        };
        text += &format!("#if __has_include({name})\n{directive}\n#else\n0,\n#endif\n");
    }
    text
}

/// Writes headers that each add their own number to a list, and returns the source of that list.
fn write_tree(random: &mut Rng, root: &Path) -> String {
    let mut number = 0;
    for folder in FOLDERS {
        fs::create_dir_all(root.join(folder)).unwrap();
        for (index, name) in NAMES.iter().enumerate() {
            number += 1;
            if random.u8(..5) < 2 {
                continue;
            }
            let once = if random.u8(..6) == 0 { "#pragma once\n" } else { "" };
            let mut text = format!("{once}{number},\n{}", includes(random, &NAMES[index + 1..], 2));
            if folder == "one" && root.join("two").join(name).is_file() && random.bool() {
                text += &format!("#include_next <{name}>\n");
            }
            write(&root.join(folder).join(name), text);
        }
    }
    format!("__device__ unsigned char value[] = {{\n1,\n{}1}};\n", includes(random, &NAMES, 8))
}

#[test]
fn generated_trees_of_headers_are_searched_as_nvcc_searches_them() -> Result<()> {
    let seeds = std::env::var("TEST_SEEDS").map_or(12, |count| count.parse().unwrap());
    for seed in 0..seeds {
        let root = tempfile::tempdir().unwrap();
        let root = root.path();
        let text = write_tree(&mut Rng::with_seed(seed), root);
        write(&root.join("src/k.cu"), &text);

        // With no nvcc, the host's preprocessor is the one that it would run.
        let mut reference = Command::new(nvcc().unwrap_or("cc".into()));
        reference.args(["-E", "-x", "c++", "-Ione", "-Itwo", "src/k.cu"]).current_dir(root);
        let output = String::from_utf8(reference.output().unwrap().stdout).unwrap();
        let numbers = output.lines().filter_map(|line| line.strip_suffix(','));
        let expected = format!("{{{}, 1}}", Vec::from_iter(numbers).join(", "));

        for tail in tails() {
            write(&root.join("src/k.cu"), format!("{text}{tail}"));
            let source = Source::file(root.join("src/k.cu"))?;
            let source = source.include_dir(root.join("one")).include_dir(root.join("two"));
            let got = compile(source).unwrap_or_else(|error| error.to_string());
            assert_eq!(got, expected, "seed {seed}, {tail}");
        }
    }
    Ok(())
}
