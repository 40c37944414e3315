//! Loads the declarations of kernels and functions: their parameters and tuning directives.

use cuda_ptx::{Space, Variable};

use super::{Body, Loader, Symbol};
use crate::ir::{Code, Function, Kernel};
use crate::{KernelInfo, LoadError, Parsed, limits};

/// Applies a directive between the parameters and the body. Returns `false` for an unknown one.
fn tune(info: &mut KernelInfo, name: &str, numbers: &[u64]) -> bool {
    let length = |axis| numbers.get(axis).map_or(1, |&n| u32::try_from(n).unwrap_or(u32::MAX));
    let extent = [0, 1, 2].map(length);
    match name {
        "maxntid" => info.max_threads = extent.into_iter().reduce(u32::saturating_mul),
        "reqntid" => info.required_block = Some(extent),
        "reqnctapercluster" => info.required_cluster = Some(extent),
        "maxclusterrank" => info.max_cluster = Some(extent[0]),
        "explicitcluster" => info.needs_cluster = true,
        "minnctapersm" | "maxnctapersm" | "maxnreg" | "noreturn" => {}
        "abi_preserve" | "abi_preserve_control" => {}
        _ => return false,
    }
    true
}

impl<'t> Loader<'t> {
    /// A declaration or a definition.
    pub(super) fn function(&mut self, tree: cuda_ptx::Function<'t>) -> Parsed<()> {
        let cuda_ptx::Function { line, is_kernel, name, results, params, .. } = tree;
        self.line = line;
        self.module.lines.set(line, 0, 0);
        let mut info = KernelInfo { name: name.into(), ..KernelInfo::default() };
        if let Some((word, _)) = tree.directives.iter().find(|it| !tune(&mut info, it.0, &it.1)) {
            return Err(self.error(format!("unsupported directive `.{word}`")));
        }

        let index = if let Some(Symbol::Function(index)) = self.scopes.find(name) {
            index
        } else {
            let index = self.module.functions.len();
            let declared = self.scopes.declare(name, Symbol::Function(index), 1);
            declared.map_err(|message| LoadError { line, message })?;
            let code = match (name, params.len(), results.len()) {
                ("vprintf", 2, 1) => Code::Printf,
                ("__assertfail", 5, 0) => Code::AssertFail,
                ("malloc", 1, 1) => Code::Malloc,
                ("free", 1, 0) => Code::Free,
                ("cudaGraphSetConditional", 2, 0) => Code::SetConditional,
                _ => Code::Undefined,
            };
            self.module.functions.push(Function { name: name.into(), code, ..Default::default() });
            index
        };
        let has_body = !tree.body.is_empty();
        if matches!(self.module.functions[index].code, Code::Ops(_)) {
            return match has_body {
                true => Err(LoadError { line, message: format!("`{name}` is defined twice") }),
                false => Ok(()),
            };
        }

        let mut body = Body::new(self, index, is_kernel);
        if is_kernel {
            info.params = body.loader.kernel_params(&params)?;
        } else {
            body.signature(&params, &results)?;
        }
        if !has_body {
            self.scopes.close();
            return Ok(());
        }
        body.load(tree.body, line)?;
        self.scopes.close();
        if is_kernel {
            info.local_bytes = self.module.functions[index].frame.local_bytes;
            self.module.kernels.push(Kernel { function: index, shared: Vec::new() });
            self.module.kernel_infos.push(info);
        }
        Ok(())
    }

    fn kernel_params(&mut self, params: &[Variable<'t>]) -> Parsed<Vec<(usize, usize)>> {
        let mut end = 0usize;
        let place = |param: &Variable<'t>| {
            let offset = end.next_multiple_of(param.align);
            end = offset + param.size;
            if param.space == Space::Reg {
                return Err(self.error("a kernel's parameter cannot be a register"));
            }
            if end > limits::PARAM_BYTES {
                return Err(self.error("a kernel's parameters are too large"));
            }
            self.declare(param, Symbol::KernelParam { offset })?;
            Ok((offset, param.size))
        };
        params.iter().map(place).collect()
    }

    /// `.alias new, old;`, after which calls of `new` go to `old`.
    pub(super) fn alias(&mut self, new: &'t str, old: &'t str, line: usize) -> Parsed<()> {
        match [new, old].map(|name| self.scopes.find(name)) {
            [Some(Symbol::Function(new)), Some(Symbol::Function(old))]
                if matches!(self.module.functions[new].code, Code::Undefined) =>
            {
                self.module.functions[new].code = Code::Alias(old);
                self.links.call(new, Some(old), line);
                Ok(())
            }
            _ => Err(LoadError { line, message: "`.alias` needs two declared functions".into() }),
        }
    }
}
