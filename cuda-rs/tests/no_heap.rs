//! Counts Rust's heap allocations, which takes a program of its own.

mod common;

use std::alloc::{GlobalAlloc, Layout, System};
use std::cell::Cell;

use common::Rig;

thread_local!(static ALLOCATIONS: Cell<usize> = const { Cell::new(0) });

struct Counting;

// SAFETY: all the work is the system allocator's.
unsafe impl GlobalAlloc for Counting {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        ALLOCATIONS.set(ALLOCATIONS.get() + 1);
        // SAFETY: the caller's promises are passed on.
        unsafe { System.alloc(layout) }
    }

    unsafe fn dealloc(&self, pointer: *mut u8, layout: Layout) {
        // SAFETY: the caller's promises are passed on.
        unsafe { System.dealloc(pointer, layout) }
    }
}

#[global_allocator]
static ALLOCATOR: Counting = Counting;

#[test]
fn a_launch_makes_no_heap_allocation() -> cuda_rs::Result<()> {
    let rig = Rig::new()?;
    let stream = &rig.stream;
    let (a, b, mut c) = (stream.upload(&[1; 64])?, stream.upload(&[2; 64])?, stream.zeros(64)?);
    // The first call of a function may look it up.
    rig.add(stream, (&a, &a), &mut c, 64)?;

    let before = ALLOCATIONS.get();
    (0..1000).try_for_each(|_| rig.add(stream, (&a, &b), &mut c, 64))?;
    assert_eq!(ALLOCATIONS.get(), before);
    assert_eq!(stream.download(&c)?, [3; 64]);
    assert!(ALLOCATIONS.get() > before, "the counter does not see the download's Vec");
    Ok(())
}
