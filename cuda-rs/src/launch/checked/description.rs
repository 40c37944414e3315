//! Turns the numbers that a checked kernel has recorded into an error.

use cuda_ptx::check::{Action, Site, Target, Value, Violation};

use super::Role;
use crate::error::{Error, ViolationDetails};
use crate::types::Dim;

/// What the errors of one kernel are made of.
pub(super) struct Description {
    pub kernel: String,
    /// The C++ names of the parameters. Any may be missing or empty.
    pub names: Vec<String>,
    pub roles: Vec<Role>,
    pub sites: Vec<Site>,
}

/// What a thread did wrong.
#[derive(Default)]
struct Mistake {
    text: String,
    argument: Option<usize>,
    index: Option<i64>,
    length: Option<usize>,
}

impl From<String> for Mistake {
    fn from(text: String) -> Self {
        Self { text, ..Self::default() }
    }
}

impl Description {
    pub fn error(&self, violation: &Violation) -> Error {
        let site = self.sites.get(violation.site as usize);
        let Mistake { text, argument, index, length } = match site {
            Some(site) => self.mistake(&site.action, violation),
            None => String::from("failed a check").into(),
        };
        let [block, thread] = [violation.block, violation.thread].map(|[x, y, z]| Dim { x, y, z });
        let place = site.map_or("at an unknown line", |site| &site.place);
        let what = format!("{text} (block {}, thread {}, {place})", spell(block), spell(thread));
        let line = site.map_or(0, |site| site.line);
        let file = place.strip_suffix(&format!(":{line}")).map(String::from);
        let details = ViolationDetails { block, thread, argument, index, length, file, line };
        Error::Violation { kernel: self.kernel.clone(), what, details: Box::new(details) }
    }

    fn mistake(&self, action: &Action, violation: &Violation) -> Mistake {
        let (writes, bytes, align, target) = match action {
            Action::Other(text) => return text.clone().into(),
            Action::Access { writes, bytes, align, target } => (*writes, *bytes, *align, target),
        };
        let Violation { offset, size, .. } = *violation;
        let verb = if writes { "wrote" } else { "read" };
        let (name, argument, is_writable) = match target {
            None if offset as u64 % align != 0 => {
                return format!("{verb} {bytes} bytes at {offset:#x}, which is misaligned").into();
            }
            None => {
                let may = if writes { "write" } else { "read" };
                let place = format!("{offset:#x}, in no memory that it may {may}");
                return format!("{verb} {bytes} bytes at {place}").into();
            }
            Some(Target::Variable(name)) => (name.clone(), None, true),
            Some(Target::Constant(name)) => (name.clone(), None, false),
            Some(Target::Argument(index)) => {
                let name = self.names.get(*index).filter(|name| !name.is_empty()).cloned();
                let is_writable = self.roles[*index].value() == Value::Pointer;
                (name.unwrap_or(format!("argument {index}")), Some(*index), is_writable)
            }
        };
        let (unit, unit_size) = match argument.map(|index| self.roles[index].element_size()) {
            Some(size @ 1..) => ("element", size),
            _ => ("byte", 1),
        };
        let is_inside = offset >= 0 && (offset as u64).saturating_add(bytes) <= size;
        // Of an access that crosses the end, it is the first byte outside that is named.
        let first = if is_inside || offset < 0 { offset } else { offset.max(size as i64) };
        let index = first.div_euclid(unit_size as i64);
        let length = size as usize / unit_size;
        let text = if !is_inside {
            format!("{verb} {unit} {index} of {name}, which has {length}")
        } else if writes && !is_writable {
            format!("{verb} {unit} {index} of {name}, which is read-only")
        } else {
            format!("{verb} {bytes} bytes at byte {offset} of {name}, which is misaligned")
        };
        Mistake { text, argument, index: Some(index), length: Some(length) }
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
