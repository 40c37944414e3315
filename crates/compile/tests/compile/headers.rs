//! The standard headers and the implicit names that nvcc has, and precompiled headers.

use std::fs;

use cuda_compile::*;

use crate::{AMPERE, toolkit_version};

/// The PTX of a source that must compile by NVRTC, and not by the fallback to nvcc.
fn by_nvrtc(text: &str) -> Result<String> {
    let guard = "\n#ifndef __CUDACC_RTC__\n#error nvcc was used\n#endif\n";
    let compiled = Source::cuda([text, guard].concat()).compile(ComputeCapability::new(9, 0))?;
    assert_eq!(compiled.log(), "");
    Ok(compiled.ptx().unwrap().into())
}

#[test]
fn the_c_headers_give_their_types_and_macros() -> Result<()> {
    let names = "assert float inttypes limits math stdbool stddef stdint stdio stdlib string";
    let includes = String::from_iter(names.split(' ').map(|name| format!("#include <{name}.h>\n")));
    let text = includes
        + r#"
        struct Pair { uint8_t tag; int64_t value; };
        static_assert(offsetof(Pair, value) == 8 && sizeof(uintptr_t) == 8, "");
        static_assert(INT8_MIN == -128 && UINT16_MAX == 0xffff && INT64_MAX == ~0ULL >> 1, "");
        static_assert(SIZE_MAX == ~0ULL && UINT64_C(1) << 63 > 0 && CHAR_BIT == 8, "");
        static_assert(FLT_EPSILON == 1.0f / (1 << 23) && DBL_MANT_DIG == 53, "");
        static_assert(FLT_MAX == 0x1.fffffep127f && DBL_MIN == 0x1p-1022, "");
        #if UINT32_MAX != 0xffffffff
        #error the macros must work in conditions
        #endif
        __global__ void report(const Pair *pair) {
            assert(pair != NULL);
            printf("%" PRId64 " %f\n", pair->value, M_PI);
        }"#;
    let ptx = by_nvrtc(&text)?;
    assert!(ptx.contains("__assertfail") && ptx.contains("vprintf"));
    assert!(!by_nvrtc(&format!("#define NDEBUG\n{text}"))?.contains("__assertfail"));
    Ok(())
}

#[test]
fn the_cpp_headers_give_their_names_in_std() -> Result<()> {
    let text = r#"
        #include <algorithm>
        #include <cmath>
        #include <cstdint>
        #include <limits>
        #include <type_traits>
        static_assert(std::numeric_limits<std::uint16_t>::max() == 65535, "");
        static_assert(std::is_same<decltype(std::sqrt(2)), double>::value, "");
        static_assert(std::is_same<decltype(std::pow(2.0f, 2.0f)), float>::value, "");
        __global__ void root(float *x) { *x = std::min(std::sqrt(*x), 4.0f); }"#;
    assert!(by_nvrtc(text)?.contains("sqrt.rn.f32"));
    Ok(())
}

#[test]
fn the_names_that_nvcc_gives_every_file_need_no_include() -> Result<()> {
    let text = "__global__ void reset(float *x, int *at, uint n) {
        cudaGridDependencySynchronize();
        x[n] = INFINITY, at[n] = INT_MAX;
        cudaTriggerProgrammaticLaunchCompletion();
    }";
    let ptx = by_nvrtc(text)?;
    for expected in ["griddepcontrol.wait", "griddepcontrol.launch_dependents", "2147483647"] {
        assert!(ptx.contains(expected), "no {expected} in {ptx}");
    }
    assert!(ptx.contains("2139095040") || ptx.contains("0f7F800000"), "{ptx}");
    Ok(())
}

#[test]
fn a_source_keeps_its_own_definitions_and_headers() -> Result<()> {
    let own = "typedef unsigned short uint;\n#define INFINITY 7\n__device__ int value = ";
    assert!(by_nvrtc(&format!("{own} INFINITY + sizeof(uint) + CHAR_BIT;"))?.contains("= 17;"));

    let text = "#include <stdint.h>\n#include <float.h>\n__device__ int value = OWN + FLT_DIG;";
    let compiled = Source::cuda(text).header("stdint.h", "#define OWN 10").compile(AMPERE)?;
    assert!(compiled.ptx().unwrap().contains("= 16;"));
    Ok(())
}

#[test]
fn a_source_for_nvrtc_may_declare_what_nvcc_gives_every_file() -> Result<()> {
    let own = "typedef long long int64_t;\nusing uint64_t = unsigned long long;
        constexpr int M_PI = 3, INT_MAX = 4;\nenum { EOF, NAN };
        __device__ int twice(int unix) { return 2 * unix; }
        namespace std { template <class T> struct numeric_limits { enum { digits = 5 }; }; }
        __device__ int value = M_PI + INT_MAX + NAN + std::numeric_limits<int64_t>::digits + CHAR_BIT;";
    assert!(by_nvrtc(own)?.contains("value = 21;"));
    Ok(())
}

