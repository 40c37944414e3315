//! Declarations of registers, variables and parameters.

use super::lexer::{Lexer, Token};
use crate::{Attributes, Literal, Result, Space, Type, Variable, limits};

impl<'t> Lexer<'t> {
    /// A declaration, from its state space to its semicolon.
    pub fn variables(&mut self, linkage: Option<&'t str>) -> Result<Vec<Variable<'t>>> {
        let common = Variable { linkage, ..self.qualifiers()? };
        self.list(';', |lexer| {
            let mut variable = lexer.declarator(common.clone())?;
            if matches!(variable.space, Space::Global | Space::Const) && lexer.eat('=')? {
                variable.initialiser = Some(lexer.initialiser()?);
            }
            Ok(variable)
        })
    }

    /// A list in parentheses, if one is next.
    pub fn parameters(&mut self) -> Result<Vec<Variable<'t>>> {
        if !self.eat('(')? {
            return Ok(Vec::new());
        }
        self.list(')', |lexer| match lexer.token {
            Token::Dot("reg" | "param") => lexer.qualifiers().and_then(|it| lexer.declarator(it)),
            _ => Err(lexer.expected("a parameter")),
        })
    }

    /// From the state space up to the name.
    fn qualifiers(&mut self) -> Result<Variable<'t>> {
        let line = self.line;
        let space = self.dot()?.and_then(Space::named);
        let space = space.ok_or_else(|| self.expected("a state space"))?;
        let mut new = Variable { line, align: 1, ..Variable::bytes(space, 0) };
        let mut ty = None;
        while let Some(word) = self.dot()? {
            match (word, Type::named(word)) {
                (_, Some(named)) if ty.is_none() => ty = Some(named),
                ("v2", _) => new.vector = 2,
                ("v4", _) => new.vector = 4,
                // What follows `.ptr` describes the memory pointed to.
                ("ptr", _) => new.is_pointer = true,
                ("global" | "shared" | "const" | "local", _) if new.is_pointer => {}
                ("align", _) => match self.integer()? {
                    n if !n.is_power_of_two() || n > limits::ALIGNMENT => {
                        return Err(self.error(format!("{n} is no supported alignment")));
                    }
                    _ if new.is_pointer => {}
                    n => new.align = n as usize,
                },
                ("attribute", _) => self.attributes(&mut new.attributes)?,
                _ => return Err(self.error(format!("unsupported `.{word}` in a declaration"))),
            }
        }
        new.ty = ty.ok_or_else(|| self.expected("a type"))?;
        new.align = new.align.max(new.ty.bytes() * new.vector);
        Ok(new)
    }

    /// Adds the list in parentheses that follows `.attribute`.
    pub fn attributes(&mut self, attributes: &mut Attributes) -> Result<()> {
        self.expect('(')?;
        self.list(')', |lexer| lexer.attribute(attributes))?;
        Ok(())
    }

    fn attribute(&mut self, attributes: &mut Attributes) -> Result<()> {
        if self.accept(Token::Dot("managed"))? {
            attributes.is_managed = true;
            return Ok(());
        }
        if !self.accept(Token::Dot("unified"))? {
            return Err(self.expected("`.managed` or `.unified`"));
        }
        self.expect('(')?;
        let [upper, lower] = self.list(')', Self::integer)?[..] else {
            return Err(self.error("`.unified` needs the two halves of an identifier"));
        };
        attributes.unified = Some([upper, lower]);
        Ok(())
    }

    fn declarator(&mut self, mut new: Variable<'t>) -> Result<Variable<'t>> {
        self.count_statement()?;
        let name = self.name()?;
        let too_large = |lexer: &Self| lexer.error(format!("`{name}` is too large"));
        if self.eat('<')? {
            match self.term()? {
                Literal::Integer(n) if n <= limits::DECLARED_REGISTERS => {
                    new.range = Some(n as u32)
                }
                _ => return Err(too_large(self)),
            }
            self.expect('>')?;
        }
        let mut dimensions = Vec::new();
        // An omitted length counts as 1 here, so that the size of a row is bounded too.
        let mut size = (new.ty.bytes() * new.vector) as u64;
        while self.eat('[')? {
            let length = if self.token == Token::Mark(']') { 0 } else { self.integer()? };
            self.expect(']')?;
            size = size.saturating_mul(length.max(1));
            if size > limits::VARIABLE_BYTES || dimensions.len() == limits::NESTING {
                return Err(too_large(self));
            }
            dimensions.push(length as usize);
        }
        if new.vector > 1 {
            dimensions.push(new.vector);
        }
        if new.space != Space::Reg && (new.range.is_some() || new.ty.bits == 1) {
            return Err(self.error(format!("`{name}` must be a register")));
        }
        let size = if dimensions.contains(&0) { 0 } else { size as usize };
        Ok(Variable { name, dimensions, size, ..new })
    }
}

impl Variable<'_> {
    /// An array of bytes with no name, aligned for any access.
    pub(crate) fn bytes(space: Space, size: usize) -> Self {
        Self {
            line: 0,
            linkage: None,
            space,
            ty: Type { name: "b8", bits: 8 },
            vector: 1,
            align: 16,
            attributes: Attributes::default(),
            is_pointer: false,
            name: "",
            range: None,
            dimensions: vec![size],
            size,
            initialiser: None,
        }
    }
}
