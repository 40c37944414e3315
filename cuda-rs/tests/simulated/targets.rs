//! Which of several embedded targets a device is given.

use cuda_rs::*;

use crate::common::ONE;
use crate::control::alone;

const WHICH: &str = r#"extern "C" __global__ void which(int *out) {
    *out = __CUDA_ARCH__;
#ifdef __CUDA_ARCH_FEAT_SM90_ALL
    *out += 1;
#endif
}"#;

fn embed(name: &str, targets: &[Target]) -> Result<Embedded> {
    Program::new(Source::cuda(WHICH)).embed_targets(name, targets)?;
    let path = format!("{}/{name}.kernels", env!("CARGO_TARGET_TMPDIR"));
    // SAFETY: `embed_targets` has just written the file.
    Ok(unsafe { Embedded::__from_build_script(std::fs::read(path).unwrap().leak()) })
}

fn which(ordinal: usize, embedded: Embedded) -> Result<i32> {
    let gpu = Device::get(ordinal)?.context()?;
    let kernel = gpu.load_embedded(embedded)?.kernel::<(Out<i32>,)>("which")?;
    let stream = gpu.stream()?;
    let mut out = stream.zeros(1)?;
    // SAFETY: the one thread writes the one element.
    unsafe { stream.launch(&kernel, ONE(), (&mut out,)) }?;
    Ok(stream.download(&out)?[0])
}

#[test]
#[cfg(not(cuda_12_9))]
fn family_specific_code_is_refused_before_cuda_12_9() {
    alone(&[("OUT_DIR", env!("CARGO_TARGET_TMPDIR"))], || {
        let family = Target::from(ComputeCapability::new(10, 0)).specific(Specific::Family);
        assert_fails!(embed("family", &[family]), Outdated, "12.9");
    });
}

#[test]
#[cfg_attr(not(cuda_12_9), ignore = "family-specific code needs CUDA 12.9")]
fn a_device_gets_the_most_specific_code_that_it_runs() {
    let machine = "h100,h100:cc=10.3,h100:cc=12.0";
    let variables = [("CUDA_SIM_DEVICES", machine), ("OUT_DIR", env!("CARGO_TARGET_TMPDIR"))];
    alone(&variables, || -> Result<()> {
        let sm = |major| Target::from(ComputeCapability::new(major, 0));
        let (exact, family) =
            (sm(9).specific(Specific::Architecture), sm(10).specific(Specific::Family));
        let all = embed("all", &[sm(9), exact, family])?;
        assert_eq!([which(0, all)?, which(1, all)?, which(2, all)?], [901, 1000, 900]);
        let refused = which(2, embed("exact", &[exact])?);
        assert_fails!(refused, Load, "sm_90a, compute_90a, and the device is sm_120");
        Ok(())
    });
}

#[test]
fn a_device_with_no_clusters_refuses_kernels_that_declare_them() {
    alone(&[("CUDA_SIM_DEVICES", "a100")], || -> Result<()> {
        let gpu = Device::get(0)?.context()?;
        assert_fails!(gpu.load_ptx(include_str!("../common/declared.ptx")), Load, "compute_90");
        Ok(())
    });
}

#[test]
fn a_jetson_is_told_that_a_desktop_cubin_does_not_suit_it() {
    alone(&[("CUDA_SIM_DEVICES", "orin")], || -> Result<()> {
        let gpu = Device::get(0)?.context()?;
        let desktop = Target::from(ComputeCapability::new(8, 6)).cubin();
        let compiled = Source::cuda(WHICH).compile(desktop)?;
        gpu.load(&compiled)?.kernel::<(Out<i32>,)>("which")?;
        // SAFETY: the compiler has just made it.
        let refused = unsafe { gpu.load_image(compiled.image()) };
        assert_fails!(refused, Load, "sm_86, and the device is sm_87", "Jetson");
        Ok(())
    });
}

#[test]
#[cfg_attr(not(fatbinary), ignore = "the toolkit lacks fatbinary")]
fn the_driver_tells_the_clusters_of_a_compressed_kernel() {
    alone(&[], || -> Result<()> {
        let (toolkit, folder) =
            (cuda_toolkit::Toolkit::find().unwrap(), tempfile::tempdir().unwrap());
        std::fs::write(folder.path().join("k.ptx"), include_str!("../common/declared.ptx"))
            .unwrap();
        let mut fatbinary = std::process::Command::new(toolkit.program("fatbinary").unwrap());
        fatbinary.args([
            "--64",
            "--create=f",
            "--compress-all",
            "--image3=kind=ptx,sm=90,file=k.ptx",
        ]);
        assert!(fatbinary.current_dir(folder.path()).status().unwrap().success());
        // SAFETY: the toolkit has just made it.
        let module = unsafe { Device::get(0)?.context()?.load_file(folder.path().join("f")) }?;
        let grid_for = |name| module.kernel::<Untyped>(name)?.grid_for(1);
        assert_eq!(grid_for("paired")?, LaunchConfig::new(2, 256));
        assert_eq!(grid_for("clustered")?, LaunchConfig::new(1, 256).cluster(1));
        assert_eq!(grid_for("bounded")?, LaunchConfig::new(1, 96));
        Ok(())
    });
}
