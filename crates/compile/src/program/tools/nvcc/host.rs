//! Asks nvcc which compiler it runs on the host, and where that looks for headers.

use std::env::{self, consts::EXE_SUFFIX};
use std::ffi::OsString;
use std::path::{self, Path, PathBuf};

use crate::program::cpp::SystemDir;
use crate::program::inputs::{Inputs, Method, find_program, path_list};

/// The arguments that make nvcc print its commands, and the host's preprocessor its folders.
pub(super) const QUERY: [&str; 4] =
    ["--verbose", "--preprocess", "--compiler-options=-v", QUERY_FILE];
/// An empty file for the host's preprocessor.
pub(super) const QUERY_FILE: &str = "query.cpp";

/// The variables that choose the host's compiler and its flags.
const VARIABLES: [&str; 3] = ["NVCC_CCBIN", "NVCC_PREPEND_FLAGS", "NVCC_APPEND_FLAGS"];
/// The variables that add folders to the host's search for headers.
const HEADER_PATHS: &[&str] =
    if cfg!(windows) { &["INCLUDE"] } else { &["CPATH", "CPLUS_INCLUDE_PATH"] };

/// The files that decide what nvcc does, relative to its folder.
const PARTS: [&str; 3] = ["nvcc", "ptxas", "../nvvm/bin/cicc"];

/// What a run of nvcc depends on, apart from the headers that it reads.
pub(super) struct Host {
    /// The folders that are searched after the user's.
    pub dirs: Vec<SystemDir>,
    pub inputs: Inputs,
}

/// The variables that nvcc is given. It runs in another folder, so their paths are made absolute.
pub(super) fn environment() -> Vec<(&'static str, OsString)> {
    let lists = HEADER_PATHS.iter().chain(&["PATH", "LD_LIBRARY_PATH"]);
    let lists = lists.filter_map(|&name| Some((name, path_list(name.as_ref())?)));
    let others = VARIABLES.into_iter().filter_map(|name| Some((name, env::var_os(name)?)));
    // A later value replaces an earlier one.
    let compiler = compiler_path().and_then(|path| path::absolute(path).ok());
    lists.chain(others).chain(compiler.map(|path| (VARIABLES[0], path.into()))).collect()
}

/// The value of `NVCC_CCBIN`, if it is a path and not a name.
fn compiler_path() -> Option<PathBuf> {
    let value = PathBuf::from(env::var_os(VARIABLES[0])?);
    (value.components().count() > 1 || value.is_dir()).then_some(value)
}

impl Host {
    /// Reads the output of [`QUERY`].
    pub fn new(nvcc: &Path, log: &str) -> Self {
        let mut inputs = Inputs::default();
        for name in VARIABLES {
            inputs.add(Method::Variable, name);
        }
        let mut from_variables = Vec::new();
        for name in HEADER_PATHS {
            inputs.add(Method::PathList, name);
            from_variables.extend(path_list(name.as_ref()).iter().flat_map(env::split_paths));
        }
        for part in PARTS {
            inputs.add(Method::Metadata, nvcc.with_file_name(format!("{part}{EXE_SUFFIX}")));
        }
        inputs.add(Method::Metadata, nvcc.with_file_name("nvcc.profile"));
        if let Some(path) = compiler_path() {
            inputs.add(Method::Program, Path::new(".").join(path));
        }

        let dirs = if cfg!(windows) {
            add_program(&mut inputs, "cl.exe".as_ref());
            Some(from_variables.clone())
        } else {
            add_compiler(&mut inputs, log).and(search_path(log))
        };
        inputs.is_incomplete |= dirs.is_none();
        let describe = |path: PathBuf| SystemDir {
            is_installed: cfg!(windows) || !from_variables.contains(&path),
            path,
        };
        Self { dirs: dirs.into_iter().flatten().map(describe).collect(), inputs }
    }
}

/// The folders in the preprocessor's output. It does not say where on the path a folder lies that
/// does not exist, so those come first.
fn search_path(log: &str) -> Option<Vec<PathBuf>> {
    let nonexistent = log.lines().filter_map(|line| {
        line.strip_prefix("ignoring nonexistent directory \"")?.strip_suffix('"')
    });
    let list = log.split_once("search starts here:")?.1.split_once("End of search list.")?.0;
    let existing = list.lines().filter_map(|line| line.strip_prefix(' '));
    Some(nonexistent.chain(existing).map(PathBuf::from).collect())
}

/// Adds the command that nvcc ran, and the programs that this led to.
fn add_compiler(inputs: &mut Inputs, log: &str) -> Option<()> {
    let commands = log.lines().filter_map(|line| line.strip_prefix("#$ "));
    let command = first_word(commands.clone().find(|line| line.contains(" -E "))?);
    let real = add_program(inputs, &command);
    if command.components().count() == 1 {
        // nvcc puts folders of its own on PATH.
        let own = path_list("PATH".as_ref()).unwrap_or_default();
        let own = Vec::from_iter(env::split_paths(&own));
        let extended = commands.filter_map(|line| line.strip_prefix("PATH=")).next_back()?;
        for dir in env::split_paths(extended).filter(|dir| dir.is_absolute() && !own.contains(dir))
        {
            inputs.add(Method::Metadata, dir.join(&command));
        }
    }
    // gcc names itself, and then the program that preprocesses.
    let driver = log.lines().find_map(|line| line.strip_prefix("COLLECT_GCC="));
    if driver.is_some_and(|driver| add_program(inputs, driver.as_ref()) != real) {
        // The command is a wrapper, which may choose a compiler by PATH.
        inputs.add(Method::PathList, "PATH");
    }
    let preprocessor = log.lines().find(|line| line.starts_with(' ') && line.contains(" -E "))?;
    add_program(inputs, &first_word(preprocessor));
    Some(())
}

/// Adds a program by the name that runs it, and returns its file.
fn add_program(inputs: &mut Inputs, name: &Path) -> Option<PathBuf> {
    inputs.add(Method::Program, name);
    let file = find_program(name)?;
    inputs.add(Method::Metadata, &file);
    Some(file)
}

/// The first word of a command, in which double quotes group.
fn first_word(command: &str) -> PathBuf {
    let mut is_quoted = false;
    let word = command.trim_start().chars().take_while(|&next| {
        is_quoted ^= next == '"';
        is_quoted || next != ' '
    });
    String::from_iter(word.filter(|&next| next != '"')).into()
}
