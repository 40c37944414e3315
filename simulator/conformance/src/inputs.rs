//! Seeded inputs. They use no host maths library, so they are the same on every machine.

use crate::data::{Data, Type};

/// SplitMix64's finaliser, in which every bit of the input moves every bit of the output.
fn mix(x: u64) -> u64 {
    let x = (x ^ (x >> 30)).wrapping_mul(0xbf58_476d_1ce4_e5b9);
    let x = (x ^ (x >> 27)).wrapping_mul(0x94d0_49bb_1331_11eb);
    x ^ (x >> 31)
}

const GOLDEN: u64 = 0x9e37_79b9_7f4a_7c15;

pub fn digest(words: impl IntoIterator<Item = u64>) -> u64 {
    words.into_iter().fold(0, |digest, word| mix(digest.wrapping_add(GOLDEN) ^ word))
}

pub struct Rng(u64);

impl Rng {
    pub fn new(seed: &str) -> Self {
        Self(digest(seed.bytes().map(u64::from)))
    }

    pub fn bits(&mut self) -> u64 {
        self.0 = self.0.wrapping_add(GOLDEN);
        mix(self.0)
    }

    pub fn below(&mut self, bound: u64) -> u64 {
        self.bits() % bound
    }

    pub fn pick<T: Copy>(&mut self, choices: &[T]) -> T {
        choices[self.below(choices.len() as u64) as usize]
    }

    pub fn between(&mut self, low: f64, high: f64) -> f64 {
        low + (high - low) * ((self.bits() >> 11) as f64 / (1u64 << 53) as f64)
    }
}

/// Makes an array from a case's generator.
pub trait Fill: FnOnce(&mut Rng) -> Data {}

impl<F: FnOnce(&mut Rng) -> Data> Fill for F {}

pub fn each(ty: Type, len: usize, mut element: impl FnMut(&mut Rng) -> u64) -> impl Fill {
    move |rng: &mut Rng| Data::new(ty, (0..len).map(|_| element(rng)))
}

pub fn filled(ty: Type, len: usize, bits: u64) -> impl Fill {
    each(ty, len, move |_| bits)
}

pub fn zeros(ty: Type, len: usize) -> impl Fill {
    filled(ty, len, 0)
}

pub fn random(ty: Type, len: usize) -> impl Fill {
    each(ty, len, Rng::bits)
}

pub fn below(bound: u64, len: usize) -> impl Fill {
    each(Type::B32, len, move |rng| rng.below(bound))
}

/// The bits of the `F32` or `F64` that is nearest to a value.
pub fn real(ty: Type, value: f64) -> u64 {
    if ty == Type::F32 { (value as f32).to_bits().into() } else { value.to_bits() }
}

pub fn reals(ty: Type, len: usize, low: f64, high: f64) -> impl Fill {
    each(ty, len, move |rng| real(ty, rng.between(low, high)))
}

/// Where each row of a sparse matrix starts, and the last ends. No row is longer than `longest`.
pub fn row_starts(rows: usize, longest: u64) -> impl Fill {
    let mut next = 0;
    each(Type::B32, rows + 1, move |rng| {
        let start = next;
        next += rng.below(longest + 1);
        start
    })
}
