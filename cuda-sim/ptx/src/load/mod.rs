//! Turns PTX text into a [`Module`]: one pass parses and decodes it, and [`link`] then resolves
//! what needs the whole module.

mod body;
mod flow;
mod function;
mod link;
mod registers;
mod scope;
mod variable;

use std::collections::HashMap;

pub use body::Body;
pub use scope::Symbol;

use crate::ir::{LANES, Module, Src};
use crate::limits;
use crate::syntax::{Lexer, Parsed, Token};

pub struct Loader<'t> {
    lexer: Lexer<'t>,
    pub module: Module,
    pub scopes: scope::Scopes<'t>,
    pub links: link::Links,
    constants: HashMap<u64, u32>,
    operations: usize,
    initialised_bytes: usize,
}

pub fn module(text: &[u8]) -> Parsed<Module> {
    let mut loader = Loader {
        lexer: Lexer::new(text)?,
        module: Module::default(),
        scopes: scope::Scopes::new(),
        links: link::Links::default(),
        constants: HashMap::new(),
        operations: 0,
        initialised_bytes: 0,
    };
    loader.header()?;
    while loader.lexer.token != Token::End {
        loader.item()?;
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

    fn header(&mut self) -> Parsed<()> {
        let Self { lexer, module, .. } = self;
        if !lexer.accept(Token::Dot("version"))? {
            return Err(lexer.expected("`.version`"));
        }
        let version = match lexer.token {
            Token::Number(text) => text.split_once('.'),
            _ => None,
        };
        module.version = version
            .and_then(|(major, minor)| major.parse().ok().zip(minor.parse().ok()))
            .ok_or_else(|| lexer.expected("a version"))?;
        lexer.advance()?;

        if !lexer.accept(Token::Dot("target"))? {
            return Err(lexer.expected("`.target`"));
        }
        let Token::Name(target) = lexer.token else { return Err(lexer.expected("a target")) };
        module.target_is_exact = target.ends_with('a');
        module.target_is_family = target.ends_with('f');
        module.target = (target.strip_prefix("sm_").or(target.strip_prefix("compute_")))
            .and_then(|rest| rest.strip_suffix(['a', 'f']).unwrap_or(rest).parse().ok())
            .ok_or_else(|| lexer.expected("a target"))?;
        lexer.advance()?;
        while lexer.eat(',')? {
            let Token::Name("debug" | "texmode_unified" | "texmode_independent") = lexer.token
            else {
                return Err(lexer.expected("an option of `.target`"));
            };
            lexer.advance()?;
        }

        if !(lexer.accept(Token::Dot("address_size"))? && lexer.accept(Token::Number("64"))?) {
            return Err(lexer.expected("`.address_size 64`"));
        }
        Ok(())
    }

    fn item(&mut self) -> Parsed<()> {
        if self.lexer.skip_annotation()? {
            return Ok(());
        }
        let external = self.lexer.token == Token::Dot("extern");
        if let Token::Dot("extern" | "visible" | "weak" | "common") = self.lexer.token {
            self.lexer.advance()?;
        }
        match self.lexer.token {
            Token::Dot("entry" | "func") => self.function(),
            Token::Dot("global" | "const" | "shared") => self.variables(external),
            Token::Dot("alias") => self.alias(),
            Token::Dot("section") => self.lexer.skip_past('}'),
            Token::Dot(word) => Err(self.lexer.error(format!("unsupported directive `.{word}`"))),
            _ => Err(self.lexer.expected("a directive")),
        }
    }
}
