//! Descriptions of memory that kernels take in place of a pointer: textures and tensor maps.

mod object;
mod tensor_map;

pub use object::{Edge, Sampled, Sampling, Texel, Texture};
use tensor_map::MOVED;
pub use tensor_map::{TensorIn, TensorInOut, TensorMap, Tiling};

use crate::compat::EncodedMap;
use crate::launch::ArgList;
use crate::memory::{Memory, MemoryMut};
use crate::tracking::{Access, Use};

impl<'a> ArgList<'a> {
    /// Adds a texture as a [`Sampled`] takes it.
    pub fn texture<T>(&mut self, texture: &'a Texture<T>) -> &mut Self {
        self.handle(texture.region().used(Access::Read), texture.object)
    }

    /// Adds a tensor map as a [`TensorIn`] takes it.
    pub fn tensor_in(&mut self, map: &'a TensorMap<impl Memory>) -> &mut Self {
        self.tensor_map(map.region().and_then(|region| region.used(Access::Read)), map.encoded)
    }

    /// Adds a tensor map as a [`TensorInOut`] takes it.
    pub fn tensor_in_out(&mut self, map: &'a mut TensorMap<impl MemoryMut>) -> &mut Self {
        let encoded = map.encoded;
        self.tensor_map(map.region_mut().and_then(|region| region.used(Access::Write)), encoded)
    }

    /// `used` is `None` if the map's memory has moved.
    fn tensor_map(&mut self, used: Option<Use<'a>>, map: EncodedMap) -> &mut Self {
        if used.is_none() {
            self.refusal = Some(MOVED);
        }
        self.handle(used, map.0)
    }
}
