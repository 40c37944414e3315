//! Working beside other libraries.

mod adopt;
#[cfg(feature = "dlpack")]
mod dlpack;
mod lend;
mod raw;

pub use adopt::Ownership;
#[cfg(feature = "dlpack")]
pub use dlpack::DlPack;
pub use lend::Loan;
pub use raw::AsRaw;
