//! Copies between files and buffers, and read-only memory.

use std::fs;

use cuda_rs::*;

use crate::common::Rig;

/// A rig of its own, as the number of copy threads is its context's.
fn with_threads(threads: usize) -> Result<Rig> {
    let rig = Rig::on(Device::get(0)?.create_context()?)?;
    rig.gpu.set_copy_threads(threads).map(|()| rig)
}

#[test]
fn any_range_of_a_file_is_read_and_written_with_staging_or_without() -> Result<()> {
    let (folder, mut random) = (tempfile::tempdir().unwrap(), fastrand::Rng::with_seed(1));
    let [source, target] = ["in é.bin", "out.bin"].map(|name| folder.path().join(name));
    let words = Vec::from_iter((0..(19 << 17) + 9).map(|_| random.u64(..)));
    let data: &[u8] = bytemuck::cast_slice(&words);
    fs::write(&source, data).unwrap();
    for threads in [1, 4] {
        let rig = with_threads(threads)?;
        let other = rig.gpu.stream()?;
        for (offset, len) in [(0, 0), (5, 1), (3, (2 << 20) + 1), (7, data.len() - 7)] {
            let (mut buffer, expected) = (rig.stream.zeros::<u8>(len)?, &data[offset..][..len]);
            rig.stall(&other)?;
            let before = other.upload(&buffer)?;
            rig.stream.read_file(&source, offset as u64, &mut buffer)?;
            assert!(
                other.download(&buffer)? == expected && other.download(&before)? == vec![0; len]
            );

            fs::write(&target, "head and tail").unwrap();
            rig.stall(&other).and_then(|()| other.copy_within(&mut buffer, len / 2.., 0))?;
            rig.stream.write_file(&buffer, &target, 4)?;
            let tail = b"head and tail".get(4 + len..).unwrap_or_default();
            assert!(
                fs::read(&target).unwrap()
                    == [b"head", &other.download(&buffer)?[..], tail].concat()
            );
        }
        let mut pinned = rig.gpu.pinned::<u64>(1 << 19)?;
        rig.stream.read_file(&source, 8, &mut pinned)?;
        assert!(*pinned.read()? == words[1..][..1 << 19]);
        let new = rig.stream.alloc::<u64>(2)?.read_file(&rig.stream, &source, 0)?;
        assert_eq!(other.download(&new)?, words[..2]);
    }
    Ok(())
}

#[test]
fn a_file_that_fails_is_named_and_leaves_the_buffer_usable() -> Result<()> {
    const LEN: usize = 20 << 20;
    let (folder, rig) = (tempfile::tempdir().unwrap(), with_threads(4)?);
    let (stream, short) = (&rig.stream, folder.path().join("short.bin"));
    let mut buffer = stream.alloc(LEN)?.fill(stream, 7u8)?;
    fs::write(&short, [1; 10]).unwrap();
    assert_fails!(stream.read_file(&short, 4, &mut buffer), File, "short.bin", "has 10 bytes");
    assert_fails!(stream.read_file(folder.path().join("absent"), 0, &mut buffer), File, "absent");
    assert_fails!(stream.read_file(&short, u64::MAX, &mut buffer), InvalidArgument);
    assert_fails!(stream.write_file(&buffer, folder.path(), 0), File);
    // These open, and fail only once the threads have started.
    assert_fails!(stream.read_file(folder.path(), 0, &mut buffer), File);
    if cfg!(target_os = "linux") {
        assert_fails!(stream.read_file("/dev/null", 0, &mut buffer), File);
        assert_fails!(stream.write_file(&buffer, "/dev/full", 0), File, "space");
    }
    assert!(stream.download(&buffer)? == vec![7; LEN]);
    Ok(())
}

#[test]
fn read_only_memory_can_be_registered() -> Result<()> {
    // The loader maps this from the program's file, with no right to write.
    static TABLE: [u32; 4096] = [21; 4096];
    let rig = Rig::new()?;
    let (table, mut sum) = (rig.gpu.register_read_only(&TABLE)?, rig.stream.zeros(2)?);
    rig.add(&rig.stream, (&table, &table.slice(9..)?), &mut sum, 2)?;
    assert_eq!(rig.stream.download(&sum)?, [42, 42]);
    assert_eq!(rig.stream.download(&rig.stream.upload(&table)?)?, *table.read()?);
    Ok(())
}
