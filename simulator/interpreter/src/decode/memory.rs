//! Loads, stores, copies and fences.

use super::{Decoded, Decoder, invalid, require, unsupported};
use crate::Operand;
use crate::ir::{Access, Kind, Mbarrier, Scope, Sharing, Space};
use crate::load::Symbol;
use crate::types::Type;

/// A block is alone in its cluster.
fn scope_named(name: Option<&str>) -> Scope {
    if matches!(name, Some("cta" | "cluster")) { Scope::Block } else { Scope::Device }
}

fn sharing(ordering: Option<&str>) -> Sharing {
    match ordering {
        None | Some("weak") => Sharing::Plain,
        Some("volatile") => Sharing::Volatile,
        _ => Sharing::Atomic,
    }
}

impl Decoder<'_, '_, '_> {
    /// Consumes the type and the vector's length.
    fn memory_type(&mut self) -> Decoded<(Type, usize)> {
        let ty = self.ty(|ty| ty.is_word() || (!ty.packed && matches!(ty.bits, 8 | 128)))?;
        let count = self.vector();
        require(ty.bytes() * count <= 32).map(|()| (ty, count))
    }

    /// Emits a fence if `ordering` has this `side`.
    pub(super) fn order(&mut self, ordering: Option<&str>, side: &str, scope: Option<&str>) {
        if ordering.is_some_and(|name| name == side || name == "acq_rel") {
            self.emit(Kind::Fence(scope_named(scope)), &[], &[]);
        }
    }

    pub(super) fn load(&mut self) -> Decoded {
        let ((ty, count), space) = (self.memory_type()?, self.space());
        self.flag("mmio");
        let ordering = self.one_of(&["weak", "volatile", "relaxed", "acquire"]);
        let scope = self.scope();
        require(scope.is_some() == matches!(ordering, Some("relaxed" | "acquire")))?;
        let caching = self.one_of(&["ca", "cg", "cs", "lu", "cv"]);
        self.flag("nc");
        self.hinted_arity(2)?;
        let (at, base) = self.access(1, space, ty.bytes() * count)?;
        let dst = self.destinations(0, count, ty)?;
        let is_strong = !matches!(ordering, None | Some("weak"));
        let at = Access { size: ty.bytes().min(8), sharing: sharing(ordering), ..at };
        if ty.bits == 128 && count == 1 && is_strong {
            // An exchange of zero for zero reads both halves at once.
            let zero = self.constant(0)?;
            self.emit(Kind::Exchange128(at), &dst, &[base, zero, zero, zero, zero]);
        } else {
            let polls = is_strong || caching == Some("cv");
            self.emit(Kind::Load { at, signed: ty.is_signed(), polls }, &dst, &[base]);
        }
        self.order(ordering, "acquire", scope);
        Ok(())
    }

    pub(super) fn store(&mut self) -> Decoded {
        let ((ty, count), space) = (self.memory_type()?, self.space());
        require(space != Space::Constant)?;
        self.flag("mmio");
        let ordering = self.one_of(&["weak", "volatile", "relaxed", "release"]);
        let scope = self.scope();
        require(scope.is_some() == matches!(ordering, Some("relaxed" | "release")))?;
        self.one_of(&["wb", "cg", "cs", "wt"]);
        self.hinted_arity(2)?;
        let (at, base) = self.access(0, space, ty.bytes() * count)?;
        let src = [vec![base], self.sources(1, count, ty)?].concat();
        self.order(ordering, "release", scope);
        let at = Access { size: ty.bytes().min(8), sharing: sharing(ordering), ..at };
        let is_whole = ty.bits == 128 && count == 1 && !matches!(ordering, None | Some("weak"));
        self.emit(if is_whole { Kind::Exchange128(at) } else { Kind::Store(at) }, &[], &src);
        Ok(())
    }

    /// Checks for `count` operands, and the cache policy that a hint adds after them.
    pub(super) fn hinted_arity(&mut self, count: usize) -> Decoded {
        let extra = self.cache_hints();
        self.arity(count + extra)?;
        (count..count + extra).try_for_each(|index| self.source(index, Type::U64).map(drop))
    }

    /// An asynchronous copy completes immediately, so there is nothing to commit or to wait for.
    pub(super) fn copy_async(&mut self) -> Decoded {
        require(self.flag("async") && !self.modifiers.contains(&"bulk"))?;
        match self.one_of(&["ca", "cg", "commit_group", "wait_group", "wait_all", "mbarrier"]) {
            None => unsupported(),
            Some("commit_group" | "wait_all") => self.arity(0),
            Some("wait_group") => self.arity(1).and(self.immediate(0).map(drop)),
            Some("mbarrier") => {
                require(self.flag("arrive") && self.flag("b64"))?;
                self.arity(1)?;
                let (at, base) = self.mbarrier_address(0)?;
                // Without `.noinc`, the arrival only cancels the count that the instruction adds.
                let count = self.flag("noinc").into();
                let src = [base, self.constant(count)?];
                let arrive = Mbarrier::Arrive { drop: false, may_complete: true };
                self.emit(Kind::Mbarrier(at, arrive), &[], &src);
                Ok(())
            }
            Some(level) => self.copy_to_shared(level == "cg"),
        }
    }

    fn copy_to_shared(&mut self, only_16: bool) -> Decoded {
        require([self.space(), self.space()] == [Space::Shared, Space::Global])?;
        let bytes = self.immediate(2)?;
        if bytes != 16 && (only_16 || !matches!(bytes, 4 | 8)) {
            return Err(invalid(format_args!("it cannot copy {bytes} bytes")));
        }
        let is_hinted = self.modifiers.contains(&"L2::cache_hint");
        let is_partial = self.operands.len() > 3 + usize::from(is_hinted);
        self.hinted_arity(3 + usize::from(is_partial))?;
        let (to, to_base) = self.access(0, Space::Shared, bytes as usize)?;
        let (from, from_base) = self.access(1, Space::Global, bytes as usize)?;
        let length = match self.operands.get(3).filter(|_| is_partial) {
            None => self.constant(bytes)?,
            Some(&Operand::Name(name))
                if matches!(self.symbol(name)?, Symbol::Register(_, Type::PRED)) =>
            {
                let ignore = self.source(3, Type::PRED)?;
                self.derive([ignore], move |[ignore]| if ignore & 1 == 1 { 0 } else { bytes })
            }
            Some(length) => self.value(length, Type::U32)?,
        };
        self.emit(Kind::CopyAsync { to, from }, &[], &[to_base, from_base, length]);
        Ok(())
    }

    /// There are no caches, and a hint never faults, so only its form is checked.
    pub(super) fn cache_hint(&mut self) -> Decoded {
        let space = self.space();
        self.one_of(&["L1", "L2"]);
        self.cache_hints();
        self.arity(if self.opcode.starts_with("prefetch") { 1 } else { 2 })?;
        self.access(0, space, 1).map(drop)
    }

    pub(super) fn create_policy(&mut self) -> Decoded {
        require(self.one_of(&["fractional", "range", "cvt"]).is_some() && self.flag("b64"))?;
        self.space();
        self.flag("L2");
        // One priority for the part that the policy covers, and one for the rest.
        self.cache_hints();
        self.cache_hints();
        let (dst, policy) = (self.destination(0, Type::U64)?, self.constant(0)?);
        self.copy(dst, policy);
        Ok(())
    }

    pub(super) fn fence(&mut self) -> Decoded {
        let scope = self.scope();
        if self.flag("proxy") {
            require(self.one_of(&["alias", "async"]).is_some())?;
            self.space();
        } else {
            self.flag("mbarrier_init");
            self.one_of(&["sc", "acq_rel", "acquire", "release"]);
            require(scope.is_some() || self.flag("gl"))?;
        }
        self.emit(Kind::Fence(scope_named(scope)), &[], &[]);
        self.arity(0)
    }
}
