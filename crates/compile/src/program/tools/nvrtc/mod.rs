//! Compiles CUDA C++ with NVRTC.
//!
//! `headers` builds what NVRTC is given in memory, `library` runs it, `listing` asks it which files
//! it read, `log` reads its messages, and `precompiled` keeps headers between compiles.

mod headers;
mod library;
mod listing;
mod log;
mod precompiled;

use std::collections::BTreeSet;
use std::time::SystemTime;

use self::headers::{Headers, OPTIONS, PRELUDE};
use self::library::{Compiled, Invocation};
pub use self::library::{nearest, version};
use self::listing::Listing;
pub(super) use self::log::found_host_code;
use super::{Job, Output, USES_DRIVER_CACHE, flags};
use crate::program::Source;
use crate::program::cpp::{PreprocessorOption, Read, SystemDir, Tree, toolkit_dirs};
use crate::program::standard::{Edits, OwnNames, STAND_INS, Scope, rename_define, scan};
use crate::{ComputeCapability, Error, Result, Version};

/// The status of a compile that failed for what is in its source.
const REFUSED: &str = "NVRTC_ERROR_COMPILATION";
/// The first version that has `__float128`, and the first GPU.
const FLOAT128: (Version, ComputeCapability) = (Version::new(12, 8), ComputeCapability::new(10, 0));

/// A source, with every file that NVRTC may reach from it.
pub(super) struct Input<'a> {
    source: &'a Source,
    pub tree: Tree,
    edits: Edits,
    /// The part of the prelude that is for this source alone.
    implicit: String,
    /// Whether its headers are worth precompiling.
    is_shared: bool,
    /// The headers that `__has_include` finds only under nvcc.
    pub host_headers: BTreeSet<String>,
}

pub(super) enum Outcome {
    /// One image, except that a cubin is followed by its PTX.
    Compiled(Vec<Vec<u8>>),
    Refused(Refusal),
}

/// NVRTC cannot compile a source, or cannot give it the meaning that it has under nvcc.
pub(super) struct Refusal {
    pub log: String,
    /// What the source uses that only nvcc can give its meaning.
    pub needs_nvcc_for: Option<String>,
}

impl Refusal {
    pub fn into_error(self, hint: String) -> Error {
        Error::Compile { call: "nvrtcCompileProgram", status: REFUSED.into(), log: self.log, hint }
    }
}

impl<'a> Input<'a> {
    /// `tree` has only the user's files.
    pub fn new(source: &'a Source, mut tree: Tree) -> Self {
        let (edits, mentions) = scan(source, &tree);
        tree.search_stand_ins(&STAND_INS);
        let installed = |path| SystemDir { path, is_installed: true };
        tree.search_system(&Vec::from_iter(toolkit_dirs().into_iter().map(installed)));
        // Sources share precompiled headers only if their preludes are equal. The names in a header
        // that a macro names are unknown.
        let is_shared = precompiled::is_worthwhile(&tree);
        let has_any_name = is_shared || tree.has_computed_include();
        let implicit =
            mentions.prelude(&tree, if has_any_name { Scope::AnyName } else { Scope::NamesUsed });
        tree.add_prelude(&implicit);
        Self { source, tree, edits, implicit, is_shared, host_headers: BTreeSet::new() }
    }
}

/// Compiles one source. What the outcome depends on is added to the job, even for a refusal.
pub(super) fn compile(job: &mut Job, input: &mut Input, output: Output) -> Result<Outcome> {
    // A source that was written for NVRTC may declare `uint` or `M_PI` itself, which nvcc refuses.
    let raw_macros = input.source.raw_values(PreprocessorOption::Define);
    let mut own =
        OwnNames::from_iter(raw_macros.flat_map(|text| text.split('=').next()).map(String::from));
    loop {
        let headers = Headers::new(input, &own);
        let (result, unedited) = run(job, input, &headers, output)?;
        let log = match result {
            Ok(compiled) => return accept(job, input.source, &compiled, unedited, output),
            Err(Error::Compile { status, log, .. }) if status == REFUSED => log,
            Err(error) => return Err(error),
        };
        let count = own.len();
        own.extend(log::redeclared_names(&log, |name| headers.original_text(name, &input.tree)));
        if own.len() == count || found_host_code(&log) {
            let poisoned = input.edits.poisoned.iter().chain(&input.host_headers);
            let needs_nvcc_for = log::needs_nvcc_for(&log, poisoned);
            return Ok(Outcome::Refused(Refusal { log: log::for_user(&log), needs_nvcc_for }));
        }
    }
}

