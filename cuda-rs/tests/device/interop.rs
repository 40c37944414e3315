use std::panic::{AssertUnwindSafe, catch_unwind};
use std::ptr::null_mut;
use std::sync::Arc;

use cuda_rs::*;
use cuda_sys::*;

use crate::common::{Foreign, Rig, succeeds, within};

#[test]
fn a_loan_waits_and_is_waited_for_even_if_it_panics() -> Result<()> {
    let rig = Rig::new()?;
    let (mut from, mut to) = (rig.stream.zeros::<u32>(8)?, rig.stream.zeros(8)?);
    for value in [1, 2] {
        let foreign = Foreign::new(&rig.gpu)?;
        rig.stall(&rig.stream)?;
        rig.stream.fill(&mut from, value)?;
        let lent = catch_unwind(AssertUnwindSafe(|| {
            foreign.adopted().lend((vec![&from], [&mut to]), |(from, [to])| {
                rig.stall(foreign.adopted()).unwrap();
                foreign.copy(from[0], to, 8);
                assert_eq!(value, 1, "a panic on purpose");
            })
        }));
        assert_eq!(lent.is_ok(), value == 1);
        // The buffers outlive the stream.
        drop(foreign);
        rig.stream.fill(&mut from, 9)?;
        assert_eq!(rig.stream.download(&to)?, [value; 8]);
    }
    Ok(())
}

#[test]
fn a_buffer_that_was_born_on_a_borrowed_stream_outlives_it() -> Result<()> {
    let rig = Rig::new()?;
    let foreign = Foreign::new(&rig.gpu)?;
    rig.stall(foreign.adopted())?;
    let (unused, sevens) = (
        foreign.adopted().alloc::<u8>(8)?,
        foreign.adopted().alloc(8)?.fill(foreign.adopted(), 7u8)?,
    );
    drop((foreign, unused));
    assert_eq!(rig.stream.download(&sevens)?, [7; 8]);
    Ok(())
}

#[test]
fn streams_that_cannot_be_adopted_are_refused() -> Result<()> {
    let gpu = Device::get(0)?.context()?;
    let other = gpu.device().create_context()?.stream()?;
    // SAFETY: both handles are alive.
    let adopt = |raw| unsafe { gpu.adopt_stream(raw, Ownership::Borrowed) };
    assert_fails!(adopt(other.as_raw()), InvalidArgument, "another context");
    Ok(())
}

#[test]
fn a_primary_context_is_adopted_as_itself() -> Result<()> {
    let (gpu, mut raw) = (Device::get(0)?.context()?, null_mut());
    // SAFETY: the context is alive, and the retain is handed over.
    unsafe {
        assert_eq!(Context::adopt(gpu.as_raw(), Ownership::Borrowed)?, gpu);
        succeeds(cuDevicePrimaryCtxRetain(&mut raw, gpu.device().as_raw()));
        assert_eq!(Context::adopt(raw, Ownership::Owned)?, gpu);
    }
    Ok(())
}

#[test]
fn a_borrowed_context_and_stream_work_and_are_left_alive() -> Result<()> {
    let owner = Device::get(0)?.create_context()?;
    let stream = owner.stream()?;
    {
        // SAFETY: both outlive this block, in which their own handles are not used.
        let borrowed = unsafe {
            Context::adopt(owner.as_raw(), Ownership::Borrowed)?
                .adopt_stream(stream.as_raw(), Ownership::Borrowed)
        }?;
        assert_eq!(borrowed.download(&borrowed.upload(&[1, 2])?)?, [1, 2]);
    }
    assert_eq!(stream.download(&stream.upload(&[3])?)?, [3]);
    Ok(())
}

