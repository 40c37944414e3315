//! Peer access: one device's kernels using another device's memory.

use std::sync::Arc;

use super::Context;
use crate::driver::lock;
use crate::error::{Code, Error, Result};
use crate::types::Device;

impl Device {
    /// Whether this device's kernels can be given access to the memory of another.
    #[doc(alias = "cuDeviceCanAccessPeer")]
    pub fn can_access(self, peer: Self) -> Result<bool> {
        // SAFETY: the call only writes its output.
        Ok(self != peer && unsafe { get!(cuDeviceCanAccessPeer(_, self.raw, peer.raw)) }? != 0)
    }
}

impl Context {
    /// Lets this context's kernels and fills take the device buffers of a context on another
    /// device, from now on. It works one way. A [copy](crate::Stream::copy) between device buffers
    /// does not need it, but is faster with it.
    ///
    /// ```
    /// if let [a, b, ..] = cuda_rs::Device::all()?[..] {
    ///     let (near, far) = (a.context()?, b.context()?);
    ///     near.enable_access_to(&far)?;
    ///     near.stream()?.fill(&mut far.stream()?.zeros(4)?, 1)?;
    /// }
    /// # Ok::<(), cuda_rs::Error>(())
    /// ```
    ///
    /// # Errors
    ///
    /// [`Error::Unsupported`] unless this device [can access](Device::can_access) the other.
    #[doc(alias = "cuCtxEnablePeerAccess")]
    pub fn enable_access_to(&self, peer: &Self) -> Result<()> {
        if !self.device().can_access(peer.device())? {
            let what = "peer access";
            let feature = "a link to that other device";
            return Err(Error::Unsupported { what, feature, ordinal: self.device().ordinal() });
        }
        let _current = self.enter()?;
        // SAFETY: both contexts are alive, and the flags must be 0.
        match unsafe { call!(cuCtxEnablePeerAccess(peer.handle(), 0)) } {
            Err(error) if !error.is(Code::PEER_ACCESS_ALREADY_ENABLED) => return Err(error),
            _ => {}
        }
        let mut peers = lock(&peer.0.peers);
        peers.retain(|known| known.strong_count() > 0 && known.as_ptr() != Arc::as_ptr(&self.0));
        peers.push(Arc::downgrade(&self.0));
        Ok(())
    }

    /// Whether `peer` has enabled access to this context.
    pub(crate) fn is_open_to(&self, peer: &Self) -> bool {
        lock(&self.0.peers).iter().any(|known| known.as_ptr() == Arc::as_ptr(&peer.0))
    }
}
