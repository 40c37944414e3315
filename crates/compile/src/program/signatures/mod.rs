//! Finds the C++ parameters of a program's kernels.
//!
//! PTX tells only their sizes. A mangled symbol tells their types, and usually that is enough. For
//! an `extern "C"` kernel, or for the size of a struct behind a pointer, the source is compiled
//! once more with a `probe`. That makes a variable for each parameter, and `mangled` reads the
//! types from those variables' names. If the probe cannot name a kernel, `scope` asks the compiler
//! for its namespace. A kernel whose types stay unknown is left out alone, with a warning. `names`
//! finds what the parameters are called.

mod mangled;
mod names;
mod probe;
mod scope;

use std::collections::{HashMap, HashSet};

use cuda_ptx::check::Param;
use cuda_ptx::outline;

use super::source::Language;
use super::tools::{Job, Output, cpp};
use super::{Options, Program, Source, Target};
use crate::image::Instances;
use crate::names::{Function, Parameter};
use crate::{Result, Version};

/// NVRTC stops after 100 errors, so a step that reads its errors may have to be repeated. This
/// keeps the cost of that proportional to the source.
const MOST_ATTEMPTS: usize = 16;

/// From this version on, both compilers can be told to skip their optimiser.
const HAS_FAST_COMPILE: Version = Version::new(13, 0);

const NOT_IN_CPP: &str = "no C++ source defines it, and its symbol does not tell them";

/// What is known of a program's kernels.
#[derive(Default)]
pub struct Signatures {
    /// The parameters, by each kernel's symbol.
    pub params: HashMap<String, Vec<Param>>,
    /// One line for each other kernel, unless the program has no C++.
    pub warnings: Vec<String>,
}

/// A kernel whose parameters are wanted.
struct Kernel {
    /// Its position in the module.
    index: usize,
    symbol: String,
    /// Its name in C++, as far as that is known.
    name: String,
    /// An expression of its type. It is `None` for an `extern "C"` kernel, whose name may turn out
    /// to stand for another function.
    of_its_type: Option<String>,
    param_count: usize,
}

impl Kernel {
    fn has_c_linkage(&self) -> bool {
        self.of_its_type.is_none()
    }

    /// A directive after which the compiler's messages tell that they are about this kernel.
    fn marker(&self) -> String {
        format!("#line 1 \"{MARKER}{}\"\n", self.index)
    }
}

/// How the file name in a [marker](Kernel::marker) begins.
const MARKER: &str = "__probe_of_kernel_";

/// Each line of a compiler's messages that follows a marker, with the index of its kernel.
fn marked_lines(log: &str) -> impl Iterator<Item = (usize, &str)> {
    log.lines().filter_map(|line| {
        let (_, rest) = line.split_once(MARKER)?;
        let digits = rest.split(|next: char| !next.is_ascii_digit()).next()?;
        Some((digits.parse().ok()?, line))
    })
}

/// Compiles one source of a program again, with more text at its end.
struct Compiler<'a> {
    source: &'a Source,
    target: Target,
    options: &'a Options,
    /// Whether it may use what another source defines.
    is_linked: bool,
}

impl Compiler<'_> {
    /// Returns the PTX and the warnings.
    fn compile_with(&self, text: &str) -> Result<(Vec<u8>, String)> {
        let mut source = self.source.clone();
        // Two line ends, because the source's last line may end in a backslash.
        source.bytes = [&self.source.contents()?[..], b"\n\n", text.as_bytes()].concat();
        // The probe needs `decltype`.
        if source.cpp.standard == Some(3) {
            source.cpp.standard = Some(11);
        }
        if self.is_linked {
            source.raw_options.push("-rdc=true".into());
        }
        let mut job = Job::new(self.target, self.options);
        let mut images = cpp::compile(&mut job, &source, Output::Ptx)?;
        Ok((images.pop().unwrap_or_default(), job.log))
    }

    /// Removes the kernels that this source defines from `all`, and returns them.
    fn take_own(&self, all: &mut HashMap<String, Kernel>, names: &Instances) -> Vec<Kernel> {
        let symbols = self.source.cpp.instances.iter().filter_map(|name| names.get(name));
        let mut own = Vec::from_iter(symbols.filter_map(|symbol| all.remove(symbol)));
        if !self.is_linked {
            own.extend(all.drain().map(|(_, kernel)| kernel));
        } else if !all.is_empty() {
            // If this fails, the source's kernels stay in `all`, and each gets a warning.
            let (ptx, _) = self.compile_with("").unwrap_or_default();
            for defined in definitions(&ptx) {
                own.extend(all.remove(&*String::from_utf8_lossy(defined.name)));
            }
        }
        own.sort_by_key(|kernel| kernel.index);
        own
    }
}

