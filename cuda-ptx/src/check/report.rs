//! How a kernel tells the host of a failure.

use std::mem::offset_of;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicU32, AtomicU64};

use super::PREFIX;

/// The first failure since the host last took one. It lies in pinned memory, and starts as zeros.
///
/// Atomics of the host and of a device need not exclude each other, so each field has only one
/// side that writes it. Failures are numbered from 1.
#[derive(Debug)]
#[repr(C)]
#[allow(missing_docs, reason = "see `Site` and `Action`")]
pub struct Record {
    /// The last failure that the host has read.
    taken: AtomicU32,
    /// The last one that a thread has won the right to write.
    claimed: AtomicU32,
    /// The last one that has been written whole.
    published: AtomicU32,
    pub kernel: AtomicU32,
    pub site: AtomicU32,
    pub block: [AtomicU32; 3],
    pub thread: [AtomicU32; 3],
    pub offset: AtomicU64,
    pub size: AtomicU64,
}

impl Record {
    /// Whether it holds a failure.
    pub fn has_failure(&self) -> bool {
        self.published.load(Acquire) != self.taken.load(Relaxed)
    }

    /// Calls `read` if it holds a failure, and then makes room for the next. The caller keeps other
    /// host threads from doing the same.
    pub fn take<T>(&self, read: impl FnOnce(&Self) -> T) -> Option<T> {
        let failure = self.has_failure().then(|| read(self))?;
        self.taken.store(self.published.load(Relaxed), Release);
        Some(failure)
    }
}

/// The device function that every failed check calls.
pub(super) fn function() -> String {
    let [taken, claimed, published] =
        [offset_of!(Record, taken), offset_of!(Record, claimed), offset_of!(Record, published)];
    let mut fields = vec![
        (32, offset_of!(Record, kernel), "%kernel".into()),
        (32, offset_of!(Record, site), "%site".into()),
        (64, offset_of!(Record, offset), "%offset".into()),
        (64, offset_of!(Record, size), "%size".into()),
    ];
    for (index, axis) in ["x", "y", "z"].iter().enumerate() {
        fields.push((32, offset_of!(Record, block) + 4 * index, format!("%ctaid.{axis}")));
        fields.push((32, offset_of!(Record, thread) + 4 * index, format!("%tid.{axis}")));
    }
    let stores = String::from_iter(fields.iter().map(|(bits, at, value): &(u32, usize, String)| {
        format!("mov.b{bits} %v{bits}, {value}; st.volatile.global.b{bits} [%record+{at}], %v{bits};\n")
    }));
    format!(
        ".func {PREFIX}report(.reg .b64 %record, .reg .b32 %kernel, .reg .b32 %site,
    .reg .b64 %offset, .reg .b64 %size)
{{
.reg .b32 %number, %v32; .reg .b64 %v64; .reg .pred %lost;
ld.volatile.global.u32 %number, [%record+{taken}];
ld.volatile.global.u32 %v32, [%record+{claimed}];
setp.ne.u32 %lost, %v32, %number; @%lost ret;
add.u32 %number, %number, 1;
atom.global.cas.b32 %v32, [%record+{claimed}], %v32, %number;
add.u32 %v32, %v32, 1;
setp.ne.u32 %lost, %v32, %number; @%lost ret;
{stores}membar.sys;
st.volatile.global.u32 [%record+{published}], %number;
ret;
}}
"
    )
}
