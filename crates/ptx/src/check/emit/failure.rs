//! What a thread does when a check fails: it notes the failure in registers, and goes to the report.

use std::collections::BTreeMap;

use super::Emitter;
use super::bounds::Verdict;
use super::code::{def, put};
use super::early::Known;
use super::words;
use crate::Space;
use crate::check::REPORT_LABEL;
use crate::check::ir::{Names, Place, Reg};
use crate::check::plan::groups::Group;
use crate::check::plan::{CheckId, Subject};
use crate::check::region::Storage;
use crate::check::symbols::quote;
use crate::check::table::{self, Action, Recorded, Site, Target};
use crate::outline::source_name;

/// A failure's code has the position of its check plus one in this many low bits. The others have
/// the position of its buffer's extent among the launch's words, or 0, or `BY_LOOKUP`.
pub const CHECK_BITS: u32 = 22;
pub const BY_LOOKUP: usize = 1023;

/// A thread's first failure.
#[derive(Clone, Copy)]
pub struct Failure {
    /// 0 if there is none. It has a meaning only where a failure may be pending.
    pub code: Reg,
    /// The halves of the recorded value.
    pub value: [Reg; 2],
}

impl Failure {
    pub fn new(names: &mut Names) -> Self {
        let code = names.register(32);
        let value = [names.register(32), names.register(32)];
        Self { code, value }
    }
}

fn site(place: Place<'_>, action: Action) -> Site {
    let file = place.file.map(|(_, name)| name.into());
    Site { file, line: place.line.try_into().unwrap_or(0), action }
}

impl Emitter<'_, '_> {
    /// The code of a failure that is no access.
    fn code_of_other(&mut self, place: Place<'_>, text: &str) -> usize {
        let sites = vec![site(place, Action::Other { text: text.into() })];
        self.described.push(table::Check {
            sites,
            target: Target::Any,
            recorded: Recorded::Offset,
        });
        self.described.len()
    }

    fn code_of(&mut self, id: CheckId) -> usize {
        if let Some(&known) = self.codes.get(&id) {
            return known;
        }
        let check = &self.plan.checks[id];
        let code = match &check.subject {
            Subject::Condition(_, text) => {
                self.code_of_other(self.facts.kernel.ops[check.op].place, text)
            }
            Subject::Accesses(group) => self.code_of_group(group),
        };
        self.codes.insert(id, code);
        code
    }

    fn code_of_group(&mut self, group: &Group) -> usize {
        let (recorded, added) = self.recorded(group);
        let mut sites = Vec::new();
        for member in &group.members {
            let offset = member.offset + added;
            let access = Action::Access {
                offset,
                bytes: member.bytes,
                align: group.align,
                writes: member.writes,
            };
            sites.push(site(self.facts.kernel.ops[member.op].place, access));
        }
        let target = self.target_of(group);
        let extent = match target {
            Target::Any => BY_LOOKUP,
            Target::Buffer { .. } => self.words.extent(group.region),
            Target::Variable { .. } => 0,
        };
        self.described.push(table::Check { sites, target, recorded });
        extent << CHECK_BITS | self.described.len()
    }

    fn target_of(&self, group: &Group) -> Target {
        let region = self.facts.kernel.region(group.region);
        let name = quote(source_name(region.name));
        let name = match (region.storage, region.space) {
            (Storage::Lookup, _) => return Target::Any,
            (Storage::Buffer { param, offset }, _) => {
                return Target::Buffer { param, offset: offset as usize };
            }
            (Storage::Param, _) => "a parameter".into(),
            (Storage::Literal(_), _) => "a string literal".into(),
            (Storage::GridBarrier, _) => "the grid's barrier".into(),
            (_, Space::Local) => "its local memory".into(),
            (_, Space::Shared) if name.is_empty() => "its shared memory".into(),
            (_, Space::Shared) => format!("the shared array {name}"),
            _ if region.is_writable => format!("the variable {name}"),
            _ => format!("the constant {name}"),
        };
        let size = region.has_fixed_size().then_some(region.size);
        Target::Variable { name, size, is_writable: region.is_writable }
    }

