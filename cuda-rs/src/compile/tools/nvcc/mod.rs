//! Compiles the device code of a C++ source with nvcc, and leaves its host code out.
//!
//! nvcc passes its arguments through a shell, and splits some at commas. So it runs in a temporary
//! folder, on files whose names are fixed. The user's macros and names are written into the source,
//! and the folders into a file that only the host's preprocessor reads.

mod inputs;
mod instances;
mod options;

use std::path::{Component, Path, PathBuf};
use std::process::{Command, Stdio};
use std::{env, fs};

use cuda_toolkit::Toolkit;

use self::options::Arguments;
use super::{Job, Output};
use crate::compile::Source;
use crate::compile::includes::Includes;
use crate::compile::source::in_file;
use crate::error::{Error, Result};
use crate::image::text;

/// Where the source and its headers in memory are written. It is deep, so that a name such as
/// `../../a.h` cannot reach a file outside the temporary folder.
const SOURCE_DIR: &str = "s/s/s/s/s/s/s/s";
const STEM: &str = "cuda_rs_source";
const HOST_OPTIONS: &str = "host_options";

const NO_HOST_COMPILER: &str = "NVRTC cannot compile this source, and nvcc needs a C++ compiler \
    for the host that it supports. Install one, or name it in NVCC_CCBIN.";

/// The toolkit's nvcc, if it has one.
pub(super) fn find() -> Option<PathBuf> {
    std::path::absolute(Toolkit::shared().ok()?.program("nvcc")?).ok()
}

/// Compiles one source to PTX, which follows the cubin if that is asked for.
pub(super) fn compile(
    nvcc: &Path,
    job: &mut Job,
    source: &Source,
    includes: &Includes,
    output: Output,
) -> Result<Vec<Vec<u8>>> {
    let Arguments { nvcc: arguments, host } = Arguments::new(job, source, output)?;
    let folder = tempfile::tempdir().map_err(file_error(&env::temp_dir()))?;
    let workspace = Workspace { nvcc, folder: folder.path() };
    for (name, header) in source.cpp.headers.iter().rev() {
        let text = text::decode(header).map_err(|error| in_file(name, error))?;
        workspace.write(&header_path(name)?, &text)?;
    }
    let line = format!("#line 1 \"{}\"\n", source.label().replace('\\', "\\\\"));
    let (defines, references) = (source.defines()?, instances::references(&source.cpp.instances));
    let text = [defines.as_bytes(), line.as_bytes(), &source.contents()?, references.as_bytes()];
    let (main, ptx_file) = (format!("{SOURCE_DIR}/{STEM}.cu"), format!("{STEM}.ptx"));
    workspace.write(&main, &text.concat())?;
    workspace.write(HOST_OPTIONS, host.as_bytes())?;

    let host_options = format!("--compiler-options=@{HOST_OPTIONS}");
    let virtual_arch = format!("--gpu-architecture=compute_{}", job.arch());
    let log =
        workspace.run(&["--ptx", "--keep", &virtual_arch, &host_options, &main], &arguments)?;
    job.warn(&log);
    let preprocessed = workspace.read(&format!("{STEM}.cpp1.ii"))?;
    inputs::add(&mut job.inputs, nvcc, source, includes, &preprocessed);

    let (ptx, symbols) = instances::extract(&workspace.read(&ptx_file)?, &source.cpp.instances)?;
    job.names.extend(source.cpp.instances.iter().cloned().zip(symbols));
    if output != Output::Cubin {
        return Ok(vec![ptx]);
    }
    workspace.write(&ptx_file, &ptx)?;
    let real_arch = format!("--gpu-architecture=sm_{}", job.arch());
    job.warn(&workspace.run(&["--cubin", &real_arch, &ptx_file], &arguments)?);
    Ok(vec![workspace.read(&format!("{STEM}.cubin"))?, ptx])
}

/// Where a header in memory is written, within the temporary folder.
fn header_path(name: &str) -> Result<String> {
    let parts = || Path::new(name).components();
    let is_absolute = parts().any(|part| matches!(part, Component::RootDir | Component::Prefix(_)));
    let steps_up = parts().filter(|part| *part == Component::ParentDir).count();
    if is_absolute || steps_up >= SOURCE_DIR.split('/').count() {
        return Err(Error::invalid(format!(
            "the source needs nvcc, for which the header {name:?} needs a name within one folder"
        )));
    }
    Ok(format!("{SOURCE_DIR}/{name}"))
}

fn file_error(path: &Path) -> impl FnOnce(std::io::Error) -> Error {
    let path = path.to_owned();
    |error| Error::File { path, error }
}

/// The temporary folder of one compile.
struct Workspace<'a> {
    nvcc: &'a Path,
    folder: &'a Path,
}

impl Workspace<'_> {
    fn write(&self, name: &str, bytes: &[u8]) -> Result<()> {
        let path = self.folder.join(name);
        let created = fs::create_dir_all(path.parent().unwrap_or(self.folder));
        created.and_then(|()| fs::write(&path, bytes)).map_err(file_error(&path))
    }

    fn read(&self, name: &str) -> Result<Vec<u8>> {
        let path = self.folder.join(name);
        fs::read(&path).map_err(file_error(&path))
    }

    /// Runs nvcc, and returns its warnings.
    fn run(&self, step: &[&str], options: &[String]) -> Result<String> {
        let mut command = Command::new(self.nvcc);
        // nvcc takes flags from variables such as INCLUDES, which the cache would not know of.
        if cfg!(unix) {
            let names = inputs::VARIABLES.iter().chain(&["LD_LIBRARY_PATH"]);
            command.env_clear().envs(names.filter_map(|name| Some((name, env::var_os(name)?))));
        }
        command.args(step).args(options).current_dir(self.folder).env("TMPDIR", ".");
        let output = command.stdin(Stdio::null()).output().map_err(file_error(self.nvcc))?;
        let log = String::from_utf8_lossy(&[output.stdout, output.stderr].concat())
            .replace(&format!("{SOURCE_DIR}/"), "");
        let log = log.trim_end().to_owned();
        if output.status.success() {
            return Ok(log);
        }
        let signs = ["host compiler", "cc1plus", "Cannot find compiler", "unsupported GNU version"];
        let hint = if signs.iter().any(|sign| log.contains(sign)) { NO_HOST_COMPILER } else { "" };
        let status = output.status.to_string();
        Err(Error::Compile { call: "nvcc", status, log, hint: hint.into() })
    }
}
