//! Reads text as a syntax tree.

mod declaration;
mod expression;
mod initialiser;
mod lexer;
mod operand;

pub(crate) use expression::overflowing_division;
pub use initialiser::{Initialiser, Piece, Reference, masked};
use lexer::{Lexer, Token};

use crate::constant::WARP_SIZE;
use crate::{
    Attributes, Error, Function, Instruction, Item, Module, Result, Space, Statement, limits,
};

impl<'t> Module<'t> {
    /// Reads ASCII text, which ends at the first NUL if it has one. Debug sections are left out.
    ///
    /// # Errors
    ///
    /// For bad syntax, an unknown directive, 32-bit addresses, or an excess of the [`limits`].
    pub fn read(text: &'t [u8]) -> Result<Self> {
        let mut lexer = Lexer::new(text)?;
        let mut module = lexer.header()?;
        while lexer.token != Token::End {
            lexer.item(&mut module.items)?;
        }
        Ok(module)
    }
}

impl<'t> Lexer<'t> {
    fn header(&mut self) -> Result<Module<'t>> {
        if !self.accept(Token::Dot("version"))? {
            return Err(self.expected("`.version`"));
        }
        let version =
            if let Token::Number(text) = self.token { text.split_once('.') } else { None };
        let version = version
            .and_then(|(major, minor)| major.parse().ok().zip(minor.parse().ok()))
            .ok_or_else(|| self.expected("a version"))?;
        self.advance()?;
        if !self.accept(Token::Dot("target"))? {
            return Err(self.expected("`.target`"));
        }
        let target = self.name()?;
        while self.eat(',')? {
            let Token::Name("debug" | "texmode_unified" | "texmode_independent") = self.token
            else {
                return Err(self.expected("an option of `.target`"));
            };
            self.advance()?;
        }
        if !(self.accept(Token::Dot("address_size"))? && self.accept(Token::Number("64"))?) {
            return Err(self.expected("`.address_size 64`"));
        }
        Ok(Module { version, target, items: Vec::new() })
    }

    fn item(&mut self, items: &mut Vec<Item<'t>>) -> Result<()> {
        self.count_statement()?;
        let linkage = match self.token {
            Token::Dot("extern" | "visible" | "weak" | "common") => self.dot()?,
            _ => None,
        };
        let line = self.line;
        match self.token {
            Token::Dot("entry" | "func") => items.push(Item::Function(self.function(linkage)?)),
            Token::Dot("global" | "const" | "shared") => {
                items.extend(self.variables(linkage)?.into_iter().map(Item::Variable));
            }
            Token::Dot("alias") => {
                self.advance()?;
                let [new, old] = self.list(';', Self::name)?[..] else {
                    return Err(Error { line, message: "`.alias` needs two names".into() });
                };
                items.push(Item::Alias { new, old, line });
            }
            Token::Dot("file") => items.push(self.file()?),
            Token::Dot("section") => drop(self.skip_past('}')?),
            Token::Dot("pragma" | "loc") => drop(self.annotation()?),
            Token::Dot(word) => return Err(self.error(format!("unsupported directive `.{word}`"))),
            _ => return Err(self.expected("a directive")),
        }
        Ok(())
    }

    fn file(&mut self) -> Result<Item<'t>> {
        self.advance()?;
        let file = Item::File(self.integer()?, self.string()?);
        while self.eat(',')? {
            self.integer()?;
        }
        Ok(file)
    }

    /// `.pragma` or `.loc`.
    fn annotation(&mut self) -> Result<Statement<'t>> {
        if self.advance()? == Token::Dot("pragma") {
            let all = self.list(';', Self::string)?;
            return Ok(Statement::Pragma(all.first().unwrap_or(&"")));
        }
        let mut position = self.position()?;
        while self.eat(',')? {
            if self.name()? != "inlined_at" {
                self.operand()?;
                continue;
            }
            // The kernel's own line tells more than a line of `atomicAdd` does.
            let caller = self.position()?;
            let outermost = self.callers.get(&caller).copied().unwrap_or(caller);
            self.callers.insert(position, outermost);
            position = outermost;
        }
        Ok(Statement::Location(position))
    }

    /// A file's number, a line and a column.
    fn position(&mut self) -> Result<[u64; 3]> {
        Ok([self.integer()?, self.integer()?, self.integer()?])
    }

    fn function(&mut self, linkage: Option<&'t str>) -> Result<Function<'t>> {
        let (line, is_kernel) = (self.line, self.advance()? == Token::Dot("entry"));
        let mut attributes = Attributes::default();
        while !is_kernel && self.accept(Token::Dot("attribute"))? {
            self.attributes(&mut attributes)?;
        }
        let results = if is_kernel { Vec::new() } else { self.parameters()? };
        let (name, params, mut directives) = (self.name()?, self.parameters()?, Vec::new());
        while let Token::Dot(word) = self.token {
            self.count_statement()?;
            if matches!(word, "pragma" | "loc") {
                self.annotation()?;
                continue;
            }
            self.advance()?;
            let mut numbers = Vec::new();
            while matches!(self.token, Token::Number(_) | Token::Name(WARP_SIZE))
                && numbers.len() < 3
            {
                numbers.push(self.integer()?);
                self.eat(',')?;
            }
            directives.push((word, numbers));
        }
        self.callers.clear();
        let body = match self.token {
            Token::Mark('{') => self.body()?,
            _ => self.expect(';').map(|()| Vec::new())?,
        };
        Ok(Function {
            line,
            linkage,
            is_kernel,
            attributes,
            name,
            results,
            params,
            directives,
            body,
        })
    }

    fn body(&mut self) -> Result<Vec<(usize, Statement<'t>)>> {
        let (mut body, mut depth) = (Vec::new(), 0);
        while depth > 0 || body.is_empty() {
            self.count_statement()?;
            let line = self.line;
            let statement = match self.token {
                Token::Mark('{') if depth == limits::NESTING => {
                    return Err(self.error("braces are nested too deeply"));
                }
                Token::Mark('{') => self.advance().map(|_| Statement::Open)?,
                Token::Mark('}') => self.advance().map(|_| Statement::Close)?,
                Token::Dot("pragma" | "loc") => self.annotation()?,
                Token::Mark(';') => {
                    self.advance()?;
                    continue;
                }
                Token::Dot("file") => {
                    self.file()?;
                    continue;
                }
                Token::Dot(word) if Space::named(word).is_some() => {
                    let all = self.variables(None)?.into_iter();
                    body.extend(all.map(|it| (line, Statement::Variable(it.into()))));
                    continue;
                }
                Token::Dot(word) => {
                    return Err(self.error(format!("unsupported directive `.{word}`")));
                }
                Token::Mark('@') | Token::Name(_) => self.instruction_or_label()?,
                _ => return Err(self.expected("a statement")),
            };
            match statement {
                Statement::Open => depth += 1,
                Statement::Close => depth -= 1,
                _ => {}
            }
            body.push((line, statement));
        }
        Ok(body)
    }

    fn instruction_or_label(&mut self) -> Result<Statement<'t>> {
        let (start, line) = (self.start, self.line);
        let guard = if self.eat('@')? { Some((self.eat('!')?, self.name()?)) } else { None };
        let opcode = self.name()?;
        if guard.is_none() && self.eat(':')? {
            return Ok(match self.token {
                Token::Dot("branchtargets") => {
                    self.advance()?;
                    Statement::BranchTargets(opcode, self.list(';', Self::name)?)
                }
                Token::Dot("callprototype" | "calltargets") => {
                    let start = self.start;
                    Statement::CallTargets(opcode, &self.text[start..self.skip_past(';')?])
                }
                _ => Statement::Label(opcode),
            });
        }
        let mut new = Instruction { guard, opcode, modifiers: Vec::new(), operands: Vec::new() };
        while let Some(modifier) = self.dot()? {
            if new.modifiers.len() == limits::NESTING {
                return Err(self.error("an instruction has too many modifiers"));
            }
            new.modifiers.push(modifier);
        }
        match self.list(';', if opcode == "call" { Self::call_operand } else { Self::operand }) {
            Ok(operands) => Ok(Statement::Instruction(Instruction { operands, ..new })),
            Err(Error { message, .. }) => {
                let message = format!("instruction `{}` is unsupported: {message}", new.name());
                let error = Error { line, message };
                let end = self.skip_past(';').map_err(|_| error.clone())?;
                Ok(Statement::Unread(&self.text[start..end], error))
            }
        }
    }
}
