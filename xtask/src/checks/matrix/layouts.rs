//! The samples on toolkits that are laid out as conda, NVIDIA's installer and Debian do it.
//!
//! The last two are made of links to wheels, as the real ones are gigabytes. The simulator has the
//! names of a link stub, so it stands in for that.

use std::env::consts::ARCH;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};

use super::{Environment, build_cleanly};
use crate::checks::elf;
use crate::error::Result;
use crate::files::in_subfolders;
use crate::process::Run;
use crate::samples;
use crate::system::{data_dir, has, install_once};
use crate::toolkit::{Installed, Release};

/// Makes a toolkit appear, sets the variable that leads to it, and returns its folder.
type Layout = fn(&Environment) -> Result<PathBuf>;

pub fn check() -> Result {
    check_layout("installer", installer)?;
    check_layout("debian", debian)?;
    check_missing_header()?;
    if has("micromamba") {
        check_layout("conda", conda)
    } else {
        eprintln!("note: the conda layout was not tested, as that needs micromamba");
        Ok(())
    }
}

/// Builds the samples on a layout, linked against its stub, and runs them.
fn check_layout(name: &str, layout: Layout) -> Result {
    step!("the samples in the {name} layout");
    let env = Environment::new()?;
    let toolkit = layout(&env)?;
    let found = Installed::find(&env.sh)?.root;
    ensure!(found == toolkit, "another toolkit was chosen: {}", found.display());
    env.simulate()?;
    let build = "build -p samples --no-default-features --bins --example kernels";
    build_cleanly(&mut env.cargo(build))?;
    let linked = env.keep_samples("linked")?;
    for name in samples::NAMES {
        elf::require_linked_driver(&env.sh, &linked.join(name))?;
        let run = env.run_kept(&linked, name)?;
        ensure!(run.status.success(), "{name} failed: {}", run.log());
    }
    Ok(())
}

/// A toolkit that lacks a header of one sample's builds the rest, and that one says why.
fn check_missing_header() -> Result {
    step!("the samples on a toolkit that lacks a header");
    let env = Environment::new()?;
    std::fs::remove_file(installer(&env)?.join("include/cooperative_groups.h"))?;
    env.cargo("build --quiet -p samples").run()?;
    let run = env.run_kept(&env.debug, "simpleAWBarrier")?;
    let waived = run.status.code() == Some(samples::WAIVED.into());
    let explained = waived && run.log().contains(r#"lacks "cooperative_groups.h""#);
    ensure!(explained, "simpleAWBarrier did not say what it lacks: {}", run.log());
    Ok(())
}

fn conda(env: &Environment) -> Result<PathBuf> {
    let prefix = install_once(&env.sh, data_dir().join("toolkits/conda"), |prefix| {
        cmd!(
            env.sh,
            "micromamba create --quiet --yes --prefix {prefix}
                --override-channels --channel conda-forge
                cuda-version=13.0 cuda-cudart-dev cuda-driver-dev cuda-nvrtc-dev cuda-nvvm-impl
                cuda-nvvm-tools cuda-crt-dev_linux-64 libnvjitlink-dev=13.0"
        )
        .run()
    })?;
    env.sh.set_var("CONDA_PREFIX", &prefix);
    Ok(prefix)
}

fn installer(env: &Environment) -> Result<PathBuf> {
    let wheels = Release::V12_9.folder(&env.sh)?.join("nvidia");
    let (toolkit, platform) = (env.path("cuda-12.9"), format!("targets/{ARCH}-linux"));
    let (include, lib) = (format!("{platform}/include"), format!("{platform}/lib"));
    link_into(env, &toolkit.join(&include), in_subfolders(&wheels, "include"))?;
    let libraries = ["cuda_nvrtc/lib", "nvjitlink/lib"];
    link_into(env, &toolkit.join(&lib), libraries.map(|folder| wheels.join(folder)))?;
    link_into(env, &toolkit.join("nvvm"), [wheels.join("cuda_nvcc/nvvm")])?;
    symlink(include, toolkit.join("include"))?;
    symlink(lib, toolkit.join("lib64"))?;
    add_stub(env, &toolkit.join("lib64"))?;
    env.sh.set_var("CUDA_HOME", &toolkit);
    Ok(toolkit)
}

fn debian(env: &Environment) -> Result<PathBuf> {
    let wheels = Release::V11_8.folder(&env.sh)?.join("nvidia");
    let (usr, nvvm) = (env.path("usr"), wheels.join("cuda_nvcc/nvvm"));
    let lib = usr.join(format!("lib/{ARCH}-linux-gnu"));
    link_into(env, &usr.join("include"), in_subfolders(&wheels, "include"))?;
    link_into(env, &usr.join("include"), [nvvm.join("include")])?;
    link_into(env, &lib, [wheels.join("cuda_nvrtc/lib"), nvvm.join("lib64")])?;
    link_into(env, &usr.join("lib/nvidia-cuda-toolkit/libdevice"), [nvvm.join("libdevice")])?;
    add_stub(env, &lib)?;
    env.sh.set_var("CUDA_HOME", &usr);
    Ok(usr)
}

/// Fills a folder with links to all that is in some others.
fn link_into(env: &Environment, to: &Path, sources: impl IntoIterator<Item = PathBuf>) -> Result {
    env.sh.create_dir(to)?;
    sources.into_iter().try_for_each(|source| cmd!(env.sh, "cp -rsf {source}/. {to}").run())
}

fn add_stub(env: &Environment, lib: &Path) -> Result {
    let stubs = env.sh.create_dir(lib.join("stubs"))?;
    Ok(symlink(env.path("sim/libcuda.so.1"), stubs.join("libcuda.so"))?)
}
