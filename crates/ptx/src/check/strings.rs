//! The one read-only array that holds a checked module's string literals and `printf` formats.
//!
//! Neither a kernel nor the host can write it, and a NUL ends it. So the driver may follow any
//! pointer into it.

use std::collections::HashMap;

use super::symbols::{Symbols, references};
use crate::write::commas;
use crate::{Literal, Piece, Reference, Space, Variable};

/// The symbol of the array that holds a checked module's strings.
pub const STRINGS: &str = "__checked_strings";
const ALIGNMENT: usize = 16;

pub struct Strings<'t> {
    bytes: Vec<u8>,
    /// The offset of each literal, which has no variable of its own any more.
    literals: HashMap<&'t str, usize>,
    /// The offset of the initial text of each other variable that was asked for.
    copies: HashMap<&'t str, usize>,
    /// The bytes of the literals, the last of which is a NUL.
    pub literal_bytes: usize,
}

/// The listed part of a variable's initial value, if the variable is an array of plain bytes.
fn initial_bytes(variable: &Variable<'_>) -> Option<Vec<u8>> {
    let is_bytes = variable.ty.bits == 8 && variable.dimensions.len() == 1;
    if !is_bytes || references(variable).next().is_some() {
        return None;
    }
    let pieces = variable.initialiser.into_iter().flat_map(|value| value.pieces());
    let bytes = pieces.filter_map(|piece| match piece {
        Piece::Value(Literal::Integer(byte)) => Some(byte as u8),
        _ => None,
    });
    Some(bytes.collect())
}

impl<'t> Strings<'t> {
    pub fn new(symbols: &Symbols<'_, 't>) -> Self {
        let mut bytes = Vec::new();
        let mut literals = HashMap::new();
        for variable in symbols.variables_in_order() {
            let name = variable.name;
            let is_literal = name.starts_with("$str") || name.starts_with("__unnamed_");
            if !is_literal || variable.space != Space::Global || variable.align > ALIGNMENT {
                continue;
            }
            // A compiler leaves only the NUL out of the list.
            let Some(text) = initial_bytes(variable) else { continue };
            if variable.size == 0 || variable.size > text.len() + 1 {
                continue;
            }
            let offset = bytes.len().next_multiple_of(variable.align);
            bytes.resize(offset, 0);
            bytes.extend(text);
            bytes.resize(offset + variable.size, 0);
            literals.insert(name, offset);
        }
        bytes.push(0);
        Self { literal_bytes: bytes.len(), bytes, literals, copies: HashMap::new() }
    }

    pub fn offset_of(&self, literal: &str) -> Option<usize> {
        self.literals.get(literal).copied()
    }

    /// The offset of a variable's initial text, which is copied here if it is no literal.
    pub fn text_of(&mut self, variable: &Variable<'t>) -> Option<usize> {
        if let Some(&offset) = self.literals.get(variable.name).or(self.copies.get(variable.name)) {
            return Some(offset);
        }
        let text = initial_bytes(variable).filter(|text| !text.is_empty())?;
        let offset = self.bytes.len();
        self.bytes.extend(text);
        self.bytes.push(0);
        self.copies.insert(variable.name, offset);
        Some(offset)
    }

    /// The text at an offset, up to its NUL or to `most` bytes.
    pub fn text_at(&self, offset: usize, most: usize) -> &[u8] {
        let rest = &self.bytes[offset..];
        let length = rest.iter().take(most).take_while(|&&byte| byte != 0).count();
        &rest[..length]
    }

    /// Makes the address of a literal in an initial value point into the array.
    pub fn redirect<'p>(&self, piece: Piece<'p>) -> Piece<'p> {
        let Piece::Address(reference) = piece else { return piece };
        let Some(start) = self.offset_of(reference.name) else { return piece };
        let offset = reference.offset.wrapping_add(start as u64);
        Piece::Address(Reference { name: STRINGS, offset, ..reference })
    }

    pub fn declaration(&self) -> String {
        let size = self.bytes.len();
        let bytes = commas(&self.bytes);
        format!(".visible .global .align {ALIGNMENT} .b8 {STRINGS}[{size}] = {{{bytes}}};\n")
    }
}
