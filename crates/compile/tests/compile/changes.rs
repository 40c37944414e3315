//! Random changes to the files and variables around cached programs.
#![cfg(unix)]

use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::path::{Path, PathBuf};
use std::{env, fs};

use cuda_compile::*;
use cuda_toolkit::Toolkit;
use fastrand::Rng;

use crate::AMPERE;

/// Each header that is read adds its own number to the list, and so does each answer of a test.
const LIST: &str = r#"
// This does not #include <unused.h>.
#include <toolkit.h>
__device__ int value[] = {
#include "a.h"
#include <sub/b.h>
#if 0
#include "unused.h"
#endif
#if __has_include("tested.h")
1,
#endif
#if __has_include(<host.h>)
#include <host.h>
#elif !defined(__CUDACC_RTC__) && !defined(HAS_HOST_CODE)
#error NVRTC must compile this
#endif
#ifdef COMPILER
COMPILER,
#endif
IN_TOOLKIT };
"#;

const TOOLKIT_HEADER: &str = "#if __has_include(<cuda/std/added>)
#define IN_TOOLKIT 1
#else
#define IN_TOOLKIT 2
#endif
";

/// The last folder always has the headers that must be found.
const FOLDERS: [&str; 6] = ["src", "first", "cpath/one", "cpath/two", "cpath/absent", "last"];
const NAMES: [&str; 6] = ["a.h", "sub/b.h", "tested.h", "host.h", "unused.h", "unrelated.h"];

/// What a change may do to a program whose result it leaves as it is.
#[derive(Clone, Copy, Debug, PartialEq)]
enum Effect {
    /// Nothing: the program must be taken from the cache.
    None,
    /// It changes how nvcc is run or where a file is found, so the program may be compiled again.
    Possible,
}

fn write(path: impl AsRef<Path>, text: impl AsRef<[u8]>) {
    fs::create_dir_all(path.as_ref().parent().unwrap()).unwrap();
    fs::write(path, text).unwrap();
}

fn set(name: &str, value: Option<&str>) {
    // SAFETY: this process runs one test, and no other thread runs between its compiles.
    unsafe { value.map_or_else(|| env::remove_var(name), |value| env::set_var(name, value)) }
}

/// Writes a compiler for the host that defines `COMPILER`.
fn write_compiler(path: &str, number: u32) {
    write(path, format!("#!/bin/sh\nexec /usr/bin/gcc -DCOMPILER={number} \"$@\"\n"));
    fs::set_permissions(path, fs::Permissions::from_mode(0o755)).unwrap();
}

/// Makes one change. `number` is new each time.
fn change(random: &mut Rng, number: u32) -> (String, Effect) {
    let folder = random.choice(FOLDERS).unwrap();
    let header = format!("{folder}/{}", random.choice(NAMES).unwrap());
    let compiler = random.choice(["bin/host-cc", "compilers/gcc"]).unwrap();
    match random.u8(..16) {
        0..=5 => {
            write(&header, format!("{number},\n"));
            (format!("write {header}"), Effect::None)
        }
        6..=7 if folder != "last" => {
            let _ = fs::remove_file(&header);
            // A test may now find its header in a later folder.
            let is_tested = header.ends_with("tested.h");
            (format!("remove {header}"), if is_tested { Effect::Possible } else { Effect::None })
        }
        8 => {
            let paths = NAMES.iter().flat_map(|name| FOLDERS.map(|dir| format!("{dir}/{name}")));
            for path in paths {
                if let Ok(text) = fs::read(&path) {
                    write(&path, text);
                }
            }
            ("save every header again".into(), Effect::None)
        }
        9 => {
            let path = random.choice(["added", "other"]).unwrap();
            let path = format!("toolkit/include/cuda/std/{path}");
            if fs::remove_file(&path).is_err() {
                write(&path, "");
            }
            (format!("add or remove {path}"), Effect::None)
        }
        10..=11 => {
            let lists = [None, Some("cpath/two"), Some("cpath/absent:cpath/one:cpath/two")];
            let name = random.choice(["CPATH", "CPLUS_INCLUDE_PATH"]).unwrap();
            let list = random.choice(lists).unwrap();
            set(name, list);
            (format!("{name}={list:?}"), Effect::Possible)
        }
        12 => {
            let value = random.choice([None, Some("host-cc"), Some("./compilers")]).unwrap();
            set("NVCC_CCBIN", value);
            (format!("NVCC_CCBIN={value:?}"), Effect::Possible)
        }
        13..=14 => {
            write_compiler(compiler, number);
            (format!("write {compiler}"), Effect::Possible)
        }
        _ => {
            set("UNRELATED", Some(&number.to_string()));
            set("PATH", Some(&format!("{}:/absent/{number}", env::var("PATH").unwrap())));
            // A compiler that is a script may look at PATH.
            let is_script = env::var_os("NVCC_CCBIN").is_some();
            ("lengthen PATH".into(), if is_script { Effect::Possible } else { Effect::None })
        }
    }
}