#[test]
fn a_macro_of_the_hosts_needs_nvcc_only_where_it_is_evaluated() -> Result<()> {
    let test = "#if __GNUC__ > 11 && defined(__GLIBC__)\n__device__ int value = 7;\n#endif";
    by_nvrtc(&format!("#ifndef __CUDACC_RTC__\n{test}\n#endif"))?;
    let guard = "#ifndef __CUDACC_RTC__\n#error nvcc was used\n#endif";
    let given = Source::cuda(format!("{test}\n{guard}")).define("__GNUC__", 12);
    let compiled = given.raw_option("-D__GLIBC__=2").compile(AMPERE)?;
    assert!(compiled.ptx().unwrap().contains("value = 7;") && compiled.log().is_empty());

    let undefined = Source::cuda("#ifndef __linux__\n__device__ int value = 8;\n#endif");
    assert!(undefined.raw_option("-U__linux__").compile(AMPERE)?.ptx().unwrap().contains("= 8;"));
    Ok(())
}

#[test]
fn device_code_computes_with_std_complex() -> Result<()> {
    let text = "#include <complex>
        __global__ void k(std::complex<float> *z, float *x) {
            z[0] = std::conj(z[1]) * z[2] / 2.0f + std::exp(-z[3]) - std::pow(z[4], 2);
            z[0] *= std::polar(x[0], x[1]), z[0] += 1;
            x[0] = std::abs(z[0]) + std::norm(z[1]) + (z[1] != z[2]) + sqrt(z[1]).real();
        }";
    if cuda_toolkit::Toolkit::find()
        .unwrap()
        .include_dirs()
        .iter()
        .any(|dir| dir.join("cuda/std").is_dir())
    {
        // The parts are loaded one by one, as the type is aligned only to their size.
        assert!(!by_nvrtc(text)?.contains("ld.global.v2"));
    } else {
        assert_fails!(by_nvrtc(text), Compile, "cuda/std/complex");
    }
    Ok(())
}

#[test]
fn a_maths_function_with_the_wrong_number_of_arguments_is_an_error() {
    for call in ["pow(*x)", "std::pow(1, 2, 3)", "isnan(*x, 1)", "sqrt(1, 2)", "ldexp(1, 2, 3)"] {
        assert_fails!(
            by_nvrtc(&format!("__global__ void k(float *x) {{ *x = {call}; }}")),
            Compile
        );
    }
}

#[test]
fn a_kernel_that_is_named_as_a_maths_function_keeps_its_symbol() -> Result<()> {
    for head in ["__global__ void", "__global__ void __launch_bounds__(128)", "__global__ void\n"] {
        let text = format!("namespace ops {{ {head} pow(float *x) {{ *x = ::pow(*x, 2.5f); }} }}");
        assert!(by_nvrtc(&text)?.contains(".entry _ZN3ops3powEPf("), "{head}");
    }
    Ok(())
}

#[test]
fn a_source_may_give_a_name_of_the_hosts_another_use() -> Result<()> {
    let text = "#define MAX_INPUT 64\n#define TOTAL (MAX_INPUT * 2)
        #ifndef M_PIf\n#define M_PIf 3.0f\n#endif
        template <int BUFSIZ> struct Buffer { char bytes[BUFSIZ]; };
        __device__ int value = sizeof(Buffer<TOTAL>) + (M_PIf > 3);";
    assert!(by_nvrtc(text)?.contains("value = 129;"));
    Source::cuda("__device__ uint value;").raw_option("-Duint=unsigned").compile(AMPERE).map(drop)
}

#[test]
fn nvrtc_takes_the_prelude_in_every_standard() -> Result<()> {
    let text = "#include <stdint.h>\n#ifndef __CUDACC_RTC__\n#error nvcc was used\n#endif
        __global__ void k(float *x, uint n) { x[n] = pow(x[0], 2) + sqrt(x[1]) + isnan(x[2]); }";
    for year in [3, 11, 14] {
        assert_eq!(Source::cuda(text).standard(year).compile(AMPERE)?.log(), "", "C++{year}");
    }
    Ok(())
}

#[test]
fn a_mistake_beside_a_supplied_name_is_reported_at_its_own_line() {
    let text = "#include <stdint.h>\n__device__ uint a = INT_MAX;\n__device__ int b = mistake;";
    assert_fails!(Source::cuda(text).compile(AMPERE), Compile, "source.cu(3)", "mistake");
}

#[test]
fn precompiled_headers_follow_a_change_of_a_header_or_a_macro() -> Result<()> {
    let folder = tempfile::tempdir().unwrap();
    let value = |header: u32, defined: u32, own: u32| {
        fs::write(folder.path().join("a.h"), format!("#define A ({header} + D)")).unwrap();
        let opening = "#include <cuda/std/type_traits>\n#include \"a.h\"";
        let source = Source::cuda(format!("{opening}\n__device__ int value = A + {own};"));
        let compiled = source.include_dir(folder.path()).define("D", defined).compile(AMPERE)?;
        let expected = format!("value = {};", header + defined + own);
        assert!(compiled.ptx().unwrap().contains(&expected) && compiled.log().is_empty());
        Ok::<_, Error>(())
    };
    value(100, 10, 1)?;
    // A precompiled header is an open file that has been deleted.
    if cfg!(target_os = "linux") && toolkit_version() >= Version::new(12, 8) {
        let open = fs::read_dir("/proc/self/fd").unwrap().flatten();
        let mut paths = open.flat_map(|file| fs::read_link(file.path()));
        assert!(paths.any(|path| path.to_string_lossy().ends_with(".pch (deleted)")));
    }
    value(100, 10, 2)?;
    value(200, 10, 2)?;
    value(200, 20, 2)
}
