//! Confines each kernel of a module to its arguments and its own variables.
//!
//! `docs/checked.md` has the guarantee and the argument for it. The steps for a kernel are:
//!
//! | module | step | soundness rests on it |
//! | --- | --- | --- |
//! | `flatten`, `calls`, `format` | inline each call, and rename each register and label | yes |
//! | `allowed` | refuse each instruction that is not known, and describe each access | yes |
//! | `origin` | guess the region that each address is meant for | no |
//! | `spaces` | turn generic accesses into those of one state space | yes |
//! | `stable` | keep `ptxas` from giving an address two values | yes |
//! | `emit`, `bounds` | write the kernel, with a check for each access | yes |
//! | `merge`, `hoist`, `shadow` | add copies of code that one earlier check covers | yes |

mod allowed;
mod bounds;
mod calls;
mod emit;
mod flatten;
mod format;
mod hoist;
mod ir;
mod merge;
mod origin;
mod report;
mod shadow;
mod spaces;
mod stable;
mod symbols;
mod table;

pub use report::{Header, Record, Violation};
pub use table::{Action, KernelTable, Param, Site, Table, Target, Value, VariableUse};

use crate::{Module, Result};

/// A digest of every source file of this crate, which its build script computes. So it changes
/// whenever the output of [`confine`] can, and no cache gives out an older pass's kernel.
pub const REVISION: &str = env!("CUDA_PTX_REVISION");

/// Every symbol that the pass makes starts with this. The host must never write such a variable.
pub const PREFIX: &str = "__checked_";

/// Returns PTX with the checked form of each kernel that has one, and a table of all kernels.
/// `params` gives a kernel's C++ parameters by its symbol, where they are known.
///
/// A checked kernel has one more parameter, an array of `u64`. The first is the address of a
/// [`Header`]. The second is how many bytes after that header's current one the launch's [`Record`]
/// lies. Then come, for each other parameter, the bytes that may be read and the bytes that may be
/// written from the address that it holds. All are below 2⁶².
///
/// # Errors
///
/// If the text cannot be read. A kernel that cannot be confined is no error, and the table says why
/// it was left out.
pub fn confine(
    text: &[u8],
    mut params: impl FnMut(&str) -> Option<Vec<Param>>,
) -> Result<(String, Table)> {
    let module = Module::read(text)?;
    let (symbols, mut table) = (symbols::Symbols::new(&module)?, Table::default());
    let mut output = module.header() + &symbols.declarations() + &report::function();
    for function in symbols.kernels() {
        let params = params(function.name).filter(|all| all.len() == function.params.len());
        let mut has_short_atomics = false;
        let mut variables = Vec::new();
        let checked = flatten::kernel(&symbols, function).map(|mut kernel| {
            has_short_atomics =
                kernel.ops.iter().filter_map(ir::Op::inst).any(ir::Inst::is_short_atomic);
            origin::assign(&mut kernel, params.as_deref());
            variables = kernel.variable_uses();
            spaces::resolve(&mut kernel);
            stable::freeze_loads(&mut kernel);
            emit::kernel(function, &kernel)
        });
        let sites = checked.map(|(code, sites)| {
            output += &code;
            sites
        });
        table.kernels.push(KernelTable {
            symbol: function.name.into(),
            params,
            has_short_atomics,
            variables,
            sites,
        });
    }
    Ok((output, table))
}
