//! CUDA toolkits: the one that a build would use, and the releases that we fetch as wheels.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::{fmt, fs, process};

use xshell::Shell;

use crate::error::Result;
use crate::process::Run;
use crate::system::{data_dir, pip_install};
use crate::workspace::cargo;

/// The toolkit that a build would use.
pub struct Installed {
    pub major: u32,
    pub root: PathBuf,
}

impl Installed {
    /// The command that prints it. Its status is 1 if there is none, and 2 if a variable is wrong.
    pub fn report(sh: &Shell) -> Command {
        cargo(sh, "run --quiet -p cuda-toolkit")
    }

    pub fn find(sh: &Shell) -> Result<Self> {
        let report = Self::report(sh).read()?;
        let Some(toolkit) = Self::parse(&report) else {
            bail!("cuda-toolkit printed something unexpected: {report}");
        };
        Ok(toolkit)
    }

    /// Reads `CUDA 13.0 in FOLDER (ORIGIN)`.
    fn parse(report: &str) -> Option<Self> {
        let (version, place) = report.strip_prefix("CUDA ")?.split_once(" in ")?;
        let major = version.split('.').next()?.parse().ok()?;
        Some(Self { major, root: place.rsplit_once(" (")?.0.into() })
    }
}

/// A release of the toolkit whose wheels are pinned here.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Release {
    V11_8,
    V12_0,
    V12_9,
    V13_0,
    V13_5,
}

impl Release {
    pub const ALL: [Self; 5] = [Self::V11_8, Self::V12_0, Self::V12_9, Self::V13_0, Self::V13_5];

    /// What a machine with no driver gets.
    pub const DEFAULT: Self = Self::V13_0;

    /// The major and the minor version.
    pub fn version(self) -> (u32, u32) {
        match self {
            Self::V11_8 => (11, 8),
            Self::V12_0 => (12, 0),
            Self::V12_9 => (12, 9),
            Self::V13_0 => (13, 0),
            Self::V13_5 => (13, 5),
        }
    }

    /// The newest release, up to the default, whose PTX a driver loads. The driver's version is
    /// as `cuDriverGetVersion` gives it: 12040 for CUDA 12.4.
    pub fn for_driver(version: u32) -> Result<Self> {
        Ok(match version {
            13_000.. => Self::V13_0,
            12_090.. => Self::V12_9,
            12_000.. => Self::V12_0,
            11_080.. => Self::V11_8,
            _ => bail!("the installed driver is too old: CUDA 11.8 needs release 520 or later"),
        })
    }

    /// NVIDIA's wheels of it. Some parts float to a newer release unless they are named.
    fn wheels(self) -> &'static [&'static str] {
        match self {
            Self::V11_8 => &[
                "nvidia-cuda-runtime-cu11==11.8.89",
                "nvidia-cuda-nvcc-cu11==11.8.89",
                "nvidia-cuda-nvrtc-cu11==11.8.89",
                "nvidia-cuda-cccl-cu11==11.8.89.post1",
            ],
            Self::V12_0 => &[
                "nvidia-cuda-runtime-cu12==12.0.146",
                "nvidia-cuda-nvcc-cu12==12.0.140",
                "nvidia-cuda-nvrtc-cu12==12.0.140",
                "nvidia-cuda-cccl-cu12==12.0.140",
                "nvidia-nvjitlink-cu12==12.0.140",
            ],
            Self::V12_9 => &["cuda-toolkit[cudart,nvcc,nvrtc,cccl,nvjitlink]==12.9.1"],
            Self::V13_0 => &[
                "cuda-toolkit[cudart,nvvm,nvcc,nvrtc,crt,cccl,nvjitlink]==13.0.3",
                "nvidia-nvjitlink==13.0.88",
            ],
            Self::V13_5 => &[
                "cuda-toolkit[cudart,nvvm,nvcc,nvrtc,crt,cccl,nvjitlink]==13.5.0",
                "nvidia-nvjitlink==13.5.79",
                "nvidia-nvvm==13.5.37",
            ],
        }
    }

    /// Unpacks its wheels to a folder, which appears whole or not at all.
    pub fn fetch(self, sh: &Shell, folder: &Path) -> Result {
        let partial = PathBuf::from(format!("{}.{}", folder.display(), process::id()));
        let mut pip = pip_install(sh, &partial)?;
        step!(
            "fetching NVIDIA's toolkit {self} (about 250 MB, under NVIDIA's licence) to {}",
            folder.display()
        );
        sh.create_dir(&partial)?;
        if pip.args(self.wheels()).run().is_err() {
            sh.remove_path(&partial)?;
            bail!("pip could not fetch {}", self.wheels().join(" "));
        }
        sh.remove_path(folder)?;
        Ok(fs::rename(partial, folder)?)
    }

    /// The folder that the checks keep it in. Fetches it if it is not there yet.
    pub fn folder(self, sh: &Shell) -> Result<PathBuf> {
        let folder = data_dir().join(format!("toolkits/{self}"));
        if !folder.is_dir() {
            self.fetch(sh, &folder)?;
        }
        Ok(folder)
    }
}

impl fmt::Display for Release {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let (major, minor) = self.version();
        write!(f, "{major}.{minor}")
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_driver_gets_the_newest_toolkit_whose_ptx_it_loads() {
        let chosen = |version| Release::for_driver(version).ok().map(|it| it.to_string());
        assert_eq!(chosen(11_070), None);
        for (driver, toolkit) in
            [(11_080, "11.8"), (12_080, "12.0"), (12_090, "12.9"), (13_050, "13.0")]
        {
            assert_eq!(chosen(driver).unwrap(), toolkit);
        }
    }

    #[test]
    fn a_toolkits_folder_may_have_spaces_and_brackets() {
        let toolkit = Installed::parse("CUDA 12.9 in /opt/cuda (old) in use (CUDA_HOME)").unwrap();
        assert_eq!((toolkit.major, &*toolkit.root), (12, Path::new("/opt/cuda (old) in use")));
        assert!(Installed::parse("error: no toolkit").is_none());
    }
}
