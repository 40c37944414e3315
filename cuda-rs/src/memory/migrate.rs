//! Hints on where managed memory should be. None changes what it holds.

use cuda_sys::*;

use super::{Kind, Memory, MemoryKind, Region};
use crate::compat;
use crate::context::Context;
use crate::device::attribute;
use crate::error::Result;
use crate::stream::Stream;
use crate::tracking::{Access, Work};
use crate::types::Location::{self, Host};

/// How managed memory will be used, for [`Context::advise`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Advice {
    /// Whether it is seldom written, so that each reader should get a copy.
    ReadMostly(bool),
    /// Where it should stay, if anywhere.
    PreferredLocation(Option<Location>),
    /// Whether it should be kept mapped for a processor, wherever it is.
    AccessedBy(Location, bool),
}

impl Stream {
    /// Queues moving managed memory, so that its next user need not fault it in page by page. The
    /// memory is a managed buffer, a `__managed__` global, or a slice of either. A graph cannot
    /// hold this hint, so a recording leaves it out.
    ///
    /// ```
    /// use cuda_rs::{Advice, Location};
    /// # let gpu = cuda_rs::Device::fastest()?.context()?;
    /// # let stream = gpu.stream()?;
    /// let table = gpu.managed::<f32>(1 << 16)?;
    /// gpu.advise(&table, Advice::ReadMostly(true))?;
    /// stream.prefetch(&table, Location::Device(gpu.device()))?;
    /// # Ok::<(), cuda_rs::Error>(())
    /// ```
    ///
    /// # Errors
    ///
    /// [`Error::InvalidArgument`](crate::Error::InvalidArgument) for other memory,
    /// [`Error::Unsupported`](crate::Error::Unsupported) without concurrent managed access, and
    /// [`Error::Unreachable`](crate::Error::Unreachable) if the stream cannot reach the memory.
    #[doc(alias = "cuMemPrefetchAsync")]
    pub fn prefetch<M: Memory>(&self, memory: &M, to: Location) -> Result<()> {
        let region = memory.as_slice().0;
        let bytes = hinted_bytes::<M::Element>(region, self.context(), to)?;
        if bytes == 0 {
            return Ok(());
        }
        let prefetch = Work::Prefetch { address: region.address, bytes, to };
        // SAFETY: the range is the region, which is managed memory.
        unsafe { self.submit(prefetch, &[region.used(Access::Read)]) }
    }
}

impl Context {
    /// Tells the driver how managed memory will be used. The advice applies to every page that
    /// `memory` overlaps.
    ///
    /// # Errors
    ///
    /// As for [`Stream::prefetch`].
    #[doc(alias = "cuMemAdvise")]
    pub fn advise<M: Memory>(&self, memory: &M, advice: Advice) -> Result<()> {
        let (name, location) = match advice {
            Advice::ReadMostly(true) => (CU_MEM_ADVISE_SET_READ_MOSTLY, Host),
            Advice::ReadMostly(false) => (CU_MEM_ADVISE_UNSET_READ_MOSTLY, Host),
            Advice::PreferredLocation(Some(at)) => (CU_MEM_ADVISE_SET_PREFERRED_LOCATION, at),
            Advice::PreferredLocation(None) => (CU_MEM_ADVISE_UNSET_PREFERRED_LOCATION, Host),
            Advice::AccessedBy(by, true) => (CU_MEM_ADVISE_SET_ACCESSED_BY, by),
            Advice::AccessedBy(by, false) => (CU_MEM_ADVISE_UNSET_ACCESSED_BY, by),
        };
        let region = memory.as_slice().0;
        let _current = self.enter()?;
        match hinted_bytes::<M::Element>(region, self, location)? {
            0 => Ok(()),
            // SAFETY: the range is managed memory, and borrowed.
            bytes => unsafe { compat::advise(region.address, bytes, name, location) },
        }
    }
}

/// The size of a region, if the driver takes hints for it.
fn hinted_bytes<T>(region: Region<'_>, context: &Context, location: Location) -> Result<usize> {
    let is_managed = match region.allocation.kind {
        Kind::Managed { .. } | Kind::Empty => true,
        Kind::Global(_) => {
            // SAFETY: the region borrows a handle of the global, which keeps its module loaded.
            let info = unsafe { region.allocation.context().pointer_info_at(region.address) }?;
            info.is_some_and(|info| info.kind == MemoryKind::Managed)
        }
        _ => false,
    };
    require!(is_managed, "only managed memory takes prefetches and advice");
    let other = if let Location::Device(device) = location { device } else { context.device() };
    for device in [context.device(), other] {
        device.require(attribute::CONCURRENT_MANAGED_ACCESS, "a prefetch or advice")?;
    }
    Ok(region.len * size_of::<T>())
}
