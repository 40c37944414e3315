//! Turns the numbers that a checked kernel has recorded into an error.

use cuda_ptx::check::{Action, Check, Located, Target, Violation};

use crate::error::{Error, ViolationDetails};
use crate::types::Dim;

/// What the errors of one kernel are made of.
pub(super) struct Description {
    pub kernel: String,
    pub params: Vec<Parameter>,
    pub checks: Vec<Check>,
}

pub(super) struct Parameter {
    /// Its C++ name, or nothing.
    pub name: String,
    /// `None` unless it takes a buffer. The size is 0 if it is not known.
    pub element_size: Option<usize>,
}

impl Description {
    pub fn error(&self, violation: &Violation) -> Error {
        let [block, thread] = [violation.block, violation.thread].map(|[x, y, z]| Dim { x, y, z });
        let mut details = ViolationDetails {
            block,
            thread,
            argument: None,
            index: None,
            length: None,
            file: None,
            line: 0,
        };
        let check = self.checks.get(violation.check as usize);
        let found = check.and_then(|check| Some((&check.target, check.locate(violation)?)));
        let mut mistake = String::from("failed a check");
        if let Some((target, located)) = found {
            details.file = located.site.file.clone();
            details.line = located.site.line;
            mistake = self.mistake(target, located, &mut details);
        }
        let place = match &details.file {
            Some(file) => format!("{file}:{}", details.line),
            None => format!("line {} of the PTX", details.line),
        };
        let what = format!("{mistake} (block {}, thread {}, {place})", spell(block), spell(thread));
        Error::Violation { kernel: self.kernel.clone(), what, details: Box::new(details) }
    }

    /// Says what a thread did wrong. If it accessed an argument or a variable, `out` is told where.
    fn mistake(&self, target: &Target, located: Located<'_>, out: &mut ViolationDetails) -> String {
        let Located { site, address, offset, size, is_writable } = located;
        let (bytes, align, writes) = match site.action {
            Action::Other { ref text } => return text.clone(),
            Action::Access { bytes, align, writes, .. } => (bytes, align, writes),
        };
        let verb = if writes { "wrote" } else { "read" };
        let (name, element_size) = match *target {
            Target::Any if address % align != 0 => {
                return format!("{verb} {bytes} bytes at {address:#x}, which is misaligned");
            }
            Target::Any => {
                let may = if writes { "write" } else { "read" };
                return format!(
                    "{verb} {bytes} bytes at {address:#x}, in no memory that it may {may}"
                );
            }
            Target::Variable { ref name, .. } => (name.clone(), 0),
            Target::Buffer { param, offset } => {
                out.argument = Some(param);
                self.buffer(param, offset)
            }
        };
        let (unit, unit_size) =
            if element_size > 0 { ("element", element_size) } else { ("byte", 1) };
        let is_inside = offset >= 0 && (offset as u64).saturating_add(bytes) <= size;
        // For an access that crosses the end, the error names the first byte outside.
        let first = if is_inside || offset < 0 { offset } else { offset.max(size as i64) };
        let index = first.div_euclid(unit_size as i64);
        let length = size as usize / unit_size;
        out.index = Some(index);
        out.length = Some(length);
        if !is_inside {
            let is_unnamed = size == 0
                && out.argument.is_some_and(|param| self.params[param].element_size.is_none());
            let remedy =
                if is_unnamed { ": give the launch its buffer, as by `Indirect`" } else { "" };
            format!("{verb} {unit} {index} of {name}, which has {length}{remedy}")
        } else if writes && !is_writable {
            format!("{verb} {unit} {index} of {name}, which is read-only")
        } else {
            format!("{verb} {bytes} bytes at byte {offset} of {name}, which is misaligned")
        }
    }

    /// The name of what a pointer in a parameter points to, and the size of its elements or 0.
    fn buffer(&self, param: usize, offset: usize) -> (String, usize) {
        let Parameter { name, element_size } = &self.params[param];
        let name = if name.is_empty() { format!("argument {param}") } else { name.clone() };
        match (*element_size, offset) {
            (Some(size), 0) => (name, size),
            _ => (format!("the buffer that byte {offset} of {name} points to"), 0),
        }
    }
}

/// An index of a block or a thread, without the zeros at its end.
fn spell(index: Dim) -> String {
    match index {
        Dim { x, y: 0, z: 0 } => x.to_string(),
        Dim { x, y, z: 0 } => format!("({x}, {y})"),
        Dim { x, y, z } => format!("({x}, {y}, {z})"),
    }
}
