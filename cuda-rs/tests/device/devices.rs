use cuda_rs::attribute::Attribute;
use cuda_rs::*;

use crate::common::Rig;

#[test]
fn a_device_describes_itself() -> Result<()> {
    let device = Device::get(0)?;
    assert!(!device.name()?.is_empty() && device.total_memory()? > 1 << 30);
    assert!(device.compute_capability()?.architecture_name().is_some());
    assert_eq!(device.attribute(attribute::WARP_SIZE)?, 32);
    assert_eq!(device.attribute(Attribute::from_number(10))?, 32);
    assert!(device.attribute(attribute::UNIFIED_ADDRESSING)?);
    assert!(driver_version()? >= Version::new(11, 0));
    assert!(device.context()?.free_memory()? <= device.total_memory()?);
    assert_fails!(device.attribute(Attribute::from_number(9999)), Driver, "INVALID_VALUE");
    Ok(())
}

#[test]
fn a_device_is_found_by_each_of_its_names() -> Result<()> {
    for device in Device::all()? {
        assert_eq!(Device::get(device.ordinal())?, device);
        assert_eq!(Device::by_uuid(device.uuid()?.to_string().parse()?)?, device);
        assert_eq!(Device::by_uuid(device.uuid_string()?.parse()?)?, device);
        assert_eq!(Device::by_pci_address(&device.pci_address()?.to_lowercase())?, device);
    }
    assert!(Device::all()?.contains(&Device::fastest()?));
    Ok(())
}

#[test]
fn a_device_that_is_not_there_is_named() {
    assert_fails!(Device::get(77), NoSuchDevice, "77");
    assert_fails!(Device::get(usize::MAX), NoSuchDevice);
    assert_fails!(Device::by_uuid(Uuid([0xab; 16])), NoSuchDevice, "GPU-abababab");
    assert_fails!(Device::by_pci_address("ffff:ff:1f.7"), NoSuchDevice, "ffff:ff:1f.7");
    let impossible = Requirements::new().compute_capability(ComputeCapability::new(99, 0));
    assert_fails!(impossible.memory(1 << 60).fastest(), NoSuitableDevice, "below 99.0", "bytes");
}

#[test]
fn the_primary_context_is_shared_and_a_created_one_is_not() -> Result<()> {
    let device = Device::get(0)?;
    assert_eq!(device.context()?, device.context()?);
    assert_ne!(device.create_context()?, device.context()?);
    Ok(())
}

#[test]
fn another_librarys_context_stays_current() -> Result<()> {
    let current = || {
        let mut context = std::ptr::null_mut();
        // SAFETY: the call only writes its output.
        assert_eq!(unsafe { cuda_sys::cuCtxGetCurrent(&mut context) }, cuda_sys::CUDA_SUCCESS);
        context
    };
    // To a context of our own, the primary one is as foreign as any.
    let primary = Rig::new()?;
    let before = current();
    assert!(!before.is_null());
    let own = Rig::on(primary.gpu.device().create_context()?)?;
    assert_eq!(current(), before);
    assert_eq!(own.stream.download(&own.stream.upload(&[7u8])?)?, [7]);
    assert!(own.stream.alloc::<u8>(1 << 50).is_err());
    drop(own);
    assert_eq!(current(), before);
    Ok(())
}

#[test]
fn events_order_streams_and_take_time() -> Result<()> {
    let rig = Rig::new()?;
    let (other, start) = (rig.gpu.stream()?, rig.stream.record()?);
    rig.stall(&rig.stream)?;
    let end = rig.stream.record()?;
    other.wait_for(&end)?;
    other.synchronize()?;
    assert!(end.is_done()? && other.is_done()?);
    assert!(end.elapsed_since(&start)?.as_millis() >= 29);
    assert!(start.elapsed_since(&end)?.is_zero());

    rig.while_held(&rig.stream, || {
        assert!(!rig.stream.is_done()? && !rig.stream.record()?.is_done()?);
        Ok(())
    })
}
