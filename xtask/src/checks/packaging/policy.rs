//! Holds the dependencies against `deny.toml`.

use xshell::Shell;

use super::from_conda_forge;
use crate::error::Result;
use crate::process::Run;
use crate::system::{data_dir, has, install_once};

const CARGO_DENY: &str = "0.19.0";

/// The advisories are left out: they need the network, and change with no change of ours.
pub fn check(sh: &Shell) -> Result {
    step!("the dependencies' licences, versions and sources");
    let tool = install_once(sh, data_dir().join(format!("cargo-deny-{CARGO_DENY}")), |folder| {
        if has("micromamba") {
            from_conda_forge(sh, folder).arg(format!("cargo-deny={CARGO_DENY}")).run()
        } else {
            cmd!(sh, "cargo install --locked --root {folder} cargo-deny@{CARGO_DENY}").run()
        }
    })?;
    cmd!(sh, "{tool}/bin/cargo-deny --workspace --locked check bans licenses sources").run()
}
