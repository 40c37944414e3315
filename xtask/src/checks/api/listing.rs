//! Turns the output of `list-api` into the text of `docs/api.txt`.
//!
//! The text must change with the API, and with nothing else. So it leaves out where an item is
//! defined, how methods are spread over `impl` blocks, and what the toolkit's headers declare.

use std::collections::{BTreeMap, BTreeSet, HashSet};

/// Traits whose impls come and go with a type's private fields, and that no program relies on.
const UNLISTED_TRAITS: [&str; 6] =
    ["Drop", "Freeze", "RefUnwindSafe", "StructuralPartialEq", "UnsafeUnpin", "UnwindSafe"];

/// Returns one crate's listing: a line for each item, and under each `impl` its members.
pub fn tidy(crate_name: &str, raw: &str) -> String {
    let modules = HashSet::from_iter(raw.lines().filter_map(|line| line.strip_prefix("pub mod ")));
    let mut items = Vec::new();
    let mut members = BTreeMap::<String, BTreeSet<String>>::new();
    for line in raw.lines() {
        if crate_name.ends_with("_sys") && !is_hand_written(line) {
            continue;
        }
        let line = shorten_paths(line, crate_name, &modules);
        let (item, member) = line.split_once('\t').unwrap_or((&line, ""));
        let item = without_private_fields(item);
        let implemented = implemented_trait(item);
        if implemented.is_some_and(|name| UNLISTED_TRAITS.contains(&name)) {
            continue;
        }
        let members = members.entry(item.into()).or_insert_with(|| {
            items.push(item.to_owned());
            BTreeSet::new()
        });
        // A trait decides the signatures of its methods, and the impl only its types.
        let repeats_trait = implemented.is_some() && member.contains(" fn ");
        if !member.is_empty() && !repeats_trait {
            members.insert(format!("    {member}\n"));
        }
    }
    // An inherent `impl` with only private methods is no part of the API.
    items.retain(|it| !is_impl(it) || implemented_trait(it).is_some() || !members[it].is_empty());
    let entry = |item| format!("{item}\n{}", String::from_iter(members[item].iter().cloned()));
    items.iter().map(entry).collect()
}

/// Whether a line of a sys crate is one of its modules, or a function with a name in Rust's style.
fn is_hand_written(line: &str) -> bool {
    let is_snake_case = |path: &str| !path.contains(char::is_uppercase);
    let function = line.split_once(" fn ").and_then(|(_, rest)| rest.split(['(', '<']).next());
    line.starts_with("pub mod ") || (!line.contains('\t') && function.is_some_and(is_snake_case))
}

fn is_impl(item: &str) -> bool {
    item.trim_start_matches("unsafe ").starts_with("impl")
}

/// The last word before `for` in the header of a trait's `impl`.
fn implemented_trait(item: &str) -> Option<&str> {
    item.split_once(" for ").filter(|_| is_impl(item))?.0.rsplit([' ', '!']).next()
}

/// Makes `struct A(_, _)` read as `struct A`, as a struct with private named fields does.
fn without_private_fields(item: &str) -> &str {
    match item.rsplit_once('(') {
        Some((name, fields))
            if item.contains("pub struct ") && fields.chars().all(|c| "_, )".contains(c)) =>
        {
            name
        }
        _ => item,
    }
}

/// Applies [`shorten_path`] to each path in a line.
fn shorten_paths(line: &str, crate_name: &str, modules: &HashSet<&str>) -> String {
    let is_outside_path = |c: char| !(c.is_alphanumeric() || c == '_' || c == ':');
    let pieces = line.split_inclusive(is_outside_path).map(|piece| {
        let path = piece.trim_end_matches(is_outside_path).trim_end_matches(':');
        shorten_path(path, crate_name, modules) + &piece[path.len()..]
    });
    pieces.collect()
}

/// Takes the private modules out of a path, given the public ones of the crate that is listed.
fn shorten_path(path: &str, crate_name: &str, modules: &HashSet<&str>) -> String {
    let segments: Vec<_> = path.split("::").collect();
    let is_module = |name: &&&str| name.starts_with(char::is_lowercase);
    let depth = segments[..segments.len() - 1].iter().take_while(is_module).count();
    let (module, name) = (&segments[..depth], segments[depth..].join("::"));
    match module {
        [] | [_] => path.into(),
        // These have an `Error` and a `Result` of their own.
        ["core" | "std", kept @ ("fmt" | "io"), ..] => format!("{kept}::{name}"),
        ["alloc" | "core" | "std", ..] => name,
        [first, ..] if *first != crate_name => format!("{first}::{name}"),
        _ if modules.contains(&*module.join("::")) => path.into(),
        // `public-api` gives the public path where there is one, so a program cannot name this.
        _ => "{private}".into(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn private_structure_does_not_show() {
        let before = "\
pub mod a::open
pub fn a::open::f(b::inner::B) -> core::result::Result<u8, std::io::error::Error>
pub trait a::T: a::one::Sealed
pub struct a::S(_, _)
impl a::S
impl a::S\tpub fn a::S::y(&self)
impl a::S
impl a::S\tpub fn a::S::x(&self)
impl<P> a::S
impl core::ops::drop::Drop for a::S
impl core::ops::drop::Drop for a::S\tpub fn a::S::drop(&mut self)
impl !core::marker::Freeze for a::S
impl !core::marker::Sync for a::S
impl a::T for a::S
impl a::T for a::S\tpub type a::S::Item = u8
impl a::T for a::S\tpub fn a::S::next(&self)
";
        let after = "\
pub mod a::open
pub fn a::open::f(b::B) -> Result<u8, io::Error>
pub trait a::T: {private}
pub struct a::S
impl a::S
    pub fn a::S::x(&self)
    pub fn a::S::y(&self)
impl !Sync for a::S
impl a::T for a::S
    pub type a::S::Item = u8
";
        assert_eq!(tidy("a", before), after);
    }

    #[test]
    fn a_method_is_listed_with_the_bounds_of_its_impl() {
        let raw =
            "impl<T: Copy> a::S<T>\tpub fn a::S<T>::x()\nimpl<T> a::S<T>\tpub fn a::S<T>::y()";
        assert_eq!(tidy("a", raw), raw.replace('\t', "\n    ") + "\n");
    }

    #[test]
    fn a_sys_crate_lists_only_what_is_not_the_headers() {
        let ours = "pub mod a_sys::lazy\npub fn a_sys::lazy::load()\n";
        let headers = "pub unsafe c fn a_sys::cuInit(u32)\npub struct a_sys::flags(pub u32)\n\
                       impl Clone for a_sys::flags\tpub fn a_sys::flags::clone(&self)\n";
        assert_eq!(tidy("a_sys", &[ours, headers].concat()), ours);
    }
}
