//! A fault ends the use of the device for the whole process, so this test has one to itself.

mod common;

use common::{ONE, Rig};
use cuda_rs::*;

#[test]
fn after_a_fault_the_first_error_is_reported_and_everything_drops_quietly() -> Result<()> {
    let rig = Rig::new()?;
    let (other, store) = (rig.gpu.stream()?, rig.module.kernel::<(u64,)>("store")?);
    let (mut device, mut pinned) = (rig.stream.zeros::<u32>(9)?, rig.gpu.pinned::<u32>(9)?);
    let (mut managed, global) = (rig.gpu.managed::<u32>(9)?, rig.module.global::<u32>("factor")?);
    (0..20).try_for_each(|_| rig.stall(&rig.stream))?;
    // SAFETY: nothing lies at this address, so the store harms nothing but the context.
    unsafe { rig.stream.launch(&store, ONE(), (16,)) }?;
    rig.add(&rig.stream, (&pinned, &managed), &mut device, 9)?;
    let event = rig.stream.record()?;
    let (done, (ran, was_run)) = (rig.stream.done(), std::sync::mpsc::channel());
    rig.stream.callback(move || ran.send(()).unwrap())?;

    let errors = [
        common::block_on(done).err(),
        common::block_on(event.done()).err(),
        other.download(&device).err(),
        rig.stream.synchronize().err(),
        event.synchronize().err(),
        pinned.write().err(),
        managed.write().err(),
        global.get().err(),
        other.zeros::<u8>(1).err(),
        rig.stall(&other).err(),
    ];
    for error in errors.map(|error| error.expect("a call after the fault succeeded")) {
        assert_eq!(error.code(), Some(Code::ILLEGAL_ADDRESS), "{error}");
        assert!(error.to_string().contains("compute-sanitizer"), "{error}");
    }
    assert!(was_run.recv().is_err(), "a callback ran after the fault");
    Ok(())
}
