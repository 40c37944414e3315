//! A pool with a limit, on a device that is full.

use cuda_rs::*;

use crate::control::alone;

const MIB: usize = 1 << 20;

#[test]
#[cfg_attr(not(cuda_12_2), ignore = "a pool's limit needs CUDA 12.2")]
fn a_full_device_is_emptied_and_is_not_blamed_on_the_limit() {
    alone(&[("CUDA_SIM_DEVICES", "h100:memory=64M")], || -> Result<()> {
        let gpu = Device::get(0)?.context()?;
        let stream = gpu.stream()?;
        let pool = gpu.create_pool_with_limit(48 * MIB)?;
        gpu.pool()?.keep(usize::MAX)?;
        let other = stream.alloc::<u8>(40 * MIB)?;
        let error = stream.alloc_in::<u8>(&pool, 40 * MIB).unwrap_err();
        assert!(matches!(error, Error::OutOfMemory { limit: None, .. }), "{error}");
        drop(other);
        assert_eq!(stream.alloc_in::<u8>(&pool, 40 * MIB)?.len(), 40 * MIB);
        Ok(())
    });
}
