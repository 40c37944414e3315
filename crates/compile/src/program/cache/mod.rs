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

use super::{Program, Target};
use crate::image::Compiled;
use crate::image::compiled::{join, restore, split};
use crate::{Error, Result};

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
        let caches = absolute(if cfg!(windows) { "LOCALAPPDATA" } else { "XDG_CACHE_HOME" });
        let caches = caches.or_else(|| Some(absolute("HOME")?.join(".cache")));
        let named = variable("CUDA_RS_CACHE_DIR").map(PathBuf::from);
        let dir = named.or_else(|| Some(caches?.join("cuda-rs")));
        let Some(value) = variable("CUDA_RS_CACHE_MB") else {
            return Ok(Self { dir, limit: DEFAULT_LIMIT });
        };
        let mebibytes: u64 = value.to_string_lossy().trim().parse().map_err(|_| {
            Error::invalid(format!("CUDA_RS_CACHE_MB is {value:?}, not a whole number of MiB"))
        })?;
        Ok(Self { dir, limit: mebibytes.saturating_mul(1 << 20) })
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

    pub(super) fn get_or_compile(&self, program: &Program, target: Target) -> Result<Compiled> {
        let root = self.dir.as_ref().filter(|_| self.limit > 0);
        let Some((root, key)) = root.and_then(|root| Some((root, key::of(program, target)?)))
        else {
            return Ok(program.build(target)?.0);
        };
        if let Some(compiled) = self.read(&root.join(FORMAT).join(&key), &key) {
            return Ok(compiled);
        }
        let (compiled, inputs) = program.build(target)?;
        if let Some(inputs) = dependencies::record(&inputs) {
            let _ = self.write(root, &key, &join([inputs, compiled.store()]));
        }
        Ok(compiled)
    }

    fn read(&self, path: &Path, key: &str) -> Option<Compiled> {
        if !fs::metadata(path).is_ok_and(|file| file.is_file() && file.len() <= self.limit) {
            return None;
        }
        let entry = fs::read(path).ok()?;
        let (sum, body) = entry.split_at_checked(32)?;
        if sum != checksum(key, body) {
            return None;
        }
        let [inputs, stored] = split(body)?[..] else { return None };
        if !dependencies::are_unchanged(inputs) {
            return None;
        }
        if let Ok(file) = File::options().write(true).open(path) {
            let _ = file.set_modified(SystemTime::now());
        }
        // SAFETY: the checksum shows that `write` stored these bytes under this key.
        unsafe { restore(stored) }
    }

    /// Writes a temporary file and renames it, so that readers never see a partial entry. A
    /// temporary file that a killed process leaves behind is evicted like an entry.
    fn write(&self, root: &Path, key: &str, body: &[u8]) -> io::Result<()> {
        let dir = root.join(FORMAT);
        let entry = [&checksum(key, body), body].concat();
        if entry.len() as u64 > self.limit {
            return Ok(());
        }
        let mut builder = fs::DirBuilder::new();
        #[cfg(unix)]
        std::os::unix::fs::DirBuilderExt::mode(&mut builder, 0o700);
        builder.recursive(true).create(&dir)?;
        eviction::make_room(root, entry.len() as u64, self.limit)?;

        let random = RandomState::new().hash_one(std::process::id());
        let partial = dir.join(format!("{key}.{random:016x}"));
        let written = File::create_new(&partial).and_then(|mut file| file.write_all(&entry));
        let renamed = written.and_then(|()| fs::rename(&partial, dir.join(key)));
        if renamed.is_err() {
            let _ = fs::remove_file(&partial);
        }
        renamed
    }
}

/// Covers the format and the key too, so that a file which was copied or renamed is not trusted.
fn checksum(key: &str, body: &[u8]) -> [u8; 32] {
    Sha256::new().chain_update(FORMAT).chain_update(key).chain_update(body).finalize().into()
}
