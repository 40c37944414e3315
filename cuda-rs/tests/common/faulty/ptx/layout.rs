//! Sizes a kernel's arrays to fit its accesses exactly, or to miss by the least amount, and says
//! which accesses are then allowed.

use fastrand::Rng;

use super::evaluate::Touch;
use super::ir::{Kernel, Memory, Type};

/// The arrays are made to fit the accesses that are closer than this to the first.
const NEAR: u64 = 4096;

/// What a layout is meant to provoke. Only [`Layout::allows`] says what it does.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Aim {
    Fit,
    PastEnd,
    BeforeStart,
    Misaligned,
    ReadOnly,
}

#[derive(Clone, Copy, Debug)]
pub struct Layout {
    /// What is added to each offset of the trace.
    pub bias: i64,
    pub sizes: [i64; 2],
    /// How far each array starts after a multiple of 16.
    pub skew: i64,
    /// How far into its array a pointer starts, which is then a part of the bias.
    pub inset: i64,
    pub is_writable: bool,
}

pub fn is_near(first: &Touch, touch: &Touch) -> bool {
    touch.offset.wrapping_sub(first.offset).unsigned_abs() < NEAR
}

impl Layout {
    pub fn new(rng: &mut Rng, kernel: &Kernel, touches: &[Touch], aim: Aim) -> Self {
        let first = &touches[0];
        let near = Vec::from_iter(touches.iter().filter(|touch| is_near(first, touch)));
        let distance = |touch: &Touch| touch.offset.wrapping_sub(first.offset);
        let lowest = near.iter().map(|touch| distance(touch)).min().unwrap();
        let widest = near.iter().max_by_key(|touch| touch.align).unwrap();
        let align = widest.align;
        let is_skewed = kernel.memory.is_buffer() && rng.u8(..4) == 0;
        let skew = if is_skewed { rng.i64(1..16) } else { 0 };

        // Room at the other end lets a proof succeed whose range is loose there.
        let mut room = || rng.choice([0, 16, 1024, 1024]).unwrap();
        let (before, after) = match aim {
            Aim::Fit | Aim::ReadOnly => (0, 0),
            Aim::PastEnd => (room(), 0),
            Aim::BeforeStart => (0, room()),
            Aim::Misaligned => (room(), room()),
        };
        // A wild access may be one that would lie just after the others if nothing wrapped.
        let after = if near.len() < touches.len() { 1024 } else { after };
        let mut start = before - lowest;
        match aim {
            Aim::Misaligned if is_skewed => start += (-start - distance(widest)).rem_euclid(align),
            _ => start += (-skew - start - distance(widest)).rem_euclid(align),
        }
        match aim {
            Aim::BeforeStart => start -= align,
            Aim::Misaligned if !is_skewed => start += align / 2,
            _ => {}
        }

        let mut sizes = [1; 2];
        for touch in &near {
            let end = start + distance(touch) + touch.bytes + after;
            sizes[touch.array] = sizes[touch.array].max(end);
        }
        if aim == Aim::PastEnd {
            let array = rng.choice(&near).unwrap().array;
            sizes[array] = (sizes[array] - rng.choice([1, 1, align]).unwrap()).max(1);
        }
        let is_input = aim == Aim::ReadOnly && kernel.memory.is_buffer();
        let can_be_inset = matches!(kernel.memory, Memory::Field | Memory::Table) && rng.bool();
        Self {
            bias: start.wrapping_sub(first.offset),
            sizes,
            skew,
            inset: if can_be_inset { rng.i64(0..=sizes[0].min(sizes[1])) } else { 0 },
            is_writable: !is_input && kernel.memory != Memory::Constant,
        }
    }

    /// The bytes of its array that an access touches, or `None` if it is a violation.
    pub fn allows(&self, touch: &Touch) -> Option<std::ops::Range<usize>> {
        let unwrapped = touch.offset.wrapping_add(self.bias);
        let start = Type::signed(touch.address_bits).read(unwrapped as u64) as i64;
        let is_inside = (0..=self.sizes[touch.array] - touch.bytes).contains(&start);
        let is_aligned = start.wrapping_add(self.skew) % touch.align == 0;
        let is_permitted = self.is_writable || !touch.writes;
        (is_inside && is_aligned && is_permitted)
            .then(|| start as usize..(start + touch.bytes) as usize)
    }
}
