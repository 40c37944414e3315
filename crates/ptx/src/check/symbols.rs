//! The functions, variables and source files of a module.

use std::collections::{HashMap, HashSet};

use super::PREFIX;
use crate::{Error, Function, Item, Literal, Module, Piece, Result, Space, Variable};

pub struct Symbols<'m, 't> {
    module: &'m Module<'t>,
    /// The definitions, also by their aliases.
    pub functions: HashMap<&'t str, &'m Function<'t>>,
    /// The variables that a checked kernel may use.
    pub variables: HashMap<&'t str, &'m Variable<'t>>,
    /// The other variables, each with the reason.
    pub refused: HashMap<&'t str, &'static str>,
    pub files: HashMap<u64, &'t str>,
}

/// The names whose addresses are in a variable's initial value.
pub fn references<'t>(variable: &Variable<'t>) -> impl Iterator<Item = &'t str> + use<'t> {
    let pieces = variable.initialiser.into_iter().flat_map(|it| it.pieces());
    pieces.filter_map(|piece| if let Piece::Address(it) = piece { Some(it.name) } else { None })
}

/// The bytes before the first NUL, if the variable is an initialised array of bytes.
pub fn string_in(variable: &Variable<'_>) -> Option<Vec<u8>> {
    let values = variable.initialiser.filter(|_| variable.ty.bits == 8)?.pieces();
    let bytes = values.filter_map(|piece| match piece {
        Piece::Value(Literal::Integer(byte)) => Some(byte as u8),
        _ => None,
    });
    Some(bytes.take_while(|&byte| byte != 0).collect())
}

/// A variable as the checked module has it. The host may write constant memory while a kernel runs,
/// and no load of that can be `volatile`, so it becomes global memory.
pub fn declared<'t>(variable: &Variable<'t>) -> Variable<'t> {
    let space = if variable.space == Space::Const { Space::Global } else { variable.space };
    let mut new = Variable { space, ..variable.clone() };
    if let (Some(value), [length @ 0]) = (new.initialiser, &mut new.dimensions[..]) {
        *length = value.pieces().filter(|it| !matches!(it, Piece::Open | Piece::Close)).count();
        new.size = *length * new.ty.bytes();
    }
    new
}

impl<'m, 't> Symbols<'m, 't> {
    pub fn new(module: &'m Module<'t>) -> Result<Self> {
        let (functions, variables, refused, files) = Default::default();
        let (mut all, mut defined) =
            (Self { module, functions, variables, refused, files }, HashSet::new());
        for item in &module.items {
            let (name, line) = match item {
                Item::File(number, name) => {
                    all.files.insert(*number, name);
                    continue;
                }
                Item::Function(it) if it.body.is_empty() => continue,
                Item::Variable(it) if it.linkage == Some("extern") && it.space != Space::Shared => {
                    all.refused.insert(it.name, "is not defined");
                    continue;
                }
                Item::Function(it) => {
                    all.functions.insert(it.name, it);
                    (it.name, it.line)
                }
                Item::Alias { new, old, line } => {
                    all.functions.extend(all.functions.get(old).map(|&it| (*new, it)));
                    (*new, *line)
                }
                Item::Variable(it) => {
                    all.add_variable(it);
                    (it.name, it.line)
                }
            };
            // The first two could stand for a name of ours, and the next for the driver's.
            if name.starts_with(PREFIX) || name.starts_with('%') || name == "vprintf" {
                return Err(Error { line, message: format!("the name `{name}` is reserved") });
            } else if !defined.insert(name) {
                return Err(Error { line, message: format!("`{name}` is defined twice") });
            }
        }
        Ok(all)
    }

    fn add_variable(&mut self, it: &'m Variable<'t>) {
        if it.attributes.is_managed {
            self.refused.insert(it.name, "is managed, so the host may be using it");
        } else if it.attributes.unified.is_some() {
            self.refused.insert(it.name, "is `.unified`, so an ordinary load of it is undefined");
        } else if references(it).any(|name| name != it.name && !self.variables.contains_key(name)) {
            self.refused.insert(it.name, "holds the address of a function or of a later variable");
        } else {
            self.variables.insert(it.name, it);
        }
    }

    pub fn kernels(&self) -> impl Iterator<Item = &'m Function<'t>> {
        self.module.items.iter().filter_map(|item| match item {
            Item::Function(it) if it.is_kernel && !it.body.is_empty() => Some(it),
            _ => None,
        })
    }

    /// The start of the checked module, after its header.
    pub fn declarations(&self) -> String {
        let is_kept = |it: &Variable<'t>| {
            self.variables.get(it.name).is_some_and(|&own| std::ptr::eq(own, it))
        };
        let each = self.module.items.iter().filter_map(|item| match item {
            Item::Variable(it) if is_kept(it) => Some(format!("{};\n", declared(it))),
            _ => None,
        });
        let printf = ".extern .func (.param .b32 count) vprintf(.param .b64 f, .param .b64 a);\n";
        each.chain([printf.into()]).collect()
    }
}