#[test]
fn adopted_memory_is_ready_in_its_streams_order_and_its_owner_outlasts_the_work() -> Result<()> {
    struct Frees(u64, Context, #[allow(dead_code)] Arc<()>);
    impl Drop for Frees {
        fn drop(&mut self) {
            // SAFETY: the memory is ours.
            within(&self.1, || succeeds(unsafe { cuMemFree(self.0) }));
        }
    }
    let (rig, alive, mut address, mut raw) = (Rig::new()?, Arc::new(()), 0, null_mut());
    let mut to = rig.stream.zeros::<u32>(8)?;
    // SAFETY: the stream and the memory are new, and are handed over once the memory's fill is
    // queued.
    let adopted = unsafe {
        within(&rig.gpu, || {
            [cuMemAlloc(&mut address, 32), cuStreamCreate(&mut raw, 1)].map(succeeds)
        });
        let stream = rig.gpu.adopt_stream(raw, Ownership::Owned)?;
        assert_fails!(
            stream.adopt_memory::<u32, _>(address + 1, 1, ()),
            InvalidArgument,
            "no address"
        );
        rig.stall(&stream)?;
        within(&rig.gpu, || succeeds(cuMemsetD32Async(address, 21, 8, raw)));
        stream.adopt_memory::<u32, _>(address, 8, Frees(address, rig.gpu.clone(), alive.clone()))?
    };
    rig.add(&rig.stream, (&adopted, &adopted), &mut to, 8)?;
    drop(adopted);
    assert_eq!((Arc::strong_count(&alive), rig.stream.download(&to)?), (1, vec![42; 8]));
    Ok(())
}

#[test]
fn raw_handles_are_the_drivers() -> Result<()> {
    let rig = Rig::new()?;
    let (mut graph, ()) = rig.gpu.record(|_| Ok::<_, Error>(()))?;
    let (event, pool, mut function) = (rig.stream.record()?, rig.gpu.pool()?, null_mut());
    // SAFETY: the handles are alive, and none of the calls changes what it is given.
    within(&rig.gpu, || unsafe {
        succeeds(cuModuleGetFunction(&mut function, rig.module.as_raw(), c"sum".as_ptr()));
        succeeds(cuEventSynchronize(event.as_raw()));
        succeeds(cuGraphLaunch(graph.as_raw(), rig.stream.as_raw()));
        succeeds(lazy::cuMemPoolTrimTo(pool.as_raw(), usize::MAX));
    });
    assert_eq!(function, rig.sum.as_raw());
    // SAFETY: the graph is empty.
    unsafe { rig.stream.replay(&mut graph) }
}

#[test]
fn after_a_fork_the_error_says_so_and_the_parent_goes_on() -> Result<()> {
    let rig = Rig::new()?;
    let (buffer, pinned) = (rig.stream.upload(&[42u8])?, rig.gpu.pinned::<u8>(1)?);
    // SAFETY: the child takes no lock that another thread may hold, and leaves by `_exit`.
    let (child, mut status) = (unsafe { libc::fork() }, 0);
    if child == 0 {
        let errors = [Device::count().err(), rig.stream.synchronize().err(), pinned.read().err()];
        drop((buffer, pinned, rig));
        let is_forked = |error: &Option<Error>| matches!(error, Some(it @ Error::Forked { .. }) if it.to_string().contains("after fork"));
        // SAFETY: this only ends the process.
        unsafe { libc::_exit(errors.iter().filter(|error| is_forked(error)).count() as i32) };
    }
    // SAFETY: the call only writes its output.
    assert_eq!(unsafe { libc::waitpid(child, &mut status, 0) }, child);
    assert_eq!((status, rig.stream.download(&buffer)?), (3 << 8, vec![42]));
    Ok(())
}

#[test]
fn a_librarys_handle_is_destroyed_after_the_contexts_work_and_outside_any_capture() -> Result<()> {
    let (rig, (sender, receiver)) = (Rig::new()?, std::sync::mpsc::channel());
    let destroy = || {
        let (stream, sender) = (rig.stream.clone(), sender.clone());
        // SAFETY: the call asks only for a current context.
        let wait = || unsafe { cuda_sys::cuCtxSynchronize() };
        rig.gpu.destroy_when_idle(move || sender.send((stream.is_done().ok(), wait())).unwrap());
    };
    rig.stall(&rig.stream)?;
    destroy();
    assert_eq!(receiver.try_recv(), Ok((Some(true), cuda_sys::CUDA_SUCCESS)));
    rig.gpu.record(|stream| stream.lend((), |()| destroy()))?;
    assert_eq!(receiver.recv(), Ok((Some(true), cuda_sys::CUDA_SUCCESS)));
    Ok(())
}
