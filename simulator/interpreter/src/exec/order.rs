//! Seeded orders for blocks and warps.

use fastrand::Rng;

/// One of many independent generators for a seed.
pub fn generator(seed: u64, number: u64) -> Rng {
    Rng::with_seed(Rng::with_seed(seed).u64(..) ^ Rng::with_seed(!number).u64(..))
}

/// The order in which blocks start.
///
/// A seed shuffles them only within waves that can be resident together. Scans that look back at
/// lower blocks rely on that, as they do on hardware.
pub struct BlockOrder {
    wave: Vec<u64>,
    last_wave: Vec<u64>,
    blocks: u64,
}

impl BlockOrder {
    pub fn new(blocks: u64, resident: u64, seed: Option<u64>) -> Self {
        let mut wave = vec![0];
        if let Some(seed) = seed {
            wave = (0..blocks.min(resident).clamp(1, 1 << 16)).collect();
            generator(seed, u64::MAX).shuffle(&mut wave);
        }
        let rest = blocks % wave.len() as u64;
        Self {
            last_wave: wave.iter().copied().filter(|&block| block < rest).collect(),
            wave,
            blocks,
        }
    }

    /// The block that starts at `position`, if there are that many.
    pub fn block(&self, position: u64) -> Option<u64> {
        let length = self.wave.len() as u64;
        let (start, within) = (position - position % length, (position % length) as usize);
        let wave =
            if self.blocks.checked_sub(start)? < length { &self.last_wave } else { &self.wave };
        Some(start + wave.get(within)?)
    }
}
