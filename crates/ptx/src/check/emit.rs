//! Writes a checked kernel.

use std::collections::{HashMap, HashSet};
use std::fmt::{Display, Write};

use super::ir::*;
use super::{Action, PREFIX, Site, stable};
use crate::write::commas;
use crate::{Function, Space, Variable};

pub struct Emitter<'k, 't> {
    pub kernel: &'k Kernel<'t>,
    name: &'t str,
    /// What goes before the kernel, and its instructions.
    variables: String,
    code: String,
    registers: Vec<u32>,
    labels: usize,
    sites: HashMap<Site, usize>,
    /// The registers that some operation reads.
    pub read: HashSet<Reg>,
}

/// Appends one line of PTX.
macro_rules! put {
    ($emitter:expr, $($text:tt)*) => { $emitter.line(format_args!($($text)*)) };
}

/// Appends an instruction that writes a new register of so many bits, and returns that register.
macro_rules! def {
    ($emitter:expr, $bits:expr, $name:literal $(, $source:expr)*) => {
        $emitter.define($bits, format_args!($name), &[$(&$source),*])
    };
}
pub(super) use {def, put};

/// The kernel's text, and its sites.
pub fn kernel<'t>(function: &Function<'t>, kernel: &Kernel<'t>) -> (String, Vec<Site>) {
    let (registers, labels) = (kernel.registers.clone(), kernel.labels);
    let read = kernel.ops.iter().flat_map(Op::inputs).collect();
    let (name, (variables, code, sites)) = (function.name, Default::default());
    let mut it = Emitter { kernel, name, variables, code, registers, labels, sites, read };
    it.prologue();
    let mut rest = &kernel.ops[..];
    while let [first, ..] = rest {
        let len = rest[1..].iter().position(|op| matches!(op.kind, Kind::Label(_)));
        let run;
        (run, rest) = rest.split_at(len.map_or(rest.len(), |len| len + 1));
        match first.kind {
            Kind::Label(label) => it.labelled(label, &run[1..]),
            _ => it.merged(run, &HashSet::new()),
        }
    }
    let mut sites = Vec::from_iter(std::mem::take(&mut it.sites));
    sites.sort_by_key(|site| site.1);
    (it.finish(function), sites.into_iter().map(|site| site.0).collect())
}

