//! The launches of the kernels in `kernels/`, a function for each file.

use crate::case::{Case, Code, Program, Role};
use crate::compare::{absolute, ulps};
use crate::data::Type::*;
use crate::inputs::{below, filled, random, reals, row_starts, zeros};

macro_rules! cuda {
    ($name:literal) => {
        Program {
            name: $name.into(),
            code: Code::Cuda(concat!(
                include_str!("../../kernels/common.cuh"),
                "#line 1\n",
                include_str!(concat!("../../kernels/", $name)),
            )),
        }
    };
}

pub mod maths;

pub fn cases() -> Vec<Case> {
    let files = [linear, sorting, atomics, cooperation, numeric, integer, language, plain_ir];
    files.into_iter().flat_map(|file| file()).collect()
}

fn linear() -> Vec<Case> {
    let file = cuda!("linear.cu");
    let unit = |ty, len| reals(ty, len, -1.0, 1.0);
    vec![
        file.case("matmul_tiled", (3, 4), (16, 16))
            .input(unit(F32, 50 * 70))
            .input(unit(F32, 70 * 45))
            .output(F32, 50 * 45)
            .values([50, 45, 70]),
        file.case("matmul_registers", (2, 2), (8, 4))
            .input(unit(F64, 1024))
            .input(unit(F64, 1024))
            .output(F64, 1024)
            .value(32),
        file.case("matvec_int8", 16, 128)
            .input(random(B32, 64 * 50))
            .input(random(B32, 50))
            .output(B8, 64)
            .value(50),
        file.case("transpose", (3, 2), (32, 8))
            .input(random(B32, 70 * 45))
            .output(B32, 70 * 45)
            .values([70, 45]),
        file.case("spmv_csr", 8, 128)
            .input(row_starts(128, 30))
            .input(below(200, 128 * 30))
            .input(unit(F32, 128 * 30))
            .input(unit(F32, 200))
            .output(F32, 128),
        file.case("lu_factor", 2, (16, 16)).in_out(unit(F64, 512)),
        file.case("stencil_heat", 3, (18, 18)).input(unit(F32, 972)).output(F32, 972).value(15),
        file.case("stencil_3d", (2, 3, 3), (8, 4, 4))
            .input(unit(F64, 1331))
            .output(F64, 1331)
            .value(11),
        file.case("convolve", (4, 5), (16, 8))
            .input(random(B8, 61 * 37))
            .output(B8, 61 * 37)
            .values([61, 37, 1]),
        file.case("fft", 4, 128).in_out(unit(F32, 2048)),
    ]
}

fn sorting() -> Vec<Case> {
    let file = cuda!("sorting.cu");
    vec![
        file.case("scan_shuffle", 2, 1024).in_out(random(B32, 2048)),
        file.case("scan_tree", 3, 128).shared_bytes(1024).in_out(reals(F32, 768, -1.0, 1.0)),
        file.case("scan_chained", 24, 128)
            .input(random(B32, 3072))
            .output(B32, 3072)
            .input(zeros(B32, 1))
            .input(zeros(B64, 24)),
        file.case("sort_bitonic", 4, 256).in_out(reals(F32, 1024, -9.0, 9.0)),
        file.case("sort_warp", 4, 96).in_out(random(B64, 384)),
        file.case("sort_radix", 2, 256).in_out(below(1 << 16, 512)).output(B16, 512),
        file.case("sort_merge", 2, 512).in_out(below(700, 1024)),
        file.case("sort_odd_even", 3, 50).in_out(random(B16, 300)),
        file.case("compact_ballot", 16, 128)
            .input(random(B32, 2001))
            .arg(Role::Unordered, zeros(B32, 2001))
            .in_out(zeros(B32, 1))
            .value(2001),
        file.case("argmax", 16, 32).input(reals(F32, 3200, -9.0, 9.0)).output(B32, 16).value(200),
        file.case("edit_distance", 4, 64)
            .input(below(4, 256))
            .input(below(4, 256))
            .output(B16, 256),
    ]
}

