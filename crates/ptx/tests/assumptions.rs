//! What the checking pass must not assume of `ptxas` or of a GPU. The simulator is more regular than
//! those, so these tests read the output.

use std::collections::HashMap;

use cuda_ptx::check::{REPORT_LABEL, confine};

/// The checked form of a kernel with a pointer in `%x` and its thread's index in `%i`.
fn checked(body: &str) -> String {
    let text = format!(
        ".version 8.0 .target sm_90 .address_size 64 .const .u32 table;
        .entry k(.param .u64 x, .param .align 128 .b8 wide[4]) {{
            .reg .b64 %x, %d; .reg .b32 %i, %r<9>; .reg .b16 %h<2>; .reg .pred %p;
            ld.param.u64 %x, [x]; mov.u32 %i, %tid.x; {body} }}"
    );
    let confined = confine(text.as_bytes()).unwrap();
    assert_eq!(confined.table.kernels[0].checked.as_ref().err(), None);
    confined.ptx(&HashMap::new())
}

#[test]
fn a_large_declared_alignment_proves_nothing() {
    let is_proved = |symbol: &str, mask: u32| {
        let text = checked(&format!(
            ".shared .align 2048 .b8 tile[4]; mov.u32 %r0, {symbol}; and.b32 %r1, %r0, {mask};
             mov.u32 %r2, tile; add.u32 %r3, %r2, %r1; st.shared.u8 [%r3], %i;"
        ));
        !text.contains(REPORT_LABEL)
    };
    assert!(is_proved("tile", 127));
    assert!(!is_proved("tile", 2047));
    assert!(is_proved("wide", 15));
    assert!(!is_proved("wide", 127));
}

#[test]
fn a_kernel_that_reads_constant_memory_does_not_start_early() {
    assert!(checked("").contains("griddepcontrol.wait"));
    assert!(!checked("ld.const.u32 %r0, [table];").contains("griddepcontrol.wait"));
}

#[test]
fn only_a_minimum_of_one_register_is_dropped() {
    let is_kept = |minimum: &str| {
        let text = checked(&format!(
            "and.b32 %r0, %i, 7; {minimum}; mad.wide.u32 %d, %r1, 4, %x; st.global.u32 [%d], %i;"
        ));
        text.contains("min.u32")
    };
    assert!(!is_kept("min.u32 %r1, %r0, 16"));
    assert!(is_kept("min.u32 %r1, %r0+100, 16"));
    assert!(is_kept("min.u32 {%r1}, {%r0}, 16"));
}

#[test]
fn a_warp_is_counted_again_after_a_lane_may_have_ended_at_a_barrier() {
    let text = checked(
        ".shared .align 16 .b8 tile[16];
         again: ld.volatile.global.u32 %r0, [%x]; setp.eq.u32 %p, %r0, 0; @%p bra again;
         ld.global.u32 %r1, [%x+4]; mad.wide.u32 %d, %r1, 4, %x; st.global.u32 [%d], %i;
         bar.sync 0; ldmatrix.sync.aligned.m8n8.x1.shared.b16 {%r2}, [tile];",
    );
    let (before_load, _) = text.split_once("ldmatrix").unwrap();
    let (_, after_last_end) = before_load.rsplit_once(&format!("bra {REPORT_LABEL}")).unwrap();
    assert!(after_last_end.contains("match.all"), "{text}");
}

#[test]
fn a_fragment_that_gives_an_address_is_loaded_only_once() {
    let is_fenced = |between: &str| {
        let text = checked(&format!(
            "wmma.load.c.sync.aligned.row.m8n8k32.global.s32 {{%r0, %r1}}, [%x]; {between}
             mad.wide.u32 %d, %r2, 4, %x; st.global.u32 [%d], %i;"
        ));
        text.contains("membar.cta")
    };
    assert!(is_fenced("mov.b32 %r2, %r1;"));
    assert!(!is_fenced("shfl.sync.idx.b32 %r2, %r1, 0, 31, -1;"));
}

#[test]
fn no_check_branches_within_a_product_that_a_needless_jump_crosses() {
    let text = checked(
        "ld.global.u32 %r0, [%x]; mul.f32 %r1, %r0, %r0; bra rest;
         last: add.f32 %r3, %r1, %r2; st.global.u32 [%x], %r3; ret;
         rest: mad.wide.u32 %d, %r0, 4, %x; ld.global.u32 %r2, [%d]; bra last;",
    );
    let (_, after_product) = text.split_once("mul.f32").unwrap();
    let (between, _) = after_product.split_once("add.f32").unwrap();
    assert!(!between.contains('@') && !between.contains("bra"), "{between}");
}

#[test]
fn only_a_minimum_of_one_block_is_dropped() {
    for (blocks, is_kept) in [(1, false), (2, true)] {
        let text = format!(
            ".version 8.0 .target sm_80 .address_size 64
            .entry k() .maxntid 256 .minnctapersm {blocks} {{ ret; }}"
        );
        let ptx = confine(text.as_bytes()).unwrap().ptx(&HashMap::new());
        assert!(ptx.contains(".maxntid 256"));
        assert_eq!(ptx.contains(".minnctapersm"), is_kept);
    }
}
