//! Finds the C++ parameters of a program's kernels.
//!
//! PTX tells only their sizes. So each source is compiled once more with a `probe`, which makes a
//! variable for each parameter, and `mangled` reads the types from those variables' names. If the
//! probe cannot name a kernel, `scope` asks the compiler for its namespace. A kernel that still
//! cannot be named is left out alone, with a warning. `names` finds what the parameters are called.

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
use crate::Result;
use crate::image::Instances;

/// NVRTC stops after 100 errors, so a step that reads its errors may have to be repeated. This
/// keeps the cost of that proportional to the source.
const MOST_ATTEMPTS: usize = 16;

const NOT_NAMED: &str = "it is neither an `extern \"C\"` kernel of a C++ source, nor given to \
    `Source::instantiate`";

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
    /// The expression that names it in C++, as far as that is known.
    name: String,
    /// Whether `name` is the user's, from `Source::instantiate`.
    is_instance: bool,
    param_count: usize,
}

impl Kernel {
    fn is_mangled(&self) -> bool {
        self.symbol.starts_with("_Z")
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

/// Learns the parameters of the `extern "C"` and the instantiated kernels in `ptx`, which is what
/// the program was compiled to.
pub fn of(program: &Program, target: Target, ptx: &[u8], names: &Instances) -> Signatures {
    let mut signatures = Signatures::default();
    let sources = program.sources_in(Language::Cuda);
    if sources.is_empty() {
        return signatures;
    }
    let instances = HashMap::<_, _>::from_iter(names.iter().map(|(name, symbol)| (symbol, name)));
    let mut wanted = HashMap::new();
    let mut unnamed = Vec::new();
    for (index, defined) in definitions(ptx).enumerate() {
        let symbol = String::from_utf8_lossy(defined.name).into_owned();
        let instance = instances.get(&symbol).copied();
        let kernel = Kernel {
            index,
            name: instance.unwrap_or(&symbol).clone(),
            symbol,
            is_instance: instance.is_some(),
            param_count: defined.params.map_or(0, |params| params.len()),
        };
        if kernel.is_mangled() && !kernel.is_instance {
            unnamed.push(kernel);
        } else {
            wanted.insert(kernel.symbol.clone(), kernel);
        }
    }

    let options = &program.options;
    let is_linked = program.sources.len() > 1;
    for source in sources {
        let compiler = Compiler { source, target, options, is_linked };
        let own = compiler.take_own(&mut wanted, names);
        signatures.learn(&compiler, own);
    }
    unnamed.extend(wanted.into_values());
    unnamed.sort_by_key(|kernel| kernel.index);
    for kernel in &unnamed {
        signatures.warn(kernel, NOT_NAMED);
    }
    signatures
}

impl Signatures {
    /// Learns the parameters of one source's kernels. Usually the first probe serves for all.
    fn learn(&mut self, compiler: &Compiler<'_>, mut kernels: Vec<Kernel>) {
        if kernels.is_empty() {
            return;
        }
        if let Ok(found) = probe::run(compiler, &kernels) {
            self.accept(compiler.source, &mut kernels, found);
        }
        scope::qualify(compiler, &mut kernels);

        let mut cause = String::from("too many of the source's kernels cannot be named");
        for _ in 0..MOST_ATTEMPTS {
            if kernels.is_empty() {
                return;
            }
            let log = match probe::run(compiler, &kernels) {
                Ok(found) => {
                    self.accept(compiler.source, &mut kernels, found);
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
    fn accept(&mut self, source: &Source, kernels: &mut Vec<Kernel>, mut found: probe::Found) {
        let mut text = String::from_utf8_lossy(&source.bytes).into_owned();
        for (_, header) in &source.cpp.headers {
            text += &String::from_utf8_lossy(header);
        }
        let definitions = names::Definitions::new(&text);
        kernels.retain(|kernel| {
            let Some(mut params) = found.remove(&kernel.index) else { return true };
            let names = definitions.param_names(&kernel.name).unwrap_or_default();
            if names.len() == params.len() {
                for (param, name) in params.iter_mut().zip(names) {
                    param.name = name.into();
                }
            }
            self.params.insert(kernel.symbol.clone(), params);
            false
        });
    }

    fn warn(&mut self, kernel: &Kernel, cause: &str) {
        self.warnings.push(format!(
            "warning: only the sizes of the parameters of the kernel {} are checked, and not their \
             C++ types, as {cause}",
            kernel.name
        ));
    }
}
