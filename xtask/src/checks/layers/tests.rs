//! Holds the layer check against small crates with and without faults.

use super::*;

fn check(files: &[(&str, &str)]) -> Vec<String> {
    violations(&files.iter().map(|&(file, text)| (file.into(), text.into())).collect()).unwrap()
}

#[test]
fn a_layer_may_name_itself_and_earlier_layers() {
    for source in [
        "use crate::error::{Error, Result};",
        "use crate::{error::Error, stream::{self, Stream}};",
        "use super::Stream; use super::*; use super::texture::Local;",
        "use super::super::context::Context;",
        "pub(crate) fn f() {} pub(super) struct S; pub(in crate::stream) struct T;",
        "mod inner { use super::super::Stream; }",
    ] {
        assert_eq!(check(&[("stream/event.rs", source)]), [""; 0], "{source}");
    }
}

#[test]
fn a_later_layer_is_refused_however_it_is_named() {
    for (file, source) in [
        ("stream.rs", "use crate::texture::Pool;"),
        ("stream.rs", "use crate::{error::Error, texture::{Pool, View}};"),
        ("stream.rs", "fn f() { crate::texture::free() }"),
        ("stream.rs", "fn f() { crate::error::g::<crate::texture::Pool>() }"),
        ("stream.rs", "fn f() { call!(x, [crate::texture::free()]) }"),
        ("stream.rs", "macro_rules! m { () => { crate::texture::free() } }"),
        ("stream.rs", "use super::texture::Pool;"),
        ("stream/mod.rs", "use super::{texture::Pool};"),
        ("stream/event.rs", "use super::super::texture::Pool;"),
        ("stream/event.rs", "use super::{super::texture::Pool, Stream};"),
        ("stream.rs", "mod inner { use super::super::texture::Pool; }"),
        ("stream.rs", "#[cfg(not(test))] use crate::texture::Pool;"),
        ("stream.rs", "#[cfg(any(test, unix))] use crate::texture::Pool;"),
        ("stream.rs", "#[cfg(test)] use a::{b, c}; use crate::texture::Pool;"),
        ("stream.rs", "#[cfg(test)] fn f<A>() -> A {} use crate::texture::Pool;"),
        ("stream.rs", "struct S { #[cfg(test)] a: Vec<Vec<u8>>, b: crate::texture::Pool }"),
    ] {
        let expected = format!("{file}:2: `stream` uses `texture`, which is a later layer");
        assert_eq!(check(&[(file, &format!("\n{source}"))]), [expected], "{source}");
    }
}

#[test]
fn an_item_is_not_named_through_the_crate_root() {
    for (source, name) in [
        ("use crate::Error;", "Error"),
        ("use crate::{Result, error::Error};", "Result"),
        ("use super::Error;", "Error"),
        ("use crate::*;", "*"),
        ("use crate as root;", "self"),
        ("use crate::{self as root};", "self"),
    ] {
        let expected =
            format!("graph.rs:1: `crate::{name}` is not a layer; name the layer that defines it");
        assert_eq!(check(&[("graph.rs", source)]), [expected]);
    }
}

#[test]
fn comments_tests_and_exported_macros_are_exempt() {
    for source in [
        "/// See [`crate::Graph`].\nfn f() { g(\"crate::Graph\") } // crate::Graph",
        "#[macro_export] macro_rules! m { () => { $crate::Graph } }",
        "#[cfg(test)] mod tests { use crate::*; }",
        "#[cfg(all(unix, test))] #[inline] pub fn f() { crate::graph::g() }",
        "#[cfg(test)] impl<A: Fn() -> u8, B> crate::T for S where A: X, B: crate::Graph {}",
        "struct S { #[cfg(test)] a: Map<u8, crate::Graph>, b: u8 }",
        "#![cfg(test)] use crate::*;",
    ] {
        assert_eq!(check(&[("error.rs", source)]), [""; 0], "{source}");
    }
}

#[test]
fn only_the_files_of_test_modules_are_exempt() {
    let found = check(&[
        ("error/mod.rs", "#[cfg(test)] mod tests; mod code;"),
        ("error/tests.rs", "use crate::graph;"),
        ("error/tests/more.rs", "use crate::graph;"),
        ("error/code.rs", "use crate::graph;"),
    ]);
    assert_eq!(found, ["error/code.rs:1: `error` uses `graph`, which is a later layer"]);
}

#[test]
fn a_top_level_module_must_be_a_layer() {
    let root = "mod error; pub use error::Error; #[cfg(doctest)] mod docs;\nmod inline {}";
    let found = check(&[("lib.rs", root), ("docs.rs", ""), ("text/mod.rs", "")]);
    let expected = [
        "lib.rs:2: the module `inline` is not a layer",
        "text/mod.rs:1: the module `text` is not a layer",
    ];
    assert_eq!(found, expected);
}
