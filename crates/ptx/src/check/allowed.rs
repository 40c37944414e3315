//! The instructions and special registers that a checked kernel may have, and what each does.

use super::ir::{Arg, Inst, Name};
use crate::{Literal, Operand, Space, Type};

/// These read and write registers alone, and any thread may run them by itself.
const ARITHMETIC: &str = "abs add addc and bfe bfi bfind bmsk brev clz cnot copysign cos \
    createpolicy cvt cvta div dp2a dp4a ex2 fma fns isspacep lg2 lop3 mad mad24 madc max min mov \
    mul mul24 neg not or popc prmt rcp rem rsqrt sad selp set setp shf shl shr sin slct sqrt sub \
    subc szext tanh testp vabsdiff vabsdiff2 vabsdiff4 vadd vadd2 vadd4 vavrg2 vavrg4 vmad vmax \
    vmax2 vmax4 vmin vmin2 vmin4 vset vset2 vset4 vshl vshr vsub vsub2 vsub4 xor";
/// Threads run these together, so they must meet at one and the same instruction.
const COLLECTIVE: &str = "activemask bar barrier elect ldmatrix match mma movmatrix redux shfl \
    stmatrix vote wmma";
/// These write no register and no memory.
const NO_OUTPUT: &str = "exit fence griddepcontrol membar nanosleep pmevent";

/// These keep their value for the life of a thread.
const FIXED_REGISTERS: &str = "%tid %ntid %ctaid %nctaid %laneid %dynamic_smem_size";
const OTHER_REGISTERS: &str = "_ %warpid %nwarpid %smid %nsmid %gridid %lanemask_eq %lanemask_le \
    %lanemask_lt %lanemask_ge %lanemask_gt %clock %clock_hi %clock64 %globaltimer %globaltimer_lo \
    %globaltimer_hi %total_smem_size %clusterid %nclusterid %cluster_ctaid %cluster_nctaid \
    %cluster_ctarank %cluster_nctarank %is_explicit_cluster";

/// The modifiers of a memory instruction, apart from its state space, type and vector length.
const ORDERING: &str = "weak volatile relaxed acquire release acq_rel cta cluster gpu sys";
const OPERATIONS: &str = "and or xor cas exch add inc dec min max noftz";
const CACHING: &str = "ca cg cs cv wb wt nc L1::evict_normal L1::evict_unchanged L1::evict_first \
    L1::evict_last L1::no_allocate L2::64B L2::128B L2::256B";
const BARRIER: &str = "init inval arrive arrive_drop noComplete test_wait try_wait parity \
    pending_count expect_tx complete_tx";
const MATRIX: &str = "sync aligned m8n8 x1 x2 x4 trans";
const COPY: &str = "async commit_group wait_group wait_all mbarrier arrive noinc";

pub fn is_in(list: &str, word: &str) -> bool {
    list.split(' ').any(|it| it == word)
}

pub fn is_special_register(name: &str) -> bool {
    is_in(FIXED_REGISTERS, name) || is_in(OTHER_REGISTERS, name)
}

/// What an instruction does at one of its address operands.
#[derive(Clone, Copy)]
pub struct Use {
    pub operand: usize,
    pub space: Option<Space>,
    pub bytes: u64,
    pub writes: bool,
}

impl<'t> Inst<'t> {
    /// The accesses, or `None` if it is not allowed.
    pub(super) fn uses(&self) -> Option<Vec<Use>> {
        let is_address = |it: &Arg<'_>| matches!(it, Operand::Address(..));
        let addresses =
            Vec::from_iter((0..self.operands.len()).filter(|&at| is_address(&self.operands[at])));
        let spaces = Vec::from_iter(self.modifiers.iter().filter_map(|it| Space::named(it)));
        let has_only = |lists: &[&str]| {
            let is_known = |it| lists.iter().any(|list| is_in(list, it)) || is_shape(it);
            self.modifiers.iter().all(|&it| is_known(it) || Space::named(it).is_some())
        };
        let one = |operand, bytes, writes| {
            let space = spaces.first().copied();
            let is_fit = spaces.len() <= 1 && space != Some(Space::Reg);
            is_fit.then(|| vec![Use { operand, space, bytes, writes }])
        };
        let all = match (self.opcode, &addresses[..]) {
            ("ld", [1]) if has_only(&[ORDERING, CACHING]) => one(1, self.bytes()?, false),
            ("st", [0]) if has_only(&[ORDERING, CACHING]) => one(0, self.bytes()?, true),
            ("atom", [1]) | ("red", [0]) if has_only(&[ORDERING, OPERATIONS]) => {
                one(addresses[0], self.bytes()?, true)
            }
            ("mbarrier", []) => self.has("pending_count").then(Vec::new),
            ("mbarrier", &[at @ (0 | 1)]) if has_only(&[ORDERING, BARRIER]) => one(at, 8, true),
            ("ldmatrix", [1]) | ("stmatrix", [0]) if has_only(&[MATRIX]) && self.has("m8n8") => {
                one(addresses[0], 16, addresses[0] == 0)
            }
            ("cp", []) if has_only(&[COPY]) && !self.has("mbarrier") => Some(Vec::new()),
            ("cp", [0]) if has_only(&[COPY]) && self.has("mbarrier") => one(0, 8, true),
            ("cp", [0, 1])
                if has_only(&[COPY, CACHING]) && spaces == [Space::Shared, Space::Global] =>
            {
                let Operand::Literal(Literal::Integer(bytes @ (4 | 8 | 16))) =
                    *self.operands.get(2)?
                else {
                    return None;
                };
                let end = |at| Use { operand: at, space: Some(spaces[at]), bytes, writes: at == 0 };
                Some(vec![end(0), end(1)])
            }
            ("wmma", []) => self.has("mma").then(Vec::new),
            ("ldmatrix" | "stmatrix", _) => None,
            (opcode, []) => {
                let is_known =
                    [ARITHMETIC, COLLECTIVE, NO_OUTPUT].iter().any(|it| is_in(it, opcode));
                // Constant memory becomes global memory, so the answer would be wrong.
                (is_known && !(opcode == "isspacep" && self.has("const"))).then(Vec::new)
            }
            _ => None,
        };
        all.filter(|all| all.iter().all(|it| it.space.is_none_or(|space| self.can_access(space))))
    }

