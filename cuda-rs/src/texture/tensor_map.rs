//! Tensor maps, through which kernels on Hopper and later copy tiles.

use std::marker::PhantomData;

use crate::compat::{self, EncodedMap, Tensor};
use crate::error::{Error, Refused, Result, checked};
use crate::launch::{memory_args, memory_params};
use crate::memory::{Memory, MemoryMut, Region, Slice, SliceMut};
use crate::types::Number;

/// The shape of a tensor, and of the tiles in which kernels copy it. Every list starts with the
/// dimension whose elements are next to each other.
#[derive(Clone, Debug, PartialEq, Eq)]
#[must_use]
pub struct Tiling {
    shape: Vec<usize>,
    tile: Vec<u32>,
    strides: Option<Vec<usize>>,
    swizzle: u32,
    promotion: u32,
}

/// Memory with a description by which kernels copy its tiles to and from shared memory. This needs
/// compute capability 9.0 and CUDA 12.
///
/// `M` is a buffer, which the map then owns, a slice of one, or a type of your own. The map can be
/// used as that memory too. If your type later gives other elements, a launch that takes the map
/// gives [`Error::InvalidArgument`].
///
/// ```no_run
/// use cuda_rs::{TensorMap, Tiling};
/// # let stream = cuda_rs::Device::fastest()?.context()?.stream()?;
/// let matrix = stream.zeros::<f32>(256 * 128)?;
/// let map = TensorMap::new(matrix, &Tiling::new(&[256, 128], &[32, 32]))?;
/// # Ok::<(), cuda_rs::Error>(())
/// ```
#[derive(Debug)]
#[doc(alias = "CUtensorMap")]
pub struct TensorMap<M> {
    pub(super) encoded: EncodedMap,
    memory: M,
    /// The memory that was encoded. A user's type can give other elements later.
    address: u64,
    len: usize,
}

pub(super) const MOVED: &str =
    "a tensor map's memory no longer has the elements that it was made for";

/// A `const __grid_constant__ CUtensorMap` through which the kernel only reads. It takes `&` a
/// [`TensorMap`].
#[derive(Debug)]
pub struct TensorIn<T>(PhantomData<T>);

/// A `const __grid_constant__ CUtensorMap` through which the kernel also writes. It takes `&mut` a
/// [`TensorMap`].
///
/// A store writes 16 bytes at a time, so it overwrites the gap after a row that ends between those.
#[derive(Debug)]
pub struct TensorInOut<T>(PhantomData<T>);

impl Tiling {
    /// A tensor of one to five dimensions with no gaps, in tiles of at most 256 elements along
    /// each. Where a tile reaches outside, it reads zeros.
    pub fn new(shape: &[usize], tile: &[u32]) -> Self {
        Self { shape: shape.into(), tile: tile.into(), strides: None, swizzle: 0, promotion: 0 }
    }

    /// The elements from one index to the next, in each dimension but the first.
    pub fn strides(self, strides: &[usize]) -> Self {
        Self { strides: Some(strides.into()), ..self }
    }

    /// Spreads a tile over the banks of shared memory, in spans of 32, 64 or 128 bytes.
    pub fn swizzle(self, bytes: u32) -> Self {
        Self { swizzle: bytes, ..self }
    }

    /// Has the L2 cache fetch 64, 128 or 256 bytes at a time.
    pub fn l2_promotion(self, bytes: u32) -> Self {
        Self { promotion: bytes, ..self }
    }

