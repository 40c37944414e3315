//! The average of integers, which NCCL would add up in their own type, where the sum can wrap.
//!
//! Each element is widened to 64-bit limbs of at most 32 bits, which no group can overflow. The
//! ranks add those up, and each divides the sums.

use std::sync::Arc;

use cuda_rs::{Context, DeviceBuffer, Kernel, Module, Replayable, Slice, SliceMut, Stream};

use crate::Result;
use crate::types::{Element, Kind};

/// The kernels of `average.ptx`.
pub(crate) struct Kernels {
    widen: Kernel<(u64, u64, u64, u64, u64)>,
    narrow: Kernel<(u64, u64, u64, u64, u64, u64)>,
    module: Arc<Module>,
}

impl Kernels {
    pub fn load(context: &Context) -> Result<Self> {
        let module = Arc::new(context.load_ptx(include_str!("average.ptx"))?);
        Ok(Self { widen: module.kernel("widen")?, narrow: module.kernel("narrow")?, module })
    }

    /// Queues making the limbs of some integers.
    pub fn widen<T: Element>(
        &self,
        stream: &Stream,
        integers: Slice<'_, T>,
    ) -> Result<DeviceBuffer<u64>> {
        let len = integers.len();
        let mut limbs = limbs_for::<T>(stream, len)?;
        let config = self.widen.grid_for(len)?;
        let size = size_of::<T>() as u64;
        // SAFETY: each thread below `len` reads its element, and writes that element's limbs, in
        // each replay too.
        unsafe {
            stream.lend(
                Replayable::new((&integers, &mut limbs), &self.module),
                |(from, to)| {
                    let args = (from as u64, to as u64, len as u64, size, bias::<T>());
                    stream.launch(&self.widen, config, args)
                },
            )??;
        }
        Ok(limbs)
    }

    /// Queues writing the averages, given the sums of their limbs over so many ranks.
    pub fn narrow<T: Element>(
        &self,
        stream: &Stream,
        sums: &DeviceBuffer<u64>,
        mut averages: SliceMut<'_, T>,
        ranks: usize,
    ) -> Result<()> {
        let len = averages.len();
        debug_assert_eq!(sums.len(), len * limbs_per_element::<T>());
        let config = self.narrow.grid_for(len)?;
        let size = size_of::<T>() as u64;
        // SAFETY: each thread below `len` reads its element's limbs, and writes that element, in
        // each replay too.
        unsafe {
            stream.lend(
                Replayable::new((sums, &mut averages), &self.module),
                |(from, to)| {
                    let args =
                        (from as u64, to as u64, len as u64, size, bias::<T>(), ranks as u64);
                    stream.launch(&self.narrow, config, args)
                },
            )??;
        }
        Ok(())
    }
}

/// A buffer for the limbs of `len` integers.
pub(crate) fn limbs_for<T: Element>(stream: &Stream, len: usize) -> Result<DeviceBuffer<u64>> {
    Ok(stream.zeros(len * limbs_per_element::<T>())?)
}

fn limbs_per_element<T>() -> usize {
    size_of::<T>().div_ceil(4)
}

/// What is added to each element to make it unsigned.
fn bias<T: Element>() -> u64 {
    match T::KIND {
        Kind::Signed => 1 << (8 * size_of::<T>() - 1),
        Kind::Unsigned | Kind::Float => 0,
    }
}

#[cfg(test)]
mod tests {
    use cuda_rs::{Memory, MemoryMut};

    use super::*;

    /// Averages each pair of `values`, with the first on one rank and the second on all others.
    fn check<T: Element + Into<i128>>(values: &[T]) -> Result<()> {
        let gpu = cuda_rs::Device::get(0)?.context()?;
        let stream = gpu.stream()?;
        let kernels = Kernels::load(&gpu)?;
        let pairs = values.iter().flat_map(|&first| values.iter().map(move |&rest| (first, rest)));
        let (firsts, rests): (Vec<T>, Vec<T>) = pairs.clone().unzip();
        let limbs = |integers: &[T]| -> Result<Vec<u64>> {
            let limbs = kernels.widen(&stream, stream.upload(integers)?.as_slice())?;
            Ok(stream.download(&limbs)?)
        };
        for ranks in [1, 2, 3, i32::MAX as u64] {
            let terms = limbs(&firsts)?.into_iter().zip(limbs(&rests)?);
            let sums = Vec::from_iter(terms.map(|(first, rest)| first + (ranks - 1) * rest));
            let mut averages = stream.zeros::<T>(firsts.len())?;
            let sums = stream.upload(&sums)?;
            kernels.narrow(&stream, &sums, averages.as_slice_mut(), ranks as usize)?;

            let ranks = i128::from(ranks);
            for ((first, rest), average) in pairs.clone().zip(stream.download(&averages)?) {
                assert_eq!(average.into(), (first.into() + (ranks - 1) * rest.into()) / ranks);
            }
        }
        Ok(())
    }

    #[test]
    fn an_average_is_exact_and_rounds_toward_zero_at_the_ends_of_each_type() -> Result<()> {
        check(&[0u8, 1, 200, 255])?;
        check(&[i8::MIN, -3, -1, 0, 2, i8::MAX])?;
        check(&[0, 1, u32::MAX - 1, u32::MAX])?;
        check(&[i32::MIN, -3, -1, 0, 2, i32::MAX])?;
        check(&[0, 1, 1 << 32, u64::MAX - 1, u64::MAX])?;
        check(&[i64::MIN, -(1 << 32), -3, -1, 0, 2, i64::MAX])
    }
}
