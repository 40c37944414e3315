//! Refuses the settings of NCCL under which a call can outlast its timeout.
//!
//! They override a communicator's configuration, and a library cannot safely change the
//! environment.

use std::path::{Path, PathBuf};
use std::{env, fs};

use crate::{Error, Result};

/// Fails if NCCL would make a communicator whose calls block.
pub(crate) fn check_calls_do_not_block() -> Result<()> {
    match find("NCCL_COMM_BLOCKING") {
        Some(setting) if !["", "0"].contains(&setting.value.trim()) => Err(setting.refuse("0")),
        _ => Ok(()),
    }
}

/// Fails if each launch would wait, beyond any abort, for the other ranks of this process.
pub(crate) fn check_launches_do_not_block() -> Result<()> {
    match find("NCCL_LAUNCH_MODE") {
        Some(setting) if setting.value.eq_ignore_ascii_case("GROUP") => {
            Err(setting.refuse("PARALLEL"))
        }
        _ => Ok(()),
    }
}

struct Setting {
    name: &'static str,
    value: String,
    origin: String,
}

impl Setting {
    fn refuse(self, remedy: &'static str) -> Error {
        let Self { name, value, origin } = self;
        Error::Setting { setting: format!("{origin} has {name}={value}"), remedy }
    }
}

/// Looks where NCCL does: in the environment, in the user's file, and in the system's file.
fn find(name: &'static str) -> Option<Setting> {
    if let Some(value) = env::var_os(name) {
        let value = value.to_string_lossy().into();
        return Some(Setting { name, value, origin: "the environment".into() });
    }
    let named = env::var_os("NCCL_CONF_FILE").filter(|file| !file.is_empty()).map(PathBuf::from);
    let in_home = env::var_os("HOME").map(|home| Path::new(&home).join(".nccl.conf"));
    let mut files = named.or(in_home).into_iter().chain(["/etc/nccl.conf".into()]);
    files.find_map(|file| find_in_file(name, &file))
}

fn find_in_file(name: &'static str, file: &Path) -> Option<Setting> {
    let bytes = fs::read(file).ok()?;
    let text = String::from_utf8_lossy(&bytes);
    let value = text.lines().find_map(|line| line.strip_prefix(name)?.strip_prefix('='))?;
    Some(Setting { name, value: value.into(), origin: file.display().to_string() })
}