fn definitions(ptx: &[u8]) -> impl Iterator<Item = outline::Kernel<'_>> {
    let (kernels, _) = outline::symbols(ptx);
    kernels.into_iter().filter(|kernel| kernel.directives.is_some())
}

/// Learns the parameters of the kernels in `ptx`, which is what the program was compiled to. It may
/// run a compiler, so it needs a [large stack](crate::image::with_large_stack).
pub fn of(program: &Program, target: Target, ptx: &[u8], names: &Instances) -> Signatures {
    let mut signatures = Signatures::default();
    let sources = program.sources_in(Language::Cuda);
    let instances = HashMap::<_, _>::from_iter(names.iter().map(|(name, symbol)| (symbol, name)));
    let mut wanted = HashMap::new();
    let mut cpp_names = Vec::new();
    for (index, defined) in definitions(ptx).enumerate() {
        let symbol = String::from_utf8_lossy(defined.name).into_owned();
        let layouts = defined.params.unwrap_or_default();
        let function = Function::of(&symbol);
        let instance = instances.get(&symbol).copied();
        let name = function.as_ref().map(|function| &function.name).or(instance);
        let name = name.unwrap_or(&symbol).clone();
        cpp_names.push((symbol.clone(), name.clone()));
        if function.as_ref().is_some_and(|function| signatures.read(&symbol, function, &layouts)) {
            continue;
        }
        let of_its_type = instance.cloned().or(function.as_ref().map(expression_of_type));
        let param_count = layouts.len();
        wanted.insert(symbol.clone(), Kernel { index, symbol, name, of_its_type, param_count });
    }
    if sources.is_empty() {
        return signatures;
    }

    let options = &program.options;
    let is_linked = program.sources.len() > 1;
    for source in &sources {
        let compiler = Compiler { source, target, options, is_linked };
        let own = compiler.take_own(&mut wanted, names);
        signatures.learn(&compiler, own);
    }
    let mut others = Vec::from_iter(wanted.into_values());
    others.sort_by_key(|kernel| kernel.index);
    for kernel in &others {
        signatures.warn(kernel, NOT_IN_CPP);
    }
    signatures.name_params(&sources, &cpp_names);
    signatures
}

/// An expression that has the type of a pointer to the kernel. It lists the parameters where C++
/// can spell them, as the kernel's name may be overloaded.
fn expression_of_type(function: &Function) -> String {
    match function.param_list() {
        Some(list) if !list.contains('{') => format!("(void (*)({list}))0"),
        _ => function.name.clone(),
    }
}

impl Signatures {
    /// Keeps what a kernel's symbol tells of its parameters, and returns whether that is all.
    fn read(&mut self, symbol: &str, function: &Function, layouts: &[(usize, usize)]) -> bool {
        let sizes = Vec::from_iter(layouts.iter().map(|&(size, _)| size));
        let Some(told) = function.params_of_sizes(&sizes) else { return false };
        let params = told.iter().zip(layouts).map(|(param, &layout)| param.with_layout(layout));
        let Some(params) = params.collect() else { return false };
        self.params.insert(symbol.into(), params);
        told.iter().all(Parameter::is_complete)
    }