    /// Checks the tiling against the memory, and against the rules in `cuda.h`, because the driver
    /// does not say which rule is broken.
    fn describe<T: Number>(&self, address: u64, len: usize) -> Result<Tensor> {
        let rank = self.shape.len();
        let size = size_of::<T>();
        let strides_agree = self.strides.as_ref().is_none_or(|strides| strides.len() + 1 == rank);
        let ranks_agree = self.tile.len() == rank && strides_agree;
        let shape_fits = self.shape.iter().all(|&n| (1..=1 << 32).contains(&(n as u64)));
        let tile_fits = self.tile.iter().all(|n| (1..=256).contains(n));
        need((1..=5).contains(&rank), "one to five dimensions")?;
        need(ranks_agree, "a tile's size for each dimension, and a stride for each but the first")?;
        need(shape_fits, "1 to 2^32 elements along each dimension")?;
        need(tile_fits, "1 to 256 elements along each side of a tile")?;
        let tile_row = self.tile[0] * size as u32;
        need(tile_row % 16 == 0, "a tile's rows to be a multiple of 16 bytes")?;
        need(address % 16 == 0, "memory that is aligned to 16 bytes")?;
        let spans_row = |bytes| bytes == 0 || tile_row <= bytes;
        let swizzle = [0, 32, 64, 128].iter().position(|&n| n == self.swizzle && spans_row(n));
        let promotion = [0, 64, 128, 256].iter().position(|&n| n == self.promotion);
        let swizzle = swizzle
            .ok_or_else(|| needs("a swizzle of 32, 64 or 128 bytes that spans a tile's row"))?;
        let promotion =
            promotion.ok_or_else(|| needs("an L2 promotion of 64, 128 or 256 bytes"))?;

        let mut shape = [1; 5];
        let mut stride_bytes = [0; 5];
        let mut tile = [1; 5];
        let mut stride = 1usize;
        let mut end = 1usize;
        for at in 0..rank {
            if at > 0 {
                let packed = stride.saturating_mul(self.shape[at - 1]);
                stride = self.strides.as_ref().map_or(packed, |strides| strides[at - 1]);
                stride_bytes[at] = (stride as u64).saturating_mul(size as u64);
                need(stride >= packed, "each stride to span the dimension before it")?;
                let is_encodable = stride_bytes[at] % 16 == 0 && stride_bytes[at] < 1 << 40;
                need(is_encodable, "strides that are a multiple of 16 bytes, and below 2^40")?;
            }
            shape[at] = self.shape[at] as u64;
            tile[at] = self.tile[at];
            end = end.saturating_add(stride.saturating_mul(self.shape[at] - 1));
        }
        require!(end <= len, Error::OutOfRange { start: 0, end, len });
        // The hardware stores 16 bytes at a time, although the header does not say so.
        let holds_last_row = end.next_multiple_of(16 / size) <= len;
        need(holds_last_row, "memory that holds the tensor's last row, rounded up to 16 bytes")?;
        let element = (T::CLASS, size);
        Ok(Tensor { element, address, rank, shape, stride_bytes, tile, swizzle, promotion })
    }
}

fn need(holds: bool, rule: &str) -> Result<()> {
    if holds { Ok(()) } else { Err(needs(rule)) }
}

fn needs(rule: &str) -> Error {
    Error::invalid(format!("a tensor map needs {rule}"))
}

impl<M: Memory<Element: Number>> TensorMap<M> {
    /// Describes `memory`, which the tensor must lie within, with its rows rounded up to 16 bytes.
    ///
    /// # Errors
    ///
    /// [`Error::InvalidArgument`], which names the rule that the tiling breaks,
    /// [`Error::OutOfRange`], [`Error::Unsupported`] before compute capability 9.0, and
    /// [`Error::Outdated`] before CUDA 12.
    #[doc(alias = "cuTensorMapEncodeTiled")]
    pub fn new(memory: M, tiling: &Tiling) -> Result<Self, Refused<M>> {
        let encode = |memory: &M| {
            let Region { allocation, address, len, .. } = memory.as_slice().0;
            let tensor = tiling.describe::<M::Element>(address, len)?;
            allocation.context().device().require_hopper("a tensor map")?;
            let _current = allocation.context().enter()?;
            Ok((compat::encode(&tensor)?, address, len))
        };
        let (memory, (encoded, address, len)) = checked(memory, encode)?;
        Ok(Self { encoded, memory, address, len })
    }

    /// Gives the memory back.
    pub fn into_inner(self) -> M {
        self.memory
    }
}

impl<M: Memory> TensorMap<M> {
    /// The memory's region, if it is still the one that was encoded.
    #[inline]
    pub(super) fn region(&self) -> Option<Region<'_>> {
        let region = self.memory.as_slice().0;
        (region.address == self.address && region.len >= self.len).then_some(region)
    }
}

impl<M: MemoryMut> TensorMap<M> {
    /// Like `region`, for a write.
    #[inline]
    pub(super) fn region_mut(&mut self) -> Option<Region<'_>> {
        let region = self.memory.as_slice_mut().0;
        (region.address == self.address && region.len >= self.len).then_some(region)
    }
}

impl<M: Memory> Memory for TensorMap<M> {
    type Element = M::Element;

    fn as_slice(&self) -> Slice<'_, M::Element> {
        self.memory.as_slice()
    }
}

impl<M: MemoryMut> MemoryMut for TensorMap<M> {
    fn as_slice_mut(&mut self) -> SliceMut<'_, M::Element> {
        self.memory.as_slice_mut()
    }
}

memory_params!(TensorIn, TensorInOut of Number as EncodedMap);
memory_args! {
    [T: Number, M: Memory<Element = T>]
        TensorIn<T>: &TensorMap<M>, Read,
        |map| map.region().ok_or_else(|| Error::invalid(MOVED))?, encoded;
    [T: Number, M: MemoryMut<Element = T>]
        TensorInOut<T>: &mut TensorMap<M>, Write,
        |map| map.region_mut().ok_or_else(|| Error::invalid(MOVED))?, encoded;
}