    /// Whether the instruction has a form for this state space.
    pub(super) fn can_access(&self, space: Space) -> bool {
        match (self.opcode, space) {
            ("ld", _) | ("st", Space::Local) => true,
            ("atom" | "red", Space::Shared) => self.lanes() == 1,
            ("st" | "atom" | "red", Space::Global) | (_, Space::Shared) => true,
            ("cp", Space::Global) => !self.has("mbarrier"),
            _ => false,
        }
    }

    /// Gives a generic instruction a state space, and takes away what that does not allow.
    pub(super) fn set_space(&mut self, space: Space) {
        let is_private = matches!(space, Space::Local | Space::Param);
        self.modifiers.retain(|it| match space {
            _ if Space::named(it).is_some() => false,
            Space::Shared => !is_in(CACHING, it),
            _ => !is_private || is_shape(it),
        });
        let at = self.modifiers.iter().position(|it| is_shape(it));
        self.modifiers.insert(at.unwrap_or(self.modifiers.len()), space.name());
    }

    pub(super) fn lanes(&self) -> u64 {
        self.modifiers.iter().filter_map(|it| vector_length(it)).max().unwrap_or(1)
    }

    /// The size of an access whose modifiers give that.
    fn bytes(&self) -> Option<u64> {
        let [ty] = Vec::from_iter(self.modifiers.iter().filter_map(|it| Type::named(it)))[..]
        else {
            return None;
        };
        Some(ty.bytes() as u64 * self.lanes())
    }

    pub(super) fn has_output(&self) -> bool {
        match self.operands.first() {
            None | Some(Operand::Address(..)) => false,
            _ if matches!(self.opcode, "bar" | "barrier") => self.has("red"),
            _ => self.opcode != "cp" && !is_in(NO_OUTPUT, self.opcode),
        }
    }

    pub(super) fn sources(&self) -> &[Arg<'t>] {
        &self.operands[usize::from(self.has_output())..]
    }

    pub(super) fn is_short_atomic(&self) -> bool {
        matches!(self.opcode, "atom" | "red") && self.bytes().is_some_and(|bytes| bytes < 4)
    }

    pub(super) fn is_collective(&self) -> bool {
        is_in(COLLECTIVE, self.opcode)
    }

    pub(super) fn reads_carry(&self) -> bool {
        matches!(self.opcode, "addc" | "subc" | "madc")
    }

    /// Whether it does nothing but compute one register, and gives the same value whenever its
    /// input registers have the same values.
    pub(super) fn is_pure(&self) -> bool {
        let is_fixed = |name| match name {
            Name::Special(name) => is_in(FIXED_REGISTERS, name),
            _ => true,
        };
        let reads_param = matches!(self.sources(), [Operand::Address(Some(Name::Region(..)), _)])
            && self.has("param");
        // `ptxas` may fuse one copy of a floating-point operation and not another.
        let is_float =
            |it: &&str| it.starts_with('f') || it.starts_with("bf") || it.starts_with("tf");
        let computes = is_in(ARITHMETIC, self.opcode) && !self.modifiers.iter().any(is_float);
        (reads_param || (computes && !self.reads_carry() && !self.has("cc")))
            && self.guard.is_none()
            && matches!(self.operands.first(), Some(Operand::Name(Name::Reg(_))))
            && self.sources().iter().flat_map(Operand::names).all(is_fixed)
    }
}

fn vector_length(modifier: &str) -> Option<u64> {
    [("v2", 2), ("v4", 4), ("v8", 8)].iter().find(|it| it.0 == modifier).map(|it| it.1)
}

/// Whether a modifier is a type or a vector's length.
pub fn is_shape(modifier: &str) -> bool {
    Type::named(modifier).is_some() || vector_length(modifier).is_some()
}
