//! Valid programs, names and targets that are rare.

use cuda_compile::*;

use crate::AMPERE;
use crate::ir;

const KERNEL: &str = r#"extern "C" __global__ void k(int *x) { *x = 1; }"#;

#[test]
fn a_deeply_nested_source_compiles_on_a_small_stack() {
    let arms: String = (0..3000).map(|n| format!("if (n == {n}) return {n}; else ")).collect();
    let source = Source::cuda(format!("__device__ int pick(int n) {{ {arms} return -1; }}"));
    let small = std::thread::Builder::new().stack_size(256 << 10);
    small.spawn(|| source.compile(AMPERE)).unwrap().join().unwrap().unwrap();
}

#[test]
fn a_sources_name_stays_a_name() -> Result<()> {
    for name in ["-a.cu", "-DX=1", "-v", " -v", "@options", "a\"b.cu", "a\nb.cu", "a\\", ""] {
        let program = Program::new(Source::cuda(KERNEL).named(name)).line_info();
        let compiled = program.compile(Target::from(AMPERE).cubin());
        let compiled = compiled.unwrap_or_else(|error| panic!("{name:?}: {error}"));
        assert!(compiled.ptx().unwrap().contains(".entry k"), "{name:?}");
        ir::module(ir::TWICE_IR).named(name).compile(AMPERE)?;
        ir::linked(Source::ptx(ir::TWICE_PTX).named(name).compile(Target::from(AMPERE).cubin()))?;
    }
    Ok(())
}

#[test]
fn linking_keeps_a_weak_kernel() -> Result<()> {
    let weak = ir::module(&ir::KERNEL.replace("define void", "define weak_odr void"));
    let linked = ir::linked(Program::new(weak).link(Source::cuda(ir::TWICE_CPP)).compile(AMPERE))?;
    assert!(linked.is_none_or(|compiled| compiled.ptx().unwrap().contains(".entry wave")));
    Ok(())
}

#[test]
fn ptx_is_left_unfused_too() -> Result<()> {
    let compile = |rounding: &str, unfused: bool| {
        let program = Program::new(Source::ptx(format!(
            ".version 7.0\n.target sm_75\n.address_size 64
            .visible .entry k(.param .u64 p) {{
                .reg .u64 %p; .reg .f32 %a, %b; ld.param.u64 %p, [p];
                ld.global.v2.f32 {{%a, %b}}, [%p]; mul{rounding}.f32 %a, %a, %a;
                add{rounding}.f32 %a, %a, %b; st.global.f32 [%p], %a; ret;
            }}"
        )));
        let made = match unfused {
            true => program.unfused().compile(AMPERE),
            false => program.compile(Target::from(AMPERE).cubin()),
        };
        Ok::<_, Error>(ir::linked(made)?.map(|compiled| machine_code(compiled.image())))
    };
    // An instruction with a rounding of its own is never fused.
    if let Some(apart) = compile(".rn", false)? {
        assert_ne!(compile("", false)?.unwrap(), apart);
        assert_eq!(compile("", true)?.unwrap(), apart);
    }
    Ok(())
}

fn machine_code(cubin: &[u8]) -> Vec<u8> {
    use object::read::elf::{FileHeader, SectionHeader};
    let order = object::LittleEndian;
    let header = object::elf::FileHeader64::parse(cubin).unwrap();
    let sections = header.sections(order, cubin).unwrap();
    sections.section_by_name(order, b".text.k").unwrap().1.data(order, cubin).unwrap().into()
}

#[test]
fn code_that_the_target_could_not_load_is_refused() -> Result<()> {
    let program = Program::new(Source::cuda(KERNEL));
    let future = ComputeCapability::new(99, 0);
    let specific = program.clone().architecture_specific();
    assert_fails!(specific.compile(future), TargetTooNew, "99.0", "newer toolkit");
    assert_fails!(specific.compile(AMPERE), InvalidArgument, "begins with compute capability 9.0");
    assert_fails!(program.clone().max_registers(32).compile(future), TargetTooNew);
    assert_fails!(program.link(Source::ptx(ir::TWICE_PTX)).compile(future), TargetTooNew);

    let old =
        Source::ptx(ir::TWICE_PTX).compile(Target::from(ComputeCapability::new(3, 5)).cubin());
    match cfg!(linker) {
        true => assert_fails!(old, TargetTooOld, "nvJitLink", "CUDA 11.8"),
        false => assert_eq!(ir::linked(old)?, None),
    }
    assert_fails!(Source::cuda(KERNEL).raw_option("-dlto").compile(AMPERE), InvalidArgument, "raw");
    Ok(())
}

#[test]
fn a_function_of_the_drivers_is_defined_and_an_unknown_intrinsic_is_named_whole() {
    let calling = |name: &str| {
        Source::ptx(format!(
            ".version 7.0\n.target sm_75\n.extern .func {name} ();\n.entry k() {{ call {name}; }}"
        ))
    };
    calling("cudaGraphSetConditional").compile(AMPERE).unwrap();
    assert_fails!(calling("llvm.nvvm.odd.i32").compile(AMPERE), Undefined, "llvm.nvvm.odd.i32. ");
}

#[test]
fn a_header_in_angle_brackets_is_not_one_beside_its_includer() -> Result<()> {
    let root = tempfile::tempdir().unwrap();
    for (path, text) in [
        ("own/outer/outer.h", "#include <z.h>"),
        ("own/outer/z.h", "\u{feff}__device__ int beside;"),
        ("raw/z.h", "__device__ int meant;"),
    ] {
        std::fs::create_dir_all(root.path().join(path).parent().unwrap()).unwrap();
        std::fs::write(root.path().join(path), text).unwrap();
    }
    let source = Source::cuda("#include <outer/outer.h>").include_dir(root.path().join("own"));
    let raw = format!("-I{}", root.path().join("raw").display());
    let compiled = source.raw_option(raw).compile(AMPERE)?;
    assert!(compiled.ptx().unwrap().contains("meant"));
    Ok(())
}
