//! The variables of its module that a checked kernel can reach.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::sync::Arc;

use cuda_ptx::check::{Checked, Extent, STRINGS, Table};

use crate::error::Result;
use crate::failure::Effect;
use crate::launch::Variables;
use crate::memory::{Kind, SharedAllocation};
use crate::module::{Module, VariableState};
use crate::tracking::{Access, Use, Uses};

pub struct KernelVariables {
    variables: Vec<Variable>,
    /// What its `grid.sync()` counts in.
    grid_barrier: Option<Arc<VariableState>>,
    /// If it has untraced pointers: the pass's own variables that those may reach.
    own_extents: Vec<Extent>,
}

struct Variable {
    state: Arc<VariableState>,
    is_writable: bool,
    /// What the kernel does to it by name.
    named: Option<Access>,
    /// `Some` if the kernel has untraced pointers. One can reach the variable only if its address
    /// may be in memory: if device code has put it there, or the host has looked the variable up.
    extent: Option<Extent>,
    is_leaked: bool,
}

impl KernelVariables {
    pub fn new(module: &Module, table: &Table, kernel: &Checked) -> Result<Self> {
        let extent_of = |symbol: &str, is_writable| -> Result<Extent> {
            let (start, size) = module.address_of(symbol)?;
            Ok(Extent { start, size: size as u64, is_writable })
        };
        let mut wanted = BTreeMap::new();
        let mut own_extents = Vec::new();
        if kernel.words.lookup.is_some() {
            wanted.extend((0..table.variables.len()).map(|index| (index, None)));
            own_extents.push(extent_of(STRINGS, false)?);
            if let Some(barrier) = &kernel.grid_barrier {
                own_extents.push(extent_of(barrier, true)?);
            }
        }
        for used in &kernel.variables {
            wanted.insert(
                used.variable,
                Some(if used.writes { Access::Write } else { Access::Read }),
            );
        }

        let mut variables = Vec::new();
        for (index, named) in wanted {
            let declared = &table.variables[index];
            // The assembler drops a variable that no code can reach.
            let extent = kernel.words.lookup.and_then(|lookup| {
                extent_of(&declared.symbol, declared.is_writable && lookup.writes).ok()
            });
            variables.push(Variable {
                state: module.variable_state(&declared.symbol, declared.is_written),
                is_writable: declared.is_writable,
                named,
                extent,
                is_leaked: declared.is_leaked,
            });
        }
        let grid_barrier =
            kernel.grid_barrier.as_ref().map(|symbol| module.variable_state(symbol, true));
        Ok(Self { variables, grid_barrier, own_extents })
    }

    /// Whether an argument's memory is a constant that the kernel relies on not changing.
    #[inline(always)]
    pub fn has_constant(&self, allocation: &SharedAllocation) -> bool {
        let is_it = |variable: &Variable| {
            std::ptr::eq(&**variable.state.region().allocation, &**allocation)
        };
        let mut constants = self.variables.iter().filter(|variable| !variable.is_writable);
        matches!(allocation.kind, Kind::Global(_)) && constants.any(is_it)
    }

    /// The uses of a launch's arguments and then those of its variables, and the variables that an
    /// untraced pointer may reach.
    #[inline(always)]
    pub fn add_to<'a, 'b>(
        &'a self,
        arguments: &'b Uses<'a>,
        which: Variables,
    ) -> (Cow<'b, Uses<'a>>, Vec<Extent>) {
        let mut uses = Cow::Borrowed(arguments);
        let mut extents = Vec::new();
        if !self.own_extents.is_empty() {
            extents.extend(&self.own_extents);
        }
        for variable in &self.variables {
            let mut access = variable.named;
            let reachable =
                variable.extent.filter(|_| variable.is_leaked || variable.state.was_looked_up());
            if let Some(extent) = reachable {
                extents.push(extent);
                access = if extent.is_writable {
                    Some(Access::Write)
                } else {
                    access.or(Some(Access::Read))
                };
            }
            let Some(access) = access else { continue };
            // Mutant: skip.
            if which == Variables::All || !variable.state.skip_tracking() {
                uses.to_mut().push(variable.state.region().used(access));
            }
        }
        if let Some(barrier) = &self.grid_barrier {
            // A launch resets what a failed one has left there, so no failure passes through it.
            let used = barrier.region().used(Access::Write);
            uses.to_mut().push(used.map(|used| Use { effect: Effect::Write, ..used }));
        }
        (uses, extents)
    }
}
