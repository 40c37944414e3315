//! Loads the statements of a function, and resolves its labels.

use std::collections::HashMap;

use cuda_ptx::{Space, Statement, Variable};

use super::{Loader, Symbol, flow, loads, registers};
use crate::ir::{Code, FRAME, FrameLayout, Kind, Op, PINNED, Slot, Src};
use crate::types::Type;
use crate::{Instruction, LoadError, Parsed, decode, limits};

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
    /// The registers that a compare-and-swap compares with.
    pub expected: Vec<u32>,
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
            expected: Vec::new(),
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
        self.loader.error(message)
    }

    /// Lays out the parameters and results of a device function.
    pub(super) fn signature(
        &mut self,
        params: &[Variable<'t>],
        results: &[Variable<'t>],
    ) -> Parsed<()> {
        let mut slots = Vec::new();
        for (index, parameter) in params.iter().chain(results).enumerate() {
            let slot = self.stack_param(parameter.size, parameter.align);
            let slot = slot.map_err(|why| self.error(why))?;
            let ty = Type::of(parameter.ty);
            slots.push(slot);
            if parameter.space != Space::Reg {
                self.loader.declare(parameter, Symbol::StackParam(slot))?;
                continue;
            }
            if ty.bits > 64 || !parameter.dimensions.is_empty() {
                return Err(self.error(format!("`{}` must be a `.param`", parameter.name)));
            }
            let register = self.loader.scopes.new_register(ty);
            self.loader.declare(parameter, Symbol::Register(register, ty))?;
            if index < params.len() {
                let load = Kind::Load { at: slot.access(), signed: false, polls: false };
                let line = self.loader.line;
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

    /// Loads the statements from the opening brace to the closing one, and completes the function.
    pub(super) fn load(mut self, all: Vec<(usize, Statement<'t>)>, line: usize) -> Parsed<()> {
        for (line, statement) in all {
            self.loader.line = line;
            self.statement(statement, line)?;
            if self.loader.operations + self.ops.len().max(self.labels.len()) > limits::OPERATIONS {
                return Err(self.error("the module has too many instructions"));
            }
        }
        let ret = Instruction { guard: None, opcode: "ret", modifiers: vec![], operands: vec![] };
        self.statement(Statement::Instruction(ret), self.loader.line)?;
        self.loader.operations += self.ops.len();

        for target in self.ops.iter_mut().flat_map(|op| op.kind.targets_mut()) {
            *target = self.labels[*target as usize];
        }
        loads::classify(&mut self.ops, self.loader.scopes.registers as usize, self.expected);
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

    fn statement(&mut self, statement: Statement<'t>, line: usize) -> Parsed<()> {
        let declared = match statement {
            Statement::Instruction(it) => return decode::instruction(self, &it, line),
            Statement::Unread(text, error) => return decode::unread(self, text, error),
            Statement::Close => return self.close(),
            Statement::Open => {
                self.braces.push(Braces { param_depth: self.param_depth, ..Braces::default() });
                self.loader.scopes.open();
                Ok(())
            }
            Statement::Variable(it) if it.space > Space::Local => return self.loader.variable(&it),
            Statement::Variable(it) => self.declare(&it),
            Statement::Label(name) => {
                let (here, braces) = (self.ops.len() as u32, self.braces.last_mut());
                let earlier = braces.and_then(|braces| braces.defined.insert(name, here));
                if name == cuda_ptx::check::REPORT_LABEL {
                    self.ops.push(Op::new(Kind::Violation, &[], &[], line));
                }
                earlier.map_or(Ok(()), |_| Err(format!("`{name}` is defined twice")))
            }
            Statement::BranchTargets(name, names) => {
                let labels = names.into_iter().map(|name| self.label(name, line)).collect();
                self.branch_lists.push(labels);
                let symbol = Symbol::BranchTargets(self.branch_lists.len() - 1);
                self.loader.scopes.declare(name, symbol, 1)
            }
            Statement::CallTargets(name, _) => {
                self.loader.scopes.declare(name, Symbol::CallTargets, 1)
            }
            Statement::Location([file, its, _]) => {
                self.loader.module.lines.set(line, file, its);
                Ok(())
            }
            Statement::Pragma(_) => Ok(()),
        };
        declared.map_err(|message| LoadError { line, message })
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
        Ok(())
    }

    fn declare(&mut self, variable: &Variable<'t>) -> Result<(), String> {
        let Variable { space, name, range, size, align, vector, ref dimensions, .. } = *variable;
        let ty = Type::of(variable.ty);
        let scopes = &mut self.loader.scopes;
        let symbol = match (space, range) {
            (Space::Reg, _) if !dimensions.is_empty() => {
                return Err(format!("`{name}` is an array or a vector of registers: unsupported"));
            }
            (Space::Reg, Some(count)) => return scopes.declare_range(name, count, ty),
            (Space::Reg, None) => Symbol::Register(scopes.new_register(ty), ty),
            (Space::Local, None) => self.local(size, align)?,
            _ => Symbol::StackParam(self.stack_param(size, align)?),
        };
        self.loader.scopes.declare(name, symbol, ty.bytes() * vector)
    }
}
