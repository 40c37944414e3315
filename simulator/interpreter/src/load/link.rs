//! The steps that need the whole module: checking callees, and laying out shared memory.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};

use crate::ir::{Code, Module, RESERVED_SHARED, SharedArray};
use crate::{LoadError, Parsed, limits};

#[derive(Default)]
struct Uses {
    /// Each function that is called by name, with the line of one call.
    callees: BTreeMap<usize, usize>,
    calls_indirectly: bool,
    shared: BTreeSet<u32>,
}

#[derive(Default)]
pub struct Links {
    /// Each shared variable with its alignment. Its start differs from kernel to kernel.
    shared: Vec<(SharedArray, usize)>,
    uses: HashMap<usize, Uses>,
    /// Each function whose address is taken, with a line that does so.
    addressed: BTreeMap<usize, usize>,
}

impl Links {
    /// `size` is `None` for dynamic shared memory.
    pub fn add_shared(&mut self, name: String, size: Option<usize>, align: usize) -> u32 {
        let number = self.shared.len() as u32;
        self.shared.push((SharedArray { number, name, start: 0, size }, align));
        number
    }

    pub fn use_shared(&mut self, function: usize, variable: u32) {
        self.uses.entry(function).or_default().shared.insert(variable);
    }

    pub fn call(&mut self, caller: usize, callee: Option<usize>, line: usize) {
        let uses = self.uses.entry(caller).or_default();
        match callee {
            Some(callee) => _ = uses.callees.entry(callee).or_insert(line),
            None => uses.calls_indirectly = true,
        }
    }

    pub fn take_address(&mut self, function: usize, line: usize) {
        self.addressed.entry(function).or_insert(line);
    }

    pub fn resolve(&self, module: &mut Module) -> Parsed<()> {
        let needed = self.uses.values().flat_map(|uses| &uses.callees).chain(&self.addressed);
        let undefined = needed
            .filter(|&(&function, _)| matches!(module.functions[function].code, Code::Undefined))
            .min_by_key(|&(function, line)| (line, function));
        if let Some((&function, &line)) = undefined {
            let message = format!("undefined function `{}`", module.functions[function].name);
            return Err(LoadError { line, message });
        }

        let mut steps = 0;
        for (kernel, info) in module.kernels.iter_mut().zip(&mut module.kernel_infos) {
            let line = module.functions[kernel.function].line;
            let refuse = |why| LoadError { line, message: format!("`{}` {why}", info.name) };
            let used = self.shared_variables(kernel.function, &mut steps);
            if steps > limits::ANALYSIS_STEPS {
                return Err(refuse("is in a module with too many calls"));
            }
            let (mut end, mut dynamic_align) = (RESERVED_SHARED, 16);
            for &number in &used {
                let (ref array, align) = self.shared[number as usize];
                let Some(size) = array.size else {
                    dynamic_align = dynamic_align.max(align);
                    continue;
                };
                let start = end.next_multiple_of(align);
                end = start + size;
                if end > limits::SHARED_BYTES {
                    return Err(refuse("has too much shared memory"));
                }
                kernel.shared.push(SharedArray { start, ..array.clone() });
            }
            let (name, start) =
                ("dynamic shared memory".into(), end.next_multiple_of(dynamic_align));
            kernel.shared.push(SharedArray { number: u32::MAX, name, start, size: None });
            info.shared_bytes = end - RESERVED_SHARED;
        }
        Ok(())
    }

    /// The shared variables of `kernel` and of every function that it may reach.
    fn shared_variables(&self, kernel: usize, steps: &mut usize) -> BTreeSet<u32> {
        let (mut seen, mut pending) = (HashSet::from([kernel]), vec![kernel]);
        let (mut variables, mut addressed) = (BTreeSet::new(), Some(&self.addressed));
        while let Some(function) = pending.pop() {
            let Some(uses) = self.uses.get(&function) else { continue };
            variables.extend(&uses.shared);
            *steps += uses.shared.len();
            let indirect = addressed.take_if(|_| uses.calls_indirectly);
            for (&callee, _) in uses.callees.iter().chain(indirect.into_iter().flatten()) {
                *steps += 1;
                if seen.insert(callee) {
                    pending.push(callee);
                }
            }
        }
        variables
    }
}
