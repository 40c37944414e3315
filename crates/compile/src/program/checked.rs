//! Compiles a program to PTX, confines its kernels, and compiles the result.

use std::collections::HashMap;

use cuda_ptx::check::{Confined, confine};

use super::inputs::Inputs;
use super::pipeline::link_cubin;
use super::tools::{Job, ptxas};
use super::{Options, Program, Target, ptx_version, registers, signatures};
use crate::image::{Compiled, Image, beside, ptx};
use crate::{Error, Result};

impl Program {
    pub(super) fn build_checked(&self, target: Target) -> Result<(Compiled, Inputs)> {
        let mut unchecked = self.clone();
        unchecked.options.line_info = true;
        unchecked.options.max_registers = None;
        let as_ptx = Target { cubin: false, is_local: false, driver: None, ..target };
        let (mut plain, inputs) = unchecked.run_tools(as_ptx)?;
        let no_ptx = "only a program that can be had as PTX can be checked, and this one is linked as \
                      machine code";
        let image = Image::ptx(plain.ptx().ok_or(Error::invalid(no_ptx))?.as_bytes())?;
        let text = image.bytes();

        let capability = ptx::architecture(text).map_or(target.capability, |code| code.capability);
        let probe =
            || signatures::of(&unchecked, Target { capability, ..target }, text, &plain.names);
        let (mut signatures, checked) = beside(probe, || {
            let confined =
                confine(text).map_err(|error| ptx_version::unreadable(text, &error, target))?;
            self.assemble(target, text, &confined).map(|images| (images, confined.table))
        });
        let (images, mut table) = checked?;
        for kernel in &mut table.kernels {
            kernel.params = signatures.params.remove(&kernel.symbol);
        }
        if !plain.log.is_empty() {
            signatures.warnings.insert(0, plain.log);
        }
        plain.log = signatures.warnings.join("\n");
        let checks = vec![table.to_string(); images.len()];
        Ok((Compiled { images, checks, ..plain }, inputs))
    }

    /// The images of a checked module. `plain` is the PTX that it was made from.
    fn assemble(&self, target: Target, plain: &[u8], confined: &Confined) -> Result<Vec<Vec<u8>>> {
        // Nothing that the user passes on unread may reach the tool that makes the machine code.
        let options =
            Options { link_options: Vec::new(), line_info: false, ..self.options.clone() };
        let cubin_of = |code: &[u8]| {
            let mut job = Job::new(target, &options);
            if let Some(cubin) = ptxas::assemble(&job, code) {
                return Ok(cubin);
            }
            link_cubin(&mut job, &[(self.sources[0].label(), code.to_vec())])
        };
        let mut code = confined.ptx(&HashMap::new()).into_bytes();
        let mut needs_cubin = options.max_registers.is_some() || options.unfused;
        if let Some((_, needed)) = ptx::versions(&code) {
            needs_cubin |= target.needs_cubin(needed)?;
        }
        let mut cubin = match cubin_of(&code) {
            Err(_) if !needs_cubin => return Ok(vec![code]),
            cubin => cubin?,
        };
        let limits = registers::limits(&confined.table, &cubin, || cubin_of(plain).ok());
        if !limits.is_empty() {
            code = confined.ptx(&limits).into_bytes();
            cubin = cubin_of(&code)?;
        }
        // With a cubin in the cache, the next process need not compile anything.
        Ok(if needs_cubin || target.is_local { vec![cubin, code] } else { vec![code] })
    }
}
