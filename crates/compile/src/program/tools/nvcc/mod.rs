//! Compiles the device code of a C++ source with nvcc, and leaves its host code out.
//!
//! nvcc passes its arguments through a shell, and splits some at commas. So it runs in a temporary
//! folder, on files whose names are fixed. The user's macros and names are written into the source,
//! and the folders into a file that only the host's preprocessor reads.

mod files;
mod host;
mod host_calls;
mod instances;
mod options;
mod workspace;

use std::collections::BTreeSet;
use std::path::{self, PathBuf};
use std::time::SystemTime;

use cuda_toolkit::Toolkit;

use self::files::STEM;
use self::options::Arguments;
use self::workspace::Workspace;
use super::{Job, Output};
use crate::program::Source;
use crate::program::cpp::{Read, Tree};
use crate::program::inputs::Method;
use crate::{Error, Result};

const HOST_OPTIONS: &str = "host_options";

/// The toolkit's nvcc.
pub(super) struct Nvcc(PathBuf);

impl Nvcc {
    pub fn find() -> Option<Self> {
        let path = path::absolute(Toolkit::shared().ok()?.program("nvcc")?).ok()?;
        // nvcc looks for its settings beside the path that starts it, so a link to it is resolved.
        // A link to another program, such as ccache, needs its name.
        let real = path.canonicalize().ok().filter(|real| real.file_name() == path.file_name());
        Some(Self(real.unwrap_or(path)))
    }

    /// Those of the names for which the host has a header.
    pub fn host_headers(
        &self,
        job: &mut Job,
        source: &Source,
        mut names: BTreeSet<String>,
    ) -> Result<BTreeSet<String>> {
        // With an option that nvcc cannot be given, only NVRTC can compile the source.
        let Ok(arguments) = Arguments::new(job, source, Output::Ptx) else {
            return Ok(BTreeSet::new());
        };
        let host = Workspace::new(&self.0, arguments.nvcc)?.ask_for_host()?;
        job.inputs.extend(host.inputs);
        names.retain(|name| {
            host.dirs.iter().map(|dir| dir.path.join(name)).any(|path| {
                let is_present = path.is_file();
                job.inputs.add_as(Method::Presence, path, vec![is_present.into()]);
                is_present
            })
        });
        Ok(names)
    }

    /// Compiles one source to PTX, which follows the cubin if that is asked for. `tree` has
    /// only the user's files.
    pub fn compile(
        &self,
        job: &mut Job,
        source: &Source,
        mut tree: Tree,
        output: Output,
    ) -> Result<Vec<Vec<u8>>> {
        let start = SystemTime::now();
        let arguments = Arguments::new(job, source, output)?;
        let workspace = Workspace::new(&self.0, arguments.nvcc)?;
        let main = files::write(&workspace, source, &tree)?;
        workspace.write(HOST_OPTIONS, arguments.host.as_bytes())?;

        let host_options = format!("--compiler-options=@{HOST_OPTIONS}");
        let virtual_arch = format!("--gpu-architecture=compute_{}", job.arch());
        let step = ["--ptx", "--keep", &virtual_arch, &host_options, &main];
        let host = workspace.ask_for_host()?;
        Read::wait_for_file_times(start);
        job.warn(&workspace.run(&step)?);

        if host_calls::are_possible(source, &tree) {
            let step = ["--ptx", "--device-debug", &virtual_arch, &host_options, &main];
            refuse_host_calls(&workspace, &step)?;
        }

        let known = tree.files.len();
        let entered = files::entered(&workspace.read(&format!("{STEM}.cpp1.ii"))?, &tree);
        job.inputs.is_incomplete |= entered.is_none();
        tree.search_system(&host.dirs);
        let read = Read { paths: entered.unwrap_or_default(), start };
        job.inputs.extend(tree.inputs(&read, known).0);
        job.inputs.extend(host.inputs);

        let ptx_file = format!("{STEM}.ptx");
        let (ptx, symbols) =
            instances::extract(&workspace.read(&ptx_file)?, &source.cpp.instances)?;
        job.names.extend(source.cpp.instances.iter().cloned().zip(symbols));
        if output != Output::Cubin {
            return Ok(vec![ptx]);
        }
        workspace.write(&ptx_file, &ptx)?;
        let real_arch = format!("--gpu-architecture=sm_{}", job.arch());
        job.warn(&workspace.run(&["--cubin", &real_arch, &ptx_file])?);
        Ok(vec![workspace.read(&format!("{STEM}.cubin"))?, ptx])
    }
}

/// Builds for debugging by `step`, and fails if the device code calls code of the host's.
fn refuse_host_calls(workspace: &Workspace, step: &[&str]) -> Result<()> {
    const OUTPUT: &str = "debug.ptx";
    // Some sources can be built only with optimisation.
    if workspace.run(&[step, &["--output-file", OUTPUT]].concat()).is_err() {
        return Ok(());
    }
    let ptx = workspace.read(OUTPUT)?;
    let ptx = String::from_utf8_lossy(&ptx);
    let Some(function) = host_calls::find(&ptx) else { return Ok(()) };
    Err(Error::Compile {
        call: "nvcc",
        status: "device code calls host code".into(),
        log: format!(
            "The function {function} of the host's standard library calls code that only the host \
             has, and nvcc would leave that call out."
        ),
        hint: "Use its counterpart in `cuda::std`.".into(),
    })
}
