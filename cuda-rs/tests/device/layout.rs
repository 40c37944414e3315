//! Memory that is split, grown, pitched, registered or moved.

use cuda_rs::*;

use crate::common::{Rig, succeeds, within};

#[test]
fn parts_wait_for_the_whole_and_not_for_each_other() -> Result<()> {
    let rig = Rig::new()?;
    let (other, mut whole) = (rig.gpu.stream()?, rig.stream.zeros::<u32>(6)?);
    rig.stall(&rig.stream)?;
    rig.stream.fill(&mut whole, 1)?;
    let (mut left, rest) = whole.split_at(2)?;
    let (mut middle, right) = rest.split_at(2)?;
    rig.while_held(&rig.stream, || {
        rig.stream.fill(&mut left, 2)?;
        other.fill(&mut middle.slice_mut(1..)?, 3)?;
        other.download(&middle).map(|middle| assert_eq!(middle, [1, 3]))
    })?;
    let (left, right) = left.join(right).unwrap_err().value;
    assert_eq!(other.download(&left.join(middle)?.join(right)?)?, [2, 2, 1, 3, 1, 1]);
    Ok(())
}

#[test]
fn a_buffer_that_cannot_be_split_is_handed_back() -> Result<()> {
    let Rig { gpu, stream, .. } = Rig::new()?;
    let Refused { error, value: mut buffer, .. } = stream.upload(&[1, 2])?.split_at(3).unwrap_err();
    assert!(matches!(error, Error::OutOfRange { .. }));
    let graph = gpu.record(|stream| stream.fill(&mut buffer, 0))?;
    let refused = buffer.split_at(1).unwrap_err();
    assert!(refused.to_string().contains("a recorded graph uses"));
    drop(graph);
    let (none, all) = refused.value.split_at(0)?;
    assert_eq!((none.len(), stream.download(&all)?), (0, vec![1, 2]));
    assert_fails!(all.join(stream.zeros(1)?), InvalidArgument, "one buffer");
    Ok(())
}

#[test]
fn a_buffer_grows_in_place_under_its_work() -> Result<()> {
    const LEN: usize = 600_000;
    let rig = Rig::new()?;
    let (mut buffer, mut sum) = (rig.gpu.growable::<u32>(1 << 28)?, rig.stream.zeros(200_000)?);
    buffer.resize(&rig.stream, 3, 1)?;
    let address = buffer.address();
    rig.stall(&rig.stream)?;
    rig.stream.fill(&mut buffer, 2)?;
    buffer.resize(&rig.gpu.stream()?, LEN, 21)?;
    assert_fails!(buffer.resize(&rig.stream, (1 << 28) + 1, 0), OutOfRange);
    assert_eq!((buffer.address(), buffer.len()), (address, LEN));
    assert_eq!(rig.stream.download(&buffer.slice(2..4)?)?, [2, 21]);

    // This reads across the place where two mappings meet.
    let tail = buffer.slice(LEN - 200_000..)?;
    rig.stall(&rig.stream)?;
    rig.add(&rig.stream, (&tail, &tail), &mut sum, 200_000)?;
    drop(buffer);
    assert!(rig.stream.download(&sum)?.iter().all(|&x| x == 42));
    Ok(())
}

#[test]
fn boxes_are_copied_between_every_kind_of_memory() -> Result<()> {
    let Rig { gpu, stream, .. } = Rig::new()?;
    let mut random = fastrand::Rng::with_seed(1);
    for _ in 0..40 {
        let [x, y, z] = [(); 3].map(|()| random.usize(1..6));
        let [from, middle, to] = [(); 3].map(|()| (x + random.usize(..4), y + random.usize(..3)));
        let pitch = |(row, rows)| Pitch::rows(row).planes(rows);
        let places = |(row, rows): (usize, usize)| {
            (0..x * y * z).map(move |i| (i / x / y * rows + i / x % y) * row + i % x)
        };
        let len = |side| places(side).next_back().unwrap() + 1;
        let extent = (x as u32, y as u32, z as u32);

        let source: Vec<u16> = (0..len(from)).map(|_| random.u16(1..)).collect();
        let (mut first, mut second) = (stream.zeros(len(middle))?, stream.zeros(len(from))?);
        let (mut pinned, mut result) = (gpu.pinned(len(middle))?, vec![0; len(to)]);
        stream.copy_pitched((&source, pitch(from)), (&mut first, pitch(middle)), extent)?;
        stream.copy_pitched((&first, pitch(middle)), (&mut second, pitch(from)), extent)?;
        stream.copy_pitched((&second, pitch(from)), (&mut pinned, pitch(middle)), extent)?;
        stream.copy_pitched((&pinned, pitch(middle)), (&mut result, pitch(to)), extent)?;
        let mut expected = vec![0; len(to)];
        places(from).zip(places(to)).for_each(|(from, to)| expected[to] = source[from]);
        assert_eq!(result, expected);

        let short =
            stream.copy_pitched((&source[1..], pitch(from)), (&mut first, pitch(middle)), extent);
        assert_fails!(short, OutOfRange);
    }
    let copy = |pitch, extent: (u32, u32, u32)| {
        stream.copy_pitched((&[0u8; 8], pitch), (&mut [0; 8], pitch), extent)
    };
    assert_fails!(copy(Pitch::rows(1), (2, 1, 1)), InvalidArgument, "do not fit");
    assert_fails!(copy(Pitch::rows(1).planes(usize::MAX), (1, 1, 3)), OutOfRange);
    assert_eq!(gpu.device().pitch_for::<[f32; 3]>(130)?.row() * 12 % 512, 0);
    copy(Pitch::rows(0), (0, 1, 1))
}

