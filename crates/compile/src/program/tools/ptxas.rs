//! Runs the toolkit's assembler on one module of PTX.
//!
//! nvJitLink assembles PTX as relocatable code. That keeps small local arrays in memory, and gives a
//! kernel with a launch bound many more registers. `ptxas` treats the module as a whole program.

use std::fs;
use std::process::Command;

use cuda_toolkit::Toolkit;

use super::{Job, flags};

/// `None` if the toolkit has no `ptxas`, or if that fails. nvJitLink can then say why.
pub fn assemble(job: &Job, ptx: &[u8]) -> Option<Vec<u8>> {
    let program = Toolkit::shared().ok()?.program("ptxas")?;
    let folder = tempfile::tempdir().ok()?;
    fs::write(folder.path().join("module.ptx"), ptx).ok()?;

    let mut command = Command::new(std::path::absolute(program).ok()?);
    command.current_dir(&folder).args(["module.ptx", "--output-file=module.cubin"]);
    command.arg(format!("--gpu-name=sm_{}", job.arch()));
    command.args(flags([(job.options.unfused, "--fmad=false")]));
    command.args(job.options.max_registers.map(|count| format!("--maxrregcount={count}")));
    if !command.output().ok()?.status.success() {
        return None;
    }
    fs::read(folder.path().join("module.cubin")).ok()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::ComputeCapability;
    use crate::image::cubin;
    use crate::program::Options;

    /// The registers of a kernel that holds 40 loaded values at once.
    fn registers(options: &Options) -> u32 {
        let each =
            |step: &str| String::from_iter((0..40).map(|at| step.replace('#', &at.to_string())));
        let loads = each("ld.volatile.global.u32 %r#, [%x];");
        let stores = each("st.volatile.global.u32 [%x], %r#;");
        let ptx = format!(
            ".version 7.0\n.target sm_80\n.address_size 64\n.entry k(.param .u64 x) {{
            .reg .b32 %r<40>; .reg .b64 %x; ld.param.u64 %x, [x]; {loads} {stores} }}"
        );
        let job = Job::new(ComputeCapability::from_number(80).into(), options);
        let cubin = assemble(&job, ptx.as_bytes()).expect("the toolkit has ptxas");
        cubin::registers(&cubin)[&b"k"[..]]
    }

    #[test]
    fn the_assembler_takes_the_programs_options() {
        assert!(registers(&Options::default()) > 40);
        let limited = Options { max_registers: Some(32), unfused: true, ..Options::default() };
        assert_eq!(registers(&limited), 32);
    }
}
