//! NVVM IR that sets `*p` to `twice(sinf(*p))`, where `twice` is another source's.

use cuda_rs::*;

use super::ONE;

pub const HEAD: &str = r#"target datalayout = "e-p:64:64:64-i1:8:8-i8:8:8-i16:16:16-i32:32:32-i64:64:64-i128:128:128-f32:32:32-f64:64:64-v16:16:16-v32:32:32-v64:64:64-v128:128:128-n16:32:64"
target triple = "nvptx64-nvidia-cuda"
!nvvmir.version = !{!9}
!9 = !{i32 2, i32 0}
"#;

pub const KERNEL: &str = r#"@scale = addrspace(4) externally_initialized global float 1.0
@idle = addrspace(1) global i32 7
declare float @__nv_sinf(float)
declare float @twice(float)
define void @wave(float* %p) {
  %x = load float, float* %p
  %s = load float, float addrspace(4)* @scale
  %scaled = fmul float %x, %s
  %sine = call float @__nv_sinf(float %scaled)
  %y = call float @twice(float %sine)
  store float %y, float* %p
  ret void
}
!nvvm.annotations = !{!0}
!0 = !{void (float*)* @wave, !"kernel", i32 1}
"#;

pub const TWICE_IR: &str =
    "define float @twice(float %x) {\n  %y = fadd float %x, %x\n  ret float %y\n}\n";
pub const TWICE_CPP: &str = r#"extern "C" __device__ float twice(float x) { return 2 * x; }"#;
pub const TWICE_PTX: &str = ".version 7.0\n.target sm_75\n.address_size 64
    .visible .func (.param .b32 y) twice(.param .b32 x) {
        .reg .f32 %f; ld.param.f32 %f, [x]; add.f32 %f, %f, %f; st.param.f32 [y], %f; ret;
    }";

pub fn source(ir: impl AsRef<[u8]>) -> Source {
    // SAFETY: the tests' IR is well formed, or has a fault of a kind that is reported.
    unsafe { Source::nvvm_ir(ir) }
}

pub fn module(body: &str) -> Source {
    source([HEAD, body].concat())
}

/// The result of what takes nvJitLink. Without that there is none, and the error must say so.
pub fn linked<T>(result: Result<T, impl Into<Error>>) -> Result<Option<T>> {
    let result = result.map_err(Into::<Error>::into);
    if cfg!(linker) {
        return result.map(Some);
    }
    crate::assert_fails!(result, NoCompiler, "nvJitLink", "before CUDA 12.0");
    Ok(None)
}

/// Asserts that a module's `wave` gives twice the sine.
pub fn check_wave(module: &Module) -> Result<()> {
    assert_eq!(
        (module.global::<f32>("scale")?.get()?, module.global::<i32>("idle")?.get()?),
        (1.0, 7)
    );
    let stream = module.context().stream()?;
    let mut x = stream.upload(&[0.5f32])?;
    // SAFETY: the kernel changes its one element.
    unsafe { stream.launch(&module.kernel::<(InOut<f32>,)>("wave")?, ONE(), (&mut x,)) }?;
    let wave = stream.download(&x)?[0];
    assert!((wave - 2.0 * 0.5f32.sin()).abs() < 2e-7, "{wave}");
    Ok(())
}
