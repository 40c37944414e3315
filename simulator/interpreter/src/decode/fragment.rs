//! How a warp holds a matrix in its registers.

use crate::float::Format;
use crate::ir::{LANES, Row};
use crate::types::Type;

/// The type of a matrix's elements that a modifier names.
pub fn element_named(name: &str) -> Option<Type> {
    match name {
        "e4m3" | "e5m2" => Type::named(&format!("{name}x2")).map(Type::element),
        "s8" | "u8" | "s32" | "f16" | "bf16" | "tf32" | "f32" | "f64" => Type::named(name),
        _ => None,
    }
}

pub fn per_register(element: Type) -> usize {
    4usize.div_ceil(element.bytes())
}

/// The value of the element in the low bits.
fn value(element: Type, raw: u64) -> f64 {
    match element.format() {
        // The low bits of a `tf32` are ignored.
        Some(Format::TF32) => Format::TF32.decode(raw >> 13),
        Some(format) => format.decode(raw),
        None => element.int().value(raw) as f64,
    }
}

/// A matrix as tiles of 8 rows, in column-major order. Four neighbouring lanes share each row of a
/// tile. `wmma` does not promise a layout, so its fragments have this one too.
#[derive(Clone, Copy)]
pub struct Fragment {
    pub element: Type,
    pub rows: usize,
    pub columns: usize,
    /// The neighbouring elements that a lane has of each tile.
    run: usize,
    /// If there are more than the matrix needs, they repeat it.
    pub registers: usize,
}

impl Fragment {
    /// `which` is `a`, `b`, `c` or `d`, and the shape is *m*, *n* and *k*. `B` is transposed.
    pub fn new(which: &str, [m, n, k]: [usize; 3], element: Type) -> Self {
        let (rows, columns, run) = match which {
            "a" => (m, k, per_register(element)),
            "b" => (n, k, per_register(element)),
            _ => (m, n, 2),
        };
        let registers = rows * columns / LANES / per_register(element);
        Self { element, rows, columns, run, registers }
    }

    pub fn of_wmma(which: &str, shape: [usize; 3], element: Type) -> Self {
        let plain = Self::new(which, shape, element);
        let repeats = matches!(which, "a" | "b") && element.format() == Some(Format::F16);
        Self { registers: if repeats { 8 } else { plain.registers }, ..plain }
    }

    /// The type of each of its registers.
    pub fn register_type(self) -> Type {
        if self.element.bits == 64 { Type::U64 } else { Type::U32 }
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
        let each = per_register(self.element);
        for index in 0..self.rows * self.columns / LANES {
            for lane in 0..LANES {
                let (row, column) = self.position(lane, index);
                let shift = index % each * self.element.bits as usize;
                f(row * self.columns + column, index / each, lane, shift);
            }
        }
    }

    /// The values in row-major order.
    pub fn read(self, registers: &[Row]) -> Vec<f64> {
        let mut values = vec![0.0; self.rows * self.columns];
        self.each(|at, register, lane, shift| {
            values[at] = value(self.element, registers[register][lane] >> shift)
        });
        values
    }

    /// Puts the bits of each element in registers that hold zero.
    pub fn write(self, bits: &[u64], registers: &mut [Row]) {
        self.each(|at, register, lane, shift| registers[register][lane] |= bits[at] << shift);
    }
}
