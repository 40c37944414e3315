//! Moves matrices between memory and the registers of a warp.
//!
//! Each instruction becomes a synchronisation of the warp, and ordinary loads or stores.

use super::fragment::{Fragment, element_named, per_register};
use super::{Decoded, Decoder, UNSUPPORTED, require};
use crate::ir::{Access, Collective, Guard, Kind, LANES, Op, Row, Space, Special, Src};
use crate::types::Type;

/// Element `column` of a row of an 8 × 8 matrix, whose lane holds two in each of four registers.
fn half(words: &[Row], lane: usize, column: usize) -> u64 {
    words[column / 2][lane] >> (16 * (column % 2)) & 0xffff
}

/// The same of a matrix in one register, of which each lane holds two neighbouring elements.
fn spread_half(matrix: &Row, row: usize, column: usize) -> u64 {
    matrix[4 * row + column / 2] >> (16 * (column % 2)) & 0xffff
}

/// The two elements that start with element `first` of a row, or with `transposes` of a column.
fn pair(transposes: bool, line: usize, first: usize, get: impl Fn(usize, usize) -> u64) -> u64 {
    let element = |at| if transposes { get(at, line) } else { get(line, at) };
    element(first) | element(first + 1) << 16
}

impl Decoder<'_, '_, '_> {
    /// Consumes `.sync.aligned`, and makes all lanes meet.
    pub(super) fn converge(&mut self) -> Decoded {
        require(self.flag("sync"))?;
        self.flag("aligned");
        self.sync_warp()
    }

    fn sync_warp(&mut self) -> Decoded {
        let all = self.constant(u32::MAX.into())?;
        self.emit(Kind::Collective(Collective::Sync), &[], &[all]);
        Ok(())
    }

    /// Emits an operation for the lanes in which the predicate in `register` holds.
    fn emit_if(&mut self, register: u32, kind: Kind, dst: &[u32], src: &[Src]) {
        let guard = Some(Guard { register, negated: false });
        self.ops.push(Op { guard, ..Op::new(kind, dst, src, self.line) });
    }

    /// Sets each lane of each destination to `f` of the sources, the destination's index and the
    /// lane.
    fn permute_lanes(
        &mut self,
        dst: &[u32],
        src: &[Src],
        f: impl Fn(&[Row], usize, usize) -> u64 + Send + Sync + 'static,
    ) {
        let each = move |from: &[Row], to: &mut [Row]| {
            to.iter_mut()
                .enumerate()
                .for_each(|(index, row)| *row = std::array::from_fn(|it| f(from, index, it)));
        };
        self.emit(Kind::Warpwise(Box::new(each)), dst, src);
    }

    /// `ldmatrix`, `stmatrix` and `movmatrix`.
    pub(super) fn move_matrices(&mut self) -> Decoded {
        require(self.flag("m8n8") && self.flag("b16"))?;
        self.converge()?;
        self.arity(2)?;
        let transposes = self.flag("trans");
        if self.opcode == "movmatrix" {
            let (dst, src) = self.signature(Type::U32, [Type::U32])?;
            self.permute_lanes(&[dst], &src, |from, _, lane| {
                pair(true, lane / 4, 2 * (lane % 4), |row, column| {
                    spread_half(&from[0], row, column)
                })
            });
            return Ok(());
        }
        let count = self.choice(&[("x1", 1), ("x2", 2), ("x4", 4)]).ok_or(UNSUPPORTED)?;
        let (space, loads) = (self.space(), self.opcode == "ldmatrix");
        require(matches!(space, Space::Shared | Space::Generic))?;
        let (at, base) = self.access(loads.into(), space, 16)?;
        let (at, lane, has_row) =
            (Access { size: 4, ..at }, self.special(Special::Lane), self.temporary());
        self.compute(has_row, [lane], move |[lane]| (lane < 8 * count as u64).into());
        let words = [(); 4].map(|()| self.temporary());
        if loads {
            let dst = self.destinations(0, count, Type::U32)?;
            let load = Kind::Load { at, signed: false, polls: false };
            self.emit_if(has_row, load, &words, &[base]);
            self.permute_lanes(&dst, &words.map(Src::Register), move |words, matrix, lane| {
                pair(transposes, lane / 4, 2 * (lane % 4), |row, column| {
                    half(words, 8 * matrix + row, column)
                })
            });
        } else {
            let src = self.sources(1, count, Type::U32)?;
            self.permute_lanes(&words, &src, move |matrices, word, lane| {
                let matrix = &matrices[lane / 8 % count];
                pair(transposes, lane % 8, 2 * word, |row, column| spread_half(matrix, row, column))
            });
            let src = [&[base], &words.map(Src::Register)[..]].concat();
            self.emit_if(has_row, Kind::Store(at), &[], &src);
        }
        self.sync_warp()
    }

    /// `wmma.load` and `wmma.store`.
    pub(super) fn move_fragment(&mut self, loads: bool) -> Decoded {
        let shape = self.shape()?;
        let which = self.one_of(&["a", "b", "c", "d"]).ok_or(UNSUPPORTED)?;
        let space = self.space();
        let is_row_major = self.choice(&[("row", true), ("col", false)]).ok_or(UNSUPPORTED)?;
        let element = self.consume(element_named).ok_or(UNSUPPORTED)?;
        let fragment = Fragment::of_wmma(which, shape, element);
        // `B` is held as its transpose.
        let is_row_major = is_row_major != (which == "b");
        self.converge()?;
        let line_length = if is_row_major { fragment.columns } else { fragment.rows };
        let stride = match self.operands.len() {
            3 => self.source(2, Type::U32)?,
            _ => self.constant(line_length as u64)?,
        };
        self.arity(self.operands.len().clamp(2, 3))?;
        let ((at, base), lane) =
            (self.access(loads.into(), space, element.bytes())?, self.special(Special::Lane));
        let address = |it: &mut Self, index| {
            it.derive([base, stride, lane], move |[base, stride, lane]| {
                let (row, column) = fragment.position(lane as usize % LANES, index);
                let (line, within) = if is_row_major { (row, column) } else { (column, row) };
                let element = line as u64 * u64::from(stride as u32) + within as u64;
                base.wrapping_add(element * at.bytes as u64)
            })
        };
        let count = fragment.registers;
        let each = per_register(element);
        let bits = element.bits as usize;
        if loads {
            let mut words = Vec::new();
            for first in (0..count * each).step_by(each) {
                let mut word = self.constant(0)?;
                for index in first..first + each {
                    let (address, part) = (address(self, index), self.temporary());
                    self.emit(Kind::Load { at, signed: false, polls: false }, &[part], &[address]);
                    word = self.derive([word, Src::Register(part)], move |[a, b]| {
                        a | b << (bits * (index - first))
                    });
                }
                words.push(word);
            }
            let dst = self.destinations(0, count, fragment.register_type())?;
            dst.into_iter().zip(words).for_each(|(dst, word)| self.copy(dst, word));
        } else {
            let words = self.sources(1, count, fragment.register_type())?;
            for index in 0..count * each {
                let part = self
                    .derive([words[index / each]], move |[word]| word >> (bits * (index % each)));
                let address = address(self, index);
                self.emit(Kind::Store(at), &[], &[address, part]);
            }
        }
        self.sync_warp()
    }

    /// Consumes a shape such as `m16n8k16`.
    pub(super) fn shape(&mut self) -> Decoded<[usize; 3]> {
        let shape = self.consume(|name| {
            let (m, rest) = name.strip_prefix('m')?.split_once('n')?;
            let (n, k) = rest.split_once('k')?;
            let shape = [m.parse().ok()?, n.parse().ok()?, k.parse().ok()?];
            matches!(shape, [8 | 16 | 32, 8 | 16 | 32, 4 | 8 | 16 | 32]).then_some(shape)
        });
        Ok(shape.ok_or(UNSUPPORTED)?)
    }
}
