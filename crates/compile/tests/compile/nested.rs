//! Kernels that launch kernels, and relocatable code.

use std::fs;

use cuda_compile::*;
use cuda_toolkit::{Part, Toolkit};

use crate::AMPERE;
use crate::ir::linked;

const NESTED: &str = include_str!("nested.cu");

/// Whether the image is an ELF executable, and not a relocatable object or text.
fn is_linked(compiled: &Compiled) -> bool {
    compiled.image().starts_with(b"\x7fELF") && compiled.image()[16] == 2
}

#[test]
fn a_kernel_that_launches_kernels_is_linked_with_the_device_runtime() -> Result<()> {
    let plain = Source::cuda(NESTED);
    let target = Target::from(AMPERE);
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
#[cfg_attr(not(nvcc), ignore = "the toolkit lacks nvcc")]
fn a_launch_in_a_file_with_a_header_of_the_hosts_needs_no_option() -> Result<()> {
    let result = Source::cuda(format!("#include <vector>\n{NESTED}")).compile(AMPERE);
    assert!(linked(result)?.is_none_or(|compiled| is_linked(&compiled)));
    Ok(())
}

#[test]
fn a_relocatable_kernel_is_linked_or_refused() -> Result<()> {
    let cubin =
        |text| Source::cuda(text).raw_option("-rdc=true").compile(Target::from(AMPERE).cubin());
    assert!(linked(cubin("__global__ void k() {}"))?.is_none_or(|compiled| is_linked(&compiled)));
    let calls = r#"extern "C" __device__ void absent(); __global__ void k() { absent(); }"#;
    assert_fails!(cubin(calls), Undefined, "absent");
    Ok(())
}

#[test]
fn a_static_library_is_linked_unless_it_is_cut_short() -> Result<()> {
    let path = Toolkit::find().unwrap().locate(Part::DeviceRuntime).unwrap();
    let library = fs::read(path).unwrap();
    // SAFETY: it is the toolkit's, and a part of it never gets as far as the linker.
    let object = |length: usize| unsafe { Source::object(&library[..length]) };
    let link = |length| Program::new(Source::cuda(NESTED)).link(object(length)).compile(AMPERE);
    for length in [9, 70, library.len() - 2] {
        assert_fails!(link(length), InvalidImage, "static library cut short");
    }
    assert!(linked(link(library.len()))?.is_none_or(|compiled| is_linked(&compiled)));
    Ok(())
}

fn object(bytes: &[u8]) -> Source {
    // SAFETY: the tests give a compiler's output, or what is refused before the linker sees it.
    unsafe { Source::object(bytes) }.named("given.o")
}

/// The object in the device runtime's library, which every toolkit has, with or without nvcc.
fn device_runtime_object() -> Vec<u8> {
    let path = Toolkit::find().unwrap().locate(Part::DeviceRuntime).unwrap();
    let library = fs::read(path).unwrap();
    let start = library.windows(4).position(|magic| magic == b"\x7fELF").unwrap();
    // The member's header ends with its size in 10 characters, and a mark of 2.
    let size = std::str::from_utf8(&library[start - 12..start - 2]).unwrap();
    library[start..][..size.trim_end().parse().unwrap()].to_vec()
}

#[test]
fn an_object_file_is_linked_unless_it_is_cut_short() -> Result<()> {
    let whole = device_runtime_object();
    let link = |bytes| Program::new(Source::cuda(NESTED)).link(object(bytes)).compile(AMPERE);
    for length in [20, 63, 64, whole.len() / 2, whole.len() - 1] {
        assert_fails!(link(&whole[..length]), InvalidImage, "given.o", "object file", "cut short");
    }
    assert!(linked(link(&whole))?.is_none_or(|compiled| is_linked(&compiled)));
    assert_fails!(architectures(&whole), InvalidImage, "an object file for a CPU, not a cubin");
    Ok(())
}

#[test]
fn an_object_file_with_no_device_code_is_refused() {
    let mut bytes = device_runtime_object();
    for section in [&b"__nv_relfatbin"[..], b".nv_fatbin"] {
        while let Some(at) = bytes.windows(section.len()).position(|name| name == section) {
            bytes[at] = b'x';
        }
    }
    assert_fails!(object(&bytes).compile(AMPERE), InvalidImage, "no device code", "nvcc -dc");
}

/// The object that nvcc makes of a source with these options.
#[cfg(linker)]
fn nvcc_object(text: &str, options: &str) -> Vec<u8> {
    let nvcc = Toolkit::find().unwrap().program("nvcc").unwrap();
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join("a.cu"), text).unwrap();
    let mut command = std::process::Command::new(nvcc.canonicalize().unwrap());
    command.args(options.split(' ')).args(["a.cu", "-o", "a.o"]).current_dir(folder.path());
    assert!(command.status().unwrap().success(), "{options}");
    fs::read(folder.path().join("a.o")).unwrap()
}

#[cfg(linker)]
const CALLS_TWICE: &str = r#"extern "C" __device__ float twice(float);
    extern "C" __global__ void k(float *x) { *x = twice(*x); }"#;

#[test]
#[cfg(linker)]
#[cfg_attr(not(nvcc), ignore = "the toolkit lacks nvcc")]
fn an_object_from_nvcc_is_linked_if_it_is_relocatable_and_for_the_target() -> Result<()> {
    use crate::ir::TWICE_CPP;

    let whole_program = nvcc_object(TWICE_CPP, "-c -arch=sm_80");
    let made_with = |options| nvcc_object(TWICE_CPP, options);
    let link = |caller: &Source, bytes: &[u8]| {
        Program::new(caller.clone()).link(object(bytes)).compile(AMPERE)
    };
    let cpp = Source::cuda(CALLS_TWICE);
    assert_fails!(link(&cpp, &whole_program), InvalidImage, "not relocatable", "nvcc -dc");
    let for_hopper = made_with("-dc -arch=sm_90");
    assert_fails!(link(&cpp, &for_hopper), Compile, "given.o", "sm_90", "the target, sm_80");

    let caller = object(&nvcc_object(CALLS_TWICE, "-dc -arch=sm_80"));
    for options in [
        "-dc -gencode=arch=compute_80,code=sm_80",
        "-dc -arch=compute_75",
        "-dc -gencode=arch=compute_80,code=lto_80",
    ] {
        let bytes = made_with(options);
        assert!(is_linked(&link(&cpp, &bytes)?), "{options}");
        assert!(is_linked(&link(&caller, &bytes)?), "{options}");
    }
    Ok(())
}

#[test]
#[cfg(all(linker, target_os = "linux"))]
#[cfg_attr(not(nvcc), ignore = "the toolkit lacks nvcc")]
fn every_source_of_a_merged_object_is_linked() -> Result<()> {
    let folder = tempfile::tempdir().unwrap();
    for (name, text) in [("a.o", CALLS_TWICE), ("b.o", crate::ir::TWICE_CPP)] {
        let bytes = nvcc_object(text, "-dc -arch=sm_80");
        fs::write(folder.path().join(name), bytes).unwrap();
    }
    let mut ld = std::process::Command::new("ld");
    ld.args(["-r", "a.o", "b.o", "-o", "both.o"]).current_dir(folder.path());
    assert!(ld.status().unwrap().success());
    let both = fs::read(folder.path().join("both.o")).unwrap();
    assert!(is_linked(&object(&both).compile(AMPERE)?));
    Ok(())
}
