//! Derives a revision of a crate's sources in its build script, for the key of the compile cache.
//! No stable interface.

use std::path::Path;
use std::{fs, io};

/// Sets this variable, for `env!`, to the revision of the folder `src`.
pub fn export(variable: &str) -> io::Result<()> {
    // For a folder, cargo also notices a file that is added or removed.
    println!("cargo::rerun-if-changed=src");
    println!("cargo::rustc-env={variable}={}", of(Path::new("src"))?);
    Ok(())
}

/// A digest, in hex, of the names and the contents of all that a folder holds.
pub fn of(folder: &Path) -> io::Result<String> {
    let mut digest = Digest::new();
    digest.add_folder(folder)?;
    Ok(format!("{:032x}", digest.0))
}

/// FNV-1a of 128 bits. Unlike the standard library's hasher, it is the same in every Rust release.
struct Digest(u128);

impl Digest {
    const PRIME: u128 = (1 << 88) + 0x13b;

    fn new() -> Self {
        Self(0x6c62_272e_07bb_0142_62b8_2175_6295_c58d)
    }

    /// Adds the length too, so that bytes cannot move between neighbouring items unnoticed.
    fn add(&mut self, item: &[u8]) {
        let length = (item.len() as u64).to_le_bytes();
        for &byte in length.iter().chain(item) {
            self.0 = (self.0 ^ u128::from(byte)).wrapping_mul(Self::PRIME);
        }
    }

    fn add_folder(&mut self, folder: &Path) -> io::Result<()> {
        let mut names = Vec::new();
        for entry in fs::read_dir(folder)? {
            names.push(entry?.file_name());
        }
        // Hidden files are an editor's, and no module can have such a name.
        names.retain(|name| !name.as_encoded_bytes().starts_with(b"."));
        names.sort();
        self.add(&(names.len() as u64).to_le_bytes());
        for name in names {
            self.add(name.as_encoded_bytes());
            let path = folder.join(name);
            if path.is_dir() {
                self.add_folder(&path)?;
            } else {
                self.add(&fs::read(path)?);
            }
        }
        Ok(())
    }
}
