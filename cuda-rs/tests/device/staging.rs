//! Large copies of ordinary memory.

use cuda_rs::*;

use crate::common::Rig;

#[test]
fn staged_copies_of_any_size_and_alignment_keep_to_their_bounds() -> Result<()> {
    const MOST: usize = 40 << 20;
    let rig = Rig::on(Device::get(0)?.create_context()?)?;
    let mut data = vec![0u8; MOST + 200];
    fastrand::Rng::with_seed(0).fill(&mut data);
    rig.gpu.set_copy_threads(5)?;
    // The threads compete for the one ring, and whoever loses has the driver copy.
    let work = |seed| -> Result<()> {
        let (mut random, stream) = (fastrand::Rng::with_seed(seed), rig.gpu.stream()?);
        for len in [4 << 20, (16 << 20) + 1, MOST - 1, random.usize(2 << 20..MOST)] {
            let [from, at, to] = [(); 3].map(|()| random.usize(1..100));
            let (mut buffer, mut back) = (rig.stream.zeros(len + 200)?, vec![0; len + 200]);
            stream.copy(&data[from..][..len], &mut buffer.slice_mut(at..at + len)?)?;
            stream.copy(&buffer.slice(at - 1..=at + len)?, &mut back[to - 1..=to + len])?;
            assert!(back[to..][..len] == data[from..][..len], "{len} bytes");
            assert!(back[..to].iter().chain(&back[to + len..]).all(|&byte| byte == 0));
        }
        Ok(())
    };
    work(1)?;
    std::thread::scope(|scope| {
        [2, 3]
            .map(|seed| scope.spawn(move || work(seed)))
            .into_iter()
            .try_for_each(|thread| thread.join().unwrap())
    })
}
