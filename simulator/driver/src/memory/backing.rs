//! The host memory behind an allocation.

use std::alloc::Layout;
use std::ptr::null_mut;
use std::sync::Arc;

use cuda_sim_ptx::Written;
use libc::{MAP_ANONYMOUS, MAP_FAILED, MAP_FIXED, MAP_NORESERVE, MAP_PRIVATE, MAP_SHARED};
use libc::{PROT_NONE, PROT_READ, PROT_WRITE};

/// New memory is filled with this byte, so that a program cannot rely on zeros.
const POISON: u8 = 0xcd;
/// Only this many bytes are filled, so that a huge allocation costs nothing until it is used.
const POISON_LIMIT: usize = 64 << 20;

pub fn page_size() -> usize {
    // SAFETY: the call has no preconditions.
    unsafe { libc::sysconf(libc::_SC_PAGESIZE) as usize }
}

/// Whether a page of this process is mapped at all.
pub fn is_mapped(page: usize) -> bool {
    // SAFETY: the call writes one byte for one page, and fails on a bad address.
    unsafe { libc::mincore(page as *mut _, 1, &mut 0) == 0 }
}

/// Pages from `mmap`, followed by a guard page.
#[derive(Debug)]
pub struct Mapping {
    pub address: usize,
    len: usize,
}

impl Mapping {
    /// Maps a file descriptor, or anonymous memory if `file` is -1.
    fn new(len: usize, file: i32) -> Option<Self> {
        let (len, private) =
            (len.checked_next_multiple_of(page_size())?, MAP_PRIVATE | MAP_ANONYMOUS);
        let (reserved, flags) =
            (len.checked_add(page_size())?, if file < 0 { private } else { MAP_SHARED });
        // SAFETY: the second call maps over part of what the first reserved, which is ours.
        unsafe {
            let start = libc::mmap(null_mut(), reserved, PROT_NONE, private | MAP_NORESERVE, -1, 0);
            let mapping = (start != MAP_FAILED).then(|| Self { address: start as usize, len })?;
            let mapped = libc::mmap(start, len, PROT_READ | PROT_WRITE, flags | MAP_FIXED, file, 0);
            (mapped != MAP_FAILED).then_some(mapping)
        }
    }

    /// Allows or forbids access to these pages.
    pub fn set_accessible(&self, accessible: bool) {
        let protection = if accessible { PROT_READ | PROT_WRITE } else { PROT_NONE };
        // SAFETY: the pages are ours. While they are inaccessible, devices use another mapping of
        // the same memory.
        unsafe { libc::mprotect(self.address as *mut _, self.len, protection) };
    }

    /// Releases the memory but keeps its addresses reserved, so that any access to them faults.
    pub fn discard(&self) {
        let flags = MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | MAP_FIXED;
        // SAFETY: the pages are ours, and no work has them any more.
        unsafe { libc::mmap(self.address as *mut _, self.len, PROT_NONE, flags, -1, 0) };
    }
}

impl Drop for Mapping {
    fn drop(&mut self) {
        // SAFETY: the pages are ours.
        unsafe { libc::munmap(self.address as *mut _, self.len + page_size()) };
    }
}

#[derive(Debug)]
pub enum Backing {
    /// Device memory, whose address the host is never told.
    DeviceOnly(usize, Layout, Arc<Written>),
    /// Memory that both sides use at one address.
    Shared(Mapping),
    /// The same pages mapped twice, so that the host's mapping can be made inaccessible while a
    /// device uses the other.
    DoubleMapped { host: Mapping, device: Mapping },
    /// Registered memory, which the program owns.
    Borrowed(usize),
}

impl Backing {
    pub fn device_only(len: usize) -> Option<Self> {
        let layout = Layout::from_size_align(len.max(1), 256).ok()?;
        // SAFETY: the size is not zero.
        let address = unsafe { std::alloc::alloc(layout) } as usize;
        (address != 0)
            .then(|| Self::DeviceOnly(address, layout, Arc::new(Written::new(len))).poisoned(len))
    }

    pub fn shared(len: usize) -> Option<Self> {
        Some(Self::Shared(Mapping::new(len, -1)?).poisoned(len))
    }

    pub fn double_mapped(len: usize) -> Option<Self> {
        // SAFETY: the name is NUL-terminated, and the file is ours until it is closed.
        unsafe {
            let file = libc::memfd_create(c"managed".as_ptr(), libc::MFD_CLOEXEC);
            let sized = libc::ftruncate(file, len as _) == 0;
            let both =
                sized.then(|| Mapping::new(len, file).zip(Mapping::new(len, file))).flatten();
            libc::close(file);
            both.map(|(host, device)| Self::DoubleMapped { host, device }.poisoned(len))
        }
    }

    fn poisoned(self, len: usize) -> Self {
        // SAFETY: the memory is new, and has `len` bytes.
        unsafe { self.for_device().write_bytes(POISON, len.min(POISON_LIMIT)) };
        self
    }

    pub fn for_device(&self) -> *mut u8 {
        match self {
            Self::DeviceOnly(address, ..) | Self::Borrowed(address) => *address as *mut u8,
            Self::Shared(mapping) | Self::DoubleMapped { device: mapping, .. } => {
                mapping.address as *mut u8
            }
        }
    }

    /// Which bytes have been written, if only kernels, copies and fills can do that.
    pub fn written(&self) -> Option<Arc<Written>> {
        if let Self::DeviceOnly(.., written) = self { Some(written.clone()) } else { None }
    }

    pub fn for_host(&self) -> Option<usize> {
        match self {
            Self::DeviceOnly(..) => None,
            Self::Borrowed(address) => Some(*address),
            Self::Shared(mapping) | Self::DoubleMapped { host: mapping, .. } => {
                Some(mapping.address)
            }
        }
    }

    /// Releases the memory. If the host had addresses for it, returns a backing that keeps them
    /// reserved and inaccessible.
    pub fn discard(self) -> Option<Self> {
        match &self {
            Self::Shared(mapping) => mapping.discard(),
            Self::DoubleMapped { host, device } => [host, device].iter().for_each(|m| m.discard()),
            _ => return None,
        }
        Some(self)
    }
}

impl Drop for Backing {
    fn drop(&mut self) {
        if let Self::DeviceOnly(address, layout, _) = *self {
            // SAFETY: it was allocated with this layout.
            unsafe { std::alloc::dealloc(address as *mut u8, layout) };
        }
    }
}
