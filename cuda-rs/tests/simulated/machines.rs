//! Machines that are not at hand.

use std::os::fd::AsRawFd;

use cuda_rs::*;

use crate::common::{Rig, Sum, ptx};
use crate::control::alone;

#[test]
fn the_right_device_is_picked_among_several() {
    let machine = "m60,h100:compute_mode=prohibited,t4,orin,h100,h100";
    alone(&[("CUDA_SIM_DEVICES", machine)], || -> Result<()> {
        assert_eq!((Device::fastest()?.ordinal(), Device::integrated()?.ordinal()), (4, 3));
        let turing = Requirements::new().compute_capability(ComputeCapability::new(7, 5));
        assert_eq!(turing.first()?.ordinal(), 2);
        assert_eq!(turing.clone().memory(16 << 30).first()?.ordinal(), 3);
        assert_fails!(
            turing
                .feature(attribute::INTEGRATED)
                .feature(attribute::CONCURRENT_MANAGED_ACCESS)
                .first(),
            NoSuitableDevice,
            "device 0 (Simulated M60): its compute capability is 5.2, below 7.5",
            "device 1 (Simulated H100): its compute mode is prohibited",
            "device 3 (Simulated Orin): it lacks concurrent managed access\n",
        );
        assert_eq!(Device::by_uuid(Device::get(5)?.uuid()?)?.ordinal(), 5);
        assert_eq!(
            Device::by_pci_address(&Device::get(2)?.pci_address()?)?.name()?,
            "Simulated T4"
        );
        assert_fails!(Device::get(1)?.context(), Driver, "DEVICE_UNAVAILABLE");
        Ok(())
    });
}

#[test]
fn with_no_device_the_error_says_what_to_check() {
    alone(&[("CUDA_VISIBLE_DEVICES", "")], || {
        assert_fails!(Device::fastest(), Driver, "cuInit", "NO_DEVICE", "CUDA_VISIBLE_DEVICES");
    });
}

#[test]
fn two_devices_share_host_memory_and_refuse_each_others_own() {
    alone(&[("CUDA_SIM_DEVICES", "h100,t4,orin")], || -> Result<()> {
        let [first, second, third] = [0, 1, 2].map(|n| Rig::on(Device::get(n)?.context()?));
        let (first, second, third) = (first?, second?, third?);
        let (mut pinned, mut managed) = (first.gpu.pinned::<u32>(8)?, first.gpu.managed(8)?);
        first.stream.fill(&mut pinned, 21)?;
        second.add(&second.stream, (&pinned, &pinned), &mut managed, 8)?;
        // A kernel on the third locks the host out of all managed memory that it could reach.
        third.stall(&third.stream)?;
        assert_eq!(*managed.read()?, [42; 8]);

        let own = first.stream.zeros::<u32>(8)?;
        assert_fails!(second.stream.download(&own), Unreachable, "of device 0", "on device 1");
        assert_fails!(third.stream.download(&managed), Unreachable, "managed memory");
        assert_fails!(second.stream.alloc::<u8>(16 << 30), OutOfMemory);
        Ok(())
    });
}

#[test]
fn without_concurrent_managed_access_a_view_never_faults() {
    alone(&[("CUDA_SIM_DEVICES", "orin")], || -> Result<()> {
        let rig = Rig::new()?;
        let (busy, mut sum) = (rig.gpu.stream()?, rig.stream.zeros(8)?);
        rig.stall(&busy)?;
        let mut managed = rig.gpu.managed::<u32>(8)?;
        for round in 1..4 {
            managed.write()?.fill(round);
            rig.add(&rig.stream, (&managed, &managed), &mut sum, 8)?;
            rig.stall(&busy)?;
            let view = managed.read()?;
            assert_fails!(rig.add(&rig.stream, (&managed, &managed), &mut sum, 8), InUse, "view");
            assert_eq!((view[0], rig.stream.download(&sum)?[0]), (round, 2 * round));
            std::mem::forget(view);
        }
        assert_fails!(managed.atomics(), Unsupported, "concurrent managed access");
        let mut total = rig.module.global::<u64>("total")?;
        assert_fails!(total.atomics::<u64>(), Unsupported, "concurrent managed access");
        assert_eq!(total.get()?, 5);
        Ok(())
    });
}

#[test]
fn without_pools_memory_belongs_to_its_context_and_is_freed_after_its_work() {
    alone(&[("CUDA_SIM_DEVICES", "h100:memory_pools_supported=0")], || -> Result<()> {
        let rig = Rig::new()?;
        let (input, mut output) = (rig.stream.upload(&[21u32])?, rig.stream.zeros(1)?);
        rig.add(&rig.gpu.stream()?, (&input, &input), &mut output, 1)?;
        drop(input);
        assert_eq!(rig.stream.download(&output)?, [42]);
        let foreign = rig.gpu.device().create_context()?.stream()?;
        assert_fails!(foreign.download(&output), Unreachable, "another context");
        Ok(())
    });
}

