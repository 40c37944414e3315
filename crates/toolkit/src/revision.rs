//! Derives a revision of a crate's sources in its build script, for the key of the compile cache.
//! No stable interface.

use std::hash::{DefaultHasher, Hash, Hasher};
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
    let mut hasher = DefaultHasher::new();
    add_folder(folder, &mut hasher)?;
    Ok(format!("{:016x}", hasher.finish()))
}

fn add_folder(folder: &Path, hasher: &mut DefaultHasher) -> io::Result<()> {
    let mut names = Vec::new();
    for entry in fs::read_dir(folder)? {
        names.push(entry?.file_name());
    }
    // Hidden files are an editor's, and no module can have such a name.
    names.retain(|name| !name.as_encoded_bytes().starts_with(b"."));
    names.sort();
    names.hash(hasher);
    for path in names.iter().map(|name| folder.join(name)) {
        if path.is_dir() {
            add_folder(&path, hasher)?;
        } else {
            fs::read(path)?.hash(hasher);
        }
    }
    Ok(())
}
