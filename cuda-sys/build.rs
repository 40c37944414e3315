//! Generates the bindings, and links the driver unless it is to be loaded at run time.

use std::error::Error;
use std::path::{Path, PathBuf};
use std::{env, fs};

use cuda_toolkit::{Part, Toolkit, bindings};

fn main() {
    bindings::run(build);
}

fn build() -> Result<(), Box<dyn Error>> {
    let toolkit = Toolkit::find_for_build()?;
    let symbols = bindings::generate(&toolkit, "wrapper.h", "cuda", "cudaError_enum")?;
    bindings::write_loader()?;
    let out = PathBuf::from(env::var("OUT_DIR")?);

    let include = env::join_paths(toolkit.include_dirs())?;
    println!("cargo::metadata=version={}", toolkit.version().number());
    println!("cargo::metadata=root={}", toolkit.root().display());
    println!("cargo::metadata=include={}", include.to_string_lossy());
    println!("cargo::metadata=bindings={}", out.display());

    if env::var_os("CARGO_FEATURE_DYNAMIC_LOADING").is_some() {
        return Ok(());
    }
    let (dir, name) = match toolkit.locate(Part::DriverStub) {
        Ok(stub) => (stub.with_file_name(""), "cuda"),
        Err(error) if env::var("CARGO_CFG_TARGET_OS")? == "windows" => return Err(error.into()),
        Err(_) => (out.clone(), write_stub(&out, &symbols)?),
    };
    println!("cargo::rustc-link-search=native={}", dir.display());
    println!("cargo::rustc-link-lib=dylib={name}");
    Ok(())
}

/// Builds a library with the driver's SONAME and symbols, and returns the name to link it by.
///
/// `cargo run` puts every link folder below `target` on the loader's path, where the stub would
/// hide the real driver. So the link folder gets only a linker script, under a name that no program
/// loads, and the stub is in a subfolder.
fn write_stub(out: &Path, symbols: &[String]) -> Result<&'static str, Box<dyn Error>> {
    let dir = out.join("stub");
    fs::create_dir_all(&dir)?;
    let (source, stub) = (dir.join("stub.c"), dir.join("stub.so"));
    let definitions = symbols.iter().map(|name| ["int ", name, "(void) { return 34; }\n"].concat());
    fs::write(&source, definitions.collect::<String>())?;

    let mut compiler = cc::Build::new().opt_level(0).debug(false).try_get_compiler()?.to_command();
    compiler
        .args(["-shared", "-nostdlib", "-Wl,-soname,libcuda.so.1", "-o"])
        .args([&stub, &source]);
    // A `Command`'s `Debug` form lists the whole environment, which may hold secrets.
    let program = Path::new(compiler.get_program()).display().to_string();
    let failed =
        |why: String| format!("cannot build a link stub for libcuda with {program}: {why}");
    let output = compiler.output().map_err(|error| failed(error.to_string()))?;
    if !output.status.success() {
        let messages = String::from_utf8_lossy(&output.stderr);
        return Err(failed(format!("{}\n{messages}", output.status)).into());
    }
    fs::write(out.join("libdriver_imports.so"), format!("INPUT(\"{}\")\n", stub.display()))?;
    Ok("driver_imports")
}
