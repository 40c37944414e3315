use std::fmt::Debug;
use std::sync::atomic::Ordering::Relaxed;

use cuda_rs::*;

use crate::common::Rig;

#[test]
fn elements_survive_every_kind_of_memory() -> Result<()> {
    let Rig { gpu, stream, .. } = Rig::new()?;
    let numbers: Vec<u64> = (0..10_000).map(|i| i * i).collect();
    let (mut pinned, mut managed) = (gpu.pinned(numbers.len())?, gpu.managed(numbers.len())?);
    assert!(pinned.read()?.iter().chain(&*managed.read()?).all(|&zero| zero == 0));

    stream.copy(&stream.upload(&stream.upload(&numbers)?)?, &mut pinned)?;
    stream.copy(&pinned, &mut managed)?;
    assert_eq!(*pinned.read()?, numbers);
    assert_eq!(*managed.read()?, numbers);
    assert_eq!(stream.download(&managed)?, numbers);
    Ok(())
}

#[test]
fn an_empty_buffer_is_valid() -> Result<()> {
    let rig = Rig::new()?;
    let (mut on_device, mut pinned) = (rig.stream.zeros::<u32>(0)?, rig.gpu.pinned::<u32>(0)?);
    rig.stream.copy(&pinned, &mut on_device)?;
    rig.add(&rig.stream, (&pinned, &rig.gpu.managed(0)?), &mut on_device, 0)?;
    assert!(rig.stream.download(&on_device.slice(..)?)?.is_empty());
    assert!(pinned.write()?.is_empty() && pinned.atomics()?.is_empty());
    rig.stream.synchronize()
}

#[test]
fn a_fill_sets_its_slice_and_nothing_else() -> Result<()> {
    fn check<T: Pod + PartialEq + Debug>(stream: &Stream, value: T) -> Result<()> {
        for (start, end) in [(0, 1), (1, 4), (3, 1000), (5, 5)] {
            let mut buffer = stream.zeros::<T>(1001)?;
            stream.fill(&mut buffer.slice_mut(start..end)?, value)?;
            let mut expected = vec![T::zeroed(); 1001];
            expected[start..end].fill(value);
            assert_eq!(stream.download(&buffer)?, expected);
        }
        Ok(())
    }
    let stream = Rig::new()?.stream;
    check(&stream, 7u8)?;
    check(&stream, 0x0102u16)?;
    check(&stream, 1.5f32)?;
    check(&stream, -1i64)?;
    check(&stream, 0.1f64)?;
    check(&stream, [1u8, 2, 3])?;
    check(&stream, [1u16, 2, 3])?;
    check(&stream, [1u32, 2, 3, 4, 5])
}

#[test]
fn host_memory_is_filled_and_copied_in_stream_order() -> Result<()> {
    let rig = Rig::new()?;
    for mut buffer in [rig.gpu.pinned(100)?, rig.gpu.managed(100)?] {
        rig.stall(&rig.stream)?;
        rig.stream.fill(&mut buffer, [1u32, 2, 3])?;
        assert_eq!(*buffer.read()?, [[1, 2, 3]; 100]);
        rig.stall(&rig.stream)?;
        rig.stream.fill(&mut buffer, [7; 3])?;
        assert_eq!(rig.stream.download(&buffer)?, [[7; 3]; 100]);
    }
    Ok(())
}

#[test]
fn slices_nest_and_keep_within_their_buffer() -> Result<()> {
    let stream = Rig::new()?.stream;
    let mut buffer = stream.upload(&[0, 1, 2, 3, 4, 5])?;
    stream.copy(&[8, 9], &mut buffer.slice_mut(2..)?.slice_mut(1..=2)?)?;
    assert_eq!(stream.download(&buffer.slice(1..)?.slice(..5)?)?, [1, 2, 8, 9, 5]);
    assert_fails!(buffer.slice(..7), OutOfRange, "0..7", "6 elements");
    assert_fails!(buffer.slice(7..), OutOfRange);
    assert_fails!(buffer.slice(..=usize::MAX), OutOfRange);
    assert_fails!(buffer.slice(..3)?.slice(..4), OutOfRange);
    Ok(())
}

