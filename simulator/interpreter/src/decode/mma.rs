//! The products of tensor cores.

use super::fragment::{Fragment, element_named};
use super::{Decoded, Decoder, require};
use crate::float::{self, Format, Rounding};
use crate::ir::{Kind, Row};
use crate::types::Type;

/// An H100 aligns the terms of a sum to the largest, and keeps this many bits below its point.
const FRACTION_BITS: i32 = 25;

#[derive(Clone, Copy)]
struct Arithmetic {
    /// Those of `A`, `B`, `C` and `D`.
    elements: [Type; 4],
    /// Some products of floats are summed in two steps. This gives the step of each.
    step_of: fn(usize) -> usize,
    rounding: Rounding,
    saturates: bool,
}

impl Arithmetic {
    /// The bits of `c` plus the dot product of `a` and `b`.
    fn dot(self, a: &[f64], b: &[f64], c: f64) -> u64 {
        let pairs = a.iter().copied().zip(b.iter().copied());
        match self.elements.map(Type::format) {
            [.., Some(Format::F64)] => {
                let step =
                    |sum, (a, b)| float::fma(Format::F64, self.rounding, a, b, f64::from_bits(sum));
                pairs.fold(c.to_bits(), step)
            }
            [Some(of_a), Some(of_b), Some(of_c), Some(of_d)] => {
                let is_8_bits = self.elements[0].bits == 8;
                let [of_a, of_b] = [of_a, of_b].map(|it| if is_8_bits { Format::F16 } else { it });
                let rounding = if of_d == Format::F16 { Rounding::Nearest } else { Rounding::Zero };
                let step = |sum: f64, number| {
                    let terms =
                        pairs.clone().enumerate().filter(|&(k, _)| (self.step_of)(k) == number);
                    let products =
                        terms.map(|(_, (a, b))| (a * b, of_a.exponent_of(a) + of_b.exponent_of(b)));
                    let sum = truncated_sum(products.chain([(sum, of_c.exponent_of(sum))]));
                    of_d.decode(of_d.encode(sum, rounding))
                };
                let steps = 0..=(self.step_of)(a.len() - 1);
                match is_8_bits {
                    true => float::add(of_d, Rounding::Nearest, steps.fold(0.0, step), c),
                    false => of_d.encode(steps.fold(c, step), rounding),
                }
            }
            _ => {
                let sum = pairs.fold(c, |sum, (a, b)| sum + a * b) as i128;
                let bits = if self.saturates { Type::S32.int().saturate(sum) } else { sum as u64 };
                u64::from(bits as u32)
            }
        }
    }
}

/// The exact sum of terms that are each cut off by the largest of their exponents.
fn truncated_sum(terms: impl Iterator<Item = (f64, i32)> + Clone) -> f64 {
    let largest = terms.clone().filter(|term| term.0 != 0.0).map(|term| term.1).max().unwrap_or(0);
    let scale = libm::ldexp(1.0, FRACTION_BITS - largest.min(512));
    terms.fold(0.0, |sum, (value, _)| sum + (value * scale).trunc()) / scale
}

impl Decoder<'_, '_, '_> {
    pub(super) fn wmma(&mut self) -> Decoded {
        match self.one_of(&["load", "store", "mma"]) {
            Some(action @ ("load" | "store")) => self.move_fragment(action == "load"),
            action => require(action.is_some()).and_then(|()| self.mma()),
        }
    }

    /// `mma` and `wmma.mma`.
    pub(super) fn mma(&mut self) -> Decoded {
        let (shape, is_wmma) = (self.shape()?, self.opcode == "wmma");
        let layouts = [(); 2].map(|()| self.one_of(&["row", "col"]));
        require(layouts == [Some("row"), Some("col")] || (is_wmma && layouts[1].is_some()))?;
        let named = Vec::from_iter(std::iter::from_fn(|| self.consume(element_named)));
        let elements = match (&named[..], element_named("f16")) {
            (&[d, a, b, c], _) => [a, b, c, d],
            (&[d, c], Some(half)) if is_wmma => [half, half, c, d],
            _ => return require(false),
        };
        let new = if is_wmma { Fragment::of_wmma } else { Fragment::new };
        let [a, b, c, d] =
            [0, 1, 2, 3].map(|at| new(["a", "b", "c", "d"][at], shape, elements[at]));
        require(a.is_whole() && b.is_whole())?;
        require(!self.modifiers.iter().any(|name| name.starts_with("sp")))?;
        let rounding = self.rounding().unwrap_or(Rounding::Nearest);
        let step_of: fn(usize) -> usize = match elements[0].format() {
            // They are multiplied as `f16`, half of each register at a time, and `C` is added last.
            Some(Format::E4M3 | Format::E5M2) => |k| k / 2 % 2,
            Some(Format::TF32) if is_wmma => |k| k / 4,
            _ => |_| 0,
        };
        let arithmetic =
            Arithmetic { elements, step_of, rounding, saturates: self.flag("satfinite") };
        self.converge()?;
        self.arity(4)?;
        let mut src = Vec::new();
        for (index, it) in [(1, a), (2, b), (3, c)] {
            src.extend(self.sources(index, it.registers, it.register_type())?);
        }
        let dst = self.destinations(0, d.registers, d.register_type())?;
        let multiply = move |from: &[Row], to: &mut [Row]| {
            let (left, right) = (a.read(from), b.read(&from[a.registers..]));
            let pairs = left
                .chunks(a.columns)
                .flat_map(|row| right.chunks(b.columns).map(move |it| (row, it)));
            let sums = pairs.zip(c.read(&from[a.registers + b.registers..]));
            d.write(&Vec::from_iter(sums.map(|((a, b), c)| arithmetic.dot(a, b, c))), to);
        };
        self.emit(Kind::Warpwise(Box::new(multiply)), &dst, &src);
        Ok(())
    }
}
