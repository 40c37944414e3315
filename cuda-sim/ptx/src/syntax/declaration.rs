//! Declarations of registers, variables and parameters.

use super::{Lexer, Literal, Parsed, Token};
use crate::limits;
use crate::types::Type;

/// What comes between the state space and the name.
#[derive(Clone, Copy)]
pub struct Qualifiers {
    pub ty: Type,
    /// The length of a vector, or 1.
    pub vector: usize,
    pub align: usize,
    pub managed: bool,
}

pub struct Declarator<'t> {
    pub name: &'t str,
    /// The 4 of `%r<4>`.
    pub range: Option<u32>,
    /// The lengths of an array, then that of a vector. An omitted length is 0.
    pub dimensions: Vec<usize>,
    pub size: usize,
}

impl<'t> Lexer<'t> {
    pub fn qualifiers(&mut self) -> Parsed<Qualifiers> {
        let (mut ty, mut vector, mut align, mut managed) = (None, 1, 1, false);
        // What follows `.ptr` describes the memory pointed to.
        let mut pointer = false;
        while let Some(word) = self.dot()? {
            match (word, Type::named(word)) {
                (_, Some(named)) if ty.is_none() => ty = Some(named),
                ("v2", _) => vector = 2,
                ("v4", _) => vector = 4,
                ("ptr", _) => pointer = true,
                ("global" | "shared" | "const" | "local", _) if pointer => {}
                ("align", _) => match self.integer()? {
                    n if !n.is_power_of_two() || n > limits::ALIGNMENT => {
                        return Err(self.error(format!("{n} is no supported alignment")));
                    }
                    _ if pointer => {}
                    n => align = n as usize,
                },
                ("attribute", _) => {
                    self.expect('(')?;
                    managed = self.accept(Token::Dot("managed"))?;
                    self.expect(')')?;
                }
                _ => return Err(self.error(format!("unsupported `.{word}` in a declaration"))),
            }
        }
        let ty = ty.ok_or_else(|| self.expected("a type"))?;
        Ok(Qualifiers { ty, vector, align: align.max(ty.bytes() * vector), managed })
    }

    pub fn declarator(&mut self, qualifiers: Qualifiers) -> Parsed<Declarator<'t>> {
        let name = self.name()?;
        let too_large = |lexer: &Self| lexer.error(format!("`{name}` is too large"));
        let mut range = None;
        if self.eat('<')? {
            match self.term(0)? {
                Literal::Integer(n) if n <= limits::DECLARED_REGISTERS => range = Some(n as u32),
                _ => return Err(too_large(self)),
            }
            self.expect('>')?;
        }
        let mut dimensions = Vec::new();
        // An omitted length counts as 1 here, so that the size of a row is bounded too.
        let mut size = (qualifiers.ty.bytes() * qualifiers.vector) as u64;
        while self.eat('[')? {
            let length = if self.token == Token::Mark(']') { 0 } else { self.integer()? };
            self.expect(']')?;
            size = size.saturating_mul(length.max(1));
            if size > limits::VARIABLE_BYTES || dimensions.len() == limits::NESTING {
                return Err(too_large(self));
            }
            dimensions.push(length as usize);
        }
        if qualifiers.vector > 1 {
            dimensions.push(qualifiers.vector);
        }
        let size = if dimensions.contains(&0) { 0 } else { size as usize };
        Ok(Declarator { name, range, dimensions, size })
    }
}
