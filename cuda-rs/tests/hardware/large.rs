//! Sizes that do not fit in 32 bits, which the driver's `size_t` fields do not all honour.

use cuda_rs::*;

use crate::common::Rig;

const LEN: usize = (1 << 32) + (1 << 20);

/// Elements around every place where a 31-bit or 32-bit count would wrap.
fn samples<T: Pod>(stream: &Stream, buffer: &DeviceBuffer<T>) -> Result<Vec<T>> {
    let len = buffer.len();
    let places = [0, 1 << 20, len / 4, (1 << 31) % len, (1 << 32) % len, len / 2 + 1, len - 1];
    places.into_iter().map(|at| Ok(stream.download(&buffer.slice(at..=at)?)?[0])).collect()
}

#[test]
#[ignore = "needs a real GPU"]
fn fills_and_copies_of_over_4_gib_reach_every_byte() -> Result<()> {
    let Rig { gpu, stream, .. } = &Rig::new()?;
    // An odd start makes the driver set single bytes.
    let (mut from, mut to) = (stream.zeros::<u8>(LEN + 1)?.split_at(1)?.1, stream.zeros(LEN)?);
    stream.fill(&mut from, 1).and_then(|()| stream.copy(&from, &mut to))?;
    assert_eq!(samples(stream, &to)?, [1; 7]);

    let record = |it: &Stream| it.fill(&mut from, 2).and_then(|()| it.copy(&from, &mut to));
    // SAFETY: the graph has no launch.
    unsafe { stream.replay(&mut gpu.record(record)?.0) }?;
    assert_eq!([samples(stream, &from)?, samples(stream, &to)?], [[2; 7]; 2]);

    drop((from, to));
    stream.synchronize()?;
    let wide = stream.alloc(LEN / 3)?.fill(stream, [1u8, 2, 3])?;
    assert_eq!(samples(stream, &wide)?, [[1, 2, 3]; 7]);
    Ok(())
}

#[test]
#[ignore = "needs a real GPU"]
fn a_box_may_span_2_to_the_32_rows() -> Result<()> {
    let Rig { stream, .. } = &Rig::new()?;
    let mut volume = stream.zeros::<u8>(2 * LEN)?;
    for rows in [1 << 30, 1 << 31, (1 << 32) + 3] {
        let planes = (2 * LEN - 2) / rows + 1;
        let values = Vec::from_iter((0..2 * planes).map(|n| (n + rows % 251) as u8 | 128));
        let (packed, spread) = (Pitch::rows(1), Pitch::rows(1).planes(rows));
        let (extent, mut back) = ((1, 2, planes as u32), stream.zeros(values.len())?);
        stream.copy_pitched((&stream.upload(&values)?, packed), (&mut volume, spread), extent)?;
        for (plane, values) in values.chunks(2).enumerate() {
            let found = stream.download(&volume.slice(plane * rows..plane * rows + 2)?)?;
            assert_eq!(found, values, "plane {plane} of {rows} rows");
        }
        stream.copy_pitched((&volume, spread), (&mut back, packed), extent)?;
        assert_eq!(stream.download(&back)?, values);
    }

    // Rows with no gaps, which the driver may merge into one.
    let (mut from, mut to) = volume.split_at(LEN)?;
    for (value, extent) in [(1, (1, 1 << 16, (1 << 16) + 16)), (2, (1 << 20, (1 << 12) + 1, 1))] {
        let pitch = Pitch::rows(extent.0 as usize);
        stream.fill(&mut from, value)?;
        stream.copy_pitched((&from, pitch), (&mut to, pitch), extent)?;
        assert_eq!(samples(stream, &to)?, [value; 7]);
    }
    Ok(())
}

#[test]
#[ignore = "needs a real GPU"]
fn a_texture_that_is_too_large_is_refused() -> Result<()> {
    let Rig { stream, .. } = &Rig::new()?;
    let buffer = Texture::linear(stream.zeros::<u8>(LEN)?).unwrap_err().value;
    let pitch = Pitch::rows((1 << 32) + 512);
    assert!(Texture::pitched(buffer, pitch, (16, 2), Sampling::new()).is_err());
    Ok(())
}

#[test]
#[ignore = "needs a real GPU"]
fn ptx_at_the_limits_loads_from_a_small_stack() {
    let start = ".version 7.0\n.target sm_70\n.address_size 64\n";
    let chain = (1..5000).map(|n| format!(".global .u64 g{n} = g{};\n", n - 1));
    for body in [
        format!(".global .u32 x{} = {}1{};", "[1]".repeat(256), "{".repeat(256), "}".repeat(256)),
        format!(".entry k() {}ret;{}", "{".repeat(1000), "}".repeat(1000)),
        format!(".global .u32 x = {}1{};", "(".repeat(1000), ")".repeat(1000)),
        format!(".global .u64 g0;\n{}", String::from_iter(chain)),
    ] {
        let load = move || Device::get(0)?.context()?.load_ptx(format!("{start}{body}")).map(drop);
        let loaded = std::thread::Builder::new().stack_size(256 << 10).spawn(load).unwrap().join();
        // The driver may refuse the text, but it must not be ours that does, nor may it crash.
        assert!(matches!(loaded.unwrap(), Ok(()) | Err(Error::Load { .. })));
    }
}
