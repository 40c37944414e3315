use std::io::Write;
use std::process::Command;

use cuda_rs::*;

use crate::common::ir;

#[test]
#[ignore = "needs a real GPU"]
fn a_cubin_runs_whether_it_was_asked_for_or_linked_with_ptx() -> Result<()> {
    let gpu = Device::get(0)?.context()?;
    let (target, kernel) = (Target::of(gpu.device())?, Program::new(ir::module(ir::KERNEL)));
    for compiled in [
        kernel.clone().link(Source::cuda(ir::TWICE_CPP)).compile(target.cubin()),
        kernel.link(Source::ptx(ir::TWICE_PTX)).compile(target),
    ] {
        let compiled = compiled?;
        assert!(!architectures(compiled.image())?[0].is_ptx);
        ir::check_wave(&gpu.load(&compiled)?)?;
    }
    Ok(())
}

#[test]
#[ignore = "needs a real GPU"]
fn a_whole_image_loads_and_one_cut_at_any_length_does_not() -> Result<()> {
    let (gpu, folder) = (Device::get(0)?.context()?, tempfile::tempdir().unwrap());
    let program = Program::new(ir::module(ir::KERNEL)).link(ir::module(ir::TWICE_IR));
    let compiled = program.compile(Target::of(gpu.device())?.cubin())?;
    std::fs::write(folder.path().join("k.cubin"), compiled.image()).unwrap();
    std::fs::write(folder.path().join("k.ptx"), compiled.ptx().unwrap()).unwrap();
    let sm = architectures(compiled.image())?[0].to_string().replace('_', "=");

    let toolkit = cuda_toolkit::Toolkit::find().unwrap();
    let mut images = vec![compiled.image().to_vec()];
    for packing in ["--compress=false", "--compress-all"] {
        let Some(fatbinary) = toolkit.program("fatbinary") else {
            assert!(toolkit.version().major < 13, "the toolkit lacks fatbinary");
            // Past the harness, which hides what a test that passes prints.
            writeln!(std::io::stderr(), "no fatbin is tried: the toolkit lacks fatbinary").unwrap();
            break;
        };
        let mut fatbinary = Command::new(fatbinary);
        fatbinary.args(["--64", "--create=k.fatbin", packing]).current_dir(folder.path());
        fatbinary.args(
            [("elf", "cubin"), ("ptx", "ptx")]
                .map(|(kind, file)| format!("--image3=kind={kind},{sm},file=k.{file}")),
        );
        assert!(fatbinary.status().unwrap().success());
        images.push(std::fs::read(folder.path().join("k.fatbin")).unwrap());
    }
    for image in images {
        // SAFETY: the toolkit has just made it, and a part of it never gets as far as the driver.
        let load = |length: usize| unsafe { gpu.load_image(&image[..length]) };
        (0..image.len()).for_each(|length| assert_fails!(load(length), InvalidImage));
        ir::check_wave(&load(image.len())?)?;
    }
    Ok(())
}
