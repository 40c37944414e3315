//! How a kernel tells the host of a failure.

use std::mem::offset_of;
use std::sync::atomic::Ordering::{Acquire, Relaxed};
use std::sync::atomic::{AtomicU32, AtomicU64};

use super::PREFIX;

/// What comes before some [`Record`]s, in the same memory.
#[derive(Debug)]
#[repr(C, align(64))]
pub struct Header {
    /// The address of the header whose records a launch uses, if it is given this one.
    pub current: AtomicU64,
    /// Set by a launch that writes any of the records after this header.
    pub has_violation: AtomicU32,
}

/// The first violation of one launch. It lies in pinned memory, and starts as zeros.
///
/// Atomics of the host and of a device need not exclude each other, so each field has only one
/// side that writes it.
#[derive(Debug)]
#[repr(C, align(64))]
pub struct Record {
    /// Set by the host once it has read the violation.
    taken: AtomicU32,
    /// Set by the thread that wins the right to write one.
    claimed: AtomicU32,
    /// Set once that thread has written all of it.
    published: AtomicU32,
    site: AtomicU32,
    block: [AtomicU32; 3],
    thread: [AtomicU32; 3],
    offset: AtomicU64,
    size: AtomicU64,
}

/// What a [`Record`] holds.
#[derive(Clone, Copy, Debug)]
#[allow(missing_docs, reason = "see `Site` and `Action`")]
pub struct Violation {
    pub site: u32,
    pub block: [u32; 3],
    pub thread: [u32; 3],
    pub offset: i64,
    pub size: u64,
}

impl Record {
    /// Its violation, the first time that it is asked for.
    #[inline]
    pub fn take(&self) -> Option<Violation> {
        if self.published.load(Acquire) == 0 || self.taken.swap(1, Relaxed) != 0 {
            return None;
        }
        Some(Violation {
            site: self.site.load(Relaxed),
            block: self.block.each_ref().map(|axis| axis.load(Relaxed)),
            thread: self.thread.each_ref().map(|axis| axis.load(Relaxed)),
            offset: self.offset.load(Relaxed) as i64,
            size: self.size.load(Relaxed),
        })
    }
}

/// The device function that every failed check calls.
pub(super) fn function() -> String {
    let [claimed, published] = [offset_of!(Record, claimed), offset_of!(Record, published)];
    let [current, has_violation] = [offset_of!(Header, current), offset_of!(Header, has_violation)];
    let mut fields = vec![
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
        ".func {PREFIX}report(.reg .b64 %pointer, .reg .b64 %distance, .reg .b32 %site,
    .reg .b64 %offset, .reg .b64 %size)
{{
.reg .b32 %v32; .reg .b64 %header, %record, %v64; .reg .pred %lost;
ld.volatile.global.u64 %header, [%pointer+{current}];
add.u64 %record, %header, %distance;
ld.volatile.global.u32 %v32, [%record+{claimed}];
setp.ne.u32 %lost, %v32, 0; @%lost ret;
atom.global.cas.b32 %v32, [%record+{claimed}], 0, 1;
setp.ne.u32 %lost, %v32, 0; @%lost ret;
{stores}st.volatile.global.u32 [%header+{has_violation}], 1;
membar.sys;
st.volatile.global.u32 [%record+{published}], 1;
ret;
}}
"
    )
}
