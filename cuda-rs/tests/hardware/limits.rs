//! Kernels that need more than a context's default limits.

use cuda_rs::*;

use crate::common::ONE;

const KERNELS: &str = r#"
    extern "C" __global__ void allocate(unsigned long long *address, unsigned bytes) {
        void *block = malloc(bytes);
        *address = (unsigned long long)block;
        free(block);
    }

    __device__ __noinline__ unsigned sum_to(unsigned n) {
        volatile unsigned kept[16];
        kept[n % 16] = n;
        return n == 0 ? 0 : sum_to(n - 1) + kept[n % 16];
    }
    extern "C" __global__ void recurse(unsigned *sum, unsigned n) { *sum = sum_to(n); }

    extern "C" __global__ void greet() { printf("a kernel has printed\n"); }"#;

/// A context of its own, as limits cannot be changed once kernels have used them.
fn load(limit: Option<(Limit, usize)>) -> Result<(Stream, Module)> {
    let gpu = Device::get(0)?.create_context()?;
    limit.map(|(limit, value)| gpu.set_limit(limit, value)).transpose()?;
    Ok((gpu.stream()?, gpu.compile(Source::cuda(KERNELS))?))
}

#[test]
#[ignore = "needs a real GPU"]
fn a_larger_heap_lets_malloc_succeed_and_must_be_set_first() -> Result<()> {
    for limit in [None, Some((Limit::HeapBytes, 256 << 20))] {
        let (stream, module) = load(limit)?;
        let allocate: Kernel<(Out<u64>, u32)> = module.kernel("allocate")?;
        let mut address = stream.zeros(1)?;
        // SAFETY: the one thread writes the one element.
        unsafe { stream.launch(&allocate, ONE(), (&mut address, 64 << 20)) }?;
        assert_eq!(stream.download(&address)?[0] != 0, limit.is_some());
        let late = module.context().set_limit(Limit::HeapBytes, 512 << 20);
        assert_fails!(late, InvalidArgument, "`malloc` has run");
    }
    Ok(())
}

#[test]
#[ignore = "needs a real GPU"]
fn a_larger_stack_holds_a_deep_recursion() -> Result<()> {
    // The driver reserves this for every thread that the device can hold: 4 GiB on an H100.
    let (stream, module) = load(Some((Limit::StackBytes, 16 << 10)))?;
    let (recurse, mut sum) = (module.kernel::<(Out<u32>, u32)>("recurse")?, stream.zeros(1)?);
    // SAFETY: the one thread writes the one element, and 81 frames of under 200 bytes fit.
    unsafe { stream.launch(&recurse, ONE(), (&mut sum, 80)) }?;
    assert_eq!(stream.download(&sum)?, [3240]);
    Ok(())
}

#[test]
#[ignore = "needs a real GPU"]
fn the_printf_buffer_must_be_set_first() -> Result<()> {
    let (stream, module) = load(Some((Limit::PrintfBytes, 32 << 20)))?;
    // SAFETY: the kernel only prints.
    unsafe { stream.launch(&module.kernel::<()>("greet")?, ONE(), ()) }?;
    stream.synchronize()?;
    assert!(module.context().limit(Limit::PrintfBytes)? >= 32 << 20);
    let late = module.context().set_limit(Limit::PrintfBytes, 64 << 20);
    assert_fails!(late, InvalidArgument, "`printf` has run");
    Ok(())
}
