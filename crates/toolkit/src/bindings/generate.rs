//! Runs bindgen on a toolkit's header, and puts back the macros that it drops.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::fmt::Write;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::{Path, PathBuf};
use std::rc::Rc;

use bindgen::callbacks::{ParseCallbacks, Token};
use quote::ToTokens;

use super::failure::Failure;
use super::{Code, Library, Result};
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

/// Binds what the library's header declares. `only` has the folder of a header that may lie outside
/// the toolkit, and a pattern for the names to bind.
pub(super) fn generate(
    toolkit: &Toolkit,
    library: &Library,
    only: Option<(PathBuf, &str)>,
) -> Result<Code, Failure> {
    let Library { wrapper, status_type, .. } = *library;
    let name = library.name();
    println!("cargo::rerun-if-changed={wrapper}");
    let macros = Macros::default();
    // Passing `/usr/include` with `-I` would move it ahead of the compiler's own headers.
    let includes = only.iter().map(|it| it.0.clone()).chain(toolkit.include_dirs());
    let includes = includes.filter(|dir| dir != Path::new("/usr/include"));
    let builder = match &only {
        Some((_, items)) => bindgen::builder().allowlist_item(items),
        None => bindgen::builder().allowlist_file(format!(r".*[/\\]{name}\.h")),
    };
    let builder = builder
        .header(wrapper)
        .clang_args(includes.map(|dir| format!("-I{}", dir.display())))
        .default_enum_style(bindgen::EnumVariation::NewType { is_bitfield: false, is_global: true })
        .prepend_enum_name(false)
        .must_use_type(status_type)
        .derive_default(true)
        .generate_comments(false)
        .layout_tests(false)
        .use_core()
        .rust_target("1.85".parse().expect("bindgen knows this version"))
        .formatter(bindgen::Formatter::None)
        .parse_callbacks(Box::new(macros.clone()));
    // bindgen panics when it finds no libclang.
    let generated = catch_unwind(AssertUnwindSafe(|| builder.generate()));
    let source = generated
        .map_err(|panic| Failure::of_panic(&*panic))?
        .map_err(|error| Failure::of_diagnostics(name, &error.to_string()))?;
    split(&source.to_string(), &macros).map_err(|error| Failure::Other(error.to_string()))
}

/// Separates bindgen's output into types and functions, and adds the macros to each.
fn split(source: &str, macros: &Macros) -> Result<Code> {
    let (mut types, mut functions, mut symbols) = (String::new(), String::new(), Vec::new());
    for item in syn::parse_file(source)?.items {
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
    Ok(Code { types, functions })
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
