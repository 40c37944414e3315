//! Feeds mutated and truncated PTX to the loader and the interpreter, which must not panic.

use super::cooperation::FIBONACCI;
use super::{Device, GRID_SYNC, module, shape};
use crate::{Launch, Program};

const ITEMS: &str = ".global .align 4 .b8 text[8] = {37, 42, 100, 37, 97}; .const .u64 p = text+1;
    .extern .func (.param .b32 n) vprintf(.param .b64 f, .param .b64 v);";

const BODY: &str = ".local .align 8 .b8 l[16]; .reg .b128 q; and.b32 r0, t, 3; call (r1), fib, (r0);
    st.local.v2.u32 [l+8], {r0, r1}; cvta.local.u64 d0, l; ld.s8 r2, [d0+8]; bfe.s32 r2, r2, 1, 9;
    cvt.rm.f32.s32 r3, r2; fma.rz.f32 r3, r3, 0f3fc00000, r3; cvt.rn.f16x2.f32 r4, r3, r3;
    div.rp.f64 d1, 1.0, 3.0; mov.b128 q, {d0, d1}; atom.exch.b128 q, [out+64], q;
    shfl.sync.down.b32 r5|p1, r4, 1, 31, -1; set.lt.and.u32.s32 r5, r5, 4, !p1; madc.hi.cc.s64 d1, d1, d1, 5;
    stacksave.u64 d2; alloca.u64 d3, 24, 8; stackrestore.u64 d2; mov.u64 d2, text;
    { .param .b32 n; call (n), vprintf, (d2, out); ld.param.b32 r6, [n]; }
    cp.async.ca.shared.global [s+16], [out], 16, 4; mbarrier.init.shared.b64 [s], 99;
    mbarrier.arrive.shared.b64 d1, [s]; bar.red.popc.u32 r6, 1, 64, p1;
    ldmatrix.sync.aligned.m8n8.x2.trans.shared.b16 {r0, r1}, [s+32];
    mma.sync.aligned.m16n8k8.row.col.f16.f16.f16.f16 {r2, r3}, {r0, r1}, {r4}, {r2, r3};
    wmma.store.d.sync.aligned.row.m16n16k16.f16 [out], {r0, r1, r2, r3}, 16;
    and.b32 r0, t, 1; ways: .branchtargets one, two; brx.idx r0, ways;
    one: atom.global.add.f32 r7, [mine], r3; two: prmt.b32 r7, r7, r5, r6;";

const WORDS: &str = "0 1 31 32 64 255 4096 65536 4294967295 18446744073709551615 9223372036854775808 \
    u8 s16 b32 s64 b128 f16 bf16x2 f32x2 f64 e4m3x2 tf32 pred v4 v8 shared local param const \
    r0 h0 d0 p0 q _ s l k fib arg text mov cvt ld st ret exit bra mul min shr setp red sat wide";

/// Splits text where a word meets anything else.
fn pieces(text: &str) -> Vec<&[u8]> {
    text.as_bytes()
        .chunk_by(|a, b| a.is_ascii_alphanumeric() && b.is_ascii_alphanumeric())
        .collect()
}

#[test]
fn mutated_and_truncated_text_never_panics() {
    let text = module(&format!("{ITEMS} {FIBONACCI}"), &format!("{BODY} {GRID_SYNC}"));
    let launch = Launch { cooperative: true, ..shape(8, 40) };
    Device::new().run(&Program::parse(text.as_bytes()).unwrap(), launch, 1 << 20).unwrap();

    let (original, words) = (pieces(&text), WORDS.split(' ').collect::<Vec<_>>());
    let (mut random, mut loaded) = (fastrand::Rng::with_seed(2024), 0);
    for _ in 0..20_000 {
        let (mut mutant, byte) = (original.clone(), [random.u8(..128)]);
        for _ in 0..=random.usize(..2) {
            let at = random.usize(..mutant.len());
            match random.usize(..8) {
                0 => mutant.truncate(at + 1),
                1 => mutant[at] = &byte,
                2 => mutant[at] = b"",
                3 => mutant[at] = original[random.usize(..original.len())],
                _ => mutant[at] = words[random.usize(..words.len())].as_bytes(),
            }
        }
        if let Some(program) =
            Program::parse(&mutant.concat()).ok().filter(|program| !program.kernels().is_empty())
        {
            let _ = Device::new().run(&program, Launch { grid: [2, 1, 1], ..launch }, 6);
            loaded += 1;
        }
    }
    assert!(loaded > 500, "only {loaded} mutants ran");
}
