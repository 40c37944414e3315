//! The symbol table, with a scope for each nested block.

use std::collections::HashMap;

use crate::ir::Slot;
use crate::types::Type;

#[derive(Clone, Copy)]
pub enum Symbol {
    /// A 128-bit register also has the next number.
    Register(u32, Type),
    Global {
        index: u32,
        constant: bool,
    },
    /// A variable of another module.
    External,
    Shared(u32),
    Local {
        offset: usize,
    },
    KernelParam {
        offset: usize,
    },
    StackParam(Slot),
    Function(usize),
    /// A list of labels for `brx.idx`.
    BranchTargets(usize),
    /// A prototype or a list of functions for an indirect call.
    CallTargets,
}

#[derive(Default)]
struct Scope<'t> {
    /// Each symbol, with the size of its elements.
    symbols: HashMap<&'t str, (Symbol, usize)>,
    /// Registers declared as `%r<4>`, which get their numbers at their first use.
    ranges: HashMap<&'t str, (u32, Type)>,
}

#[derive(Default)]
pub struct Scopes<'t> {
    stack: Vec<Scope<'t>>,
    /// The number of registers of the current function.
    pub registers: u32,
}

impl<'t> Scopes<'t> {
    pub fn open(&mut self) {
        self.stack.push(Scope::default());
    }

    pub fn close(&mut self) {
        self.stack.pop();
    }

    pub fn is_outermost(&self) -> bool {
        self.stack.len() == 1
    }

    fn innermost(&mut self) -> &mut Scope<'t> {
        self.stack.last_mut().expect("the module's scope is never closed")
    }

    pub fn new_register(&mut self, ty: Type) -> u32 {
        let first = self.registers;
        self.registers += ty.bits.div_ceil(64);
        first
    }

    pub fn declare(&mut self, name: &'t str, symbol: Symbol, element: usize) -> Result<(), String> {
        match self.innermost().symbols.insert(name, (symbol, element)) {
            None | Some((Symbol::External, _)) => Ok(()),
            Some(_) => Err(format!("`{name}` is declared twice")),
        }
    }

    pub fn declare_range(&mut self, prefix: &'t str, count: u32, ty: Type) -> Result<(), String> {
        match self.innermost().ranges.insert(prefix, (count, ty)) {
            None => Ok(()),
            Some(_) => Err(format!("`{prefix}` is declared twice")),
        }
    }

    pub fn find(&mut self, name: &'t str) -> Option<Symbol> {
        self.find_with_element(name).map(|(symbol, _)| symbol)
    }

    pub fn find_with_element(&mut self, name: &'t str) -> Option<(Symbol, usize)> {
        let digits = name.bytes().rev().take(7).take_while(u8::is_ascii_digit).count();
        for level in (0..self.stack.len()).rev() {
            let scope = &self.stack[level];
            if let Some(&found) = scope.symbols.get(name) {
                return Some(found);
            }
            let in_range = (1..=digits).rev().find_map(|length| {
                let (prefix, number) = name.split_at(name.len() - length);
                let &(count, ty) = scope.ranges.get(prefix)?;
                let padded = length > 1 && number.starts_with('0');
                (!padded && number.parse::<u32>().ok()? < count).then_some(ty)
            });
            if let Some(ty) = in_range {
                let found = (Symbol::Register(self.new_register(ty), ty), ty.bytes());
                self.stack[level].symbols.insert(name, found);
                return Some(found);
            }
        }
        None
    }
}