impl<'t> Emitter<'_, 't> {
    pub fn line(&mut self, text: impl Display) {
        let _ = writeln!(self.code, "{text}");
    }

    pub fn define(&mut self, bits: u32, name: impl Display, sources: &[&dyn Display]) -> Reg {
        let new = self.register(bits);
        put!(self, "{name} {new}, {};", commas(sources));
        new
    }

    /// Says in a comment what the last line checks, for a reader and for the tests.
    pub fn note(&mut self, what: impl Display) {
        self.code.pop();
        put!(self, " // {what}");
    }

    pub fn register(&mut self, bits: u32) -> Reg {
        self.registers.push(bits);
        Reg(self.registers.len() - 1)
    }

    pub fn bits(&self, register: Reg) -> u32 {
        self.registers[register.0]
    }

    pub fn label(&mut self) -> Label {
        self.labels += 1;
        Label(self.labels - 1)
    }

    /// Sets a register to zero. `guard` is as [`prefix`] gives it.
    pub fn clear(&mut self, guard: &str, register: Reg) {
        match self.bits(register) {
            1 => put!(self, "{guard}mov.pred {register}, 0;"),
            8 => put!(self, "{guard}cvt.u8.u16 {register}, 0;"),
            128 => {
                let zero = def!(self, 64, "mov.b64", 0);
                put!(self, "{guard}mov.b128 {register}, {{{zero}, {zero}}};");
            }
            bits => put!(self, "{guard}mov.b{bits} {register}, 0;"),
        }
    }

    /// Writes all that `ptxas` could otherwise take for undefined.
    fn prologue(&mut self) {
        stable::unwritten(self.kernel).into_iter().for_each(|register| self.clear("", register));
        if self.kernel.ops.iter().filter_map(Op::inst).any(Inst::reads_carry) {
            def!(self, 32, "add.cc.u32", 0, 0);
        }
        for Region { variable, name, .. } in &self.kernel.regions {
            match variable.size.next_multiple_of(8) {
                _ if variable.space != Space::Local => {}
                size @ ..=256 => {
                    (0..size).step_by(8).for_each(|at| put!(self, "st.local.b64 [{name}+{at}], 0;"))
                }
                size => {
                    let (at, again) = (def!(self, 64, "mov.u64", name), self.label());
                    let end = def!(self, 64, "add.s64", at, size);
                    put!(self, "{again}: st.local.b64 [{at}], 0; add.s64 {at}, {at}, 8;");
                    let has_more = def!(self, 1, "setp.ne.u64", at, end);
                    put!(self, "@{has_more} bra {again};");
                }
            }
        }
    }

    /// Writes an operation. Its accesses are checked, unless an earlier check has covered them.
    pub fn op(&mut self, op: &Op<'t>, is_covered: bool) {
        let guard = prefix(op.guard());
        match &op.kind {
            Kind::Inst(inst, accesses) if is_covered || accesses.is_empty() => {
                let inst = self.with_narrowed(inst, accesses);
                put!(self, "{inst};");
            }
            Kind::Inst(inst, accesses) => self.checked(op, inst, accesses),
            Kind::Label(label) => put!(self, "{label}:"),
            Kind::Branch(_, to) => put!(self, "{guard}bra {to};"),
            Kind::NoUnroll => put!(self, ".pragma \"nounroll\";"),
            Kind::Switch(index, labels) => {
                let list = self.label();
                put!(self, "{list}: .branchtargets {};\nbrx.idx {index}, {list};", commas(labels));
            }
            Kind::Fail(_, text) => {
                let zero = def!(self, 64, "mov.u64", 0);
                self.report(&guard, op.place, Action::Other(text.clone()), [zero; 2]);
                put!(self, "{guard}exit;");
            }
            Kind::Printf { format, arguments, result } => {
                let copy = format!("{PREFIX}format{}_{}", self.variables.len(), self.name);
                let (size, bytes) = (format.len() + 1, commas(format.iter().chain(&[0])));
                let _ = writeln!(self.variables, ".global .b8 {copy}[{size}] = {{{bytes}}};");
                let format = def!(self, 64, "cvta.global.u64", copy);
                let values = def!(self, 64, "cvta.local.u64", arguments);
                put!(self, "{{ .param .b64 {PREFIX}f, {PREFIX}a; .param .b32 {PREFIX}n;");
                put!(
                    self,
                    "st.param.b64 [{PREFIX}f], {format}; st.param.b64 [{PREFIX}a], {values};"
                );
                put!(self, "call ({PREFIX}n), vprintf, ({PREFIX}f, {PREFIX}a);");
                put!(self, "ld.param.b32 {result}, [{PREFIX}n]; }}");
            }
        }
    }

    /// Records a failure, with an offset and a size.
    pub fn report(
        &mut self,
        guard: &str,
        place: Place<'_>,
        action: Action,
        [offset, size]: [Reg; 2],
    ) {
        let next = self.sites.len();
        let line = place.line.try_into().unwrap_or(0);
        let site = Site { place: place.to_string(), line, action };
        let site = *self.sites.entry(site).or_insert(next);
        let [pointer, distance] = [0, 1].map(|index| self.launch_word(index));
        let site = def!(self, 32, "mov.u32", site);
        put!(
            self,
            "{guard}call {PREFIX}report, ({pointer}, {distance}, {site}, {offset}, {size});"
        );
    }

    /// An element of the parameter that the pass adds.
    pub fn launch_word(&mut self, index: usize) -> Reg {
        def!(self, 64, "ld.param.u64", format_args!("[{PREFIX}launch+{}]", 8 * index))
    }

    fn finish(self, function: &Function<'t>) -> String {
        let (mut params, mut declarations) = (Vec::new(), String::new());
        for Region { variable, name, extent, .. } in &self.kernel.regions {
            let (Name::Region(_, None), Extent::Static) = (name, extent) else { continue };
            let (name, size) = (&name.to_string(), variable.size.next_multiple_of(8));
            let variable = match variable.space {
                Space::Local => Variable {
                    name,
                    align: variable.align.max(8),
                    ..Variable::bytes(Space::Local, size)
                },
                _ => Variable { name, ..variable.clone() },
            };
            match variable.space {
                Space::Param => params.push(variable.to_string()),
                _ => _ = writeln!(declarations, "{variable};"),
            }
        }
        params.push(format!(".param .align 8 .b8 {PREFIX}launch[{}]", 16 + 16 * params.len()));
        for (index, &bits) in self.registers.iter().enumerate() {
            let ty = if bits == 1 { "pred".into() } else { format!("b{bits}") };
            let _ = writeln!(declarations, ".reg .{ty} {};", Reg(index));
        }
        let directives =
            function.directives.iter().map(|(name, all)| format!(".{name} {}\n", commas(all)));
        let (directives, params) = (String::from_iter(directives), commas(params));
        let Self { variables, name, code, .. } = self;
        format!(
            "{variables}.visible .entry {name}({params})\n{directives}{{\n{declarations}{code}exit;\n}}\n"
        )
    }
}

/// A guard as it is written before an instruction.
pub fn prefix(guard: Guard<'_>) -> String {
    guard.map_or_else(String::new, |(not, name)| format!("@{}{name} ", if not { "!" } else { "" }))
}
