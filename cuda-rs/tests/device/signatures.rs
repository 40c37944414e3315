//! Which checked kernels have their C++ types known, and what is said of the others.
#![forbid(unsafe_code)]

use cuda_rs::*;

/// A checked module, and the warnings of its compile.
fn compile(program: impl Into<Program>) -> Result<(Module, String)> {
    let gpu = Device::get(0)?.context()?;
    let compiled = program.into().checked().compile(Target::of(gpu.device())?)?;
    Ok((gpu.load(&compiled)?, compiled.log().into()))
}

/// Asserts that each kernel is known to take `(int *x)`.
fn assert_typed(module: &Module, kernels: &[&str]) -> Result<()> {
    for name in kernels {
        module.checked_kernel::<(InOut<i32>,)>(name)?;
        let other = module.checked_kernel::<(InOut<f32>,)>(name);
        assert!(other.is_err(), "the types of {name} are not checked");
        assert_fails!(other, SignatureMismatch, "C++ has (int *x)");
    }
    Ok(())
}

const SCOPES: &str = r#"
#include "open.h"
extern "C" __global__ void by_macro(int *x) {}
} }
extern "C" __global__ void outermost(int *x) {}
namespace a { namespace b { extern "C" { __global__ void nested(int *x) {} } } }
namespace same { extern "C" __global__ void same(int *x) {} }
__device__ void hidden(float *x) {}
namespace a { extern "C" __global__ void hidden(int *x) {} }
namespace a { template <class T> __global__ void generic(T *x) {} }
"#;

fn scopes(more: &str) -> Source {
    let open = "#define OPEN(name) namespace name { inline namespace v1 {\nOPEN(library)\n";
    Source::cuda([SCOPES, more].concat()).header("open.h", open).instantiate("a::generic<int>")
}

const IN_SCOPES: &[&str] =
    &["by_macro", "outermost", "nested", "same", "hidden", "a::generic<int>"];

#[test]
fn a_kernel_in_any_namespace_has_its_types() -> Result<()> {
    let (module, log) = compile(scopes(""))?;
    assert_eq!(log, "");
    assert_typed(&module, IN_SCOPES)
}

#[test]
#[cfg_attr(not(nvcc), ignore = "the toolkit lacks nvcc")]
fn so_has_one_in_a_source_that_needs_nvcc() -> Result<()> {
    assert_typed(&compile(scopes(NEEDS_NVCC))?.0, IN_SCOPES)
}

#[test]
#[cfg(not(nvcc))]
fn a_source_that_needs_nvcc_is_refused_without_it() {
    assert_fails!(compile(scopes(NEEDS_NVCC)), Compile, "no nvcc");
}

const NEEDS_NVCC: &str = "void launch(int *x) { outermost<<<1, 1>>>(x); }";

#[test]
fn a_kernel_is_not_given_the_types_of_another_function_of_its_name() -> Result<()> {
    let (module, _) = compile(Source::cuda(
        r#"__device__ void k(float *x) {} namespace a { extern "C" __global__ void k(int *x) {} }"#,
    ))?;
    assert_typed(&module, &["k"])
}

#[test]
fn more_kernels_than_a_compiler_reports_errors_have_their_types() -> Result<()> {
    let names = Vec::from_iter((0..130).map(|number| format!("k{number}")));
    let define = |name| {
        format!("namespace in_{name} {{ extern \"C\" __global__ void {name}(int *x) {{}} }}\n")
    };
    let (module, log) = compile(Source::cuda(String::from_iter(names.iter().map(define))))?;
    assert_eq!(log, "");
    assert_typed(&module, &Vec::from_iter(names.iter().map(String::as_str)))
}

#[test]
fn macros_overloads_odd_parameters_and_old_standards_hide_no_types() -> Result<()> {
    let text = r#"
        struct Opaque;
        extern "C" __global__ void odd(Opaque *, int (*)(int), const double &, const void *, int) {}
        extern "C" __global__ void none() {}
        extern "C" __global__ void k(int *x) {}
        __device__ int k(float *x) { return 0; }
        __device__ void k(int a, int b) {}
        extern "C" __global__ void redefined(int *x) {}
        #define redefined 1
        #define K 16
        #define T float
        #define size 4
        #define value 5"#;
    for year in [3, 11, 17] {
        let (module, log) = compile(Source::cuda(text).standard(year))?;
        assert_eq!(log, "", "C++{year}");
        assert_typed(&module, &["k", "redefined"])?;
        module.checked_kernel::<(InOut<u8>, InOut<u8>, In<f64>, In<u8>, i32)>("odd")?;
        let other = module.checked_kernel::<(InOut<u8>, InOut<u8>, In<f64>, In<u8>, f32)>("odd");
        assert_fails!(other, SignatureMismatch, "parameter 4");
    }
    Ok(())
}

#[test]
fn a_kernel_that_cannot_be_named_gets_a_warning_and_the_others_keep_their_types() -> Result<()> {
    let (module, log) = compile(Source::cuda(
        r#"extern "C" __global__ void before(int *x) {}
        extern "C" __global__ void overloaded(int *x) {}
        __device__ void overloaded(float *x) {}
        __global__ void mangled(int *x) {}
        namespace a { extern "C" __global__ void after(int *x) {} }"#,
    ))?;
    assert_typed(&module, &["before", "after"])?;
    let [overloaded, mangled] = Vec::from_iter(log.lines())[..] else { panic!("{log}") };
    assert!(overloaded.contains("kernel overloaded") && overloaded.contains("Rename"), "{log}");
    assert!(mangled.contains("_Z7mangledPi") && mangled.contains("`Source::instantiate`"), "{log}");
    module.checked_kernel::<(InOut<f32>,)>("overloaded").map(drop)
}

#[test]
#[cfg(linker)]
fn the_kernels_of_every_linked_source_have_their_types() -> Result<()> {
    use crate::common::ir;

    let first = r#"extern "C" __device__ float twice(float);
        extern "C" __global__ void first(int *x) { *x = twice(*x); }"#;
    let second = r#"namespace a { extern "C" __global__ void second(int *x) { *x = 2; } }
        template <class T> __global__ void generic(T *x) { *x = 3; }"#;
    let program = Program::new(ir::module(ir::TWICE_IR))
        .link(Source::cuda(first))
        .link(Source::cuda(second).instantiate("generic<int>"));
    let (module, log) = compile(program)?;
    assert_eq!(log, "");
    assert_typed(&module, &["first", "second", "generic<int>"])
}
