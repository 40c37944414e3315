//! The values that an instruction is tried on.

use crate::data::{Data, Format, Type};
use crate::inputs::Rng;

/// What a register holds, and so which values are worth trying in it.
#[derive(Clone, Copy, Debug)]
pub struct Kind {
    pub ty: Type,
    /// 2 for a packed pair.
    pub lanes: usize,
    values: Values,
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Values {
    Any,
    Predicate,
    /// A shift, or the position or length of a field.
    Count,
}

impl Kind {
    /// A PTX type, or `count`. An 8-bit value is in a wider register, with noise above it.
    pub fn named(name: &str) -> Self {
        let (ty, lanes, values) = match name {
            "pred" => (Type::B32, 1, Values::Predicate),
            "count" => (Type::B32, 1, Values::Count),
            "u8" | "s8" | "b16" | "u16" | "s16" | "e4m3x2" | "e5m2x2" => {
                (Type::B16, 1, Values::Any)
            }
            "b32" | "u32" | "s32" => (Type::B32, 1, Values::Any),
            "b64" | "u64" | "s64" => (Type::B64, 1, Values::Any),
            "f16" => (Type::F16, 1, Values::Any),
            "bf16" => (Type::Bf16, 1, Values::Any),
            "f32" => (Type::F32, 1, Values::Any),
            "f64" => (Type::F64, 1, Values::Any),
            "u16x2" | "s16x2" => (Type::B16, 2, Values::Any),
            "f16x2" => (Type::F16, 2, Values::Any),
            "bf16x2" => (Type::Bf16, 2, Values::Any),
            _ => panic!("{name} is no kind of operand"),
        };
        Self { ty, lanes, values }
    }

    pub fn bytes(self) -> usize {
        self.ty.bytes() * self.lanes
    }

    pub fn is_predicate(self) -> bool {
        self.values == Values::Predicate
    }

    /// The edge cases, those most likely to expose a difference first.
    fn edges(self) -> Vec<u64> {
        match (self.values, self.ty.format()) {
            (Values::Predicate, _) => vec![0, 1],
            (Values::Count, _) => {
                vec![0, 1, 31, 32, 33, 63, 64, 255, 15, 16, 17, 65, 256, 257, 1 << 16, 1 << 31, !0]
            }
            (Values::Any, Some(format)) => float_edges(format),
            (Values::Any, None) => integer_edges(self.ty),
        }
    }

    fn draw(self, edges: &[u64], rng: &mut Rng) -> u64 {
        match (self.values, self.ty.format(), rng.below(8)) {
            (Values::Predicate, ..) | (.., 0) => rng.pick(edges),
            (Values::Count, ..) => rng.below(70),
            (.., 1) => rng.bits(),
            (.., 2) => rng.pick(edges).wrapping_add(rng.below(5)).wrapping_sub(2),
            (_, Some(format), choice) => {
                // Near exponents and short fractions make sums cancel and results tie.
                let exponent = match choice {
                    3 => rng.below(96) as i32 - 30,
                    _ => rng.below(8) as i32 - 4,
                };
                let dropped = if choice < 6 { rng.below(format.fraction.into()) } else { 0 };
                let fraction = rng.below(1 << format.fraction) >> dropped << dropped;
                (rng.bits() & format.sign()) | format.power(exponent) | fraction
            }
            (_, None, 3 | 4) => rng.bits(),
            (_, None, _) => {
                let bits = self.ty.bits().into();
                ((rng.bits() as i64 >> (64 - bits + rng.below(bits))) << rng.below(8)) as u64
            }
        }
    }
}

fn integer_edges(ty: Type) -> Vec<u64> {
    let top = 1 << (ty.bits() - 1);
    let mut edges = vec![0, 1, !0, top, top - 1, 2, top + 1, !1, u64::MAX / 3, 3, !6];
    for bit in [7, 8, 15, 16, 23, 24, 31, 32].into_iter().filter(|&bit| bit < ty.bits() - 1) {
        edges.extend([1 << bit, (1 << bit) - 1, !0 << bit]);
    }
    // Halfway between two values of each float type, with an even and an odd neighbour below.
    for bit in [8, 11, 24, 53].into_iter().filter(|&bit| bit < ty.bits()) {
        edges.extend([(1 << bit) + 1, (1 << bit) + 3, !(1 << bit)]);
    }
    edges
}

fn float_edges(format: Format) -> Vec<u64> {
    let (one, infinity, normal) = (format.power(0), format.infinity(), 1 << format.fraction);
    let (half, precision) = (normal / 2, format.fraction as i32 + 1);
    let mut sizes = vec![0, one, infinity, (infinity + half) | 5, 1, infinity - 1, normal, one - 1];
    sizes.extend([normal - 1, one + 1, format.power(-precision), infinity + 1, format.power(-1)]);
    sizes.extend([one | half, format.power(1) | (half / 2), half]);
    // The limits of the integer types and of the narrower floats.
    for exponent in [7, 8, 15, 16, 31, 32, 63, 64, 128, -14, -24, -25, -126, -149, -150] {
        if format.power(exponent) % infinity != 0 {
            sizes.extend([format.power(exponent), format.power(exponent) - 1]);
        }
    }
    // Halfway between two values of each narrower float.
    for tie in [2, 3, 7, 10, 23].map(|kept| half >> kept).into_iter().filter(|&tie| tie > 0) {
        sizes.extend([one + tie, one + 3 * tie, format.power(16) - tie]);
    }
    sizes.into_iter().flat_map(|size| [size, size | format.sign()]).collect()
}

/// Adjusts one row of operands, given its index, so that the instruction is defined for it or has
/// an effect.
pub type Restriction = fn(usize, &mut [u64]);

/// A column for each operand. Up to half the rows pair every leading edge case with every other,
/// and the rest are drawn at random.
pub fn columns(kinds: &[Kind], rows: usize, restrict: Restriction) -> Vec<Data> {
    let mut rng = Rng::new("operands");
    let edges: Vec<_> = kinds.iter().map(|kind| kind.edges()).collect();
    let combinations = |most: usize| edges.iter().map(|all| all.len().min(most)).product::<usize>();
    let most = (1..rows).take_while(|&most| combinations(most) <= rows / 2).last().unwrap_or(1);
    let crossed = combinations(most);

    let mut columns = vec![Vec::new(); kinds.len()];
    let mut row = vec![0; kinds.len()];
    for index in 0..rows {
        let mut rest = index;
        for ((value, kind), edges) in row.iter_mut().zip(kinds).zip(&edges) {
            let count = edges.len().min(most);
            let bits =
                if index < crossed { edges[rest % count] } else { kind.draw(edges, &mut rng) };
            (*value, rest) = (bits & kind.ty.mask(), rest / count);
        }
        restrict(index, &mut row);
        for (((column, value), kind), edges) in columns.iter_mut().zip(&row).zip(kinds).zip(&edges)
        {
            column.push(*value);
            if kind.lanes == 2 {
                column.push(kind.draw(edges, &mut rng));
            }
        }
    }
    kinds.iter().zip(columns).map(|(kind, column)| Data::new(kind.ty, column)).collect()
}
