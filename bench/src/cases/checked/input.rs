//! The contents of a kernel's input buffers. Each is made as 32-bit words, whatever its elements.

use cuda_rs::half::f16;

use crate::data;

/// The entries in each row of the sparse matrix, which is a 3 × 3 × 3 stencil on a grid.
pub const ROW_ENTRIES: u32 = 27;

/// How many points the stencil's grid has along its first two axes.
const GRID_SIDE: i64 = 80;

#[derive(Clone, Copy)]
pub enum Input {
    /// This many random words.
    Words(u32),
    /// This many random words, in ascending order.
    Sorted(u32),
    /// This many random `f32`s, from 0 to 1.
    Reals(u32),
    /// This many random `f16`s, from -0.5 to 0.5. The number is even.
    Halves(u32),
    /// Where each row of the sparse matrix starts, and where the last row ends.
    RowStarts { rows: u32 },
    /// The column of each entry of the sparse matrix, which is square.
    Columns { rows: u32 },
}

impl Input {
    pub fn generate(self) -> Vec<u32> {
        let random = |len: u32| data::words(len as usize);
        match self {
            Self::Words(len) => random(len),
            Self::Sorted(len) => {
                let mut words = random(len);
                words.sort_unstable();
                words
            }
            Self::Reals(len) => random(len).into_iter().map(real).collect(),
            Self::Halves(len) => random(len / 2).into_iter().map(two_halves).collect(),
            Self::RowStarts { rows } => (0..=rows).map(|row| row * ROW_ENTRIES).collect(),
            Self::Columns { rows } => (0..rows).flat_map(|row| columns(row, rows)).collect(),
        }
    }
}

/// A number from 0 to 1, made from the low 16 bits of a word.
fn fraction(word: u32) -> f32 {
    f32::from(word as u16) / 65536.0
}

fn real(word: u32) -> u32 {
    fraction(word).to_bits()
}

fn two_halves(word: u32) -> u32 {
    let half = |bits| u32::from(f16::from_f32(fraction(bits) - 0.5).to_bits());
    half(word) | (half(word >> 16) << 16)
}

/// The neighbours of a point of the grid, clamped to the columns that the matrix has.
fn columns(row: u32, rows: u32) -> impl Iterator<Item = u32> {
    (0..i64::from(ROW_ENTRIES)).map(move |entry| {
        let [z, y, x] = [9, 3, 1].map(|step| entry / step % 3 - 1);
        let column = i64::from(row) + (z * GRID_SIDE + y) * GRID_SIDE + x;
        column.clamp(0, i64::from(rows) - 1) as u32
    })
}
