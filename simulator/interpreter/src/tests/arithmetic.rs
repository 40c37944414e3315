//! Tests of integer, bit and floating-point instructions, and of `printf`.

use super::{Device, module, run, shape};
use crate::Program;
use crate::float::{self, Format, Rounding};

/// Checks what each piece of code leaves in `r0`.
fn check(cases: &[(&str, u32)]) {
    for &(code, expected) in cases {
        let found = run(shape(1, 1), "", &format!("{code}; st.global.b32 [out], r0;")).unwrap()[0];
        assert_eq!(found, expected, "{code} gave {found:#x}");
    }
}

#[test]
fn integers_wrap_saturate_and_carry() {
    check(&[
        ("add.sat.s32 r0, 0x7fffffff, 1", 0x7fff_ffff),
        ("add.cc.u32 r1, -1, 1; addc.u32 r0, 5, 0", 6),
        ("sub.cc.u32 r1, 0, 1; subc.u32 r0, 5, 0", 4),
        ("mad.lo.cc.u32 r1, -1, -1, -1; madc.hi.u32 r0, -1, -1, 0", 0xffff_ffff),
        ("mul.hi.s32 r0, -2, 0x40000000", 0xffff_ffff),
        ("mul.hi.u64 d0, -1, -1; cvt.u32.u64 r0, d0", 0xffff_fffe),
        ("mul24.hi.u32 r0, 0xffffff, 0xffffff", 0xffff_fe00),
        ("div.s32 r0, 0x80000000, -1", 0x8000_0000),
        ("rem.s32 r0, -7, 3", 0xffff_ffff),
        ("sad.s32 r0, -3, 4, 1", 8),
        ("dp4a.s32.u32 r0, 0x01ff0203, 0x01020304, 1", 18),
        ("vabsdiff4.u32.u32.u32.add r0, 0x01020304, 0x04030201, 1", 9),
        ("add.u32 r0, r1, 0", 0xa5a5_a5a5),
    ]);
}

#[test]
fn bit_fields_follow_the_specification_at_their_edges() {
    check(&[
        ("bfe.s32 r0, 0x80000000, 28, 8", 0xffff_fff8),
        ("bfi.b32 r0, 0xff, 0, 28, 8", 0xf000_0000),
        ("bfind.s32 r0, -1", 0xffff_ffff),
        ("brev.b32 r0, 6", 0x6000_0000),
        ("fns.b32 r0, 0xaaaaaaaa, 2, -1", 1),
        ("prmt.b32 r0, 0x33221180, 0x77665544, 0x7418", 0x7744_11ff),
        ("lop3.b32 r0, 0xf0, 0xcc, 0xaa, 0x1a", 0x1a),
        ("shf.l.wrap.b32 r0, 0x80000000, 1, 33", 3),
        ("shr.s32 r0, -8, 99", 0xffff_ffff),
        ("bmsk.wrap.b32 r0, 1, 2", 6),
        ("szext.clamp.s32 r0, 0x80, 8", 0xffff_ff80),
        ("{ .reg .b128 q; mov.b128 q, {1, 2}; mov.b128 {d0, d1}, q; mov.b64 {r0, _}, d1; }", 2),
    ]);
}