    /// Notes a check's failure, unless the thread has one already.
    pub(super) fn note(&mut self, id: CheckId, verdict: Verdict) {
        let number = self.code_of(id);
        let Failure { code: noted, value } = self.failure;
        let code = &mut self.code;
        let mut halves = Vec::from_iter(verdict.recorded);
        if let [whole @ Reg { bits: 64, .. }] = halves[..] {
            halves = vec![code.names.register(32), code.names.register(32)];
            put!(code, "mov.b64 {{{}, {}}}, {whole};", halves[0], halves[1]);
        }
        if !self.may_have_failed {
            self.may_have_failed = true;
            put!(code, "selp.u32 {noted}, 0, {number}, {};", verdict.passes);
            for (index, to) in value.into_iter().enumerate() {
                match halves.get(index) {
                    Some(half) => put!(code, "mov.b32 {to}, {half};"),
                    None => code.clear(to),
                }
            }
            return;
        }
        let fails = def!(code, 1, "not.pred", verdict.passes);
        let is_first = def!(code, 1, "setp.eq.and.u32", noted, 0, fails);
        put!(code, "selp.u32 {noted}, {number}, {noted}, {is_first};");
        for (to, half) in value.into_iter().zip(halves) {
            put!(code, "selp.b32 {to}, {half}, {to}, {is_first};");
        }
    }

    /// Ends the thread if it has noted a failure.
    pub(super) fn end_if_failed(&mut self) {
        if std::mem::take(&mut self.may_have_failed) {
            let has_failed = def!(self.code, 1, "setp.ne.u32", self.failure.code, 0);
            put!(self.code, "@{has_failed} bra {REPORT_LABEL};");
        }
    }

    /// Gives the failure's registers the meaning "none", for code that expects them to have one.
    pub(super) fn note_no_failure(&mut self) {
        let Failure { code, value: [low, high] } = self.failure;
        for register in [code, low, high] {
            self.code.clear(register);
        }
    }

    /// Ends the thread with a failure that is no access, unless it has an earlier one.
    pub(super) fn fail(&mut self, place: Place<'_>, text: &str) {
        self.end_if_failed();
        self.note_no_failure();
        let number = self.code_of_other(place, text);
        put!(self.code, "mov.u32 {}, {number};", self.failure.code);
        put!(self.code, "bra {REPORT_LABEL};");
    }

    /// Jumps to cold code, which `write` appends, unless a predicate is true. That code must end
    /// the thread.
    pub(super) fn unless(&mut self, passes: Reg, write: impl FnOnce(&mut Self)) {
        let cold = self.code.label();
        put!(self.code, "@!{passes} bra {cold};");
        let may_have_failed = self.may_have_failed;
        self.code.swap();
        put!(self.code, "{cold}:");
        write(self);
        self.code.swap();
        self.may_have_failed = may_have_failed;
    }

    /// Makes some checks, with one branch for all of them.
    pub(super) fn end_unless_all_pass(&mut self, known: &mut Known, checks: &[CheckId]) {
        let plan = self.plan;
        if let [id] = *checks {
            let verdict = self.verdict(known, &plan.checks[id]);
            return self.unless(verdict.passes, |this| {
                this.note(id, verdict);
                put!(this.code, "bra {REPORT_LABEL};");
            });
        }
        let all_pass = self.test_all(known, checks);
        self.unless(all_pass, |this| {
            // To keep each verdict for this code would take registers from the kernel. So the
            // checks are made again, on values that `ptxas` cannot tell to be the same.
            let distance = words::load(&mut this.code, 1, 32);
            let zero = def!(this.code, 32, "and.b32", distance, 1);
            for &id in checks {
                let verdict = match plan.checks[id].group() {
                    None => this.verdict(known, &plan.checks[id]),
                    Some(group) => {
                        let mut inputs = this.inputs(known, group);
                        let bits = inputs.subject.bits;
                        let zero = this.code.extended(zero, bits);
                        inputs.subject = def!(this.code, bits, "xor.b{bits}", inputs.subject, zero);
                        this.test(group, inputs)
                    }
                };
                this.note(id, verdict);
            }
            put!(this.code, "bra {REPORT_LABEL};");
        });
    }

    /// Whether all of some checks pass.
    fn test_all(&mut self, known: &mut Known, checks: &[CheckId]) -> Reg {
        let plan = self.plan;
        let mut passes = Vec::new();
        let mut alike = BTreeMap::<_, Vec<_>>::new();
        for &id in checks {
            let check = &plan.checks[id];
            let Some(group) = check.group() else {
                passes.push(self.verdict(known, check).passes);
                continue;
            };
            let inputs = self.inputs(known, group);
            // Mutant: `None`.
            let active = group.active;
            // Mutant: `None`.
            let arm = group.arm;
            let key = (active, arm, group.align);
            alike.entry(key).or_default().push((group, inputs));
        }
        for groups in alike.values() {
            passes.push(self.test_together(groups).passes);
        }
        self.code.all(passes)
    }
}