#[test]
fn registered_memory_is_pinned_where_it_is_beside_its_neighbours() -> Result<()> {
    let rig = Rig::new()?;
    let [a, b, mut neighbour] = [20u32, 22, 0].map(|n| vec![n; 4]);
    let address = a.as_ptr() as u64;
    let (a, b, mut sum) =
        (rig.gpu.register(a)?, rig.gpu.register(b.into_boxed_slice())?, rig.gpu.register([0; 4])?);
    assert_eq!(
        (a.address(), rig.gpu.pointer_info(&a)?.unwrap().kind),
        (address, MemoryKind::Pinned)
    );
    rig.stall(&rig.stream)?;
    rig.add(&rig.stream, (&a, &b), &mut sum, 4)?;
    drop(a);
    rig.stream.copy(&rig.stream.upload(&sum)?, &mut neighbour)?;
    assert_eq!((neighbour, rig.stream.download(&b)?), (vec![42; 4], vec![22; 4]));
    assert!(rig.gpu.register(Vec::<u8>::new())?.read()?.is_empty());
    Ok(())
}

#[test]
fn the_driver_takes_note_of_prefetches_and_advice() -> Result<()> {
    use cuda_sys::*;

    let Rig { gpu, stream, .. } = Rig::new()?;
    let (managed, here) = (gpu.managed::<u8>(1 << 16)?, Location::Device(gpu.device()));
    let ask = |name| {
        let mut value = 99i32;
        let (answer, address) = ((&raw mut value).cast(), managed.address());
        // SAFETY: the call writes one `int`.
        succeeds(within(&gpu, || unsafe {
            cuMemRangeGetAttribute(answer, 4, name, address, 1 << 16)
        }));
        value
    };
    for (advice, name, expected) in [
        (Advice::ReadMostly(true), CU_MEM_RANGE_ATTRIBUTE_READ_MOSTLY, 1),
        (Advice::ReadMostly(false), CU_MEM_RANGE_ATTRIBUTE_READ_MOSTLY, 0),
        (
            Advice::PreferredLocation(Some(Location::Host)),
            CU_MEM_RANGE_ATTRIBUTE_PREFERRED_LOCATION,
            -1,
        ),
        (Advice::PreferredLocation(None), CU_MEM_RANGE_ATTRIBUTE_PREFERRED_LOCATION, -2),
        (Advice::AccessedBy(here, true), CU_MEM_RANGE_ATTRIBUTE_ACCESSED_BY, 0),
        (Advice::AccessedBy(here, false), CU_MEM_RANGE_ATTRIBUTE_ACCESSED_BY, -2),
    ] {
        gpu.advise(&managed, advice)?;
        assert_eq!(ask(name), expected, "{advice:?}");
    }
    for (location, expected) in [(here, 0), (Location::Host, -1)] {
        stream.prefetch(&managed, location).and_then(|()| stream.synchronize())?;
        assert_eq!(ask(CU_MEM_RANGE_ATTRIBUTE_LAST_PREFETCH_LOCATION), expected);
    }
    assert_fails!(stream.prefetch(&gpu.pinned::<u8>(1)?, here), InvalidArgument, "only managed");
    Ok(())
}

#[test]
fn a_tensor_map_that_breaks_a_rule_is_told_which() -> Result<()> {
    let buffer = Rig::new()?.stream.zeros::<f32>(64)?;
    let map = |start, tiling: Tiling| {
        Ok::<_, Error>(TensorMap::new(buffer.slice(start..)?, &tiling).map(drop)?)
    };
    let square = || Tiling::new(&[8, 8], &[4, 4]);
    for (tiling, rule) in [
        (Tiling::new(&[], &[]), "one to five"),
        (Tiling::new(&[8, 8], &[4]), "for each dimension"),
        (Tiling::new(&[8, 0], &[4, 4]), "1 to 2^32"),
        (Tiling::new(&[8, 8], &[4, 257]), "1 to 256"),
        (Tiling::new(&[8, 8], &[3, 4]), "tile's rows"),
        (Tiling::new(&[7, 8], &[4, 4]), "strides that are"),
        (square().strides(&[4]), "span the dimension"),
        (Tiling::new(&[64], &[16]).swizzle(32), "swizzle"),
        (square().l2_promotion(1), "L2"),
    ] {
        assert_fails!(map(0, tiling), InvalidArgument, rule);
    }
    assert_fails!(map(1, square()), InvalidArgument, "aligned");
    assert_fails!(map(4, square()), OutOfRange);
    let ragged = TensorMap::new(buffer.slice(..5)?, &Tiling::new(&[5], &[8]));
    assert_fails!(ragged, InvalidArgument, "rounded up to 16 bytes");
    Ok(())
}
