//! An exit with work that never ends.

use cuda_rs::*;

use crate::busy::hold;
use crate::control::observed;

#[test]
fn a_program_that_keeps_its_handles_can_exit_from_work_that_never_ends() {
    let output = observed(&[], || -> Result<()> {
        let gpu = Device::get(0)?.context()?;
        let stream = gpu.stream()?;
        let mut pinned = gpu.pinned::<u32>(1)?;
        hold(&stream)?;
        stream.fill(&mut pinned, 1)?;
        pinned.drop_later();
        stream.callback(|| println!("the callback ran"))?;
        std::process::exit(3)
    });
    if let Some(output) = output {
        assert_eq!(output.status.code(), Some(3), "{output:?}");
        assert!(!String::from_utf8_lossy(&output.stdout).contains("the callback ran"));
    }
}
