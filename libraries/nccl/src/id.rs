//! The id by which the ranks of a communicator find each other.

use crate::Result;
use crate::sys::ncclUniqueId;

/// The address of a communicator that is to be made. One process makes it, and sends its bytes to
/// all the ranks by any means.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct UniqueId([u8; 128]);

impl UniqueId {
    /// A new id, for one communicator. This process listens for the ranks, on the network that
    /// NCCL's variables choose, and must live until they have all joined.
    ///
    /// # Errors
    ///
    /// [`Error::NoLibrary`](crate::Error::NoLibrary), which says what to install.
    pub fn new() -> Result<Self> {
        crate::library()?;
        let mut id = ncclUniqueId::default();
        // SAFETY: the call only writes its output.
        unsafe { call!(ncclGetUniqueId(&mut id)) }?;
        Ok(Self(cuda_rs::bytemuck::cast(id.internal)))
    }

    /// The id that [`to_bytes`](Self::to_bytes) gave these bytes for.
    pub fn from_bytes(bytes: [u8; 128]) -> Self {
        Self(bytes)
    }

    /// Its bytes.
    pub fn to_bytes(self) -> [u8; 128] {
        self.0
    }

    pub(crate) fn raw(self) -> ncclUniqueId {
        ncclUniqueId { internal: cuda_rs::bytemuck::cast(self.0) }
    }
}
