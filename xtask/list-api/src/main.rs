//! Prints the public items in a rustdoc JSON file, one to a line. The line for a member of an
//! `impl` block starts with that block's header and a tab.
//!
//! This is a program of its own because `public-api` needs a newer compiler than `xtask` may, and
//! takes several times as long to build.

use std::collections::HashMap;

fn main() -> public_api::Result<()> {
    let file = std::env::args_os().nth(1).expect("usage: list-api FILE");
    let api = public_api::Builder::from_rustdoc_json(file).omit_blanket_impls(true).build()?;
    let mut headers: HashMap<_, _> = api.items().map(|it| (it.id(), it.to_string())).collect();
    headers.retain(|_, text| text.trim_start_matches("unsafe ").starts_with("impl"));
    for item in api.items() {
        match item.parent_id().and_then(|parent| headers.get(&parent)) {
            Some(header) => println!("{header}\t{item}"),
            None => println!("{item}"),
        }
    }
    Ok(())
}
