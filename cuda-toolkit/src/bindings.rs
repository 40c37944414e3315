//! Runs bindgen for the sys crates, and puts back the macros that it drops. No stable interface.
//!
//! For a library `NAME`, two files are written to `OUT_DIR`:
//!
//! - `NAME_types.rs`: types and constants;
//! - `NAME_functions.rs`: one call of a macro `functions!`, then a `use` for each renamed function.
//!   To link the library, the sys crate defines that macro. To load it at run time, the crate takes
//!   the macro from the module that [`write_loader`] writes.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::error::Error;
use std::fmt::Write;
use std::path::{Path, PathBuf};
use std::rc::Rc;
use std::{env, fs};

use bindgen::callbacks::{ParseCallbacks, Token};
use quote::ToTokens;

use crate::Toolkit;

/// Each macro of the headers, with the tokens that it expands to.
#[derive(Clone, Debug, Default)]
struct Macros(Rc<RefCell<BTreeMap<String, Vec<String>>>>);

impl ParseCallbacks for Macros {
    fn modify_macro(&self, name: &str, tokens: &mut Vec<Token>) {
        // bindgen works in `i64`, where `~0u` is -1.
        if let Some(at) = tokens
            .windows(2)
            .position(|t| *t[0].raw == *b"~" && t[1].raw.eq_ignore_ascii_case(b"0u"))
        {
            tokens.remove(at);
            tokens[at].raw = Box::from(*b"0xffffffff");
        }
        let body = tokens.iter().skip(1).map(|t| String::from_utf8_lossy(&t.raw).into_owned());
        self.0.borrow_mut().insert(name.into(), body.collect());
    }

    fn include_file(&self, file: &str) {
        println!("cargo::rerun-if-changed={file}");
    }
}

/// Binds what `NAME.h` declares, as reached through `wrapper`. Returns the functions' symbols.
pub fn generate(
    toolkit: &Toolkit,
    wrapper: &str,
    name: &str,
    status_type: &str,
) -> Result<Vec<String>, Box<dyn Error>> {
    println!("cargo::rerun-if-changed={wrapper}");
    let macros = Macros::default();
    // Passing `/usr/include` with `-I` would move it ahead of the compiler's own headers.
    let includes = toolkit.include_dirs().into_iter().filter(|d| d != Path::new("/usr/include"));
    let builder = bindgen::builder()
        .header(wrapper)
        .clang_args(includes.map(|dir| format!("-I{}", dir.display())))
        .allowlist_file(format!(r".*[/\\]{name}\.h"))
        .default_enum_style(bindgen::EnumVariation::NewType { is_bitfield: false, is_global: true })
        .prepend_enum_name(false)
        .must_use_type(status_type)
        .derive_default(true)
        .generate_comments(false)
        .layout_tests(false)
        .use_core()
        .rust_target("1.85".parse()?)
        .formatter(bindgen::Formatter::None)
        .parse_callbacks(Box::new(macros.clone()));
    // bindgen panics when it finds no libclang.
    let generated = std::panic::catch_unwind(std::panic::AssertUnwindSafe(|| builder.generate()));
    let hint = "bindgen needs libclang and its headers (Debian: libclang-dev; Fedora: clang-devel)";
    let source = generated.map_err(|_| hint)?.map_err(|error| format!("{error}\n{hint}"))?;

    let (mut types, mut functions, mut symbols) = (String::new(), String::new(), Vec::new());
    for item in syn::parse_file(&source.to_string())?.items {
        let syn::Item::ForeignMod(block) = item else {
            writeln!(types, "{}", item.to_token_stream())?;
            continue;
        };
        for item in block.items {
            if let syn::ForeignItem::Fn(function) = item {
                writeln!(functions, "    {};", function.sig.to_token_stream())?;
                symbols.push(function.sig.ident.to_string());
            }
        }
    }
    let mut functions = format!("functions! {{\n{functions}}}\n");
    // nvJitLink's header calls `__NAME_13_0` from an inline `NAME`.
    for symbol in &symbols {
        if let Some((name, _)) = symbol.strip_prefix("__").and_then(|rest| rest.split_once('_')) {
            writeln!(functions, "pub use self::{symbol} as {name};")?;
        }
    }
    for (name, body) in macros.0.borrow().iter() {
        let body: Vec<&str> = body.iter().map(String::as_str).collect();
        if let Some(symbol) = renamed_to(&body).filter(|s| symbols.iter().any(|known| known == s)) {
            if symbol != name {
                writeln!(functions, "pub use self::{symbol} as {name};")?;
            }
        } else if let Some((ty, value)) = cast(&body).filter(|_| name.starts_with("CU_")) {
            writeln!(types, "pub const {name}: {ty} = {value} as _;")?;
        } else if let [enumerator] = body[..] {
            let declares = |name: &str| types.contains(&format!("pub const {name} :"));
            if declares(enumerator) && !declares(name) {
                writeln!(types, "pub use self::{enumerator} as {name};")?;
            }
        }
    }

    let out = out_dir()?;
    let types_file = out.join(format!("{name}_types.rs"));
    let functions_file = out.join(format!("{name}_functions.rs"));
    fs::write(&types_file, types)?;
    fs::write(&functions_file, functions)?;
    Ok(symbols)
}

/// Writes `loader.rs` to `OUT_DIR`. Included at a crate's root, it defines the private module
/// `loader`, which loads a library at run time. `templates/loader.rs` says how to use it.
pub fn write_loader() -> Result<(), Box<dyn Error>> {
    // An included file cannot start with a module's doc comment, so it holds the `mod` item too.
    let module = concat!("mod loader {\n", include_str!("../templates/loader.rs"), "}\n");
    Ok(fs::write(out_dir()?.join("loader.rs"), module)?)
}

fn out_dir() -> Result<PathBuf, &'static str> {
    env::var_os("OUT_DIR").map(PathBuf::from).ok_or("not in a build script")
}

/// The symbol that a renaming macro expands to. The wrappers that select a per-thread default
/// stream leave the name unchanged, since the bindings do not enable it.
fn renamed_to<'a>(body: &[&'a str]) -> Option<&'a str> {
    match *body {
        [symbol] | ["__CUDA_API_PTDS" | "__CUDA_API_PTSZ", "(", symbol, ")"] => Some(symbol),
        _ => None,
    }
}

/// The Rust type and value of a macro such as `((CUdevice)-1)`.
fn cast(body: &[&str]) -> Option<(String, String)> {
    match body {
        ["(", "(", "void", "*", ")", value @ .., ")"] => {
            Some(("*mut ::core::ffi::c_void".into(), value.concat()))
        }
        ["(", "(", ty, ")", value @ .., ")"] if ty.starts_with("CU") => {
            Some((ty.to_string(), value.concat()))
        }
        _ => None,
    }
}

/// Runs a build script's work, and shows a failure as cargo's own error, with no backtrace.
pub fn run(script: fn() -> Result<(), Box<dyn Error>>) {
    if let Err(error) = script() {
        error.to_string().lines().for_each(|line| println!("cargo::error={line}"));
    }
}