#[test]
fn a_driver_that_cannot_tell_parameters_still_has_them_checked() {
    alone(&[("CUDA_SIM_HIDE", "cuFuncGetParamInfo")], || -> Result<()> {
        assert!(cuda_sys::lazy::symbol("cuFuncGetParamInfo").is_none());
        let module = Device::get(0)?.context()?.load_ptx(ptx())?;
        module.kernel::<Sum>("sum")?;
        assert_fails!(
            module.kernel::<(u8, [u32; 4], i16, u64)>("mixed"),
            SignatureMismatch,
            "offset 8"
        );
        Ok(())
    });
}

#[test]
fn ptx_that_is_newer_than_the_driver_gives_the_remedy() {
    alone(&[("CUDA_SIM_DRIVER_VERSION", "11.4")], || -> Result<()> {
        assert_eq!(driver_version()?, Version::new(11, 4));
        let loaded = Device::get(0)?.context()?.load_ptx(ptx());
        assert_fails!(loaded, Load, "UNSUPPORTED_PTX_VERSION", "Upgrade the driver", "7.4");
        Ok(())
    });
}

#[test]
fn what_the_device_or_the_driver_lacks_is_named() {
    let variables = [("CUDA_SIM_DEVICES", "m60,h100"), ("CUDA_SIM_HIDE", "cuMemPoolCreate")];
    alone(&variables, || -> Result<()> {
        let (old, new) = (Device::get(0)?.context()?, Device::get(1)?.context()?);
        let (stream, managed) = (old.stream()?, old.managed::<u8>(1)?);
        assert_fails!(old.create_pool(), Unsupported, "memory pools", "device 0");
        assert_fails!(old.growable::<u8>(1), Unsupported, "virtual memory management");
        assert_fails!(stream.prefetch(&managed, Location::Host), Unsupported, "concurrent managed");
        let map = TensorMap::new(stream.zeros::<f32>(4)?, &Tiling::new(&[4], &[4]));
        assert_fails!(map, Unsupported, "compute capability 9.0");
        assert_eq!(old.pageable(vec![7u8]).unwrap_err().value, [7]);
        assert_fails!(new.create_pool(), Outdated, "cuMemPoolCreate needs a driver for CUDA 11.2");
        Ok(())
    });
}

#[test]
fn what_the_pool_keeps_is_given_back_when_memory_runs_short() {
    alone(&[("CUDA_SIM_DEVICES", "h100:memory=64M")], || -> Result<()> {
        let gpu = Device::get(0)?.context()?;
        let (stream, other) = (gpu.stream()?, gpu.create_pool()?);
        gpu.pool()?.keep(usize::MAX)?;
        drop(stream.alloc::<u8>(40 << 20)?);
        stream.synchronize()?;
        assert_eq!(gpu.pool()?.statistics()?.reserved, 40 << 20);
        let _taken = stream.alloc_in::<u8>(&other, 40 << 20)?;
        assert_fails!(stream.alloc::<u8>(40 << 20), OutOfMemory);
        Ok(())
    });
}

#[test]
fn pageable_memory_is_uploaded_only_after_the_kernel_that_writes_it() {
    alone(&[("CUDA_SIM_DEVICES", "h100:pageable_memory_access=1")], || -> Result<()> {
        let rig = Rig::new()?;
        let (input, mut pageable) =
            (rig.stream.upload(&[21u32; 8])?, rig.gpu.pageable(vec![0; 8])?);
        rig.add(&rig.stream, (&input, &input), &mut pageable, 8)?;
        assert_eq!(rig.stream.download(&rig.stream.upload(&pageable)?)?, [42; 8]);
        Ok(())
    });
}

#[test]
fn atomics_over_a_mapped_file_need_the_hosts_page_tables() {
    struct Mapping(&'static mut [u32]);
    impl AsMut<[u32]> for Mapping {
        fn as_mut(&mut self) -> &mut [u32] {
            self.0
        }
    }
    let machine = "h100:pageable_memory_access=1,h100:pageable_memory_access=1:100=1";
    alone(&[("CUDA_SIM_DEVICES", machine)], || -> Result<()> {
        let map = || {
            let file = tempfile::tempfile().unwrap();
            file.set_len(4096).unwrap();
            let (access, fd) = (libc::PROT_READ | libc::PROT_WRITE, file.as_raw_fd());
            // SAFETY: the mapping is new, has the bytes, and is never unmapped.
            unsafe {
                let first = libc::mmap(std::ptr::null_mut(), 4096, access, libc::MAP_SHARED, fd, 0);
                Mapping(std::slice::from_raw_parts_mut(first.cast(), 1024))
            }
        };
        let (software, hardware) = (Device::get(0)?.context()?, Device::get(1)?.context()?);
        assert_fails!(software.pageable(map())?.atomics(), Unsupported, "mapped file");
        software.pageable(vec![0u32; 8])?.atomics()?;
        hardware.pageable(map())?.atomics().map(drop)
    });
}