    /// Learns the parameters of one source's kernels. Usually the first probe serves for all.
    fn learn(&mut self, compiler: &Compiler<'_>, mut kernels: Vec<Kernel>) {
        if kernels.is_empty() {
            return;
        }
        // The optimiser is most of a small source's compile. Only the first probe skips it, so that
        // no types are lost if the source or its options need it.
        let mut unoptimised = compiler.source.clone();
        if cpp::version().is_ok_and(|version| version >= HAS_FAST_COMPILE) {
            unoptimised.raw_options.push("--Ofast-compile=max".into());
        }
        if let Ok(found) = probe::run(&Compiler { source: &unoptimised, ..*compiler }, &kernels) {
            self.accept(&mut kernels, found);
        }
        scope::qualify(compiler, &mut kernels);

        let mut cause = String::from("too many of the source's kernels cannot be named");
        for _ in 0..MOST_ATTEMPTS {
            if kernels.is_empty() {
                return;
            }
            let log = match probe::run(compiler, &kernels) {
                Ok(found) => {
                    self.accept(&mut kernels, found);
                    cause = "its name also stands for another function. Rename one of them".into();
                    break;
                }
                Err(error) => error.to_string(),
            };
            let blamed = HashSet::<_>::from_iter(marked_lines(&log).map(|(index, _)| index));
            let (failed, others): (Vec<_>, Vec<_>) =
                kernels.into_iter().partition(|kernel| blamed.contains(&kernel.index));
            kernels = others;
            if failed.is_empty() {
                let first = log.lines().find(|line| line.contains("error")).unwrap_or(&log);
                cause = format!("the compile that asks for them failed: {first}");
                break;
            }
            for kernel in &failed {
                let cause = "the source's end cannot name it alone. Rename any function that \
                             overloads it, or give its qualified name to `Source::instantiate`";
                self.warn(kernel, cause);
            }
        }
        for kernel in &kernels {
            self.warn(kernel, &cause);
        }
    }

    /// Keeps the parameters that were found, and removes their kernels from the list.
    fn accept(&mut self, kernels: &mut Vec<Kernel>, mut found: probe::Found) {
        kernels.retain(|kernel| {
            let Some(params) = found.remove(&kernel.index) else { return true };
            self.params.insert(kernel.symbol.clone(), params);
            false
        });
    }

    /// Gives the parameters their names in the sources. `kernels` has each symbol with its C++
    /// name.
    fn name_params(&mut self, sources: &[&Source], kernels: &[(String, String)]) {
        let mut text = String::new();
        for source in sources {
            text += &String::from_utf8_lossy(&source.bytes);
            for (_, header) in &source.cpp.headers {
                text += &String::from_utf8_lossy(header);
            }
        }
        let definitions = names::Definitions::new(&text);
        for (symbol, kernel) in kernels {
            let Some(params) = self.params.get_mut(symbol) else { continue };
            let names = definitions.param_names(kernel, params.len());
            for (param, &name) in params.iter_mut().zip(names) {
                param.name = name.into();
            }
        }
    }

    /// Warns of a kernel that the probe has failed on, unless its symbol has told its types.
    fn warn(&mut self, kernel: &Kernel, cause: &str) {
        if self.params.contains_key(&kernel.symbol) {
            return;
        }
        self.warnings.push(format!(
            "warning: only the sizes of the parameters of the kernel {} are checked, and not their \
             C++ types, as {cause}",
            kernel.name
        ));
    }
}

#[cfg(all(test, feature = "nvrtc"))]
mod tests {
    use super::*;
    use crate::ComputeCapability;
    use crate::image::with_large_stack;

    #[test]
    fn only_a_kernel_whose_symbol_tells_too_little_is_probed() {
        let ptx = b".entry _Z1kPK6float4i(.param .u64 a, .param .u32 b) {}
            .entry _Z1pP4Pair(.param .u64 a) {}";
        // A probe would find that both are `char`s.
        let source = "#define float4 char\n typedef char Pair;";
        let program = Program::new(Source::cuda(source));
        let target = Target::from(ComputeCapability::new(8, 0));
        let found = with_large_stack(|| of(&program, target, ptx, &Instances::new()));
        assert_eq!(found.params["_Z1kPK6float4i"][0].size, 16);
        assert_eq!(found.params["_Z1pP4Pair"][0].size, 1);
    }
}
