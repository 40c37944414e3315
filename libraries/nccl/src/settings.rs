//! Refuses the settings of NCCL under which a call can outlast its timeout.
//!
//! They override a communicator's configuration, and a library cannot safely change the
//! environment.

use std::path::{Path, PathBuf};
use std::{env, fs};

use crate::{Error, Result};

/// Fails if NCCL would make a communicator whose calls block.
pub(crate) fn check_calls_do_not_block() -> Result<()> {
    refuse_if("NCCL_COMM_BLOCKING", |value| !["", "0"].contains(&value.trim()), "0")
}

/// Fails if each launch would wait, beyond any abort, for the other ranks of this process.
pub(crate) fn check_launches_do_not_block() -> Result<()> {
    refuse_if("NCCL_LAUNCH_MODE", |value| value.eq_ignore_ascii_case("GROUP"), "PARALLEL")
}

fn refuse_if(name: &str, blocks: fn(&str) -> bool, remedy: &'static str) -> Result<()> {
    match find(name) {
        Some((origin, value)) if blocks(&value) => {
            Err(Error::Setting { setting: format!("{origin} has {name}={value}"), remedy })
        }
        _ => Ok(()),
    }
}

/// Where a setting is made, and its value. It looks where NCCL does: in the environment, in the
/// user's file, and in the system's file.
fn find(name: &str) -> Option<(String, String)> {
    if let Some(value) = env::var_os(name) {
        return Some(("the environment".into(), value.to_string_lossy().into()));
    }
    let named = env::var_os("NCCL_CONF_FILE").filter(|file| !file.is_empty()).map(PathBuf::from);
    let in_home = env::var_os("HOME").map(|home| Path::new(&home).join(".nccl.conf"));
    let mut files = named.or(in_home).into_iter().chain(["/etc/nccl.conf".into()]);
    files.find_map(|file| find_in_file(name, &file))
}

fn find_in_file(name: &str, file: &Path) -> Option<(String, String)> {
    let bytes = fs::read(file).ok()?;
    let text = String::from_utf8_lossy(&bytes);
    let value = text.lines().find_map(|line| line.strip_prefix(name)?.strip_prefix('='))?;
    Some((file.display().to_string(), value.into()))
}