fn atomics() -> Vec<Case> {
    let file = cuda!("atomics.cu");
    vec![
        file.case("histogram_shared", 6, 192)
            .input(random(B8, 20000))
            .in_out(zeros(B32, 256))
            .value(20000),
        file.case("histogram_weighted", 8, 128)
            .input(below(40, 5000))
            .input(below(100, 5000))
            .in_out(zeros(F32, 40))
            .in_out(zeros(F64, 40))
            .value(5000),
        file.case("histogram_matched", 8, 256).input(below(12, 2048)).in_out(zeros(B64, 12)),
        file.case("statistics", 8, 96).input(random(B32, 3000)).in_out(zeros(B32, 7)).value(3000),
        file.case("float_max_by_cas", 8, 64)
            .input(reals(F32, 2000, -9.0, 9.0))
            .in_out(zeros(F32, 8))
            .value(2000),
        file.case("hash_table", 8, 128)
            .input(below(700, 3000))
            .arg(Role::Unordered, zeros(B64, 1021))
            .values([1021, 3000]),
        file.case("spin_lock", 4, 64)
            .input(random(B32, 256))
            .input(zeros(B32, 8))
            .in_out(zeros(B32, 8)),
        file.case("reduce_last_block", 12, 128)
            .input(reals(F32, 9000, -1.0, 1.0))
            .input(zeros(F32, 12))
            .input(zeros(B32, 1))
            .output(F32, 1)
            .value(9000),
        file.case("bfs", 1, 128)
            .input(row_starts(1024, 7))
            .input(below(1024, 1024 * 7))
            .in_out(zeros(B32, 1024)),
        file.case("named_barriers", 3, 96).input(random(B32, 960)).output(B32, 96).value(10),
        file.case("divergent_exchange", 2, 128).in_out(random(B32, 256)),
    ]
}

fn cooperation() -> Vec<Case> {
    let file = cuda!("cooperation.cu");
    vec![
        file.case("tile_reduce", 2, 128).input(random(B32, 256)).output(B32, 1024),
        file.case("tile_of_warps", 2, 256).input(random(B64, 512)).output(B64, 512),
        file.case("labeled_groups", 2, 128).input(random(B32, 256)).output(B32, 256),
        file.case("coalesced_tickets", 4, 128)
            .input(random(B32, 512))
            .in_out(zeros(B32, 1))
            .arg(Role::Unordered, zeros(B32, 512)),
        file.case("grid_life", 8, 128)
            .cooperative()
            .in_out(below(2, 1024))
            .output(B32, 1024)
            .value(8),
        file.case("atomic_refs", 4, 64)
            .input(random(B32, 256))
            .in_out(zeros(B32, 3))
            .in_out(filled(B64, 32, 1))
            .in_out(zeros(B8, 16)),
        file.case("release_acquire", 2, 64)
            .input(random(B32, 128))
            .input(zeros(B32, 2))
            .output(B32, 128),
        file.case("barrier_phases", 2, 96).in_out(random(B32, 192)).value(9),
        file.case("copy_async_group", 3, 128).input(random(B32, 1536)).output(B32, 384),
        file.case("copy_async_barrier", 3, 128).input(random(B32, 384)).output(B32, 384),
        file.case("copy_async_pipeline", 2, 64)
            .input(random(B32, 128 * 4 * 5))
            .output(B32, 128)
            .value(5),
    ]
}

fn numeric() -> Vec<Case> {
    let file = cuda!("numeric.cu");
    let around = |len, reach: f64| reals(F32, len, -reach, reach);
    vec![
        file.case("nbody", 2, 32)
            .input(reals(F32, 256, 0.0, 2.0))
            .output(F32, 192)
            .within(absolute(6e-6, "rsqrt.approx, cubed, in sums of 64 terms that cancel")),
        file.case("mandelbrot", (4, 6), (16, 8)).output(B16, 64 * 48).value(200),
        file.case("black_scholes", 2, 32)
            .input(reals(F32, 64, 20.0, 60.0))
            .input(reals(F32, 64, 20.0, 60.0))
            .input(reals(F32, 64, 0.25, 5.0))
            .output(F32, 64)
            .value(0.03f32)
            .value(0.3f32)
            .within(absolute(1.6e-5, "ex2.approx and rcp.approx, in terms whose ulp is 4e-6")),
        file.case("softmax", 3, 32)
            .input(around(150, 6.0))
            .output(F32, 150)
            .value(50)
            .within(ulps(4, "ex2.approx, in both the numerator and the sum")),
        file.case("layer_norm", 8, 32)
            .input(around(800, 3.0))
            .input(around(100, 2.0))
            .input(around(100, 1.0))
            .output(F32, 800)
            .value(100),
        file.case("gelu", 1, 64)
            .input(around(64, 4.0))
            .output(F32, 64)
            .within(ulps(2, "ex2.approx and rcp.approx; 1 + tanh cancels").or_absolute(3e-7)),
        file.case("kahan_sum", 2, 32).input(around(6400, 1e3)).output(F32, 64).value(6400),
        file.case("intervals", 2, 128).input(reals(F64, 256, 0.0, 3.0)).output(F64, 512),
        file.case("half_dot", 4, 128)
            .input(around(8000, 2.0))
            .input(around(8000, 2.0))
            .output(F16, 16)
            .value(4000),
        file.case("half_activations", 4, 128).input(around(512, 20.0)).output(F16, 2560),
        file.case("half_atomics", 2, 128)
            .input(below(10, 256))
            .in_out(zeros(F16, 10))
            .in_out(zeros(Bf16, 20)),
        file.case("bfloat_update", 4, 128)
            .input(around(1024, 1.0))
            .input(around(1024, 3.0))
            .output(Bf16, 1024)
            .output(F32, 512),
        file.case("quantize", 4, 64).input(around(1024, 5.0)).output(B8, 1024),
    ]
}

