//! Compiles a program to PTX, confines its kernels, and compiles the result.

use std::fmt::Write;

use cuda_ptx::check::{Table, confine};

use super::includes::Includes;
use super::tools::{Job, Output, nvjitlink};
use super::{Options, Program, Target, signatures};
use crate::error::{Error, Result};
use crate::image::{Compiled, Image, ptx};
use crate::launch::rust_type;

impl Program {
    pub(super) fn build_checked(&self, target: Target) -> Result<(Compiled, Includes)> {
        // Nothing that the user passes on unread may reach the tool that makes the machine code.
        let specific = target.specific.or(self.options.specific);
        let late = Options {
            specific,
            link_options: Vec::new(),
            line_info: false,
            ..self.options.clone()
        };
        let early = Options { line_info: true, max_registers: None, ..self.options.clone() };
        let as_ptx = Target { cubin: false, is_local: false, driver: None, ..target };
        let (plain, inputs) = Self { options: early, ..self.clone() }.run_tools(as_ptx)?;
        let no_ptx = "only a program that can be had as PTX can be checked, and this one is linked as \
                      machine code";
        let text = Image::ptx(plain.ptx().ok_or(Error::invalid(no_ptx))?.as_bytes())?;

        let mut params = signatures::of(self, as_ptx, text.bytes(), &plain.names);
        let (code, table) = confine(text.bytes(), |symbol| params.remove(symbol))
            .map_err(|error| Error::image(format!("its PTX cannot be checked: {error}")))?;
        let mut images = vec![code.into_bytes()];
        let is_too_new =
            ptx::versions(&images[0]).map_or(Ok(false), |it| target.needs_cubin(it.1))?;
        let is_needed = is_too_new || late.max_registers.is_some() || late.unfused;
        // With a cubin in the cache, the next process need not compile anything.
        if is_needed || (target.is_local && cfg!(linker)) {
            let piece = [(self.sources[0].label(), images[0].clone())];
            let mut job = Job::new(target.capability, &late);
            match nvjitlink::link(&mut job, &piece, Output::Cubin) {
                Err(_) if !is_needed => {}
                cubin => images.insert(0, cubin?),
            }
        }
        let checks = vec![table.to_string(); images.len()];
        Ok((Compiled { images, checks, ..plain }, inputs))
    }
}

/// Rust source for `declare_kernels!`: each kernel whose types are known and that every image has
/// checked. The second result says why each other one is left out.
pub(super) fn declarations(name: &str, compiled: &Compiled) -> (String, Vec<String>) {
    let tables = Vec::from_iter(compiled.checks.iter().filter_map(|it| Table::parse(it)));
    let (mut fields, mut loads, mut warnings) = (String::new(), String::new(), Vec::new());
    let mut taken = vec!["module".to_owned()];
    for kernel in tables.first().into_iter().flat_map(|table| &table.kernels) {
        let known = compiled.names.iter().find(|(_, symbol)| *symbol == kernel.symbol);
        let cpp_name = known.map_or(&kernel.symbol, |(name, _)| name);
        let mut all =
            tables.iter().flat_map(|it| &it.kernels).filter(|it| it.symbol == kernel.symbol);
        let params = match (all.find_map(|it| it.sites.as_ref().err()), &kernel.params) {
            (None, Some(params)) if params.len() <= 24 => params,
            (why, _) => {
                let why =
                    why.map_or("its C++ parameters are not known, or more than 24", |why| why);
                warnings.push(format!("the kernel {cpp_name} is not declared: {why}"));
                continue;
            }
        };
        let words = cpp_name.split(|it: char| !it.is_ascii_alphanumeric() && it != '_');
        let mut field = Vec::from_iter(words.filter(|it| !it.is_empty())).join("_");
        while taken.contains(&field) || matches!(&*field, "self" | "Self" | "super" | "crate" | "_")
        {
            field.push('_');
        }
        let types = String::from_iter(params.iter().map(|param| rust_type(param) + ", "));
        let _ = writeln!(
            fields,
            "#[doc = {cpp_name:?}] pub r#{field}: ::cuda_rs::CheckedKernel<({types})>,"
        );
        let _ = writeln!(loads, "r#{field}: module.checked_kernel({cpp_name:?})?,");
        taken.push(field);
    }
    let source = format!(
        "/// The checked kernels that the build script embedded.
#[allow(dead_code, non_snake_case, clippy::type_complexity)]
#[derive(Clone, Debug)]
pub struct Kernels {{
{fields}/// Their module, for its globals.
pub module: ::cuda_rs::Module,
}}

impl Kernels {{
/// Loads them into a context.
pub fn load(context: &::cuda_rs::Context) -> ::cuda_rs::Result<Self> {{
let module = context.load_embedded(::cuda_rs::include_kernels!({name:?}))?;
Ok(Self {{\n{loads}module }})
}}
}}
"
    );
    (source, warnings)
}
