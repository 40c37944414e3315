//! Architectures with a suffix, and versions of PTX.

use cuda_compile::*;

use crate::toolkit_version;

const KERNEL: &str = r#"extern "C" __global__ void k(int *x) { *x = 1; }"#;

fn sm(major: u32, minor: u32) -> Target {
    ComputeCapability::new(major, minor).into()
}

/// The architectures of the cubin and of the PTX.
fn names(program: &Program, target: Target) -> Result<String> {
    let compiled = program.compile(target.cubin())?;
    let name = |image| architectures(image).map(|all| all[0]);
    Ok(format!("{} {}", name(compiled.image())?, name(compiled.ptx().unwrap().as_bytes())?))
}

#[test]
fn a_suffix_is_asked_for_and_shown() -> Result<()> {
    let plain = Program::new(Source::cuda(KERNEL));
    let exact = plain.clone().architecture_specific();
    let family = plain.clone().family_specific();
    assert_eq!(names(&plain, sm(9, 0))?, "sm_90 compute_90");
    if toolkit_version().major >= 12 {
        assert_eq!(names(&exact, sm(9, 0))?, "sm_90a compute_90a");
    }
    assert_fails!(family.compile(sm(9, 0)), InvalidArgument, "family", "10.0, not 9.0");
    if toolkit_version() < Version::new(12, 9) {
        assert_fails!(family.compile(sm(10, 0)), Outdated, "family-specific", "12.9");
        return Ok(());
    }
    assert_eq!(names(&plain, sm(10, 0))?, "sm_100 compute_100");
    assert_eq!(names(&exact, sm(10, 0))?, "sm_100a compute_100a");
    assert_eq!(names(&family, sm(10, 0))?, "sm_100f compute_100f");
    assert_eq!(names(&exact, sm(10, 0).specific(Specific::Family))?, "sm_100f compute_100f");

    // A GPU that the toolkit does not know runs its family's code, but no other family's.
    assert_eq!(names(&family, sm(10, 2))?, "sm_100f compute_100f");
    assert_fails!(exact.compile(sm(10, 2)), TargetTooNew, "10.2");
    assert_fails!(family.compile(sm(99, 0)), TargetTooNew, "family");
    Ok(())
}

#[test]
#[cfg(linker)]
fn ptx_that_is_newer_than_the_toolkit_gets_a_remedy() {
    let toolkit = toolkit_version();
    let major = toolkit.major - 4;
    let text =
        format!(".version {major}.99\n.target sm_80\n.address_size 64\n.entry k() {{ ret; }}");
    let alone = Program::new(Source::ptx(text));
    let needs = format!("PTX {major}.99 needs CUDA {}.", toolkit.major);
    let has = format!("this one is for CUDA {toolkit}.");
    for program in
        [alone.clone(), alone.clone().checked(), alone.link(Source::cuda("__device__ int x;"))]
    {
        let refused = program.compile(sm(8, 0).cubin());
        assert_fails!(refused, Compile, &needs, "Upgrade the toolkit", &has);
    }
}
