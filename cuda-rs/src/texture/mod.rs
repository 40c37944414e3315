//! Descriptions of memory that kernels take in place of a pointer: textures and tensor maps.

mod object;
mod tensor_map;

pub use object::{Edge, Sampled, Sampling, Texel, Texture};
pub use tensor_map::{TensorIn, TensorInOut, TensorMap, Tiling};

use crate::launch::ArgList;
use crate::memory::{HasRegion, Memory, MemoryMut};
use crate::tracking::Access;

impl<'a> ArgList<'a> {
    /// Adds a texture as a [`Sampled`] takes it.
    pub fn texture<T>(&mut self, texture: &'a Texture<T>) -> &mut Self {
        self.handle(texture.region().used(Access::Read), texture.object)
    }

    /// Adds a tensor map as a [`TensorIn`] takes it.
    pub fn tensor_in(&mut self, map: &'a TensorMap<impl Memory>) -> &mut Self {
        self.handle(map.region().used(Access::Read), map.encoded.0)
    }

    /// Adds a tensor map as a [`TensorInOut`] takes it.
    pub fn tensor_in_out(&mut self, map: &'a mut TensorMap<impl MemoryMut>) -> &mut Self {
        self.handle(HasRegion::region(map).used(Access::Write), map.encoded.0)
    }
}
