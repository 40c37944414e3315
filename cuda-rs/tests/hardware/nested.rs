//! Kernels that launch kernels.

use cuda_rs::*;

use crate::common::ir::linked;

#[test]
#[ignore = "needs a real GPU"]
fn later_work_sees_what_a_kernels_children_wrote() -> Result<()> {
    let gpu = Device::get(0)?.create_context()?;
    let (stream, other) = (gpu.stream()?, gpu.stream()?);
    let plain = Source::cuda(include_str!("../common/nested.cu"));
    for source in [plain.clone(), plain.raw_option("-rdc=true")] {
        let Some(module) = linked(gpu.compile(source))? else { continue };
        let rows: Kernel<(Out<u32>, u32)> = module.kernel("number_rows")?;
        let mut cells = stream.zeros(5 * 7)?;
        // SAFETY: each of 5 children writes its own 7 cells.
        unsafe { stream.launch(&rows, LaunchConfig::new(1, 5), (&mut cells, 7)) }?;
        assert_eq!(other.download(&cells)?, Vec::from_iter(1..=35));
    }
    Ok(())
}
