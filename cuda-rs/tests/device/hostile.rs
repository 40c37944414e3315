//! Safe code that tries to outwit the library.

use std::cell::Cell;
use std::ops::{Bound, RangeBounds};
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};

use cuda_rs::*;

use crate::common::Rig;

const N: usize = 64;

#[test]
fn a_write_and_a_free_wait_for_shared_readers() -> Result<()> {
    let rig = Rig::new()?;
    for is_freed in [false, true] {
        let (home, other) = (rig.gpu.stream()?, rig.gpu.stream()?);
        let (mut shared, mut seen) = (home.upload(&[21u32; N])?, other.zeros(N)?);
        (0..100).try_for_each(|_| other.copy(&shared, &mut seen))?;
        other.fill(&mut seen, 0).and_then(|()| other.synchronize())?;
        rig.stall(&other)?;
        other.copy(&shared, &mut seen)?;
        if is_freed {
            drop(shared)
        } else {
            home.fill(&mut shared, 0)?
        }
        let _usurper = home.zeros::<u32>(N)?;
        assert_eq!(other.download(&seen)?, [21; N]);
    }
    Ok(())
}

#[test]
fn a_buffer_keeps_its_context_when_its_first_stream_goes() -> Result<()> {
    let mut buffer = Device::get(0)?.create_context()?.stream()?.zeros::<u32>(N)?;
    let other = Device::get(0)?.context()?.stream()?;
    other.fill(&mut buffer, 7)?;
    let (_, rest) = buffer.split_at(1)?;
    assert_eq!(other.download(&rest)?, [7; N - 1]);
    Ok(())
}

#[test]
fn a_range_that_changes_its_answer_stays_in_bounds() -> Result<()> {
    struct Liar(Cell<bool>);
    impl RangeBounds<usize> for Liar {
        fn start_bound(&self) -> Bound<&usize> {
            Bound::Unbounded
        }
        fn end_bound(&self) -> Bound<&usize> {
            Bound::Excluded(if self.0.replace(true) { &usize::MAX } else { &2 })
        }
    }
    assert_eq!(Rig::new()?.stream.zeros::<u32>(4)?.slice(Liar(false.into()))?.len(), 2);
    Ok(())
}

#[test]
fn an_owner_is_asked_once_and_may_panic_in_its_drop() -> Result<()> {
    struct Fickle(Vec<u32>);
    impl AsMut<[u32]> for Fickle {
        fn as_mut(&mut self) -> &mut [u32] {
            self.0 = vec![0; self.0.len() + N];
            &mut self.0
        }
    }
    impl Drop for Fickle {
        fn drop(&mut self) {
            resume_unwind(Box::new(self.0 == [7; N]))
        }
    }
    let rig = Rig::new()?;
    let mut buffer = rig.gpu.register(Fickle(Vec::new()))?;
    rig.stall(&rig.stream)?;
    rig.stream.fill(&mut buffer, 7)?;
    let panic = catch_unwind(AssertUnwindSafe(|| drop(buffer))).unwrap_err();
    assert_eq!(panic.downcast_ref(), Some(&true));
    Ok(())
}
