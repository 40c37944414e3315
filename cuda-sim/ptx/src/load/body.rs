//! Parses the statements of a function, and resolves its labels.

use std::collections::HashMap;

use super::function::Parameter;
use super::{Loader, Symbol, flow, registers};
use crate::decode::{self, Instruction};
use crate::ir::{Code, FRAME, FrameLayout, Kind, Op, PINNED, Slot, Src};
use crate::syntax::{Declarator, Lexer, Parsed, Qualifiers, Token};
use crate::types::Type;
use crate::{LoadError, limits};

/// The labels of one pair of braces.
#[derive(Default)]
struct Braces<'t> {
    defined: HashMap<&'t str, u32>,
    /// The name, number and line of each use that is still to be resolved.
    used: Vec<(&'t str, u32, usize)>,
    /// The depth of the stack's parameters at the opening brace.
    param_depth: usize,
}

/// A function while it is being read. Branches hold the numbers of labels until its end.
pub struct Body<'l, 't> {
    pub loader: &'l mut Loader<'t>,
    pub function: usize,
    pub is_kernel: bool,
    pub ops: Vec<Op>,
    /// The register that holds the carry flag.
    pub carry: u32,
    /// The results that are declared as registers, which a return copies to the stack.
    pub result_registers: Vec<(u32, Slot)>,
    branch_lists: Vec<Vec<u32>>,
    frame: FrameLayout,
    param_depth: usize,
    braces: Vec<Braces<'t>>,
    /// The operation at each label.
    labels: Vec<u32>,
}

impl<'l, 't> Body<'l, 't> {
    /// Opens the scope of a function's parameters, which the caller closes.
    pub(super) fn new(loader: &'l mut Loader<'t>, function: usize, is_kernel: bool) -> Self {
        loader.scopes.open();
        loader.scopes.registers = PINNED;
        Self {
            carry: loader.scopes.new_register(Type::PRED),
            loader,
            function,
            is_kernel,
            ops: Vec::new(),
            branch_lists: Vec::new(),
            result_registers: Vec::new(),
            frame: FrameLayout::default(),
            param_depth: 0,
            braces: Vec::new(),
            labels: Vec::new(),
        }
    }

    /// Makes room for a parameter, until the end of the current braces.
    pub fn stack_param(&mut self, size: usize, align: usize) -> Result<Slot, String> {
        self.param_depth = (self.param_depth + size).next_multiple_of(align);
        self.frame.param_bytes = self.frame.param_bytes.max(self.param_depth);
        self.fit(align).map(|()| Slot { depth: self.param_depth, size })
    }

    fn local(&mut self, size: usize, align: usize) -> Result<Symbol, String> {
        let offset = self.frame.local_bytes.next_multiple_of(align);
        self.frame.local_bytes = offset + size;
        self.fit(align).map(|()| Symbol::Local { offset })
    }

    fn fit(&mut self, align: usize) -> Result<(), String> {
        self.frame.align = self.frame.align.max(align).max(16);
        if self.frame.place(0) + self.frame.local_bytes > limits::LOCAL_BYTES {
            return Err("a function has too much local memory".into());
        }
        Ok(())
    }

    /// The number of a use of the label `name`, which may be defined later.
    pub fn label(&mut self, name: &'t str, line: usize) -> u32 {
        let number = self.label_at(0);
        if let Some(braces) = self.braces.last_mut() {
            braces.used.push((name, number, line));
        }
        number
    }

    /// The number of a label with no name.
    pub fn label_at(&mut self, op: usize) -> u32 {
        self.labels.push(op as u32);
        self.labels.len() as u32 - 1
    }

    /// The labels of a `.branchtargets`. Each use counts towards the size of the module.
    pub fn branch_targets(&mut self, list: usize) -> Box<[u32]> {
        self.loader.operations += self.branch_lists[list].len();
        self.branch_lists[list][..].into()
    }

    fn error(&self, message: impl Into<String>) -> LoadError {
        self.loader.lexer.error(message)
    }

