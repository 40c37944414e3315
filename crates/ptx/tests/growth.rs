//! The memory and the output of the checking pass grow as its input does.

use std::alloc::{GlobalAlloc, Layout, System};
use std::cell::Cell;
use std::collections::HashMap;

use cuda_ptx::check::confine;

thread_local! {
    static ALLOCATED: Cell<usize> = const { Cell::new(0) };
}

struct Counting;

// SAFETY: it is the system's allocator, with a counter that does not allocate.
unsafe impl GlobalAlloc for Counting {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        ALLOCATED.set(ALLOCATED.get() + layout.size());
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

const HEADER: &str = ".version 8.0 .target sm_90 .address_size 64";

/// The texts for 0, 1 and so on, one after another.
fn each(count: usize, text: impl Fn(usize) -> String) -> String {
    (0..count).map(text).collect()
}

/// A kernel with a pointer in `%x`, its thread's index in `%i`, and registers to spare.
fn kernel(count: usize, body: &str) -> String {
    format!(
        ".entry k(.param .u64 x) {{
            .reg .b64 %x, %d<{count}>; .reg .b32 %i, %r<{count}>; .reg .pred %p<{count}>;
            ld.param.u64 %x, [x]; mov.u32 %i, %tid.x; {body} }}"
    )
}

/// The bytes that the pass allocates for a module that it accepts, and the bytes of its output.
fn cost(items: &str) -> [usize; 2] {
    let text = format!("{HEADER} {items}");
    let before = ALLOCATED.get();
    let confined = confine(text.as_bytes()).unwrap();
    let allocated = ALLOCATED.get() - before;
    for kernel in &confined.table.kernels {
        assert_eq!(kernel.checked.as_ref().err(), None);
    }
    [allocated, confined.ptx(&HashMap::new()).len()]
}

/// Sixteen times the input may cost up to twice as much for each part, as vectors grow by doubling.
#[track_caller]
fn assert_is_linear(module: impl Fn(usize) -> String) {
    let small = cost(&module(128));
    let large = cost(&module(16 * 128));
    assert!(large[0] <= 32 * small[0], "it allocates {} and then {}", small[0], large[0]);
    assert!(large[1] <= 32 * small[1], "it writes {} and then {}", small[1], large[1]);
}

#[test]
fn unrolled_gathers_cost_linearly() {
    let gather = |at| {
        format!(
            "ld.global.u32 %r{at}, [%x+{at}*4]; mad.wide.s32 %d{at}, %r{at}, 4, %x;
             st.global.u32 [%d{at}], %i;"
        )
    };
    assert_is_linear(|count| kernel(count, &each(count, gather)));
}

#[test]
fn variables_and_untraced_pointers_cost_linearly() {
    let variable = |at| format!(".global .align 8 .b8 v{at}[8];");
    let access = |at| {
        format!(
            "mov.u64 %d{at}, v{at}; st.global.u64 [%x], %d{at};
             ld.global.u64 %d{at}, [v{at}]; st.u32 [%d{at}], %i;"
        )
    };
    assert_is_linear(|count| each(count, variable) + &kernel(count, &each(count, access)));
}

#[test]
fn a_pointer_with_many_choices_costs_linearly() {
    let variable = |at| format!(".global .align 4 .b8 v{at}[4];");
    let choice = |at| {
        format!(
            "setp.eq.u32 %p{at}, %i, {at}; mov.u64 %d{at}, v{at};
             selp.b64 %x, %d{at}, %x, %p{at}; st.global.u32 [%x], %i;"
        )
    };
    assert_is_linear(|count| each(count, variable) + &kernel(count, &each(count, choice)));
}

#[test]
fn nested_loops_with_many_live_registers_cost_linearly() {
    let open = |at| format!("mov.u32 %r{at}, 0; again{at}: add.s32 %r{at}, %r{at}, 1;");
    let close = |at| {
        format!(
            "mad.wide.s32 %d{at}, %r{at}, 4, %x; st.global.u32 [%d{at}], %i;
             setp.lt.s32 %p{at}, %r{at}, %i; @%p{at} bra again{at};"
        )
    };
    assert_is_linear(|count| {
        let closes = each(count, |at| close(count - 1 - at));
        kernel(count, &(each(count, open) + &closes))
    });
}

#[test]
fn a_chain_of_addresses_over_many_blocks_costs_linearly() {
    let step = |at| {
        format!(
            "mad.lo.s32 %i, %i, 3, {at}; mad.wide.s32 %d{at}, %i, 4, %x;
             setp.eq.u32 %p{at}, %i, 7; @%p{at} bra next{at}; st.global.u32 [%d{at}], %i; next{at}:"
        )
    };
    assert_is_linear(|count| kernel(count, &each(count, step)));
}

#[test]
fn a_chain_of_indices_with_checks_at_many_points_costs_linearly() {
    let link = |at| format!("mad.lo.s32 %i, %i, 3, {at};");
    let load = |at| format!("ld.global.u32 %r{at}, [%x+{at}*4];");
    let store = |at| {
        format!(
            "xor.b32 %r{at}, %r{at}, %i; mad.wide.s32 %d0, %r{at}, 4, %x; st.global.u32 [%d0], 0;"
        )
    };
    // The stores could be checked after their loads, where the chain is not yet computed.
    assert_is_linear(|count| {
        let stores = each(count, |at| store(at).repeat(5));
        kernel(count, &(each(count, load) + &each(count, link) + &stores))
    });
}

#[test]
fn many_branches_through_one_long_list_are_refused_before_any_is_checked() {
    let labels = Vec::from_iter((0..2000).map(|at| format!("to{at}"))).join(", ");
    let branches = each(2000, |at| format!("to{at}: brx.idx %i, list;"));
    let text =
        format!("{HEADER} {}", kernel(1, &format!("list: .branchtargets {labels}; {branches}")));
    let before = ALLOCATED.get();
    let confined = confine(text.as_bytes()).unwrap();
    let allocated = ALLOCATED.get() - before;
    let refusal = confined.table.kernels[0].checked.as_ref().unwrap_err();
    assert!(refusal.contains("statements"), "{refusal}");
    assert!(allocated < 200 * text.len(), "it allocates {allocated} for {}", text.len());
}

#[test]
fn kernels_that_inline_one_large_function_are_refused_before_any_is_checked() {
    // Each function calls the one before it twice, so the last has 16,384 stores.
    let first = ".global .u32 v; .func f0() { st.global.u32 [v], 1; }";
    let functions = each(14, |at| format!(".func f{}() {{ call f{at}; call f{at}; }}", at + 1));
    let kernels = each(1000, |at| format!(".entry k{at}() {{ call f14; }}"));
    let text = format!("{HEADER} {first} {functions} {kernels}");
    let before = ALLOCATED.get();
    let error = confine(text.as_bytes()).unwrap_err();
    let allocated = ALLOCATED.get() - before;
    assert!(error.message.contains("Put fewer of them in one program"), "{error}");
    assert!(allocated < 200 * text.len(), "it allocates {allocated} for {}", text.len());
}
