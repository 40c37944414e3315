//! Globals as arrays, managed globals, and their C++ names.

use cuda_rs::*;

use crate::common::{succeeds, within};

const ARRAYS: &str = r#"
    __constant__ int weights[40];
    __device__ int counts[6] = {1, 2, 3, 4, 5, 6};
    __managed__ int shared[2048];
    extern "C" __global__ void weigh() {
        shared[threadIdx.x] += counts[threadIdx.x] *= weights[30 + threadIdx.x];
    }"#;

fn load(source: Source) -> Result<(Stream, Module)> {
    let gpu = Device::get(0)?.context()?;
    Ok((gpu.stream()?, gpu.compile(source)?))
}

fn weigh(stream: &Stream, module: &Module) -> Result<()> {
    // SAFETY: each of 6 threads has its own element of each array.
    unsafe { stream.launch(&module.kernel::<()>("weigh")?, LaunchConfig::new(1, 6), ()) }
}

#[test]
fn part_of_an_array_is_written_and_read_around_a_launch() -> Result<()> {
    let (stream, module) = load(Source::cuda(ARRAYS))?;
    let mut weights = module.global_array::<i32>("weights")?;
    let counts = module.global_array::<i32>("counts")?;
    assert_eq!((weights.len(), counts.len()), (40, 6));
    stream.copy(&[10, 20], &mut weights.slice_mut(31..33)?)?;
    stream.copy(&[30], &mut weights.slice_mut(33..34)?)?;
    stream.fill(&mut weights.slice_mut(35..)?, -1)?;
    weigh(&stream, &module)?;
    assert_eq!(stream.download(&counts.slice(1..)?)?, [20, 60, 120, 0, -6]);
    assert_eq!(stream.download(&weights)?[..31], [0; 31]);

    assert_fails!(weights.slice_mut(39..41), OutOfRange, "40 elements");
    assert_fails!(module.global::<[i32; 6]>("counts"), InUse, "another handle");
    drop(counts);
    assert_fails!(module.global::<i32>("counts"), GlobalSizeMismatch, "global_array");
    assert_fails!(module.global_array::<[i32; 4]>("counts"), InvalidArgument, "24 bytes", "of 16");
    assert_fails!(module.global_array::<()>("counts"), InvalidArgument, "no size");
    assert_eq!(stream.download(&module.global_array::<[i32; 2]>("counts")?)?[1], [60, 120]);
    Ok(())
}

#[test]
fn only_a_managed_global_takes_prefetches_and_advice() -> Result<()> {
    let (stream, module) = load(Source::cuda(ARRAYS))?;
    let (gpu, mut shared) = (module.context(), module.global_array::<i32>("shared")?);
    stream.fill(&mut shared, 7)?;
    gpu.advise(&shared, Advice::ReadMostly(true))?;
    stream.prefetch(&shared.slice(1024..)?, Location::Device(gpu.device()))?;
    weigh(&stream, &module)?;
    assert_eq!(stream.download(&shared.slice(..2)?)?, [7, 7]);

    let (mut answer, name) = (0i32, cuda_sys::CU_MEM_RANGE_ATTRIBUTE_READ_MOSTLY);
    // SAFETY: the range is managed, and the answer is one `int`.
    succeeds(within(gpu, || unsafe {
        cuda_sys::cuMemRangeGetAttribute((&raw mut answer).cast(), 4, name, shared.address(), 4)
    }));
    assert_eq!(answer, 1);
    drop(shared);
    stream.prefetch(&module.global::<[i32; 2048]>("shared")?, Location::Host)?;

    for name in ["weights", "counts"] {
        let plain = module.global_array::<i32>(name)?;
        assert_fails!(stream.prefetch(&plain, Location::Host), InvalidArgument, "only managed");
        assert_fails!(gpu.advise(&plain, Advice::ReadMostly(true)), InvalidArgument, "managed");
    }
    stream.synchronize()
}

#[test]
fn a_cpp_name_that_is_missed_gets_a_hint() -> Result<()> {
    let source = Source::cuda(
        r#"namespace physics { __device__ int gravity = 10; }
           __device__ int plain;
           extern "C" __global__ void fall() { plain += physics::gravity++; }"#,
    );
    let (_, module) = load(source.clone())?;
    for name in ["gravity", "physics::gravity", "&physics::gravity"] {
        let missed = module.global::<i32>(name);
        assert_fails!(missed, NoSuchGlobal, "_ZN7physics7gravityE, plain", "Source::instantiate");
    }
    let typo = module.global_array::<i32>("plane").unwrap_err().to_string();
    assert!(typo.ends_with("It has _ZN7physics7gravityE, plain"), "{typo}");

    let (_, module) = load(source.instantiate("&physics::gravity"))?;
    assert_fails!(module.global::<i32>("physics::gravity"), NoSuchGlobal, "\"&physics::gravity\"");
    assert_eq!(module.global::<i32>("&physics::gravity")?.get()?, 10);
    Ok(())
}
