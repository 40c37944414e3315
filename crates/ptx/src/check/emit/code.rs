//! The text of a kernel's body, as it is written.

use std::fmt::{Display, Write};

use crate::check::ir::{Label, Names, Place, Reg};
use crate::write::commas;

/// Appends one line of PTX.
macro_rules! put {
    ($code:expr, $($text:tt)*) => { $code.line(format_args!($($text)*)) };
}

/// Appends an instruction that writes a new register of so many bits, and returns that register.
macro_rules! def {
    ($code:expr, $bits:expr, $name:literal $(, $source:expr)*) => {
        $code.define($bits, format_args!($name), &[$(&$source),*])
    };
}
pub(super) use {def, put};

pub struct Code {
    pub names: Names,
    /// What is being written: the kernel's own code, or else what only a violation reaches.
    pub text: String,
    /// The other of those two.
    pub set_aside: String,
    /// The file and the line of the last `.loc`.
    location: Option<(u64, u64)>,
}

impl Code {
    pub fn new(names: Names) -> Self {
        Self { names, text: String::new(), set_aside: String::new(), location: None }
    }

    pub fn len(&self) -> usize {
        self.text.len() + self.set_aside.len()
    }

    /// Changes between the kernel's own code and the cold code.
    pub fn swap(&mut self) {
        std::mem::swap(&mut self.text, &mut self.set_aside);
    }

    pub fn line(&mut self, text: impl Display) {
        let _ = writeln!(self.text, "{text}");
    }

    pub fn define(&mut self, bits: u32, name: impl Display, sources: &[&dyn Display]) -> Reg {
        let new = self.names.register(bits);
        put!(self, "{name} {new}, {};", commas(sources));
        new
    }

    pub fn label(&mut self) -> Label {
        self.names.label()
    }

    /// Gives the next instructions a source line, if the place has one.
    pub fn locate(&mut self, place: Place<'_>) {
        let Some((file, _)) = place.file else { return };
        if self.location.replace((file, place.line)) != self.location {
            put!(self, ".loc {file} {} 0", place.line);
        }
    }

    pub fn clear(&mut self, register: Reg) {
        match register.bits {
            8 => put!(self, "cvt.u8.u16 {register}, 0;"),
            128 => {
                let zero = def!(self, 64, "mov.b64", 0);
                put!(self, "mov.b128 {register}, {{{zero}, {zero}}};");
            }
            _ => self.line(copy(register, 0)),
        }
    }

    pub fn plus(&mut self, base: Reg, offset: i64) -> Reg {
        let bits = base.bits;
        if offset == 0 { base } else { def!(self, bits, "add.s{bits}", base, offset) }
    }

    pub fn low_half(&mut self, value: Reg) -> Reg {
        if value.bits == 64 { def!(self, 32, "cvt.u32.u64", value) } else { value }
    }

    /// An unsigned value in so many bits, which are at least its own.
    pub fn extended(&mut self, value: Reg, bits: u32) -> Reg {
        if value.bits < bits { def!(self, 64, "cvt.u64.u32", value) } else { value }
    }

    /// Whether all of at least one predicate are true.
    pub fn all(&mut self, predicates: Vec<Reg>) -> Reg {
        let all = predicates.into_iter().reduce(|a, b| def!(self, 1, "and.pred", a, b));
        all.expect("there is a predicate")
    }

    pub fn is_multiple(&mut self, value: Reg, align: u64) -> Reg {
        let low = self.low_half(value);
        let rest = def!(self, 32, "and.b32", low, align - 1);
        def!(self, 1, "setp.eq.u32", rest, 0)
    }
}

/// The instruction that gives a register a value of its own width.
pub fn copy(to: Reg, from: impl Display) -> String {
    match to.bits {
        1 => format!("mov.pred {to}, {from};"),
        8 => format!("cvt.u8.u8 {to}, {from};"),
        bits => format!("mov.b{bits} {to}, {from};"),
    }
}
