//! From source to a checked result.

use cuda_rs::*;

use crate::common::{ONE, ir};

#[test]
fn a_template_is_found_by_its_cpp_name() -> Result<()> {
    let gpu = Device::get(0)?.context()?;
    let text = "namespace m { __device__ int calls = 0;
                template <class T, int N> __global__ void scale(T *x) { *x *= N; calls++; } }";
    let source =
        Source::cuda(text).instantiate("m::scale<float, 3>").instantiate("m::scale<short, 5>");
    let (module, stream) = (gpu.compile(source.instantiate("&m::calls"))?, gpu.stream()?);
    let (mut float, mut short) = (stream.upload(&[1.5f32])?, stream.upload(&[7i16])?);
    // SAFETY: each kernel scales its one element.
    unsafe {
        stream.launch(
            &module.kernel::<(InOut<f32>,)>("m::scale<float, 3>")?,
            ONE(),
            (&mut float,),
        )?;
        stream.launch(
            &module.kernel::<(InOut<i16>,)>("m::scale<short, 5>")?,
            ONE(),
            (&mut short,),
        )?;
    }
    assert_eq!((stream.download(&float)?[0], stream.download(&short)?[0]), (4.5, 35));
    assert_eq!(module.global::<i32>("&m::calls")?.get()?, 2);
    Ok(())
}

#[test]
fn ir_calls_libdevice_and_other_ir_or_cpp() -> Result<()> {
    let gpu = Device::get(0)?.context()?;
    let with = |other| gpu.compile(Program::new(ir::module(ir::KERNEL)).link(other));
    ir::check_wave(&with(ir::module(ir::TWICE_IR))?)?;
    ir::linked(with(Source::cuda(ir::TWICE_CPP)))?.iter().try_for_each(ir::check_wave)
}

#[test]
fn code_for_another_gpu_or_a_later_driver_names_both_sides() -> Result<()> {
    let gpu = Device::get(0)?.context()?;
    let ComputeCapability { major, minor } = gpu.device().compute_capability()?;
    let other = ComputeCapability::new(if major == 8 { 9 } else { 8 }, 0);
    let cubin = Source::cuda(ir::TWICE_CPP).compile(Target::from(other).cubin())?;
    let both = format!("code for sm_{}0, and the device is sm_{major}{minor}", other.major);
    // SAFETY: NVRTC has just made it.
    assert_fails!(unsafe { gpu.load_image(cubin.image()) }, Load, "NO_BINARY_FOR_GPU", &both);

    let driver = driver_version()?;
    let later = ir::TWICE_PTX.replace("7.0", &format!("{}.0", driver.major - 3));
    let both = format!("CUDA {}.0, but this driver supports CUDA {driver}", driver.major + 1);
    assert_fails!(gpu.load_ptx(later), Load, "Upgrade the driver", &both);
    Ok(())
}
