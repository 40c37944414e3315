//! Device memory that several processes use.

use bytemuck::Pod;
use cuda_sys::{CU_IPC_MEM_LAZY_ENABLE_PEER_ACCESS, CUipcMemHandle};

use crate::context::Context;
use crate::error::{Error, Result};
use crate::memory::{Allocation, DeviceBuffer, Kind, Owner, bytes_for};
use crate::release::Cost;

/// The driver shares whole blocks of this size, so a smaller allocation would expose its
/// neighbours.
const BLOCK: usize = 2 << 20;

/// What another process needs to open a buffer from [`Context::shared`]. Send its bytes by any
/// means, with their count, which may differ between versions.
#[derive(Clone, Debug, PartialEq, Eq)]
#[doc(alias = "CUipcMemHandle")]
pub struct SharedHandle([u8; 72]);

impl SharedHandle {
    /// What to send.
    pub fn as_bytes(&self) -> &[u8] {
        &self.0
    }

    /// The handle that has these bytes.
    ///
    /// # Errors
    ///
    /// [`Error::InvalidArgument`] if there are too few or too many.
    pub fn from_bytes(bytes: &[u8]) -> Result<Self> {
        let given = bytes.len();
        let whole = size_of::<Self>();
        let wrong = |_| Error::invalid(format!("a shared handle has {whole} bytes, not {given}"));
        bytes.try_into().map(Self).map_err(wrong)
    }
}

impl Context {
    /// `len` zeros on the device, and a handle by which other processes open them. It blocks
    /// until the zeros have been written.
    ///
    /// ```no_run
    /// # use std::io::Write;
    /// # use std::process::{Command, Stdio};
    /// # let gpu = cuda_rs::Device::fastest()?.context()?;
    /// let mut worker = Command::new("worker").stdin(Stdio::piped()).spawn()?;
    /// // SAFETY: the buffer is left alone until the worker has ended.
    /// let (results, handle) = unsafe { gpu.shared::<f32>(1024) }?;
    /// worker.stdin.take().unwrap().write_all(handle.as_bytes())?;
    /// worker.wait()?;
    /// println!("{:?}", gpu.stream()?.download(&results)?);
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    ///
    /// # Safety
    ///
    /// Each process orders only its own work. So the processes see to it that work which writes the
    /// memory has ended before another process reads or writes it, and a read before another
    /// writes. The buffer is kept until all others have dropped theirs.
    #[doc(alias = "cuIpcGetMemHandle")]
    pub unsafe fn shared<T: Pod>(&self, len: usize) -> Result<(DeviceBuffer<T>, SharedHandle)> {
        let bytes = bytes_for::<T>(len)?;
        let size = bytes.max(1).next_multiple_of(BLOCK);
        let allocation = self.alloc_unpooled(size)?;
        let stream = self.stream()?;
        // SAFETY: the memory is new, and is filled before anything else can see it. This second
        // handle is dropped right after the fill.
        stream.fill(&mut unsafe { DeviceBuffer::of(allocation.clone(), size) }, 0u8)?;
        stream.wait()?;

        let _current = self.enter()?;
        let mut handle = [0; 72];
        // SAFETY: the address is the start of a plain allocation.
        let raw = unsafe { get!(cuIpcGetMemHandle(_, allocation.address)) }?;
        handle[..64].copy_from_slice(bytemuck::cast_slice(&raw.reserved));
        handle[64..].copy_from_slice(&(bytes as u64).to_le_bytes());
        // SAFETY: the memory holds zeros, and has no other handle here.
        Ok((unsafe { DeviceBuffer::of(allocation, len) }, SharedHandle(handle)))
    }

    /// Opens another process's buffer. Dropping the result blocks until its work has ended.
    ///
    /// # Errors
    ///
    /// [`Error::InvalidArgument`] if the buffer is not a whole number of `T`s. The driver lets only
    /// one context on each device open the buffers of one of the other process's devices.
    ///
    /// # Safety
    ///
    /// The handle is as [`shared`](Self::shared) gave it in another process, and its contract is
    /// kept. This process has no other buffer from the same handle.
    #[doc(alias = "cuIpcOpenMemHandle")]
    pub unsafe fn open_shared<T: Pod>(&self, handle: &SharedHandle) -> Result<DeviceBuffer<T>> {
        let raw = CUipcMemHandle { reserved: bytemuck::pod_read_unaligned(&handle.0[..64]) };
        let bytes = u64::from_le_bytes(bytemuck::pod_read_unaligned(&handle.0[64..])) as usize;
        require!(
            bytes % bytes_for::<T>(1)? == 0,
            "{bytes} bytes are no whole number of these elements"
        );
        let _current = self.enter()?;
        let flags = CU_IPC_MEM_LAZY_ENABLE_PEER_ACCESS.0 as _;
        // SAFETY: the caller vouches for the handle, whose memory is initialised, and mapped until
        // the allocation has waited for its work.
        unsafe {
            let address = get!(cuIpcOpenMemHandle(_, raw, flags))?;
            let close = |&address: &u64| call!(cuIpcCloseMemHandle(address));
            let mapping = Owner::new(self.own(address, Cost::ContextWait, close));
            let allocation = Allocation::new(self, address, Kind::ContextLocal, mapping);
            Ok(DeviceBuffer::of(allocation, bytes / size_of::<T>()))
        }
    }
}
