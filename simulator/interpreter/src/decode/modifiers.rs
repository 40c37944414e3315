//! Consumes an instruction's modifiers. If any is left over, the instruction is refused.

use super::{Decoded, Decoder, UNSUPPORTED};
use crate::float::Rounding;
use crate::ir::Space;
use crate::types::Type;

impl<'t> Decoder<'_, '_, 't> {
    /// Consumes the first modifier that `read` understands.
    pub(super) fn consume<T>(&mut self, read: impl Fn(&'t str) -> Option<T>) -> Option<T> {
        let mut found = self.modifiers.iter().enumerate();
        let (index, value) = found.find_map(|(index, name)| Some((index, read(name)?)))?;
        self.modifiers.remove(index);
        Some(value)
    }

    pub(super) fn one_of(&mut self, names: &[&str]) -> Option<&'t str> {
        self.consume(|name| names.contains(&name).then_some(name))
    }

    pub(super) fn flag(&mut self, name: &str) -> bool {
        self.one_of(&[name]).is_some()
    }

    pub(super) fn choice<T: Copy>(&mut self, table: &[(&str, T)]) -> Option<T> {
        self.consume(|name| table.iter().find(|entry| entry.0 == name).map(|entry| entry.1))
    }

    /// Consumes the next type, which must be `allowed`.
    pub(super) fn ty(&mut self, allowed: impl Fn(Type) -> bool) -> Decoded<Type> {
        Ok(self.consume(Type::named).filter(|&ty| allowed(ty)).ok_or(UNSUPPORTED)?)
    }

    pub(super) fn ty_among(&mut self, names: &[&str]) -> Decoded<Type> {
        self.ty(|ty| names.iter().any(|name| Type::named(name) == Some(ty)))
    }

    pub(super) fn rounding(&mut self) -> Option<Rounding> {
        use Rounding::{Down, Nearest, Up, Zero};
        self.choice(&[("rn", Nearest), ("rz", Zero), ("rm", Down), ("rp", Up)])
    }

    /// A block is alone in its cluster, so the cluster's shared memory is the block's.
    pub(super) fn space(&mut self) -> Space {
        let space = self.consume(|name| match name {
            "global" => Some(Space::Global),
            "const" => Some(Space::Constant),
            "shared" | "shared::cta" | "shared::cluster" => Some(Space::Shared),
            "local" => Some(Space::Local),
            "param" | "param::entry" | "param::func" => Some(Space::Param),
            _ => None,
        });
        space.unwrap_or(Space::Generic)
    }

    pub(super) fn scope(&mut self) -> Option<&'t str> {
        self.one_of(&["cta", "cluster", "gpu", "sys"])
    }

    pub(super) fn vector(&mut self) -> usize {
        self.choice(&[("v2", 2), ("v4", 4), ("v8", 8)]).unwrap_or(1)
    }

    /// Consumes the hints to caches, and returns how many operands they add.
    pub(super) fn cache_hints(&mut self) -> usize {
        self.one_of(&["L2::64B", "L2::128B", "L2::256B"]);
        for level in ["L1::", "L2::"] {
            self.consume(|name| match name.strip_prefix(level)? {
                "evict_normal" | "evict_unchanged" | "evict_first" | "evict_last" => Some(()),
                policy => (policy == "no_allocate").then_some(()),
            });
        }
        self.flag("L2::cache_hint").into()
    }
}
