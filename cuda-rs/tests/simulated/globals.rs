//! Globals and limits on a busy device.

use cuda_rs::*;

use crate::busy::while_held;
use crate::common::Rig;
use crate::control::alone;

#[test]
fn a_busy_device_delays_neither_work_on_a_global_array_nor_reading_a_limit() {
    alone(&[], || -> Result<()> {
        let Rig { gpu, stream, module, .. } = &Rig::new()?;
        let table = while_held(stream, || {
            let mut table = module.global_array::<u32>("table")?;
            stream.copy(&[9], &mut table.slice_mut(1..2)?)?;
            let total = module.global_array::<u64>("total")?;
            stream.prefetch(&total, Location::Host)?;
            gpu.advise(&total, Advice::ReadMostly(true))?;
            assert_eq!(gpu.limit(Limit::HeapBytes)?, 8 << 20);
            Ok(table)
        })?;
        assert_eq!(stream.download(&table)?, [1, 9, 3, 4]);
        Ok(())
    });
}
