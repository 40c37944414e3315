//! The compile cache. An entry is replaced by a rename, so a file that keeps its inode shows that
//! nothing was compiled.
#![cfg(unix)]

use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use cuda_compile::*;
use tempfile::TempDir;

use crate::AMPERE;

struct Sandbox(TempDir);

impl Sandbox {
    fn new() -> Self {
        Self(tempfile::tempdir().unwrap())
    }

    fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    fn write(&self, name: &str, text: impl AsRef<[u8]>) {
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        fs::write(self.path(name), text).unwrap();
    }

    fn program(&self, source: Source) -> Program {
        Program::new(source).cache(Cache::at(self.path("cache")))
    }

    fn entries(&self) -> Vec<(PathBuf, u64)> {
        let files =
            self.path("cache/v2").read_dir().into_iter().flatten().map(|file| file.unwrap());
        let mut entries: Vec<_> =
            files.map(|file| (file.path(), file.metadata().unwrap().ino())).collect();
        entries.sort();
        entries
    }
}

fn constant(value: impl ToString) -> Source {
    Source::cuda("__device__ int value = VALUE;").define("VALUE", value)
}

fn value(program: &Program) -> String {
    let compiled = program.compile(AMPERE).unwrap();
    compiled.ptx().unwrap().split("value = ").nth(1).unwrap().split(';').next().unwrap().into()
}

#[test]
fn a_hit_gives_the_image_the_names_and_the_warnings() -> Result<()> {
    let sandbox = Sandbox::new();
    let source =
        Source::cuda("template <int N> __global__ void k() { int idle; }").instantiate("k<1>");
    let first = sandbox.program(source.clone()).compile(AMPERE)?;
    let entries = sandbox.entries();
    assert_eq!(sandbox.program(source).compile(AMPERE)?, first);
    assert_eq!((sandbox.entries(), entries.len()), (entries, 1));
    assert!(first.symbol("k<1>").is_some() && first.log().contains("idle"));
    Ok(())
}

#[test]
fn whatever_can_change_the_result_changes_the_key() -> Result<()> {
    let sandbox = Sandbox::new();
    let programs = [
        sandbox.program(constant(1)),
        sandbox.program(constant(2)),
        sandbox.program(constant(1).header("a", "")),
        sandbox.program(constant(1).header("a", " ")),
        sandbox.program(constant(1).raw_option("-G")),
        sandbox.program(constant(1).standard(14)),
        sandbox.program(constant(1)).fast_math(),
    ];
    for program in &programs {
        program.compile(AMPERE)?;
    }
    programs[0].compile(ComputeCapability::new(8, 6))?;
    programs[0].compile(Target::from(AMPERE).cubin())?;
    let two = sandbox.program(constant(1)).link(Source::cuda("__device__ int other;"));
    let is_linked = crate::ir::linked(two.compile(AMPERE))?.is_some();
    assert_eq!(sandbox.entries().len(), 9 + usize::from(is_linked));
    Ok(())
}

#[test]
fn programs_whose_fields_would_run_together_have_different_keys() -> Result<()> {
    let sandbox = Sandbox::new();
    let source = || Source::cuda("__device__ int value;");
    let sources = [
        source().include_dir("/a/b"),
        source().include_dir("a/b"),
        source().include_dir("ab"),
        source().include_dir("a").include_dir("b"),
        source().header("a", "b"),
        source().header("ab", ""),
        source().define("a", "b"),
        source().define("ab", ""),
    ];
    for source in &sources {
        sandbox.program(source.clone()).compile(AMPERE)?;
    }
    assert_eq!(sandbox.entries().len(), sources.len());
    Ok(())
}

