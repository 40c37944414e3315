//! `printf` and `assert`, whose texts are constants.
//!
//! The driver follows a format with no check, and reads what that tells it to. So it gets a format
//! that nothing can change, and a copy of the values that the kernel cannot reach.

use std::collections::{HashMap, HashSet};

use super::format::{self, Conversion};
use super::{Lowering, Step};
use crate::check::ir::*;
use crate::check::opcode::{Opcode, Operation};
use crate::check::region::{Region, RegionId, Storage};
use crate::check::symbols::LONGEST_QUOTE;
use crate::{Operand, Space, limits};

const NOT_CONSTANT: &str = "the format of `printf` is not a constant";

/// Which variable's address each register or parameter was last given.
#[derive(Default)]
pub struct KnownStrings<'t> {
    /// The variable, and the register that the address came from.
    holders: HashMap<Name<'t>, (RegionId, Option<Reg>)>,
    /// The arguments that were taken for formats.
    formats: Vec<(Name<'t>, Place<'t>)>,
}

impl<'t> KnownStrings<'t> {
    pub fn follow(&mut self, inst: &Inst<'t>) {
        match inst.opcode {
            Opcode::Store | Opcode::Integer(Operation::Move(64) | Operation::ToGeneric(_)) => {}
            _ => return,
        }
        let (to, from) = match inst.operands[..] {
            [Operand::Name(to), Operand::Name(from)]
            | [Operand::Address(Some(to @ Name::Region(_)), 0), Operand::Name(from)] => (to, from),
            _ => return,
        };
        let known = match from {
            Name::Region(variable) => Some((variable, None)),
            _ => self.holders.get(&from).map(|&(variable, _)| (variable, from.register())),
        };
        match known.filter(|_| inst.guard.is_none()) {
            Some(known) => self.holders.insert(to, known),
            None => self.holders.remove(&to),
        };
    }
}

impl<'t> Lowering<'_, '_, 't> {
    /// Where the module's strings have the text that an argument points to.
    fn text_of(&mut self, argument: &Arg<'t>) -> Option<usize> {
        let Operand::Name(name) = argument else { return None };
        let &(region, _) = self.known_strings.holders.get(name)?;
        let region = self.kernel.region(region);
        match region.storage {
            Storage::Literal(offset) => Some(offset),
            Storage::Variable => self.strings.text_of(self.symbols.variables.get(region.name)?),
            _ => None,
        }
    }

    pub(super) fn failed_assertion(&mut self, condition: &Arg<'t>) {
        let what = match self.text_of(condition) {
            Some(offset) => {
                let text = String::from_utf8_lossy(self.strings.text_at(offset, LONGEST_QUOTE));
                format!("failed the assertion `{text}`")
            }
            None => "failed an assertion".into(),
        };
        self.kernel.push(Kind::Fail(what));
    }

    pub(super) fn printf(&mut self, result: &Arg<'t>, format: &Arg<'t>, values: &Arg<'t>) -> Step {
        let offset = self.text_of(format).ok_or(NOT_CONSTANT)?;
        self.known_strings.formats.push((format.names()[0], self.kernel.place));
        let text = self.strings.text_at(offset, limits::FORMAT_BYTES + 1);
        if text.len() > limits::FORMAT_BYTES {
            return Err(format!("a `printf` format exceeds {} bytes", limits::FORMAT_BYTES));
        }
        let conversions = format::conversions(text)?;
        let bytes = text.len() as u64 + 1;
        let (variable, _) = self.known_strings.holders[&format.names()[0]];
        if self.kernel.region(variable).storage == Storage::Variable {
            self.require_initial_text(variable, offset, bytes)?;
        }

        let from = self.kernel.names.register(64);
        self.assign(&from.into(), values, "b64")?;
        let copy = *self.printf_values.get_or_insert_with(|| {
            self.kernel.add_region(Region::new(Storage::Private, Space::Local, 8, 8))
        });
        let mut end = 0u64;
        for conversion in conversions {
            let at = end.next_multiple_of(conversion.bytes());
            end = at + conversion.bytes();
            self.copy_value(conversion, from, copy, at)?;
        }
        let size = &mut self.kernel.regions[copy.0].size;
        *size = end.max(*size);

        let count = self.kernel.names.register(32);
        self.kernel.push(Kind::Printf { format: offset, values: copy, result: count });
        self.assign(result, &count.into(), "b32")
    }

