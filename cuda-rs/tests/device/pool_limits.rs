//! Allocations from a pool that has a limit.

use cuda_rs::*;

use crate::common::Rig;
use crate::waits::NoWaits;

const MIB: usize = 1 << 20;
const LIMIT: usize = 64 * MIB;

#[track_caller]
fn assert_over_limit(result: Result<UninitBuffer<u8>>) {
    let error = result.unwrap_err();
    assert!(matches!(error, Error::OutOfMemory { limit: Some(LIMIT), .. }), "{error}");
    assert!(error.to_string().contains("the pool's limit of 67108864 bytes"), "{error}");
}

#[test]
#[cfg_attr(not(cuda_12_2), ignore = "a pool's limit needs CUDA 12.2")]
fn an_allocation_over_the_limit_fails_at_once_and_names_it() -> Result<()> {
    let rig = Rig::new()?;
    let pool = rig.gpu.create_pool_with_limit(LIMIT)?;
    let stream = rig.gpu.stream()?;
    let _live = stream.alloc_in::<u8>(&pool, 48 * MIB)?;
    let dropped = stream.alloc_in::<u8>(&pool, MIB)?;
    rig.while_held(&rig.stream, || {
        let _no_waits = NoWaits::begin("an allocation over the limit");
        // Its memory would not make enough room, so it is not waited for.
        drop(dropped.fill(&rig.stream, 1)?);
        for bytes in [17 * MIB, LIMIT + 1, 1 << 42] {
            assert_over_limit(stream.alloc_in(&pool, bytes));
        }
        Ok(())
    })?;
    assert_over_limit(rig.gpu.record(|stream| stream.alloc_in(&pool, 17 * MIB)).map(|made| made.1));
    Ok(())
}

#[test]
#[cfg_attr(not(cuda_12_2), ignore = "a pool's limit needs CUDA 12.2")]
fn an_allocation_gets_the_memory_of_a_dropped_buffer_that_is_still_in_use() -> Result<()> {
    let rig = Rig::new()?;
    let pool = rig.gpu.create_pool_with_limit(LIMIT)?;
    let streams = [rig.gpu.stream()?, rig.gpu.stream()?];
    // With one reader the free is queued on its stream, and with two it is in the release queue.
    for readers in [&streams[..1], &streams[..]] {
        let old = readers[0].alloc_in::<u8>(&pool, 48 * MIB)?.fill(&readers[0], 7)?;
        let mut copies = Vec::new();
        for reader in readers {
            rig.stall(reader)?;
            copies.push(reader.upload(&old.slice(..1)?)?);
        }
        drop(old);
        rig.stream.alloc_in::<u8>(&pool, 48 * MIB)?.fill(&rig.stream, 9)?;
        for copy in &copies {
            assert_eq!(rig.stream.download(copy)?, [7]);
        }
    }
    Ok(())
}

#[test]
#[cfg(not(cuda_12_2))]
fn a_limit_is_refused_with_the_version_that_it_needs() -> Result<()> {
    let error = Device::get(0)?.context()?.create_pool_with_limit(LIMIT).unwrap_err();
    assert!(matches!(error, Error::Outdated { .. }), "{error}");
    assert_eq!(
        error.to_string(),
        "a pool's limit needs a build with a toolkit for CUDA 12.2 or later"
    );
    Ok(())
}