    /// Lays out the parameters and results of a device function.
    pub(super) fn signature(
        &mut self,
        params: &[Parameter<'t>],
        results: &[Parameter<'t>],
    ) -> Parsed<()> {
        let mut slots = Vec::new();
        for (index, parameter) in params.iter().chain(results).enumerate() {
            let Parameter { in_register, qualifiers, ref declarator } = *parameter;
            let slot = self.stack_param(declarator.size, qualifiers.align);
            let slot = slot.map_err(|why| self.error(why))?;
            slots.push(slot);
            if !in_register {
                self.loader.declare(declarator, qualifiers, Symbol::StackParam(slot))?;
                continue;
            }
            if qualifiers.ty.bits > 64 || !declarator.dimensions.is_empty() {
                return Err(self.error(format!("`{}` must be a `.param`", declarator.name)));
            }
            let register = self.loader.scopes.new_register(qualifiers.ty);
            self.loader.declare(
                declarator,
                qualifiers,
                Symbol::Register(register, qualifiers.ty),
            )?;
            if index < params.len() {
                let load = Kind::Load { at: slot.access(), signed: false, polls: false };
                let line = self.loader.lexer.line;
                self.ops.push(Op::new(load, &[register], &[Src::Register(FRAME)], line));
            } else {
                self.result_registers.push((register, slot));
            }
        }
        let function = &mut self.loader.module.functions[self.function];
        function.results = slots.split_off(params.len());
        function.params = slots;
        Ok(())
    }

    /// Reads from the opening brace to the closing one, and completes the function.
    pub(super) fn read(mut self, line: usize) -> Parsed<()> {
        self.statement()?;
        let mut last_line = line;
        while !self.braces.is_empty() {
            last_line = self.loader.lexer.line;
            self.statement()?;
            if self.loader.operations + self.ops.len().max(self.labels.len()) > limits::OPERATIONS {
                return Err(self.error("the module has too many instructions"));
            }
        }
        decode::instruction(&mut self, Instruction::bare("ret", last_line))?;
        self.loader.operations += self.ops.len();

        for target in self.ops.iter_mut().flat_map(|op| op.kind.targets()) {
            *target = self.labels[*target as usize];
        }
        let graph = flow::Graph::new(&mut self.ops);
        graph.rank(&mut self.ops);
        let registers = registers::allocate(&mut self.ops, &graph, self.loader.scopes.registers);
        if registers > limits::LIVE_REGISTERS {
            return Err(LoadError { line, message: "a function has too many registers".into() });
        }
        let function = &mut self.loader.module.functions[self.function];
        (function.line, function.registers, function.frame) = (line, registers, self.frame);
        function.code = Code::Ops(self.ops);
        Ok(())
    }

    fn statement(&mut self) -> Parsed<()> {
        let lexer = &mut self.loader.lexer;
        if lexer.skip_annotation()? || lexer.eat(';')? {
            return Ok(());
        }
        let line = lexer.line;
        match lexer.token {
            Token::Mark('{') => self.open(),
            Token::Mark('}') => self.close(),
            Token::Dot("reg" | "local" | "param") => self.declarations(),
            Token::Dot("shared" | "global" | "const") => self.loader.variables(false),
            Token::Dot(word) => Err(lexer.error(format!("unsupported directive `.{word}`"))),
            Token::Mark('@') => {
                lexer.advance()?;
                let guard = Some((lexer.eat('!')?, lexer.name()?));
                let opcode = lexer.name()?;
                self.instruction(Instruction { guard, ..Instruction::bare(opcode, line) })
            }
            Token::Name(name) => {
                lexer.advance()?;
                if lexer.eat(':')? {
                    self.labelled(name, line)
                } else {
                    self.instruction(Instruction::bare(name, line))
                }
            }
            _ => Err(lexer.expected("a statement")),
        }
    }

    fn instruction(&mut self, mut instruction: Instruction<'t>) -> Parsed<()> {
        let lexer = &mut self.loader.lexer;
        while let Some(modifier) = lexer.dot()? {
            if instruction.modifiers.len() == limits::NESTING {
                return Err(lexer.error("an instruction has too many modifiers"));
            }
            instruction.modifiers.push(modifier);
        }
        let operand =
            if instruction.opcode == "call" { Lexer::call_operand } else { Lexer::operand };
        match lexer.list(';', operand) {
            Ok(operands) => decode::instruction(self, Instruction { operands, ..instruction }),
            // Textures and tensor copies have operands of their own, so the name matters most.
            Err(error) => Err(instruction.refusal(&format!("is unsupported: {}", error.message))),
        }
    }

    fn open(&mut self) -> Parsed<()> {
        if self.braces.len() == limits::NESTING {
            return Err(self.error("braces are nested too deeply"));
        }
        self.braces.push(Braces { param_depth: self.param_depth, ..Braces::default() });
        self.loader.scopes.open();
        self.loader.lexer.expect('{')
    }

    fn close(&mut self) -> Parsed<()> {
        let Braces { defined, used, param_depth } = self.braces.pop().unwrap_or_default();
        for (name, number, line) in used {
            match (defined.get(name), self.braces.last_mut()) {
                (Some(&op), _) => self.labels[number as usize] = op,
                (None, Some(outer)) => outer.used.push((name, number, line)),
                (None, None) => {
                    return Err(LoadError { line, message: format!("undefined label `{name}`") });
                }
            }
        }
        self.param_depth = param_depth;
        self.loader.scopes.close();
        self.loader.lexer.expect('}')
    }

    /// What follows `name:`.
    fn labelled(&mut self, name: &'t str, line: usize) -> Parsed<()> {
        let lexer = &mut self.loader.lexer;
        let symbol = if lexer.accept(Token::Dot("branchtargets"))? {
            let names = lexer.list(';', Lexer::name)?;
            let labels = names.into_iter().map(|name| self.label(name, line)).collect();
            self.branch_lists.push(labels);
            Symbol::BranchTargets(self.branch_lists.len() - 1)
        } else if let Token::Dot("callprototype" | "calltargets") = lexer.token {
            lexer.skip_past(';')?;
            Symbol::CallTargets
        } else {
            let (here, braces) = (self.ops.len() as u32, self.braces.last_mut());
            return match braces.and_then(|braces| braces.defined.insert(name, here)) {
                Some(_) => Err(LoadError { line, message: format!("`{name}` is defined twice") }),
                None => Ok(()),
            };
        };
        self.loader.scopes.declare(name, symbol, 1).map_err(|message| LoadError { line, message })
    }

    fn declarations(&mut self) -> Parsed<()> {
        let lexer = &mut self.loader.lexer;
        let (line, space) = (lexer.line, lexer.advance()?);
        let qualifiers = lexer.qualifiers()?;
        for declarator in lexer.list(';', |lexer| lexer.declarator(qualifiers))? {
            self.declare(space, qualifiers, &declarator)
                .map_err(|message| LoadError { line, message })?;
        }
        Ok(())
    }

    fn declare(
        &mut self,
        space: Token<'_>,
        Qualifiers { ty, align, vector, .. }: Qualifiers,
        &Declarator { name, range, size, ref dimensions }: &Declarator<'t>,
    ) -> Result<(), String> {
        let scopes = &mut self.loader.scopes;
        let symbol = match (space, range) {
            (Token::Dot("reg"), _) if !dimensions.is_empty() => {
                return Err(format!("`{name}` is an array or a vector of registers: unsupported"));
            }
            (Token::Dot("reg"), Some(count)) => return scopes.declare_range(name, count, ty),
            (Token::Dot("reg"), None) => Symbol::Register(scopes.new_register(ty), ty),
            (_, Some(_)) => return Err(format!("`{name}` must be a register")),
            (Token::Dot("local"), None) => self.local(size, align)?,
            _ => Symbol::StackParam(self.stack_param(size, align)?),
        };
        self.loader.scopes.declare(name, symbol, ty.bytes() * vector)
    }
}
