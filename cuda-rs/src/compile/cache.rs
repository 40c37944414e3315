//! The on-disk cache of compiled programs.
//!
//! An entry is the file `v1/KEY`, where the key is the SHA-256 of the program, the target and the
//! toolkit's libraries. It holds a checksum, the included files with their fingerprints, and the
//! result. An entry that is damaged or out of date is ignored, and the program is compiled again.

use std::fs::{self, File};
use std::hash::{BuildHasher, Hash, Hasher, RandomState};
use std::io::Write;
use std::path::{Path, PathBuf};
use std::time::SystemTime;
use std::{env, io};

use cuda_toolkit::{Part, Toolkit};
use sha2::{Digest, Sha256};

use super::includes::Includes;
use super::{Program, Target};
use crate::error::{Error, Result};
use crate::image::compiled::{join, split};
use crate::image::{self, Compiled};

const FORMAT: &str = "v1";
/// Part of every key. Increase it whenever the same program could compile differently.
const REVISION: u32 = 2;
const DEFAULT_LIMIT: u64 = 256 << 20;

/// Where compiled programs are kept between runs.
///
/// Anyone who can write to the folder can make the program run any device code, so protect it like
/// the program's own files.
///
/// ```
/// let cache = cuda_rs::Cache::at("/var/cache/my-app").limit(64 << 20);
/// let program = cuda_rs::Program::new(cuda_rs::Source::cuda("")).cache(cache);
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
        compile: impl FnOnce() -> Result<Compiled>,
    ) -> Result<Compiled> {
        let dir = self.dir.as_ref().filter(|_| self.limit > 0).map(|dir| dir.join(FORMAT));
        let Some((dir, key)) = dir.and_then(|dir| Some((dir, key(program, target)?))) else {
            return compile();
        };
        if let Some(compiled) = self.read(&dir.join(&key), &key) {
            return Ok(compiled);
        }
        let files = list(&Includes::of(program));
        let compiled = compile()?;
        // A file may have been saved during the compile.
        if let Some(files) = files.filter(|files| are_unchanged(files)) {
            let _ = self.write(&dir, &key, &join([files, compiled.store()]));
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
        let compiled = are_unchanged(files).then(|| unsafe { Compiled::restore(stored) })??;
        let _ = File::options()
            .write(true)
            .open(path)
            .and_then(|file| file.set_modified(SystemTime::now()));
        Some(compiled)
    }

    /// Writes a temporary file and renames it, so that readers never see a partial entry. A
    /// temporary file that a killed process leaves behind is evicted like an entry.
    fn write(&self, dir: &Path, key: &str, body: &[u8]) -> io::Result<()> {
        let entry = [&checksum(key, body), body].concat();
        let Some(room) = self.limit.checked_sub(entry.len() as u64) else { return Ok(()) };
        let mut builder = fs::DirBuilder::new();
        #[cfg(unix)]
        std::os::unix::fs::DirBuilderExt::mode(&mut builder, 0o700);
        builder.recursive(true).create(dir)?;
        evict(dir, room)?;

        let partial =
            dir.join(format!("{key}.{:016x}", RandomState::new().hash_one(std::process::id())));
        let written = File::create_new(&partial).and_then(|mut file| file.write_all(&entry));
        written
            .and_then(|()| fs::rename(&partial, dir.join(key)))
            .inspect_err(|_| _ = fs::remove_file(&partial))
    }
}

/// Removes our files, the least recently used first, until no more than `room` bytes are left.
fn evict(dir: &Path, mut room: u64) -> io::Result<()> {
    let is_ours = |name: &str| {
        matches!(name.len(), 64 | 81)
            && name
                .bytes()
                .enumerate()
                .all(|(at, b)| b.is_ascii_hexdigit() || (at, b) == (64, b'.'))
    };
    let mut files: Vec<_> = (dir.read_dir()?.flatten())
        .filter(|file| file.file_name().to_str().is_some_and(is_ours))
        .filter_map(|file| {
            file.metadata()
                .ok()
                .map(|metadata| (metadata.modified().ok(), metadata.len(), file.path()))
        })
        .collect();
    files.sort();
    for (_, size, path) in files.into_iter().rev() {
        room = room.checked_sub(size).unwrap_or_else(|| {
            let _ = fs::remove_file(path);
            0
        });
    }
    Ok(())
}