#[test]
fn bad_sizes_are_refused_and_lose_nothing() -> Result<()> {
    #[derive(Clone, Copy, Debug, bytemuck::Pod, bytemuck::Zeroable)]
    #[repr(C, align(512))]
    struct Page([u8; 512]);

    let Rig { gpu, stream, .. } = Rig::new()?;
    let mut buffer = stream.upload(&[1u32, 2, 3])?;
    assert_fails!(stream.alloc::<u32>(usize::MAX / 2), SizeOverflow, "4 bytes");
    assert_fails!(gpu.pinned::<u8>(usize::MAX), SizeOverflow);
    assert_fails!(gpu.managed::<u64>(1 << 61), SizeOverflow);
    assert_fails!(stream.zeros::<u8>(1 << 42), OutOfMemory, "4398046511104 bytes");
    assert_fails!(stream.zeros::<()>(1), InvalidArgument, "no size");
    assert_fails!(stream.alloc::<Page>(1), InvalidArgument, "aligned");
    assert_fails!(stream.copy(&[9, 9], &mut buffer), LengthMismatch, "2", "3");
    assert_fails!(stream.copy(&buffer, &mut [0; 4]), LengthMismatch);
    assert_eq!(stream.download(&buffer)?, [1, 2, 3]);
    Ok(())
}

#[test]
fn a_copy_has_done_with_a_borrowed_slice_even_if_it_is_pinned() -> Result<()> {
    let rig = Rig::new()?;
    let (mut pinned, mut buffer) = (rig.gpu.pinned::<u32>(64)?, rig.stream.zeros(64)?);
    let mut view = pinned.write()?;
    view.fill(1);
    rig.stall(&rig.stream)?;
    rig.stream.copy(&*view, &mut buffer)?;
    view.fill(2);
    rig.stall(&rig.stream)?;
    rig.stream.copy(&buffer, &mut *view)?;
    assert_eq!(*view, [1; 64]);
    Ok(())
}

#[test]
fn atomics_are_lent_exactly_where_the_device_allows() -> Result<()> {
    let rig = Rig::new()?;
    let count: Kernel<(Atomic<u32>,)> = rig.module.kernel("count")?;
    for (buffer, feature) in [
        (rig.gpu.managed(1), attribute::CONCURRENT_MANAGED_ACCESS),
        (rig.gpu.pinned(1), attribute::HOST_NATIVE_ATOMICS),
        (rig.gpu.register(vec![0]).map_err(Error::from), attribute::HOST_NATIVE_ATOMICS),
        (rig.gpu.pageable(vec![0]).map_err(Error::from), attribute::PAGEABLE_MEMORY_ACCESS),
    ] {
        let total = buffer.and_then(|mut buffer| {
            let cells = buffer.atomics()?;
            for stream in [&rig.stream, &rig.gpu.stream()?] {
                // SAFETY: each thread adds to the one cell, atomically.
                unsafe { stream.launch(&count, LaunchConfig::new(4, 250), (&cells,)) }?;
            }
            (0..1000).for_each(|_| _ = cells[0].fetch_add(1, Relaxed));
            drop(cells);
            Ok(buffer.read()?[0])
        });
        match rig.gpu.device().attribute(feature)? {
            true => assert_eq!(total?, 3000),
            false => assert_fails!(total, Unsupported, "device 0 lacks"),
        }
    }
    Ok(())
}

