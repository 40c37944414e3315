//! The compilers, which need no driver.

#[macro_use]
mod common;

use cuda_rs::*;

const AMPERE: ComputeCapability = ComputeCapability::new(8, 0);
const IR: &str = r#"target datalayout = "e-i64:64-i128:128-v16:16-v32:32-n16:32:64"
target triple = "nvptx64-nvidia-cuda"
define void @set(i32* %p) {
  %v = add i32 40, 2
  store i32 %v, i32* %p
  ret void
}
!nvvm.annotations = !{!0}
!0 = !{void (i32*)* @set, !"kernel", i32 1}
!nvvmir.version = !{!1}
!1 = !{i32 2, i32 0}
"#;

#[test]
fn ir_becomes_ptx_however_it_was_saved() -> Result<()> {
    let clean = Source::nvvm_ir(IR).compile(AMPERE)?;
    assert!(clean.ptx().contains(".entry set(") && clean.ptx().contains(".target sm_80"));
    let saved = format!("\u{feff}; café\r\n{}\0", IR.replace('\n', "\r\n"));
    assert_eq!(Source::nvvm_ir(saved).compile(AMPERE)?.ptx(), clean.ptx());
    Ok(())
}

#[test]
fn an_error_carries_the_log() {
    let source = Source::nvvm_ir(IR.replace("add i32", "sum i32")).named("mine.ll");
    assert_fails!(source.compile(AMPERE), Compile, "NVVM_ERROR", "mine.ll", "opcode");
    let source = Source::cuda("__global__ void k() { oops(); }").named("mine.cu");
    assert_fails!(source.compile(AMPERE), Compile, "NVRTC_ERROR_COMPILATION", "mine.cu(1)", "oops");
    assert_fails!(Source::nvvm_ir("").compile(AMPERE), InvalidImage, "empty");
}

#[test]
fn warnings_come_with_success() -> Result<()> {
    let compiled = Source::cuda("__global__ void k() { int idle; }").compile(AMPERE)?;
    assert!(compiled.log().contains("idle"), "{}", compiled.log());
    Ok(())
}

#[test]
fn a_gpu_older_than_the_compiler_is_refused_and_a_newer_one_served() -> Result<()> {
    let source = Source::cuda("__global__ void k() {}");
    assert_fails!(source.compile(ComputeCapability::new(2, 0)), TargetTooOld, "older toolkit");
    assert!(source.compile(ComputeCapability::new(99, 0))?.ptx().contains(".entry"));
    Ok(())
}
