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

impl Description {
    pub fn error(&self, violation: &Violation) -> Error {
        let site = self.sites.get(violation.site as usize);
        let [block, thread] = [violation.block, violation.thread].map(|[x, y, z]| Dim { x, y, z });
        let place = site.map_or("at an unknown line", |site| &site.place);
        let line = site.map_or(0, |site| site.line);
        let file = place.strip_suffix(&format!(":{line}")).map(String::from);
        let mut details = ViolationDetails {
            block,
            thread,
            argument: None,
            index: None,
            length: None,
            file,
            line,
        };
        let text = match site {
            Some(site) => self.mistake(site, violation, &mut details),
            None => "failed a check".into(),
        };
        let what = format!("{text} (block {}, thread {}, {place})", spell(block), spell(thread));
        Error::Violation { kernel: self.kernel.clone(), what, details: Box::new(details) }
    }

    /// Says what a thread did wrong. If it accessed an argument or a variable, `out` is told where.
    fn mistake(&self, site: &Site, violation: &Violation, out: &mut ViolationDetails) -> String {
        let (writes, bytes, align, target) = match &site.action {
            Action::Other(text) => return text.clone(),
            Action::Access { writes, bytes, align, target } => (*writes, *bytes, *align, target),
        };
        let Violation { offset, size, .. } = *violation;
        let verb = if writes { "wrote" } else { "read" };
        let (name, argument, is_writable) = match target {
            None if offset as u64 % align != 0 => {
                return format!("{verb} {bytes} bytes at {offset:#x}, which is misaligned");
            }
            None => {
                let may = if writes { "write" } else { "read" };
                return format!(
                    "{verb} {bytes} bytes at {offset:#x}, in no memory that it may {may}"
                );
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
        // For an access that crosses the end, the error names the first byte outside.
        let first = if is_inside || offset < 0 { offset } else { offset.max(size as i64) };
        let index = first.div_euclid(unit_size as i64);
        let length = size as usize / unit_size;
        out.argument = argument;
        out.index = Some(index);
        out.length = Some(length);
        if !is_inside {
            format!("{verb} {unit} {index} of {name}, which has {length}")
        } else if writes && !is_writable {
            format!("{verb} {unit} {index} of {name}, which is read-only")
        } else {
            format!("{verb} {bytes} bytes at byte {offset} of {name}, which is misaligned")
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