#[test]
fn an_absolute_and_a_relative_include_folder_give_their_own_kernels() {
    const TEST: &str = "cache::an_absolute_and_a_relative_include_folder_give_their_own_kernels";
    if let Some(absolute) = std::env::var_os("TEST_INCLUDE").map(PathBuf::from) {
        // The header in memory lies in no folder, so its include is given the whole path.
        let outer = "#include <v.h>\n#ifndef __CUDACC_RTC__\n#error nvcc was used\n#endif";
        let source = Source::cuda("#include <sub/outer.h>\n__device__ int value = VALUE;");
        let source = source.header("sub/outer.h", outer);
        for (dir, expected) in [(&*absolute, "1"), (absolute.strip_prefix("/").unwrap(), "2")] {
            let program = Program::new(source.clone().include_dir(dir)).cache(Cache::at("cache"));
            assert_eq!(value(&program), expected);
        }
        return;
    }
    // The working directory belongs to the whole process, so a child changes it.
    let sandbox = Sandbox::new();
    let absolute = sandbox.path("include");
    sandbox.write("include/v.h", "#define VALUE 1");
    sandbox.write(&format!(".{}/v.h", absolute.display()), "#define VALUE 2");
    let mut child = std::process::Command::new(std::env::current_exe().unwrap());
    child.args(["--exact", TEST]).current_dir(sandbox.path("")).env("TEST_INCLUDE", absolute);
    let output = String::from_utf8(child.output().unwrap().stdout).unwrap();
    assert!(output.contains(" 1 passed"), "{output}");
    assert_eq!(sandbox.entries().len(), 2);
}

#[test]
fn an_entry_of_format_v1_is_never_read_and_is_evicted_in_its_turn() {
    use sha2::{Digest, Sha256};
    let list = |items: &[&[u8]]| -> Vec<u8> {
        items
            .iter()
            .flat_map(|item| [&(item.len() as u64).to_le_bytes()[..], item].concat())
            .collect()
    };
    let sandbox = Sandbox::new();
    let program = sandbox.program(constant(1));
    value(&program);
    let current = sandbox.entries().remove(0).0;
    let key = current.file_name().unwrap().to_str().unwrap();

    // A valid v1 entry with no included files, under this program's key but with another result.
    let other = Program::new(constant(2)).cache(Cache::off()).compile(AMPERE).unwrap();
    let body = list(&[b"", &list(&[&list(&[other.image()]), b"", b""])]);
    let entry =
        [&Sha256::new().chain_update(key).chain_update(&body).finalize()[..], &body].concat();
    let old = format!("cache/v1/{key}");
    sandbox.write(&old, &entry);
    fs::remove_file(&current).unwrap();
    assert_eq!(value(&program), "1");
    fs::write(&current, &entry).unwrap();
    assert_eq!(value(&program), "1");
    assert_eq!(fs::read(sandbox.path(&old)).unwrap(), entry);

    let two_entries = 2 * fs::metadata(&current).unwrap().len();
    value(&Program::new(constant(3)).cache(Cache::at(sandbox.path("cache")).limit(two_entries)));
    assert_eq!((sandbox.path(&old).exists(), sandbox.entries().len()), (false, 2));
}

#[test]
fn an_entry_of_the_last_release_is_never_read() {
    use sha2::{Digest, Sha256};
    fn list<T: AsRef<[u8]>>(items: impl IntoIterator<Item = T>) -> Vec<u8> {
        let prefixed =
            |item: T| [&(item.as_ref().len() as u64).to_le_bytes(), item.as_ref()].concat();
        items.into_iter().flat_map(prefixed).collect()
    }
    // The key as the release at 2502533 made it. Its entries can hold code with another meaning.
    let stamped = |path: PathBuf| {
        let stamp = fs::metadata(&path).map_or(String::new(), |file| {
            let changed = (file.ctime(), file.ctime_nsec());
            format!("{} {:?} {changed:?}", file.len(), file.modified().ok())
        });
        list([path.as_os_str().as_encoded_bytes(), stamp.as_bytes()])
    };
    use cuda_toolkit::Part::*;
    let toolkit = cuda_toolkit::Toolkit::find().unwrap();
    let parts = [Nvrtc, NvrtcBuiltins, Nvvm, NvJitLink, Libdevice];
    let libraries = list(parts.map(|part| stamped(toolkit.locate(part).unwrap_or_default())));
    let text = "__device__ int value = 1;";
    let encoded = list([
        list([&b"0.3.0"[..], &0x153d_a2ba_27cd_e394_u64.to_le_bytes()]),
        list([libraries, list(toolkit.include_dirs().into_iter().map(stamped))]),
        list([&*list(["8.0"]), b"", b"", &[0, 0]]),
        list([&[0, 0, 0][..], b"", b"", b"", b""]),
        list([list([&[0][..], b"source.cu", text.as_bytes(), b"", b"", b"", b"", b"", b"", b""])]),
    ]);
    let key = format!("{:x}", Sha256::digest(encoded));

    let other = Program::new(constant(2)).cache(Cache::off()).compile(AMPERE).unwrap();
    let body = list([vec![], list([list([other.image()]), vec![], vec![], vec![]])]);
    let checksum = Sha256::new().chain_update("v2").chain_update(&key).chain_update(&body);
    let entry = [&checksum.finalize()[..], &body].concat();
    let sandbox = Sandbox::new();
    sandbox.write(&format!("cache/v2/{key}"), &entry);
    assert_eq!(value(&sandbox.program(Source::cuda(text))), "1");
    assert_eq!(fs::read(sandbox.path(&format!("cache/v2/{key}"))).unwrap(), entry);
    assert_eq!(sandbox.entries().len(), 2);
}

