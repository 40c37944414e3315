//! Variables in the global, constant and shared spaces, and their initialisers.

use super::link::Shared;
use super::{Loader, Symbol};
use crate::ir::{Image, Part, Pointer, window};
use crate::syntax::{Declarator, Literal, Parsed, Qualifiers, Token};
use crate::types::Type;
use crate::{GlobalInfo, limits};

impl<'t> Loader<'t> {
    /// A declaration, from its state space to its semicolon.
    pub(super) fn variables(&mut self, external: bool) -> Parsed<()> {
        let space = self.lexer.advance()?;
        let qualifiers = self.lexer.qualifiers()?;
        loop {
            let declarator = self.lexer.declarator(qualifiers)?;
            if declarator.range.is_some() || qualifiers.ty == Type::PRED {
                return Err(self.lexer.error(format!("`{}` must be a register", declarator.name)));
            }
            if space == Token::Dot("shared") {
                let size = (!external).then_some(declarator.size);
                let number = self.links.add_shared(Shared { size, align: qualifiers.align });
                self.declare(&declarator, qualifiers, Symbol::Shared(number))?;
            } else if !external {
                self.global(&declarator, qualifiers, space == Token::Dot("const"))?;
            } else if self.scopes.find(declarator.name).is_none() {
                self.declare(&declarator, qualifiers, Symbol::External)?;
            }
            if !self.lexer.eat(',')? {
                return self.lexer.expect(';');
            }
        }
    }

    pub(super) fn declare(
        &mut self,
        declarator: &Declarator<'t>,
        qualifiers: Qualifiers,
        symbol: Symbol,
    ) -> Parsed<()> {
        let element = qualifiers.ty.bytes() * qualifiers.vector;
        self.scopes.declare(declarator.name, symbol, element).map_err(|why| self.lexer.error(why))
    }

    fn global(&mut self, variable: &Declarator<'t>, of: Qualifiers, constant: bool) -> Parsed<()> {
        let index = self.module.globals.len() as u32;
        self.declare(variable, of, Symbol::Global { index, constant })?;
        let (mut image, mut size) = (Image::default(), variable.size);
        if self.lexer.eat('=')? {
            size = size.max(self.initialiser(&mut image, of.ty, &variable.dimensions, 0)?);
        }
        self.initialised_bytes += image.bytes.len();
        // A variable inside a function must not hide one of the module from a search by name.
        let name = if self.scopes.is_outermost() {
            variable.name.into()
        } else {
            format!("{}.{index}", variable.name)
        };
        let Qualifiers { align, managed, .. } = of;
        self.module.globals.push(GlobalInfo { name, size, align, managed, constant });
        self.module.images.push(image);
        Ok(())
    }

    /// Reads the value of an array or an element at offset `at`, and returns where it ends.
    fn initialiser(
        &mut self,
        image: &mut Image,
        ty: Type,
        dimensions: &[usize],
        at: usize,
    ) -> Parsed<usize> {
        let Some((&length, inner)) = dimensions.split_first() else {
            return self.element(image, ty, at);
        };
        let stride = inner.iter().product::<usize>() * ty.bytes();
        self.lexer.expect('{')?;
        let mut count = 0;
        while !self.lexer.eat('}')? {
            if count > 0 {
                self.lexer.expect(',')?;
            }
            let is_too_large = (at + (count + 1) * stride) as u64 > limits::VARIABLE_BYTES;
            if (count == length && length != 0) || stride == 0 || is_too_large {
                return Err(self.lexer.error("an initialiser has too many elements"));
            }
            self.initialiser(image, ty, inner, at + count * stride)?;
            count += 1;
        }
        Ok(at + count * stride)
    }

    fn element(&mut self, image: &mut Image, ty: Type, at: usize) -> Parsed<usize> {
        let (size, end) = (ty.bytes().min(8), at + ty.bytes());
        if self.initialised_bytes + end > limits::INITIALISED_BYTES {
            return Err(self.lexer.error("the module has too much initialised data"));
        }
        image.bytes.resize(end.max(image.bytes.len()), 0);
        let value = if let Token::Name(_) = self.lexer.token {
            self.pointer(image, at, size, Part(u64::MAX))?
        } else {
            match self.lexer.literal()? {
                Literal::Integer(mask) if self.lexer.eat('(')? => {
                    let value = match self.lexer.token {
                        Token::Name(_) => self.pointer(image, at, size, Part(mask))?,
                        _ => Part(mask).of(self.lexer.integer()?),
                    };
                    self.lexer.expect(')').map(|()| value)?
                }
                literal => literal
                    .bits(ty)
                    .ok_or_else(|| self.lexer.error("a value has the wrong type"))?,
            }
        };
        image.bytes[at..at + size].copy_from_slice(&value.to_le_bytes()[..size]);
        Ok(end)
    }

    /// Reads an address. A global's address is known only once the driver has allocated it, so it
    /// is recorded in `image` as a relocation.
    fn pointer(&mut self, image: &mut Image, at: usize, size: usize, part: Part) -> Parsed<u64> {
        let mut name = self.lexer.name()?;
        if name == "generic" && self.lexer.eat('(')? {
            name = self.lexer.name()?;
            self.lexer.expect(')')?;
        }
        let addend = self.lexer.offset()?;
        match self.scopes.find(name) {
            Some(Symbol::Global { index, .. }) => {
                image.pointers.push(Pointer { at, size, global: index as usize, addend, part });
                Ok(0)
            }
            Some(Symbol::Function(index)) => {
                self.links.take_address(index, self.lexer.line);
                Ok(part.of((window::FUNCTION + index as u64).wrapping_add(addend)))
            }
            _ => Err(self.lexer.error(format!("undefined symbol `{name}`"))),
        }
    }
}
