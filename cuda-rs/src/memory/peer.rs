use crate::context::Context;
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
    #[doc(alias = "cuCtxEnablePeerAccess")]
    pub fn enable_access_to(&self, peer: &Self) -> Result<()> {
        if !self.device().can_access(peer.device())? {
            let (what, feature) = ("peer access", "a link to that other device");
            return Err(Error::Unsupported { what, feature, ordinal: self.device().ordinal() });
        }
        let _current = self.enter()?;
        // SAFETY: both contexts are alive, and the flags must be 0.
        match unsafe { call!(cuCtxEnablePeerAccess(peer.raw(), 0)) } {
            Err(error) if !error.is(Code::PEER_ACCESS_ALREADY_ENABLED) => return Err(error),
            _ => peer.open_to(self),
        }
        Ok(())
    }
}