#[test]
fn included_files_are_followed_to_any_depth_and_may_be_hidden_by_new_ones() {
    let sandbox = Sandbox::new();
    sandbox.write(
        "k.cu",
        "#include <cuda_fp16.h>\n#include \"sub/outer.h\"\n__device__ int value = VALUE;",
    );
    sandbox.write("sub/outer.h", "#pragma once\n#include \"../sub/outer.h\"\n#include <inner.h>");
    sandbox.write("second/inner.h", "#define VALUE 1");
    let source = Source::file(sandbox.path("k.cu")).unwrap();
    let program = sandbox
        .program(source.include_dir(sandbox.path("first")).include_dir(sandbox.path("second")));
    assert_eq!(value(&program), "1");
    let entries = sandbox.entries();
    assert_eq!((value(&program), sandbox.entries(), entries.len()), ("1".into(), entries, 1));

    sandbox.write("second/inner.h", "#define VALUE 2");
    assert_eq!(value(&program), "2");
    sandbox.write("first/inner.h", "#define VALUE 3");
    assert_eq!(value(&program), "3");
    fs::remove_file(sandbox.path("first/inner.h")).unwrap();
    assert_eq!(value(&program), "2");
}

#[test]
fn each_link_to_one_header_is_followed_to_its_own_neighbours() {
    let sandbox = Sandbox::new();
    sandbox.write("shared.h", "#include \"v.h\"");
    for (dir, text) in [("a", ""), ("b", "#define VALUE 1")] {
        sandbox.write(&format!("{dir}/v.h"), text);
        std::os::unix::fs::symlink(sandbox.path("shared.h"), sandbox.path(&format!("{dir}/c.h")))
            .unwrap();
    }
    let source = Source::cuda("#include <a/c.h>\n#include <b/c.h>\n__device__ int value = VALUE;");
    let program = sandbox.program(source.include_dir(sandbox.path("")));
    assert_eq!(value(&program), "1");
    sandbox.write("b/v.h", "#define VALUE 2");
    assert_eq!(value(&program), "2");
}

#[test]
fn a_header_that_a_macro_or_a_raw_option_names_is_followed() {
    // A later release of NVRTC is not asked what a macro has named.
    let has_listing = crate::toolkit_version() <= Version::new(13, 5);
    for (opening, option, is_kept) in [
        ("#define NAME <v.h>\n#include NAME", "-DUNUSED", has_listing),
        ("#include <v.h>", "-DUNUSED", true),
        ("", "--pre-include=v.h", true),
    ] {
        let sandbox = Sandbox::new();
        let dirs = ["first", "second"].map(|dir| format!("-I{}", sandbox.path(dir).display()));
        let source = Source::cuda(format!("{opening}\n__device__ int value = VALUE;"));
        let program =
            sandbox.program(dirs.into_iter().fold(source.raw_option(option), Source::raw_option));
        for (dir, number) in [("second", "1"), ("second", "2"), ("first", "3")] {
            sandbox.write(&format!("{dir}/v.h"), format!("#define VALUE {number}"));
            assert_eq!(value(&program), number, "{opening}");
            let entries = sandbox.entries();
            assert_eq!(entries.len(), usize::from(is_kept), "{opening}");
            assert_eq!((value(&program), sandbox.entries()), (number.into(), entries), "{opening}");
        }
    }
}

#[test]
fn only_code_can_keep_a_program_out_of_the_cache() {
    for (line, entries) in [
        ("// Do not #include this file by itself, or use __TIME__.", 1),
        ("__device__ void look_up(const float * /* rows x width */ embedding) {}", 1),
        ("__device__ char time_of_day[] = __TIME__;", 0),
        ("#define NAME \"v.h\"\n#if __has_include(NAME)\n#endif", 0),
    ] {
        let sandbox = Sandbox::new();
        value(&sandbox.program(Source::cuda(format!("{line}\n__device__ int value = 1;"))));
        assert_eq!(sandbox.entries().len(), entries, "{line}");
    }
}

