//! The on-disk cache of compiled programs.
//!
//! An entry is the file `v2/KEY`, where the [`key`] covers the program, the target and the toolkit.
//! It holds a checksum, the inputs with their fingerprints ([`dependencies`]), and the
//! result. An entry that is damaged or out of date is ignored, and the program is compiled again.
//! [`eviction`] enforces the size limit.

pub(super) mod dependencies;
mod eviction;
mod key;

use std::fs::{self, File};
use std::hash::{BuildHasher, RandomState};
use std::io::Write;
use std::path::{Path, PathBuf};
use std::time::SystemTime;
use std::{env, io};

use sha2::{Digest, Sha256};

use self::dependencies::are_unchanged;
use super::inputs::Inputs;
use super::{Program, Target};
use crate::error::{Error, Result};
use crate::image::Compiled;
use crate::image::compiled::{join, restore, split};

/// The name of the entries' folder. It must change whenever an entry's layout does. A change of
/// meaning needs no new name, as the [`key`] covers the code that compiles.
const FORMAT: &str = "v2";
const DEFAULT_LIMIT: u64 = 256 << 20;

/// Where compiled programs are kept between runs.
///
/// Anyone who can write to the folder can make the program run any device code, so protect it like
/// the program's own files.
///
/// ```
/// let cache = cuda_compile::Cache::at("/var/cache/my-app").limit(64 << 20);
/// let program = cuda_compile::Program::new(cuda_compile::Source::cuda("")).cache(cache);
/// ```
#[derive(Clone, Debug, PartialEq, Eq)]
#[must_use]
pub struct Cache {
    dir: Option<PathBuf>,
    limit: u64,
}

impl Cache {
    /// The default cache: `cuda-rs` in the user's cache folder, limited to 256 MiB.
    ///
    /// `CUDA_RS_CACHE_DIR` names another folder. `CUDA_RS_CACHE_MB` sets another limit, in MiB, and
    /// 0 turns the cache off.
    ///
    /// # Errors
    ///
    /// [`Error::InvalidArgument`] if `CUDA_RS_CACHE_MB` is not a whole number.
    pub fn from_env() -> Result<Self> {
        let variable = |name| env::var_os(name).filter(|value| !value.is_empty());
        let absolute = |name| variable(name).map(PathBuf::from).filter(|path| path.is_absolute());
        let users = || {
            let caches = absolute(if cfg!(windows) { "LOCALAPPDATA" } else { "XDG_CACHE_HOME" });
            Some(caches.or_else(|| Some(absolute("HOME")?.join(".cache")))?.join("cuda-rs"))
        };
        let limit = variable("CUDA_RS_CACHE_MB").map_or(Ok(DEFAULT_LIMIT), |value| {
            let mebibytes = value.to_str().and_then(|text| text.trim().parse::<u64>().ok());
            let mistake = || {
                Error::invalid(format!("CUDA_RS_CACHE_MB is {value:?}, not a whole number of MiB"))
            };
            mebibytes.map(|count| count.saturating_mul(1 << 20)).ok_or_else(mistake)
        })?;
        Ok(Self { dir: variable("CUDA_RS_CACHE_DIR").map(PathBuf::from).or_else(users), limit })
    }

    /// A cache in this folder, limited to 256 MiB. Other files in the folder are left alone.
    pub fn at(dir: impl Into<PathBuf>) -> Self {
        Self { dir: Some(dir.into()), limit: DEFAULT_LIMIT }
    }

    /// No cache: every program is compiled.
    pub fn off() -> Self {
        Self { dir: None, limit: 0 }
    }

    /// Sets the size limit in bytes. The least recently used entries are evicted first.
    pub fn limit(self, bytes: u64) -> Self {
        Self { limit: bytes, ..self }
    }

    pub(super) fn get_or_compile(
        &self,
        program: &Program,
        target: Target,
        compile: impl FnOnce() -> Result<(Compiled, Inputs)>,
    ) -> Result<Compiled> {
        let root = self.dir.as_ref().filter(|_| self.limit > 0);
        let Some((root, key)) = root.and_then(|root| Some((root, key::of(program, target)?)))
        else {
            return Ok(compile()?.0);
        };
        if let Some(compiled) = self.read(&root.join(FORMAT).join(&key), &key) {
            return Ok(compiled);
        }
        let (compiled, inputs) = compile()?;
        if let Some(inputs) = dependencies::record(&inputs) {
            let _ = self.write(root, &key, &join([inputs, compiled.store()]));
        }
        Ok(compiled)
    }

    fn read(&self, path: &Path, key: &str) -> Option<Compiled> {
        fs::metadata(path)
            .ok()
            .filter(|metadata| metadata.is_file() && metadata.len() <= self.limit)?;
        let entry = fs::read(path).ok()?;
        let (_, body) =
            entry.split_at_checked(32).filter(|(sum, body)| **sum == checksum(key, body))?;
        let [files, stored] = split(body)?[..] else { return None };
        // SAFETY: the checksum shows that `write` stored these bytes under this key.
        let compiled = are_unchanged(files).then(|| unsafe { restore(stored) })??;
        let _ = File::options()
            .write(true)
            .open(path)
            .and_then(|file| file.set_modified(SystemTime::now()));
        Some(compiled)
    }

    /// Writes a temporary file and renames it, so that readers never see a partial entry. A
    /// temporary file that a killed process leaves behind is evicted like an entry.
    fn write(&self, root: &Path, key: &str, body: &[u8]) -> io::Result<()> {
        let (dir, entry) = (root.join(FORMAT), [&checksum(key, body), body].concat());
        if entry.len() as u64 > self.limit {
            return Ok(());
        }
        let mut builder = fs::DirBuilder::new();
        #[cfg(unix)]
        std::os::unix::fs::DirBuilderExt::mode(&mut builder, 0o700);
        builder.recursive(true).create(&dir)?;
        eviction::make_room(root, entry.len() as u64, self.limit)?;

        let partial =
            dir.join(format!("{key}.{:016x}", RandomState::new().hash_one(std::process::id())));
        let written = File::create_new(&partial).and_then(|mut file| file.write_all(&entry));
        written
            .and_then(|()| fs::rename(&partial, dir.join(key)))
            .inspect_err(|_| _ = fs::remove_file(&partial))
    }
}

/// Covers the format and the key too, so that a file which was copied or renamed is not trusted.
fn checksum(key: &str, body: &[u8]) -> [u8; 32] {
    Sha256::new().chain_update(FORMAT).chain_update(key).chain_update(body).finalize().into()
}