#[test]
fn floats_round_flush_and_saturate() {
    check(&[
        ("add.rp.f32 r0, 1.0, 0f00000001", 0x3f80_0001),
        ("sub.rm.f32 r0, 1.0, 1.0", 0x8000_0000),
        ("mul.rz.f32 r0, 0f7f7fffff, 2.0", 0x7f7f_ffff),
        ("div.rz.f32 r0, 1.0, 3.0", 0x3eaa_aaaa),
        ("sqrt.rp.f32 r0, 2.0", 0x3fb5_04f4),
        ("sqrt.rn.f32 r0, -1.0", 0x7fff_ffff),
        ("add.ftz.f32 r0, 0f00000001, 0f00000001", 0),
        ("add.sat.f32 r0, 1.0, 1.0", 0x3f80_0000),
        ("min.f32 r0, 0f7fc00000, 0f80000000", 0x8000_0000),
        ("mov.b32 r1, 0x40003c00; fma.rn.f16x2 r0, r1, r1, r1", 0x4600_4000),
        ("set.ltu.u32.f32 r0, 0f7fc00000, 0.0", 0xffff_ffff),
        ("cvt.rzi.s32.f32 r0, 1e20", 0x7fff_ffff),
        ("cvt.rni.s32.f64 r0, 2.5", 2),
        ("cvt.rz.f32.u64 r0, -1", 0x5f7f_ffff),
        ("cvt.rn.f16x2.f32 r0, 65520.0, 6e-8", 0x7c00_0001),
        ("cvt.rn.satfinite.e4m3x2.f32 r0, 1e9, -1.0", 0x7eb8),
        ("cvt.sat.s8.s32 r0, -200", 0xffff_ff80),
    ]);
}

#[test]
fn directed_roundings_enclose_the_nearest_result() {
    let mut random = fastrand::Rng::with_seed(1);
    for _ in 0..100_000 {
        let [a, b, c] = [(); 3].map(|()| f64::from_bits(random.u64(..)));
        let c = if random.usize(..2) == 0 { -a * b } else { c };
        let all = |mode| {
            [
                float::fma(Format::F64, mode, a, b, c),
                float::div(Format::F64, mode, a, b),
                float::sqrt(Format::F64, mode, a),
            ]
            .map(f64::from_bits)
        };
        let [down, nearest, up] = [Rounding::Down, Rounding::Nearest, Rounding::Up].map(all);
        for index in (0..3).filter(|&index| !nearest[index].is_nan()) {
            assert!(down[index] <= nearest[index] && nearest[index] <= up[index], "{a} {b} {c}");
            assert!(up[index].abs().to_bits().abs_diff(down[index].abs().to_bits()) <= 1);
        }
    }
}

/// Calls `vprintf` on the values that `stores` puts in `out`. Returns its text and its result.
fn printf(format: &str, stores: &str) -> (String, u32) {
    let items = format!(
        ".extern .func (.param .b32 n) vprintf(.param .b64 f, .param .b64 v); .global .b8 text[64] = {{{}}};",
        format.bytes().map(|byte| byte.to_string()).collect::<Vec<_>>().join(",")
    );
    let body =
        format!("mov.u64 d0, text; {stores} call (r0), vprintf, (d0, out); st.u32 [out], r0;");
    let device = Device::new();
    device
        .run(&Program::parse(module(&items, &body).as_bytes()).unwrap(), shape(1, 1), 99)
        .unwrap();
    let text = String::from_utf8(device.printed.lock().unwrap().clone()).unwrap();
    (text, device.words()[0])
}

#[test]
fn printf_formats_as_c_does() {
    let stores =
        "st.u32 [out], 42; st.f64 [out+8], 2.5; st.f64 [out+16], 1e-5; st.f64 [out+24], 1250.1;
        st.f64 [out+32], 1.5; st.u64 [out+40], 255; st.u64 [out+48], d0;";
    let (text, count) = printf("%+05d|%-6.2f|%g|%.1e|%a|%#llx|%.3s|%%", stores);
    assert_eq!(text, "+0042|2.50  |1e-05|1.3e+03|0x1.8p+0|0xff|%+0|%");
    assert_eq!(count, 7);
}

#[test]
fn printf_takes_widths_from_its_values_and_leaves_other_conversions_as_text() {
    let stores = "st.u32 [out], -3; st.u32 [out+4], 65; st.u32 [out+8], -1; st.u32 [out+12], 0x1ff;
        st.u64 [out+16], -1; st.u64 [out+24], 0; st.u64 [out+32], 16; st.u64 [out+40], 0;";
    let (text, count) = printf("%*c|%.*hhd|%lu|%p|%6p|%s|%n|%5", stores);
    assert_eq!(text, "A  |-1|18446744073709551615|(nil)|  0x10|(null)|%n|%5");
    assert_eq!(count, 8);
}
