//! Tests of divergence, warp collectives, barriers and the order of blocks.

use super::{GRID_SYNC, run, shape};
use crate::Launch;

pub const FIBONACCI: &str = ".func (.reg .b32 f) fib(.reg .b32 n) { .reg .pred p; .reg .b32 a;
    mov.b32 f, n; setp.lt.u32 p, n, 2; @p ret; sub.u32 a, n, 1; call (f), fib, (a);
    sub.u32 a, n, 2; call (a), fib, (a); add.u32 f, f, a; ret; }";

#[test]
fn lanes_recurse_to_different_depths() {
    let body =
        "mov.u64 d0, fib; like: .calltargets fib; call (r0), d0, (t), like; st.u32 [mine], r0;";
    assert_eq!(
        run(shape(1, 10), FIBONACCI, body).unwrap()[..10],
        [0, 1, 1, 2, 3, 5, 8, 13, 21, 34]
    );
}

#[test]
fn lanes_reconverge_after_a_loop_whose_rare_path_comes_last() {
    let body = "mov.u32 r0, 0; again: setp.eq.u32 p0, r0, 3; @p0 bra rare;
        back: add.u32 r0, r0, 1; setp.le.u32 p0, r0, t; @p0 bra again;
        activemask.b32 r1; st.u32 [mine], r1; ret;
        rare: activemask.b32 r1; st.u32 [out+128], r1; bra back;";
    let words = run(shape(1, 32), "", body).unwrap();
    assert_eq!((&words[..32], words[32]), (&[u32::MAX; 32][..], !7));
}

#[test]
fn shuffles_in_two_branches_meet() {
    let body = "and.b32 r0, t, 1; setp.eq.u32 p0, r0, 0; @p0 shfl.sync.bfly.b32 r1, t, 1, 31, -1;
        @!p0 shfl.sync.bfly.b32 r1, 9, 1, 31, -1; st.u32 [mine], r1;";
    assert_eq!(run(shape(1, 4), "", body).unwrap()[..4], [9, 0, 9, 2]);
}

#[test]
fn votes_and_reductions_leave_out_exited_threads() {
    let body =
        "setp.ge.u32 p0, t, 40; @p0 exit; setp.gt.u32 p0, t, 33; vote.sync.ballot.b32 r0, p0, -1;
        redux.sync.add.u32 r1, t, -1; bar.red.popc.u32 r2, 0, !p0; match.any.sync.b32 r3, b, -1;
        setp.eq.u32 p0, t, 32; @p0 st.v4.u32 [out], {r0, r1, r2, r3};";
    assert_eq!(run(shape(1, 96), "", body).unwrap()[..4], [0xfc, 284, 34, 0xff]);
}

#[test]
fn every_thread_gets_a_spin_lock() {
    let body =
        "spin: atom.cas.acquire.gpu.b32 r0, [out+4], 0, 1; setp.ne.u32 p0, r0, 0; @p0 bra spin;
        ld.u32 r0, [out]; add.u32 r0, r0, 1; st.u32 [out], r0; st.release.gpu.u32 [out+4], 0;";
    assert_eq!(run(shape(8, 128), "", body).unwrap()[0], 1024);
}

#[test]
fn a_block_can_wait_for_a_later_one() {
    let body =
        "sub.u32 r1, 19, b; spin: ld.volatile.u32 r0, [out]; setp.ne.u32 p0, r0, r1; @p0 bra spin;
        red.add.u32 [out], 1;";
    assert_eq!(run(shape(20, 1), "", body).unwrap()[0], 20);
}

#[test]
fn an_mbarrier_orders_warps() {
    let body = "setp.eq.u32 p0, t, 0; @p0 mbarrier.init.shared.b64 [s], 64; bar.sync 0;
        red.add.u32 [out+512], 1; mbarrier.arrive.shared.b64 d0, [s];
        spin: mbarrier.test_wait.shared.b64 p0, [s], d0; @!p0 bra spin;
        ld.u32 r0, [out+512]; st.u32 [mine], r0;";
    assert_eq!(run(shape(1, 64), "", body).unwrap()[..64], [64; 64]);
}

#[test]
fn a_grid_synchronises_in_any_order() {
    let body =
        format!("red.add.u32 [out], 1; {GRID_SYNC} ld.u32 r0, [out]; red.add.u32 [out+4], r0;");
    for seed in [None, Some(1), Some(2)] {
        let launch = Launch { cooperative: true, seed, ..shape(8, 64) };
        assert_eq!(run(launch, "", &body).unwrap()[..2], [512, 512 * 512]);
    }
}

#[test]
fn a_seed_reorders_blocks_and_runs_each_once() {
    let body = "atom.add.u32 r0, [out], 1; mad.wide.u32 d0, r0, 4, out; st.u32 [d0+4], b;";
    let mut order =
        run(Launch { seed: Some(7), ..shape(300, 1) }, "", body).unwrap()[1..=300].to_vec();
    assert!(!order.is_sorted());
    order.sort_unstable();
    assert_eq!(order, (0..300).collect::<Vec<_>>());
}
