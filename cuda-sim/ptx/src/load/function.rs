//! Parses the declarations of kernels and functions: their parameters and tuning directives.

use super::{Body, Loader, Symbol};
use crate::ir::{Code, Function, Kernel};
use crate::syntax::{Declarator, Lexer, Parsed, Qualifiers, Token};
use crate::{KernelInfo, LoadError, limits};

pub struct Parameter<'t> {
    pub in_register: bool,
    pub qualifiers: Qualifiers,
    pub declarator: Declarator<'t>,
}

fn parameters<'t>(lexer: &mut Lexer<'t>) -> Parsed<Vec<Parameter<'t>>> {
    if !lexer.eat('(')? {
        return Ok(Vec::new());
    }
    lexer.list(')', |lexer| {
        let in_register = lexer.accept(Token::Dot("reg"))?;
        if !in_register && !lexer.accept(Token::Dot("param"))? {
            return Err(lexer.expected("a parameter"));
        }
        let qualifiers = lexer.qualifiers()?;
        Ok(Parameter { in_register, qualifiers, declarator: lexer.declarator(qualifiers)? })
    })
}

fn extent(lexer: &mut Lexer<'_>) -> Parsed<[u32; 3]> {
    let mut extent = [1; 3];
    for (axis, length) in extent.iter_mut().enumerate() {
        if axis == 0 || lexer.eat(',')? {
            *length = u32::try_from(lexer.integer()?).unwrap_or(u32::MAX);
        }
    }
    Ok(extent)
}

/// Reads the directives between the parameters and the body.
fn tuning(lexer: &mut Lexer<'_>, info: &mut KernelInfo) -> Parsed<()> {
    loop {
        if lexer.skip_annotation()? {
            continue;
        }
        let line = lexer.line;
        match lexer.dot()? {
            None => return Ok(()),
            Some("maxntid") => {
                info.max_threads = extent(lexer)?.into_iter().reduce(u32::saturating_mul)
            }
            Some("reqntid") => info.required_block = Some(extent(lexer)?),
            Some("reqnctapercluster") => info.required_cluster = Some(extent(lexer)?),
            Some("maxclusterrank") => info.max_cluster = u32::try_from(lexer.integer()?).ok(),
            Some("explicitcluster") => info.needs_cluster = true,
            Some("minnctapersm" | "maxnctapersm" | "maxnreg")
            | Some("abi_preserve" | "abi_preserve_control") => _ = lexer.integer()?,
            Some("noreturn") => {}
            Some(word) => {
                return Err(LoadError {
                    line,
                    message: format!("unsupported directive `.{word}`"),
                });
            }
        }
    }
}

impl<'t> Loader<'t> {
    /// A declaration or a definition, from `.entry` or `.func`.
    pub(super) fn function(&mut self) -> Parsed<()> {
        let line = self.lexer.line;
        let is_kernel = self.lexer.advance()? == Token::Dot("entry");
        let results = if is_kernel { Vec::new() } else { parameters(&mut self.lexer)? };
        let name = self.lexer.name()?;
        let params = parameters(&mut self.lexer)?;
        let mut info = KernelInfo { name: name.into(), ..KernelInfo::default() };
        tuning(&mut self.lexer, &mut info)?;

        let index = if let Some(Symbol::Function(index)) = self.scopes.find(name) {
            index
        } else {
            let index = self.module.functions.len();
            let declared = self.scopes.declare(name, Symbol::Function(index), 1);
            declared.map_err(|message| LoadError { line, message })?;
            let code = match (name, params.len(), results.len()) {
                ("vprintf", 2, 1) => Code::Printf,
                ("__assertfail", 5, 0) => Code::AssertFail,
                _ => Code::Undefined,
            };
            self.module.functions.push(Function { name: name.into(), code, ..Default::default() });
            index
        };
        let has_body = self.lexer.token == Token::Mark('{');
        if matches!(self.module.functions[index].code, Code::Ops(_)) {
            return match has_body {
                true => Err(LoadError { line, message: format!("`{name}` is defined twice") }),
                false => self.lexer.expect(';'),
            };
        }

        let mut body = Body::new(self, index, is_kernel);
        if is_kernel {
            info.params = body.loader.kernel_params(&params)?;
        } else {
            body.signature(&params, &results)?;
        }
        if !has_body {
            self.scopes.close();
            return self.lexer.expect(';');
        }
        body.read(line)?;
        self.scopes.close();
        if is_kernel {
            info.local_bytes = self.module.functions[index].frame.local_bytes;
            self.module.kernels.push(Kernel { function: index, shared: vec![], dynamic_shared: 0 });
            self.module.kernel_infos.push(info);
        }
        Ok(())
    }

    fn kernel_params(&mut self, params: &[Parameter<'t>]) -> Parsed<Vec<(usize, usize)>> {
        let mut end = 0usize;
        let place = |Parameter { in_register, qualifiers, declarator }: &Parameter<'t>| {
            let offset = end.next_multiple_of(qualifiers.align);
            end = offset + declarator.size;
            if *in_register {
                return Err(self.lexer.error("a kernel's parameter cannot be a register"));
            }
            if end > limits::PARAM_BYTES {
                return Err(self.lexer.error("a kernel's parameters are too large"));
            }
            self.declare(declarator, *qualifiers, Symbol::KernelParam { offset })?;
            Ok((offset, declarator.size))
        };
        params.iter().map(place).collect()
    }

    /// `.alias new, old;`, after which calls of `new` go to `old`.
    pub(super) fn alias(&mut self) -> Parsed<()> {
        self.lexer.advance()?;
        let (line, names) = (self.lexer.line, self.lexer.list(';', Lexer::name)?);
        let symbols: Vec<_> = names.iter().map(|name| self.scopes.find(name)).collect();
        match symbols[..] {
            [Some(Symbol::Function(new)), Some(Symbol::Function(old))]
                if matches!(self.module.functions[new].code, Code::Undefined) =>
            {
                self.module.functions[new].code = Code::Alias(old);
                self.links.call(new, Some(old), line);
                Ok(())
            }
            _ => Err(LoadError { line, message: "`.alias` needs two declared functions".into() }),
        }
    }
}
