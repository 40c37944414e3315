//! Seeded orders for blocks and warps.

/// The SplitMix64 generator.
pub struct Random(u64);

impl Random {
    pub fn new(seed: u64, stream: u64) -> Self {
        Self(Self(seed).next() ^ Self(!stream).next())
    }

    fn next(&mut self) -> u64 {
        self.0 = self.0.wrapping_add(0x9e37_79b9_7f4a_7c15);
        let mixed = (self.0 ^ self.0 >> 30).wrapping_mul(0xbf58_476d_1ce4_e5b9);
        let mixed = (mixed ^ mixed >> 27).wrapping_mul(0x94d0_49bb_1331_11eb);
        mixed ^ mixed >> 31
    }

    pub fn below(&mut self, bound: usize) -> usize {
        (self.next() % bound as u64) as usize
    }

    pub fn shuffle<T>(&mut self, items: &mut [T]) {
        (1..items.len()).rev().for_each(|last| items.swap(last, self.below(last + 1)));
    }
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
            Random::new(seed, u64::MAX).shuffle(&mut wave);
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
