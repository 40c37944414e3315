use cuda_rs::*;

use crate::common::{Rig, succeeds};

const MIB: usize = 1 << 20;

#[test]
fn a_pool_keeps_what_it_is_told_to_and_counts_it() -> Result<()> {
    let Rig { gpu, stream, .. } = Rig::new()?;
    let pool = gpu.create_pool()?;
    let cycle = || {
        let buffer = stream.alloc_in::<u8>(&pool, 64 * MIB)?;
        assert_eq!(pool.statistics()?.used, 64 * MIB);
        drop(buffer);
        stream.synchronize().and_then(|()| pool.statistics())
    };
    let kept = cycle()?;
    assert_eq!((kept.used, kept.peak_used), (0, 64 * MIB));
    assert!(kept.reserved >= 64 * MIB && kept.peak_reserved >= kept.reserved, "{kept:?}");
    pool.trim(0)?;
    assert_eq!(pool.statistics()?.reserved, 0);
    pool.keep(0)?;
    assert_eq!(cycle()?.reserved, 0);
    Ok(())
}

#[test]
#[cfg_attr(not(cuda_12_2), ignore = "a pool's limit needs CUDA 12.2")]
fn a_pool_refuses_to_pass_its_limit_and_outlives_its_handle() -> Result<()> {
    let Rig { gpu, stream, .. } = Rig::new()?;
    let pool = gpu.create_pool_with_limit(64 * MIB)?;
    let first = stream.alloc_in::<u8>(&pool, 48 * MIB)?;
    assert_fails!(stream.alloc_in::<u8>(&pool, 48 * MIB), OutOfMemory);
    drop(first);
    let second = gpu.stream()?.alloc_in::<u8>(&pool, 48 * MIB)?;
    assert_fails!(
        gpu.device().create_context()?.stream()?.alloc_in::<u8>(&pool, 1),
        Unreachable,
        "a pool"
    );
    drop(pool);
    assert_eq!(stream.download(&second.fill(&stream, 7)?.slice(48 * MIB - 1..)?)?, [7]);
    Ok(())
}

#[test]
fn the_devices_default_pool_is_left_alone() -> Result<()> {
    use cuda_sys::*;

    let Rig { gpu, stream, .. } = Rig::new()?;
    let _buffer = stream.zeros::<u8>(MIB)?;
    assert!(gpu.pool()?.statistics()?.used >= MIB);
    for name in [CU_MEMPOOL_ATTR_RELEASE_THRESHOLD, CU_MEMPOOL_ATTR_RESERVED_MEM_HIGH] {
        let (mut pool, mut value) = (std::ptr::null_mut(), 1u64);
        // SAFETY: the calls only write their outputs.
        unsafe {
            succeeds(lazy::cuDeviceGetDefaultMemPool(&mut pool, gpu.device().as_raw()));
            succeeds(lazy::cuMemPoolGetAttribute(pool, name, (&raw mut value).cast()));
        }
        assert_eq!(value, 0);
    }
    Ok(())
}