/// A program with a cache of its own.
struct Watched {
    program: Program,
    cache: PathBuf,
    result: Option<Compiled>,
}

impl Watched {
    fn new(name: &str, text: &str) -> Self {
        let path = format!("src/{name}.cu");
        write(&path, text);
        let source = Source::file(path).unwrap().include_dir("first").include_dir("last");
        Self { program: Program::new(source), cache: name.into(), result: None }
    }

    /// An entry is replaced by a rename, so it gets another inode and time.
    fn entry(&self) -> Option<(u64, Option<std::time::SystemTime>)> {
        let entry = self.cache.join("v2").read_dir().ok()?.next()?.ok()?.metadata().ok()?;
        Some((entry.ino(), entry.created().ok()))
    }

    /// Compiles with the cache and without. Returns whether the result has changed.
    fn check(&mut self, effect: Effect, history: &[String]) -> bool {
        let entry = self.entry();
        let cached = self.program.clone().cache(Cache::at(&self.cache)).compile(AMPERE).unwrap();
        let fresh = self.program.clone().cache(Cache::off()).compile(AMPERE).unwrap();
        assert!(cached == fresh, "{:?} is stale after {history:#?}", self.cache);
        let has_changed = self.result.replace(fresh) != Some(cached);
        if !has_changed && effect == Effect::None {
            let is_hit = entry.is_some() && self.entry() == entry;
            assert!(is_hit, "{:?} was compiled again after {history:#?}", self.cache);
        }
        has_changed
    }
}

fn run_changes(seed: u64, steps: u32) {
    write("toolkit/include/toolkit.h", TOOLKIT_HEADER);
    write("last/a.h", "2,\n");
    write("last/sub/b.h", "3,\n");
    write_compiler("bin/host-cc", 4);
    write_compiler("compilers/gcc", 5);
    let bin = env::current_dir().unwrap().join("bin");
    set("PATH", Some(&format!("{}:{}", bin.display(), env::var("PATH").unwrap())));

    let mut programs = vec![Watched::new("device", LIST)];
    if Toolkit::find().unwrap().program("nvcc").is_some() {
        programs.push(Watched::new(
            "host",
            &format!("#define HAS_HOST_CODE\n{LIST}\nvoid on_host() {{}}"),
        ));
    }
    // nvcc has the include folder of its own toolkit, and finds this one's by its flags.
    let flags = format!("-I{}", env::current_dir().unwrap().join("toolkit/include").display());
    set("NVCC_APPEND_FLAGS", Some(&flags));

    let mut random = Rng::with_seed(seed);
    let mut history = Vec::new();
    let mut effect = Effect::None;
    let mut changed = 0;
    for step in 0..=steps {
        for program in &mut programs {
            changed += u32::from(program.check(effect, &history) && step > 0);
        }
        let description;
        (description, effect) = change(&mut random, 10 + step);
        history.push(description);
    }
    assert!(changed >= steps / 10, "only {changed} results changed");
}

#[test]
fn the_cache_follows_random_changes_and_hits_when_they_do_not_matter() {
    const TEST: &str = "changes::the_cache_follows_random_changes_and_hits_when_they_do_not_matter";
    if env::var_os("TEST_CHILD").is_some() {
        let seed = env::var("TEST_SEED").map_or(1, |seed| seed.parse().unwrap());
        return run_changes(seed, 40);
    }
    // The variables and the working directory belong to the whole process, so a child changes them.
    let folder = tempfile::tempdir().unwrap();
    let toolkit = folder.path().join("toolkit");
    crate::link_toolkit(&toolkit);
    crate::assert_passes_in_child(TEST, &toolkit, folder.path());
}