#[test]
fn the_driver_tells_what_an_address_is() -> Result<()> {
    let Rig { gpu, stream, .. } = Rig::new()?;
    let (device, pinned, managed) =
        (stream.zeros::<u8>(100)?, gpu.pinned::<u8>(100)?, gpu.managed::<u8>(100)?);
    for (address, kind) in [
        (device.address(), MemoryKind::Device),
        (pinned.address(), MemoryKind::Pinned),
        (managed.address(), MemoryKind::Managed),
    ] {
        // SAFETY: the buffer is alive.
        let info = unsafe { gpu.pointer_info_at(address + 10) }?.unwrap();
        assert_eq!((info.kind, info.ordinal), (kind, 0));
        assert_eq!(info.host_address, (kind != MemoryKind::Device).then_some(address + 10));
        assert!(info.range.start <= address && address + 100 <= info.range.end, "{info:?}");
    }
    assert_eq!(gpu.pointer_info(&managed.slice(5..)?)?.unwrap().kind, MemoryKind::Managed);
    assert_eq!(gpu.pointer_info(&device.slice(100..)?)?, None);
    // SAFETY: no memory was ever there.
    assert_eq!(unsafe { gpu.pointer_info_at(16) }?, None);
    Ok(())
}

#[test]
fn debug_shows_a_handle_in_a_line() -> Result<()> {
    let rig = Rig::new()?;
    let mut buffer = rig.stream.zeros::<u32>(3)?;
    let (graph, ()) = rig.gpu.record(|stream| stream.fill(&mut buffer, 1))?;
    let (event, pinned) = (rig.stream.record()?, rig.gpu.pinned::<u8>(1)?);
    let all: [&dyn std::fmt::Debug; 7] =
        [&rig.gpu, &rig.stream, &rig.module, &buffer, &pinned, &event, &graph];
    for text in all.map(|handle| format!("{handle:?}")) {
        assert!(text.len() < 200, "{text}");
    }
    assert!(format!("{buffer:?}").contains(&format!("{:#x}", buffer.address())));
    Ok(())
}

#[test]
fn a_wide_fill_of_any_size_and_alignment_keeps_to_its_bounds() -> Result<()> {
    fn fill<const N: usize>(rig: &Rig, random: &mut fastrand::Rng, bytes: usize) -> Result<()> {
        let value: [u8; N] = std::array::from_fn(|_| random.u8(1..));
        let (before, len) = (random.usize(1..20), bytes / N + random.usize(1..20));
        let mut expected = vec![[0; N]; before + len + 20];
        let (stream, range) = (&rig.stream, before..before + len);
        let (mut direct, mut recorded) = (stream.upload(&expected)?, stream.upload(&expected)?);
        let mut pinned = rig.gpu.pinned(expected.len())?;
        expected[range.clone()].fill(value);
        rig.gpu.synchronize().and_then(|()| stream.synchronize())?;

        stream.fill(&mut direct.slice_mut(range.clone())?, value)?;
        stream.fill(&mut pinned.slice_mut(range.clone())?, value)?;
        let fill = |stream: &Stream| stream.fill(&mut recorded.slice_mut(range)?, value);
        // SAFETY: the graph has no launch of ours.
        unsafe { stream.replay(&mut rig.gpu.record(fill)?.0) }?;
        assert!(stream.download(&direct)? == expected, "{len} of {N} bytes");
        assert!(*pinned.read()? == expected, "{len} of {N} bytes, pinned");
        assert!(stream.download(&recorded)? == expected, "{len} of {N} bytes, recorded");
        Ok(())
    }
    let (rig, random) =
        (Rig::on(Device::get(0)?.create_context()?)?, &mut fastrand::Rng::with_seed(2));
    // The first two are spread by copies. The third loads the kernel, which spreads the rest.
    for bytes in [10, 20_000, 200_000, 20_000, 10] {
        fill::<3>(&rig, random, bytes)?;
        fill::<8>(&rig, random, bytes)?;
        fill::<12>(&rig, random, bytes)?;
        fill::<17>(&rig, random, bytes)?;
        fill::<256>(&rig, random, bytes)?;
    }
    Ok(())
}

#[test]
fn pinned_memory_from_the_pool_is_zeroed_again() -> Result<()> {
    let gpu = Device::get(0)?.create_context()?;
    let mut first = gpu.pinned::<u8>(100_000)?;
    first.write()?.fill(7);
    let address = first.address();
    drop(first);
    let second = gpu.pinned::<u8>(100_001)?;
    assert_eq!(second.address(), address);
    assert!(second.read()?.iter().all(|&byte| byte == 0));
    Ok(())
}