fn integer() -> Vec<Case> {
    let file = cuda!("integer.cu");
    vec![
        file.case("crc32", 2, 64).input(random(B8, 128 * 61)).output(B32, 128).value(61),
        file.case("hash_strings", 2, 128).input(random(B8, 256 * 30)).output(B64, 256).value(30),
        file.case("chacha_block", 2, 64).in_out(random(B32, 128 * 16)),
        file.case("counter_rng", 4, 256).output(B32, 2048).value(0x1234_5678),
        file.case("monte_carlo_pi", 4, 128).input(random(B64, 512)).output(B32, 16).value(64),
        file.case("modular_power", 2, 32).input(random(B64, 192)).output(B64, 64),
        file.case("bignum_multiply", 2, 64).input(random(B32, 1024)).output(B32, 1024),
        file.case("gcd_and_digits", 2, 128).input(random(B64, 512)).output(B64, 512),
        file.case("bit_tricks", 2, 128).input(random(B64, 256)).output(B32, 1280),
        file.case("packed_pixels", 2, 128).input(random(B32, 512)).output(B32, 1280),
    ]
}

fn language() -> Vec<Case> {
    let file = cuda!("language.cu");
    let settings = [0x9abc_5678_1234_00f3_u64, 0xfedc_ba98_8001_def0, 0x0123_4567_89ab_cdef];
    vec![
        file.case("recursion", 2, 64).input(random(B32, 128)).output(B32, 128),
        file.case("recursion_with_arrays", 2, 64).input(random(B32, 512)).output(B32, 128),
        file.case("function_pointers", 2, 64).input(random(B32, 1024)).output(B32, 128),
        file.case("virtual_calls", 2, 64).input(reals(F32, 256, 0.0, 9.0)).output(F32, 128),
        file.case("bytecode", 2, 64).input(random(B8, 128 * 60)).output(B32, 128).value(60),
        file.case("local_median", 2, 128).input(random(B16, 256 + 20)).output(B16, 256).value(21),
        file.case("structs_by_value", 2, 40)
            .value(-7i8)
            .value(settings)
            .value(-300i16)
            .output(B64, 80),
        file.case("constant_parameter", 1, 10).value(settings).output(B32, 10),
        file.case("vector_types", 2, 64)
            .input(random(B8, 512))
            .input(random(B16, 256))
            .input(random(B32, 512))
            .output(B16, 512)
            .output(B64, 256),
        file.case("generic_pointers", 2, 70).input(random(B32, 140)).output(B32, 140),
        file.case("byte_copies", 2, 50).input(random(B8, 3300)).output(B8, 4000),
        file.case("special_registers", (2, 3, 2), (5, 3, 4)).shared_bytes(256).output(B32, 3600),
    ]
}

fn plain_ir() -> Vec<Case> {
    let code = Code::NvvmIr(include_str!("../../kernels/plain.ll"));
    let file = Program { name: "plain.ll".into(), code };
    vec![
        file.case("ir_collatz", 1, 200).input(random(B32, 200)).output(B32, 200),
        file.case("ir_int128", 1, 128).in_out(random(B64, 256)).in_out(random(B64, 256)),
        file.case("ir_mirror", 1, 128).in_out(random(B32, 128)).in_out(zeros(B32, 1)),
    ]
}
