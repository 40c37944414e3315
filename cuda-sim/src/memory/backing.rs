//! The host memory behind an allocation.

use std::alloc::Layout;
use std::ptr::null_mut;

use libc::{MAP_ANONYMOUS, MAP_FAILED, MAP_FIXED, MAP_NORESERVE, MAP_PRIVATE, MAP_SHARED};
use libc::{PROT_NONE, PROT_READ, PROT_WRITE};

/// New memory starts as this, so that a program cannot count on zeros.
const POISON: u8 = 0xcd;
/// Past this much it is left untouched, so that a huge allocation costs nothing until it is used.
const POISONED: usize = 64 << 20;

pub fn page_size() -> usize {
    // SAFETY: the call has no preconditions.
    unsafe { libc::sysconf(libc::_SC_PAGESIZE) as usize }
}

/// Whether a page of this process is mapped at all.
pub fn is_mapped(page: usize) -> bool {
    // SAFETY: the call writes one byte for one page, and fails on a bad address.
    unsafe { libc::mincore(page as *mut _, 1, &mut 0) == 0 }
}

/// Pages, with one more after them that faults.
#[derive(Debug)]
pub struct Mapping {
    pub address: usize,
    len: usize,
}

impl Mapping {
    /// Of a file, or of nothing for -1.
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

    /// Makes the host fault on these pages, or lets it in again.
    pub fn set_open(&self, open: bool) {
        let protection = if open { PROT_READ | PROT_WRITE } else { PROT_NONE };
        // SAFETY: the pages are ours, and devices use them through another mapping if they are
        // shut.
        unsafe { libc::mprotect(self.address as *mut _, self.len, protection) };
    }

    /// Gives the memory back, but keeps its addresses faulting.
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
    Hidden(usize, Layout),
    /// Memory that both sides use at one address.
    Shared(Mapping),
    /// The same pages twice, so that the host's can be shut while a device uses the others.
    Twice { host: Mapping, device: Mapping },
    /// The program's own.
    Borrowed(usize),
}

impl Backing {
    pub fn hidden(len: usize) -> Option<Self> {
        let layout = Layout::from_size_align(len.max(1), 256).ok()?;
        // SAFETY: the size is not zero.
        let address = unsafe { std::alloc::alloc(layout) } as usize;
        (address != 0).then(|| Self::Hidden(address, layout).poisoned(len))
    }

    pub fn shared(len: usize) -> Option<Self> {
        Some(Self::Shared(Mapping::new(len, -1)?).poisoned(len))
    }

    pub fn twice(len: usize) -> Option<Self> {
        // SAFETY: the name is NUL-terminated, and the file is ours until it is closed.
        unsafe {
            let file = libc::memfd_create(c"managed".as_ptr(), libc::MFD_CLOEXEC);
            let sized = libc::ftruncate(file, len as _) == 0;
            let both =
                sized.then(|| Mapping::new(len, file).zip(Mapping::new(len, file))).flatten();
            libc::close(file);
            both.map(|(host, device)| Self::Twice { host, device }.poisoned(len))
        }
    }

    fn poisoned(self, len: usize) -> Self {
        // SAFETY: the memory is new, and has `len` bytes.
        unsafe { self.for_device().write_bytes(POISON, len.min(POISONED)) };
        self
    }

    pub fn for_device(&self) -> *mut u8 {
        match self {
            Self::Hidden(address, _) | Self::Borrowed(address) => *address as *mut u8,
            Self::Shared(mapping) | Self::Twice { device: mapping, .. } => {
                mapping.address as *mut u8
            }
        }
    }

    pub fn for_host(&self) -> Option<usize> {
        match self {
            Self::Hidden(..) => None,
            Self::Borrowed(address) => Some(*address),
            Self::Shared(mapping) | Self::Twice { host: mapping, .. } => Some(mapping.address),
        }
    }

    /// Gives the memory back, and gives what keeps the host faulting on its addresses.
    pub fn discard(self) -> Option<Self> {
        match &self {
            Self::Shared(mapping) => mapping.discard(),
            Self::Twice { host, device } => [host, device].iter().for_each(|m| m.discard()),
            _ => return None,
        }
        Some(self)
    }
}

impl Drop for Backing {
    fn drop(&mut self) {
        if let Self::Hidden(address, layout) = *self {
            // SAFETY: it was allocated with this layout.
            unsafe { std::alloc::dealloc(address as *mut u8, layout) };
        }
    }
}
