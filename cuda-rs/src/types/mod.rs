//! Plain data that several layers share. Nothing here calls the driver.

mod aligned;
mod byte;
mod capability;
mod device;
mod dim;
mod number;
mod slot;
mod specific;

pub use aligned::Aligned;
#[cfg(compiler)]
pub(crate) use aligned::LARGEST_ALIGNMENT;
pub use byte::{Bool, F8E4M3, F8E5M2};
pub use capability::ComputeCapability;
pub use cuda_toolkit::Version;
pub use device::{Device, Location, Rejection};
pub use dim::Dim;
pub use number::Number;
pub(crate) use number::{Class, HasClass};
pub(crate) use slot::Slot;
pub use specific::Specific;