/// Runs NVRTC once, and adds what it read to the job. It also returns a header that needs edits,
/// if NVRTC read one without them.
fn run(
    job: &mut Job,
    input: &mut Input,
    headers: &Headers,
    output: Output,
) -> Result<(Result<Compiled>, Option<String>)> {
    let Input { source, tree, .. } = input;
    let mut invocation = Invocation {
        name: source.label(),
        text: &headers.main,
        headers: &headers.by_name,
        options: options(job, source, tree, output)?,
        instances: &source.cpp.instances,
    };
    // Line numbers and relocatable code name the source that the headers were first compiled in,
    // and a raw option may ask for either.
    let is_plain =
        output != Output::Lto && !job.options.line_info && source.split_raw_options().1.is_empty();
    if input.is_shared && is_plain {
        if let Some(result) = precompiled::run(&invocation, tree) {
            job.inputs.extend(tree.possible_inputs());
            return Ok((result, None));
        }
    }

    let listing = Listing::if_useful(tree)?;
    let start = SystemTime::now();
    if listing.is_some() && tree.has_computed_include() {
        Read::wait_for_file_times(start);
    }
    invocation.options.extend(listing.as_ref().map(Listing::option));
    let result = invocation.run();
    let Some(names) = listing.and_then(|listing| listing.files()) else {
        job.inputs.extend(tree.possible_inputs());
        return Ok((result, None));
    };
    let paths = names.iter().filter_map(|name| headers.path_of(name, tree)).collect();
    let (inputs, unforeseen) = tree.inputs(&Read { paths, start }, tree.files.len());
    job.inputs.extend(inputs);
    if unforeseen.is_empty() {
        return Ok((result, None));
    }
    let (edits, _) = scan(source, tree);
    let reached = tree.reached_from(&unforeseen).into_iter();
    let unedited = reached.filter(|&file| edits.required_in.contains(&file));
    let path = unedited.filter_map(|file| tree.files[file].path()).next();
    Ok((result, path.map(|path| path.display().to_string())))
}

/// Takes a result, unless NVRTC has passed over something that has a meaning under nvcc.
fn accept(
    job: &mut Job,
    source: &Source,
    compiled: &Compiled,
    unedited: Option<String>,
    output: Output,
) -> Result<Outcome> {
    let log = log::for_user(&compiled.log());
    let unedited = unedited.map(|path| format!("the host's macros in {path}, which a macro names"));
    if let Some(ignored) = log::ignored_attribute(&log).or(unedited) {
        return Ok(Outcome::Refused(Refusal { log, needs_nvcc_for: Some(ignored) }));
    }
    job.warn(&log);
    job.names.extend(source.cpp.instances.iter().cloned().zip(compiled.symbols()?));
    compiled.images(output).map(Outcome::Compiled)
}

fn options(job: &Job, source: &Source, tree: &Tree, output: Output) -> Result<Vec<String>> {
    let version = version()?;
    if version.major < 12 {
        job.check_for_cuda_11()?;
    }
    let kind = if output == Output::Cubin { "sm" } else { "compute" };
    let mut options = vec![format!("--gpu-architecture={kind}_{}", job.arch())];
    options.extend([PRELUDE, OPTIONS].map(|name| format!("--pre-include={name}")));
    // NVRTC looks beside a text's name for what a macro names, which need not be in its folder.
    let is_elsewhere = source.path.as_ref().is_some_and(|path| *path != *source.label());
    let needs_folder =
        tree.has_computed_include() && (is_elsewhere || !source.cpp.headers.is_empty());
    let folder = needs_folder.then(|| tree.folder.clone());
    for dir in source.include_dirs().into_iter().chain(toolkit_dirs()).chain(folder) {
        let not_text = || Error::invalid(format!("the folder {} has no UTF-8 name", dir.display()));
        options.push(format!("--include-path={}", dir.to_str().ok_or_else(not_text)?));
    }
    options.extend(job.cpp_options(source, output));
    let has_float128 = version >= FLOAT128.0 && job.target.capability >= FLOAT128.1;
    options.extend(flags([
        // NVRTC would raise the process's stack limit, which does not affect this thread anyway.
        (!source.has_raw_option("modify-stack-limit"), "--modify-stack-limit=false"),
        (version >= USES_DRIVER_CACHE, "--no-cache"),
        (!source.has_raw_option("device-int128"), "--device-int128"),
        (has_float128 && !source.has_raw_option("device-float128"), "--device-float128"),
        (output == Output::Lto, "-dlto"),
    ]));
    let (preprocessor, others) = source.split_raw_options();
    for (kind, value) in preprocessor {
        match kind {
            PreprocessorOption::Define => options.push(format!("-D{}", rename_define(value))),
            PreprocessorOption::Undefine => options.push(format!("-U{value}")),
            PreprocessorOption::IncludeDir | PreprocessorOption::PreInclude => {}
        }
    }
    options.extend(others.into_iter().map(String::from));
    Ok(options)
}
