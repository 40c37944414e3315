//! Generates the bindings, and links the libraries unless they are to be loaded at run time.

use std::error::Error;
use std::path::{Path, PathBuf};
use std::{env, fs};

use cuda_toolkit::{Part, Toolkit, bindings};

type Result<T> = std::result::Result<T, Box<dyn Error>>;

fn main() {
    bindings::run(build);
}

fn build() -> Result<()> {
    let toolkit = Toolkit::find_for_build()?;
    println!("cargo::metadata=bindings={}", env::var("OUT_DIR")?);
    bindings::write_loader()?;

    toolkit.locate(Part::NvvmHeader)?;
    bindings::generate(&toolkit, "wrapper.h", "nvvm", "nvvmResult")?;
    link(&toolkit, Part::Nvvm, "nvvm", "libnvvm.so.4", "lib_dir")?;

    if env::var_os("CARGO_FEATURE_NVRTC").is_some() {
        toolkit.locate(Part::NvrtcHeader)?;
        bindings::generate(&toolkit, "wrapper_nvrtc.h", "nvrtc", "nvrtcResult")?;
        let soname = match toolkit.version().major {
            11 => "libnvrtc.so.11.2".into(),
            major => format!("libnvrtc.so.{major}"),
        };
        link(&toolkit, Part::Nvrtc, "nvrtc", &soname, "nvrtc_lib_dir")?;
    }

    println!("cargo::rustc-check-cfg=cfg(nvjitlink)");
    let wanted = env::var_os("CARGO_FEATURE_NVJITLINK").is_some();
    if wanted && toolkit.locate(Part::NvJitLinkHeader).is_ok() {
        println!("cargo::rustc-cfg=nvjitlink");
        println!("cargo::metadata=nvjitlink=1");
        bindings::generate(&toolkit, "wrapper_nvjitlink.h", "nvJitLink", "nvJitLinkResult")?;
        let soname = format!("libnvJitLink.so.{}", toolkit.version().major);
        link(&toolkit, Part::NvJitLink, "nvJitLink", &soname, "nvjitlink_lib_dir")?;
    }
    Ok(())
}

/// Links one library, and exports the folder to load it from as the metadata `key`.
fn link(toolkit: &Toolkit, part: Part, name: &str, soname: &str, key: &str) -> Result<()> {
    println!("cargo::rustc-env={}_SONAME={soname}", name.to_uppercase());
    let dynamic = env::var_os("CARGO_FEATURE_DYNAMIC_LOADING").is_some();
    let library = match toolkit.locate(part) {
        Err(_) if dynamic => return Ok(()),
        found => found?,
    };
    let mut dir = library.parent().ok_or("a library outside any folder")?.to_owned();
    // Windows has import libraries in `lib/x64`, and DLLs in `bin` or, from 13.0, a folder down.
    let bin = dir.ancestors().take(2).find(|dir| dir.ends_with("bin")).unwrap_or(&dir);
    let mut search = bin.with_file_name("lib").join("x64");

    if env::var("CARGO_CFG_TARGET_OS")? != "windows" {
        // A wheel has either the name that the linker needs or the one that the loader needs, never
        // both, so this folder gets links with both. Cargo also puts it on the loader's path for
        // `cargo run` and `cargo test`.
        search = PathBuf::from(env::var("OUT_DIR")?).join(name);
        if search.exists() {
            fs::remove_dir_all(&search)?;
        }
        fs::create_dir(&search)?;
        alias(&library, &search.join(format!("lib{name}.so")))?;
        alias(&library, &search.join(soname))?;
        if let (Part::Nvrtc, Ok(builtins)) = (part, toolkit.locate(Part::NvrtcBuiltins)) {
            alias(&builtins, &search.join(format!("libnvrtc-builtins.so.{}", toolkit.version())))?;
        }
        if !dir.join(soname).exists() {
            dir.clone_from(&search);
        }
    }
    println!("cargo::metadata={key}={}", dir.display());
    if !dynamic {
        println!("cargo::rustc-link-search=native={}", search.display());
        println!("cargo::rustc-link-lib=dylib={name}");
    }
    Ok(())
}

fn alias(original: &Path, link: &Path) -> std::io::Result<()> {
    #[cfg(unix)]
    return std::os::unix::fs::symlink(original, link);
    #[cfg(not(unix))]
    return fs::copy(original, link).map(drop);
}