fn checksum(key: &str, body: &[u8]) -> [u8; 32] {
    Sha256::new().chain_update(key).chain_update(body).finalize().into()
}

/// Feeds a derived `Hash` to SHA-256, so that no field can be left out of the key.
struct Digester(Sha256);

impl Hasher for Digester {
    fn write(&mut self, bytes: &[u8]) {
        self.0.update(bytes);
    }

    fn finish(&self) -> u64 {
        self.0.clone().finalize()[..8].iter().fold(0, |sum, &byte| sum << 8 | u64::from(byte))
    }
}

/// `None` if the toolkit is incomplete. The compilers may then come from the loader's search path,
/// where they cannot be identified.
fn key(program: &Program, target: Target) -> Option<String> {
    let (toolkit, mut digester) = (Toolkit::shared().ok()?, Digester(Sha256::new()));
    toolkit.missing().is_empty().then_some(())?;
    let parts = [Part::Nvrtc, Part::NvrtcBuiltins, Part::Nvvm, Part::NvJitLink, Part::Libdevice];
    let libraries = parts.map(|part| toolkit.locate(part).ok().map(|path| (stamp(&path), path)));
    let version = (env!("CARGO_PKG_VERSION"), REVISION);
    (version, &program.sources, &program.options, target, libraries).hash(&mut digester);
    Some(format!("{:x}", digester.0.finalize()))
}

/// How an entry records that a fingerprint was made from a file's contents, or from its metadata.
const BY_CONTENTS: u8 = 1;
const BY_METADATA: u8 = 0;

/// The user's files are compared by contents. The toolkit has too many files for that, so they are
/// compared by size and times.
fn fingerprint(path: &Path, method: u8) -> Vec<u8> {
    match method {
        BY_CONTENTS if !path.is_file() => Vec::new(),
        BY_CONTENTS => image::read(path).map_or(vec![0], |bytes| Sha256::digest(bytes).to_vec()),
        _ => stamp(path),
    }
}

/// A file's size and times, or nothing if it does not exist.
fn stamp(path: &Path) -> Vec<u8> {
    let Ok(metadata) = fs::metadata(path) else { return Vec::new() };
    // A package manager can set any modification time, but not the inode's change time.
    #[cfg(unix)]
    let changed = std::os::unix::fs::MetadataExt::ctime(&metadata);
    #[cfg(not(unix))]
    let changed = metadata.created().ok();
    format!("{} {:?} {changed:?}", metadata.len(), metadata.modified().ok()).into_bytes()
}

/// Serialises each file's path, fingerprint method and fingerprint. `None` if some file is unknown.
fn list(includes: &Includes) -> Option<Vec<u8>> {
    let user = includes.user.iter().map(|path| (path, BY_CONTENTS));
    let all = user.chain(includes.toolkit.iter().map(|path| (path, BY_METADATA)));
    let files: Option<Vec<_>> = all
        .map(|(path, method)| {
            Some([path.to_str()?.into(), vec![method], fingerprint(path, method)])
        })
        .collect();
    Some(join(files.filter(|_| !includes.is_incomplete)?.into_iter().flatten()))
}

fn are_unchanged(files: &[u8]) -> bool {
    let same = |file: &[&[u8]]| {
        std::str::from_utf8(file[0])
            .is_ok_and(|path| fingerprint(path.as_ref(), file[1][0]) == file[2])
    };
    split(files).is_some_and(|files| files.chunks_exact(3).all(same))
}