    /// A format that is a variable may have been changed. Its initial text is at `offset` among the
    /// module's strings.
    fn require_initial_text(&mut self, variable: RegionId, offset: usize, bytes: u64) -> Step {
        let Region { space, size, .. } = *self.kernel.region(variable);
        let initial = Region::new(Storage::Literal(offset), Space::Global, bytes, 1).read_only();
        let initial = self.kernel.add_region(initial);
        let position = self.kernel.define(64, "mov.u64", &[integer(0)]);
        let next = self.kernel.names.label();
        self.kernel.push(Kind::Label(next));
        let mut both = Vec::new();
        for (region, space) in [(variable, space), (initial, Space::Global)] {
            let start = self.kernel.define(64, "mov.u64", &[region.into()]);
            let address = self.kernel.define(64, "add.s64", &[start.into(), position.into()]);
            let byte = self.kernel.names.register(32);
            let operands = vec![byte.into(), Operand::Address(Some(Name::Reg(address)), 0)];
            self.add(None, "ld", vec![space.name(), "u8"], operands)?;
            both.push(byte.into());
        }
        let is_same = self.kernel.define(1, "setp.eq.u32", &both);
        self.kernel.push(Kind::Require(is_same, "gave `printf` a format that has been changed"));
        self.add(None, "add", vec!["s64"], vec![position.into(), position.into(), integer(1)])?;
        let end = integer(bytes.min(size));
        let has_more = self.kernel.define(1, "setp.lt.u64", &[position.into(), end]);
        self.kernel.push(Kind::Branch(Some(has_more), next));
        Ok(())
    }

    fn copy_value(&mut self, conversion: Conversion, from: Reg, to: RegionId, at: u64) -> Step {
        let (bits, ty, store) = match conversion.bytes() {
            4 => (32, "b32", "st.local.b32"),
            _ => (64, "b64", "st.local.b64"),
        };
        let value = self.kernel.names.register(bits);
        let source = Operand::Address(Some(Name::Reg(from)), at);
        self.add(None, "ld", vec![ty], vec![value.into(), source])?;
        if conversion == Conversion::String {
            // Mutant: skip.
            self.require_literal(value);
        }
        let target = Operand::Address(Some(Name::Region(to)), at);
        self.kernel.push(Kind::Inst(Inst::new(store, vec![target, value.into()])));
        Ok(())
    }

    fn require_literal(&mut self, pointer: Reg) {
        let size = self.strings.literal_bytes as u64;
        let kernel = &mut self.kernel;
        let all =
            kernel.add_region(Region::new(Storage::Literal(0), Space::Global, size, 1).read_only());
        let start = kernel.define(64, "mov.u64", &[all.into()]);
        let start = kernel.define(64, "cvta.global.u64", &[start.into()]);
        let offset = kernel.define(64, "sub.s64", &[pointer.into(), start.into()]);
        let is_literal = kernel.define(1, "setp.lt.u64", &[offset.into(), integer(size)]);
        kernel.push(Kind::Require(is_literal, "gave `printf` a `%s` that is no string literal"));
    }

    /// A format is the right one only if each register on its way is written once.
    pub(super) fn check_formats_are_constant(&mut self) -> Step {
        let mut writes = vec![0usize; self.kernel.names.registers.len()];
        for output in self.kernel.ops.iter().flat_map(Op::outputs) {
            writes[output.index] += 1;
        }
        let KnownStrings { holders, formats } = &self.known_strings;
        let mut seen = HashSet::new();
        for &(argument, place) in formats {
            let mut next = Some(argument);
            while let Some(name) = next.filter(|&name| seen.insert(name)) {
                if name.register().is_some_and(|register| writes[register.index] > 1) {
                    self.kernel.place = place;
                    return Err(NOT_CONSTANT.into());
                }
                next = holders.get(&name).and_then(|&(_, source)| source).map(Name::Reg);
            }
        }
        Ok(())
    }
}
