//! The instructions in which threads wait for each other.

use super::{Decoded, Decoder, UNSUPPORTED, invalid, require, unsupported};
use crate::exec::pending_count;
use crate::ir::{Access, Barrier, Collective, Kind, Mbarrier, Reduction, Space, Special, Src};
use crate::types::Type;

impl Decoder<'_, '_, '_> {
    /// Decodes `d{|p}, operands, members`. The old forms without `.sync` have no members.
    fn across_lanes(&mut self, kind: Collective, to: Type, from: &[Type]) -> Decoded {
        let is_synced = self.flag("sync");
        require(is_synced || matches!(self.opcode, "shfl" | "vote"))?;
        self.arity(1 + from.len() + usize::from(is_synced))?;
        let mut src = vec![if is_synced {
            self.source(1 + from.len(), Type::U32)?
        } else {
            self.special(Special::ActiveMask)
        }];
        for (index, &ty) in from.iter().enumerate() {
            src.push(self.source(1 + index, ty)?);
        }
        let (value, predicate) = self.destination_pair(to)?;
        let dst: Vec<_> = [value].into_iter().chain(predicate).collect();
        self.emit(Kind::Collective(kind), &dst, &src);
        Ok(())
    }

    pub(super) fn shuffle(&mut self) -> Decoded {
        let ty = self.ty_among(&["b32"])?;
        let mode = self.choice(&[
            ("up", Collective::ShuffleUp),
            ("down", Collective::ShuffleDown),
            ("bfly", Collective::ShuffleButterfly),
            ("idx", Collective::ShuffleIndex),
        ]);
        self.across_lanes(mode.ok_or(UNSUPPORTED)?, ty, &[ty; 3])
    }

    pub(super) fn vote(&mut self) -> Decoded {
        let ty = self.ty_among(&["pred", "b32"])?;
        let kind = match (self.one_of(&["all", "any", "uni", "ballot"]), ty == Type::PRED) {
            (Some("all"), true) => Collective::All,
            (Some("any"), true) => Collective::Any,
            (Some("uni"), true) => Collective::Uniform,
            (Some("ballot"), false) => Collective::Ballot,
            _ => return unsupported(),
        };
        self.across_lanes(kind, ty, &[Type::PRED])
    }

    pub(super) fn collective(&mut self) -> Decoded {
        if self.opcode == "elect" {
            return self.across_lanes(Collective::Elect, Type::U32, &[]);
        }
        let ty = self.ty_among(&["b32", "b64", "u32", "s32"])?;
        let (wide, signed) = (ty.bits == 64, ty.is_signed());
        let matches =
            [("any", Collective::MatchAny { wide }), ("all", Collective::MatchAll { wide })];
        let reductions = [
            ("add", Reduction::Add),
            ("min", Reduction::Min { signed }),
            ("max", Reduction::Max { signed }),
            ("and", Reduction::And),
            ("or", Reduction::Or),
            ("xor", Reduction::Xor),
        ];
        let kind = match self.opcode {
            "match" => self.choice(&matches),
            _ if wide => None,
            _ => self.choice(&reductions).map(Collective::Reduce),
        };
        self.across_lanes(kind.ok_or(UNSUPPORTED)?, Type::U32, &[ty])
    }

    pub(super) fn active_mask(&mut self) -> Decoded {
        let ty = self.ty_among(&["b32"])?;
        let (dst, []) = self.signature(ty, [])?;
        self.emit(Kind::Special(Special::ActiveMask), &[dst], &[]);
        Ok(())
    }

    pub(super) fn barrier(&mut self) -> Decoded {
        if self.flag("warp") {
            require(self.flag("sync"))?;
            let members = self.source(0, Type::U32)?;
            self.emit(Kind::Collective(Collective::Sync), &[], &[members]);
            return self.arity(1);
        }
        require(!self.modifiers.contains(&"cluster"))?;
        self.flag("cta");
        let is_aligned = self.flag("aligned") || self.opcode == "bar";
        let mode = self.one_of(&["sync", "arrive", "red"]);
        let (kind, result) = match (mode, self.one_of(&["popc", "and", "or"])) {
            (Some("sync"), None) => (Barrier::Sync, None),
            (Some("arrive"), None) => (Barrier::Arrive, None),
            (Some("red"), Some("popc")) => (Barrier::Count, Some(self.ty_among(&["u32"])?)),
            (Some("red"), Some("and")) => (Barrier::All, Some(self.ty_among(&["pred"])?)),
            (Some("red"), Some(_)) => (Barrier::Any, Some(self.ty_among(&["pred"])?)),
            _ => return unsupported(),
        };
        // A reduction has a destination before the barrier, and a predicate after the count.
        let first = usize::from(result.is_some());
        let is_counted = kind == Barrier::Arrive || self.operands.len() > 1 + 2 * first;
        self.arity(1 + 2 * first + usize::from(is_counted))?;
        if self.immediate(first).is_ok_and(|number| number > 15) {
            return Err(invalid("a block has only 16 barriers"));
        }
        let mut src = [self.source(first, Type::U32)?, self.constant(0)?, self.constant(0)?];
        if is_counted {
            src[1] = self.source(first + 1, Type::U32)?;
        }
        let mut dst = Vec::new();
        if let Some(ty) = result {
            src[2] = self.source(self.operands.len() - 1, Type::PRED)?;
            dst.push(self.destination(0, ty)?);
        }
        self.emit(Kind::Barrier { kind, is_aligned }, &dst, &src);
        Ok(())
    }

    pub(super) fn mbarrier_address(&mut self, index: usize) -> Decoded<(Access, Src)> {
        let space = self.space();
        require(matches!(space, Space::Shared | Space::Generic))?;
        self.access(index, space, 8)
    }

    pub(super) fn mbarrier(&mut self) -> Decoded {
        let token = self.ty_among(&["b64"])?;
        if self.flag("pending_count") {
            return self.map(Type::U32, [token], |[state]| pending_count(state));
        }
        self.one_of(&["release", "acquire", "relaxed"]);
        self.scope();
        let names = ["init", "inval", "arrive", "arrive_drop", "test_wait", "try_wait"];
        let name = self.one_of(&names).or_else(|| self.one_of(&["expect_tx", "complete_tx"]));
        let name = name.ok_or(UNSUPPORTED)?;
        let also_expects = name.starts_with("arrive") && self.flag("expect_tx");
        let (kind, result, operand) = match name {
            "init" => (Mbarrier::Init, None, Some(Type::U32)),
            "inval" => (Mbarrier::Invalidate, None, None),
            "expect_tx" => (Mbarrier::ExpectBytes, None, Some(Type::U32)),
            "complete_tx" => (Mbarrier::CompleteBytes, None, Some(Type::U32)),
            "arrive" | "arrive_drop" => {
                let (drop, may_complete) = (name == "arrive_drop", !self.flag("noComplete"));
                let count = (self.operands.len() > 2 || !may_complete).then_some(Type::U32);
                (Mbarrier::Arrive { drop, may_complete }, Some(token), count)
            }
            _ => {
                let parity = self.flag("parity");
                let phase = if parity { Type::U32 } else { token };
                (Mbarrier::Test { parity }, Some(Type::PRED), Some(phase))
            }
        };
        let address = usize::from(result.is_some());
        let has_time_hint = name == "try_wait" && self.operands.len() == 4;
        self.arity(address + 1 + usize::from(operand.is_some()) + usize::from(has_time_hint))?;
        if has_time_hint {
            self.source(3, Type::U32)?;
        }
        let (at, base) = self.mbarrier_address(address)?;
        let mut operand = match operand {
            Some(ty) => self.source(address + 1, ty)?,
            None => self.constant(1)?,
        };
        if also_expects {
            self.emit(Kind::Mbarrier(at, Mbarrier::ExpectBytes), &[], &[base, operand]);
            operand = self.constant(1)?;
        }
        let dst = result.map(|ty| self.destination(0, ty)).transpose()?;
        self.emit(Kind::Mbarrier(at, kind), dst.as_slice(), &[base, operand]);
        Ok(())
    }
}
