//! Kernels that launch kernels, and relocatable code.

use cuda_rs::*;
use cuda_toolkit::{Part, Toolkit};

use crate::AMPERE;
use crate::common::ir::linked;

const NESTED: &str = include_str!("../common/nested.cu");

/// Whether the image is an ELF executable, and not a relocatable object or text.
fn is_linked(compiled: &Compiled) -> bool {
    compiled.image().starts_with(b"\x7fELF") && compiled.image()[16] == 2
}

#[test]
fn a_kernel_that_launches_kernels_is_linked_with_the_device_runtime() -> Result<()> {
    let (plain, target) = (Source::cuda(NESTED), Target::from(AMPERE));
    let relocatable = plain.clone().raw_option("-rdc=true");
    for (program, target) in [
        (Program::new(plain.clone()), target),
        (Program::new(relocatable.clone()), target),
        (Program::new(relocatable), target.cubin()),
        (Program::new(plain).link(Source::cuda("__device__ int unused;")), target),
    ] {
        let Some(compiled) = linked(program.compile(target))? else { continue };
        assert!(is_linked(&compiled) && compiled.ptx().is_none());
        assert!(compiled.image().windows(17).any(|name| name == b".text.number_rows"));
        assert_eq!(compiled.log(), "");
    }
    Ok(())
}

#[test]
fn a_relocatable_kernel_is_linked_or_refused() -> Result<()> {
    let cubin =
        |text| Source::cuda(text).raw_option("-rdc=true").compile(Target::from(AMPERE).cubin());
    assert!(linked(cubin("__global__ void k() {}"))?.is_none_or(|it| is_linked(&it)));
    let calls = r#"extern "C" __device__ void absent(); __global__ void k() { absent(); }"#;
    assert_fails!(cubin(calls), Undefined, "absent");
    Ok(())
}

#[test]
fn a_static_library_is_linked_unless_it_is_cut_short() -> Result<()> {
    let path = Toolkit::find().unwrap().locate(Part::DeviceRuntime).unwrap();
    let library = std::fs::read(path).unwrap();
    // SAFETY: it is the toolkit's, and a part of it never gets as far as the linker.
    let object = |length: usize| unsafe { Source::object(&library[..length]) };
    let link = |length| Program::new(Source::cuda(NESTED)).link(object(length)).compile(AMPERE);
    for length in [9, 70, library.len() - 2] {
        assert_fails!(link(length), InvalidImage, "static library cut short");
    }
    assert!(linked(link(library.len()))?.is_none_or(|it| is_linked(&it)));
    Ok(())
}
