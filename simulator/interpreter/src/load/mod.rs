//! Turns PTX into a [`Module`]: one pass decodes its syntax tree, and [`link`] then resolves
//! what needs the whole module.

mod body;
mod flow;
mod function;
mod link;
mod loads;
mod registers;
mod scope;
mod variable;

use std::collections::HashMap;

pub use body::Body;
use cuda_ptx::Item;
pub use scope::Symbol;

use crate::ir::{LANES, Module, Src};
use crate::{LoadError, Parsed, limits};

#[derive(Default)]
pub struct Loader<'t> {
    /// The line that is being loaded.
    line: usize,
    pub module: Module,
    pub scopes: scope::Scopes<'t>,
    pub links: link::Links,
    constants: HashMap<u64, u32>,
    operations: usize,
    initialised_bytes: usize,
}

pub fn module(text: &[u8]) -> Parsed<Module> {
    let tree = cuda_ptx::Module::read(text)?;
    let mut loader = Loader { line: 1, ..Loader::default() };
    loader.scopes.open();
    loader.module.version = tree.version;
    loader.target(tree.target)?;
    for item in tree.items {
        match item {
            Item::Variable(variable) => loader.variable(&variable)?,
            Item::Function(function) => loader.function(function)?,
            Item::Alias { new, old, line } => loader.alias(new, old, line)?,
            Item::File(number, name) => _ = loader.module.lines.files.insert(number, name.into()),
        }
    }
    loader.links.resolve(&mut loader.module)?;
    Ok(loader.module)
}

impl Loader<'_> {
    pub fn constant(&mut self, value: u64) -> Result<Src, String> {
        let rows = &mut self.module.constants;
        if rows.len() == limits::CONSTANTS {
            return Err("the module has too many constants".into());
        }
        Ok(Src::Constant(*self.constants.entry(value).or_insert_with(|| {
            rows.push([value; LANES]);
            rows.len() as u32 - 1
        })))
    }

    fn error(&self, message: impl Into<String>) -> LoadError {
        LoadError { line: self.line, message: message.into() }
    }

    fn target(&mut self, target: &str) -> Parsed<()> {
        let number = (target.strip_prefix("sm_").or(target.strip_prefix("compute_")))
            .and_then(|rest| rest.strip_suffix(['a', 'f']).unwrap_or(rest).parse().ok())
            .ok_or_else(|| self.error(format!("expected a target, found `{target}`")))?;
        self.module.target = number;
        self.module.target_is_exact = target.ends_with('a');
        self.module.target_is_family = target.ends_with('f');
        Ok(())
    }
}