#[test]
fn a_damaged_entry_costs_a_compile_and_is_replaced() {
    let sandbox = Sandbox::new();
    value(&sandbox.program(constant(2)));
    let other = fs::read(&sandbox.entries()[0].0).unwrap();
    fs::remove_dir_all(sandbox.path("cache")).unwrap();
    let program = sandbox.program(constant(1));
    value(&program);
    let path = sandbox.entries().remove(0).0;
    let whole = fs::read(&path).unwrap();

    let mut random = fastrand::Rng::with_seed(1);
    let flipped = (0..10).map(|_| {
        let mut bytes = whole.clone();
        bytes[random.usize(..whole.len())] ^= 1 << random.u8(..8);
        bytes
    });
    let cut = [0, 31, 32, whole.len() - 1].map(|length| whole[..length].to_vec());
    for damaged in flipped.chain(cut).chain([other]) {
        fs::write(&path, damaged).unwrap();
        assert_eq!((value(&program), fs::read(&path).unwrap()), ("1".into(), whole.clone()));
    }
}

#[test]
fn a_place_that_cannot_be_written_costs_only_the_compile() {
    let sandbox = Sandbox::new();
    sandbox.write("file", "");
    for dir in [&sandbox.path("file/below"), Path::new("/proc/cuda-rs"), Path::new("/dev/full")] {
        assert_eq!(value(&Program::new(constant(1)).cache(Cache::at(dir))), "1");
    }
    // The rename fails here, and its file must not stay.
    value(&sandbox.program(constant(1)));
    let path = sandbox.entries().remove(0).0;
    fs::remove_file(&path).and_then(|()| fs::create_dir(&path)).unwrap();
    assert_eq!((value(&sandbox.program(constant(1))), sandbox.entries().len()), ("1".into(), 1));
}

#[test]
fn the_least_recently_used_goes_first_and_only_our_files_go() {
    let sandbox = Sandbox::new();
    let leftover = format!("cache/v2/{}.{}", "0".repeat(64), "0".repeat(16));
    sandbox.write(&leftover, "what a killed writer left");
    sandbox.write("cache/v2/notes.txt", [0; 10_000]);
    let mut added = Vec::new();
    for number in [1, 2, 1, 3] {
        std::thread::sleep(std::time::Duration::from_millis(20));
        let size = added.first().map_or(1 << 20, |path| fs::metadata(path).unwrap().len());
        let before = sandbox.entries();
        value(
            &Program::new(constant(number)).cache(Cache::at(sandbox.path("cache")).limit(2 * size)),
        );
        added.extend(
            sandbox
                .entries()
                .into_iter()
                .filter(|entry| !before.contains(entry))
                .map(|entry| entry.0),
        );
    }
    assert_eq!(added.iter().map(|path| path.exists()).collect::<Vec<_>>(), [true, false, true]);
    assert!(sandbox.path("cache/v2/notes.txt").exists() && !sandbox.path(&leftover).exists());
}

#[test]
fn racing_processes_all_get_their_results_and_the_variables_are_heeded() {
    const TEST: &str = "cache::racing_processes_all_get_their_results_and_the_variables_are_heeded";
    if std::env::var_os("TEST_RACER").is_some() {
        for turn in 0..12 {
            assert_eq!(value(&constant(1 + turn % 3).into()), (1 + turn % 3).to_string());
        }
        return;
    }
    let sandbox = Sandbox::new();
    let race = |racers: usize, limit: &str| {
        let mut command = std::process::Command::new(std::env::current_exe().unwrap());
        command.args(["--exact", TEST]).stdout(std::process::Stdio::piped()).env("TEST_RACER", "1");
        command.env("CUDA_RS_CACHE_DIR", sandbox.path("cache")).env("CUDA_RS_CACHE_MB", limit);
        let started: Vec<_> = (0..racers).map(|_| command.spawn().unwrap()).collect();
        let outputs = started.into_iter().map(|racer| racer.wait_with_output().unwrap().stdout);
        String::from_utf8(outputs.flatten().collect()).unwrap()
    };
    assert!(race(1, "lots").contains("CUDA_RS_CACHE_MB is \"lots\""));
    assert!(race(1, "0").contains(" 1 passed") && sandbox.entries().is_empty());
    assert_eq!((race(6, "1").matches(" 1 passed").count(), sandbox.entries().len()), (6, 3));
}
