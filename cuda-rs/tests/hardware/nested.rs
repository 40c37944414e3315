//! Kernels that launch kernels, and relocatable code.

use cuda_rs::*;

#[test]
#[ignore = "needs a real GPU"]
fn later_work_sees_what_a_kernels_children_wrote() -> Result<()> {
    let gpu = Device::get(0)?.create_context()?;
    let (stream, other) = (gpu.stream()?, gpu.stream()?);
    let plain = Source::cuda(include_str!("../common/nested.cu"));
    for source in [plain.clone(), plain.raw_option("-rdc=true")] {
        let module = gpu.compile(source)?;
        let rows: Kernel<(Out<u32>, u32)> = module.kernel("number_rows")?;
        let mut cells = stream.zeros(5 * 7)?;
        // SAFETY: each of 5 children writes its own 7 cells.
        unsafe { stream.launch(&rows, LaunchConfig::new(1, 5), (&mut cells, 7)) }?;
        assert_eq!(other.download(&cells)?, Vec::from_iter(1..=35));
    }
    Ok(())
}

#[test]
#[ignore = "needs a real GPU"]
fn a_kernel_calls_a_function_of_an_object_from_nvcc() -> Result<()> {
    let device = Device::get(0)?;
    let capability = device.compute_capability()?;
    let folder = tempfile::tempdir().unwrap();
    let twice = r#"extern "C" __device__ int twice(int x) { return 2 * x; }"#;
    std::fs::write(folder.path().join("twice.cu"), twice).unwrap();
    let nvcc = cuda_toolkit::Toolkit::find().unwrap().program("nvcc").expect("it needs nvcc");
    let mut command = std::process::Command::new(nvcc.canonicalize().unwrap());
    let arch = format!("-arch=sm_{}{}", capability.major, capability.minor);
    assert!(
        command.args(["-dc", &arch, "twice.cu"]).current_dir(&folder).status().unwrap().success()
    );

    // SAFETY: nvcc has just made it.
    let object = unsafe { Source::object(std::fs::read(folder.path().join("twice.o")).unwrap()) };
    let caller = r#"extern "C" __device__ int twice(int);
        extern "C" __global__ void k(int *x) { *x = twice(*x); }"#;
    let gpu = device.context()?;
    let module = gpu.compile(Program::new(Source::cuda(caller)).link(object))?;
    let kernel: Kernel<(InOut<i32>,)> = module.kernel("k")?;
    let stream = gpu.stream()?;
    let mut value = stream.upload(&[21])?;
    // SAFETY: one thread uses the one element.
    unsafe { stream.launch(&kernel, LaunchConfig::new(1, 1), (&mut value,)) }?;
    assert_eq!(stream.download(&value)?, [42]);
    Ok(())
}
