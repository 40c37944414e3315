//! How a warp holds a matrix in its registers.

use crate::float::Format;
use crate::ir::{LANES, Row};
use crate::types::{Class, Int, Type};

/// The type of a matrix's elements.
#[derive(Clone, Copy, PartialEq)]
pub struct Element {
    pub class: Class,
    pub bits: usize,
}

impl Element {
    pub fn named(name: &str) -> Option<Self> {
        let ty = match name {
            "e4m3" | "e5m2" => Type::named(&format!("{name}x2"))?.element(),
            "s8" | "u8" | "s32" | "f16" | "bf16" | "tf32" | "f32" | "f64" => Type::named(name)?,
            _ => return None,
        };
        Some(Self { class: ty.class, bits: ty.bits as usize })
    }

    pub fn bytes(self) -> usize {
        self.bits / 8
    }

    pub fn per_register(self) -> usize {
        (32 / self.bits).max(1)
    }

    pub fn register(self) -> Type {
        if self.bits == 64 { Type::U64 } else { Type::U32 }
    }

    pub fn format(self) -> Option<Format> {
        Type::new(self.class, 0).format()
    }

    /// The value in the low bits.
    fn value(self, raw: u64) -> f64 {
        match self.format() {
            // The low bits of a `tf32` are ignored.
            Some(Format::TF32) => Format::TF32.decode(raw >> 13),
            Some(format) => format.decode(raw),
            None => Int::new(self.bits as u32, self.class == Class::Signed).value(raw) as f64,
        }
    }
}

/// A matrix as tiles of 8 rows, in column-major order. Four neighbouring lanes share each row of a
/// tile. `wmma` does not promise a layout, so its fragments have this one too.
#[derive(Clone, Copy)]
pub struct Fragment {
    pub element: Element,
    pub rows: usize,
    pub columns: usize,
    /// The neighbouring elements that a lane has of each tile.
    run: usize,
    /// If there are more than the matrix needs, they repeat it.
    pub registers: usize,
}

impl Fragment {
    /// `which` is `a`, `b`, `c` or `d`, and the shape is *m*, *n* and *k*. `B` is transposed.
    pub fn new(which: &str, [m, n, k]: [usize; 3], element: Element) -> Self {
        let (rows, columns, run) = match which {
            "a" => (m, k, element.per_register()),
            "b" => (n, k, element.per_register()),
            _ => (m, n, 2),
        };
        let registers = rows * columns / LANES / element.per_register();
        Self { element, rows, columns, run, registers }
    }

    pub fn of_wmma(which: &str, shape: [usize; 3], element: Element) -> Self {
        let plain = Self::new(which, shape, element);
        let repeats = matches!(which, "a" | "b") && element.format() == Some(Format::F16);
        Self { registers: if repeats { 8 } else { plain.registers }, ..plain }
    }

    /// Whether it has whole tiles.
    pub fn is_whole(self) -> bool {
        self.columns % (4 * self.run) == 0
    }

    /// The row and the column of the element with this index in a lane.
    pub fn position(self, lane: usize, index: usize) -> (usize, usize) {
        let (tile, down) = (index % (self.rows * self.columns / LANES) / self.run, self.rows / 8);
        (lane / 4 + 8 * (tile % down), (4 * (tile / down) + lane % 4) * self.run + index % self.run)
    }

    /// For each element: its index in row-major order, its register and lane, and its first bit.
    fn each(self, mut f: impl FnMut(usize, usize, usize, usize)) {
        let each = self.element.per_register();
        for index in 0..self.rows * self.columns / LANES {
            for lane in 0..LANES {
                let (row, column) = self.position(lane, index);
                f(
                    row * self.columns + column,
                    index / each,
                    lane,
                    index % each * self.element.bits,
                );
            }
        }
    }

    /// The values in row-major order.
    pub fn read(self, registers: &[Row]) -> Vec<f64> {
        let mut values = vec![0.0; self.rows * self.columns];
        self.each(|at, register, lane, shift| {
            values[at] = self.element.value(registers[register][lane] >> shift)
        });
        values
    }

    /// Puts the bits of each element in registers that hold zero.
    pub fn write(self, bits: &[u64], registers: &mut [Row]) {
        self.each(|at, register, lane, shift| registers[register][lane] |= bits[at] << shift);
    }
}
