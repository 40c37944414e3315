//! The ways in which a checked kernel gets its memory.

use std::sync::atomic::Ordering::SeqCst;

use cuda_rs::*;

use super::compile;
use crate::common::ONE;

#[test]
fn an_overrun_through_a_chosen_pointer_is_reported_though_it_lands_in_the_other_choice()
-> Result<()> {
    let (module, stream) = compile(
        r#"extern "C" __global__ void select(int *a, int *b, int which, int at) { (which ? b : a)[at] = 1; }
        extern "C" __global__ void swap(int *a, int *b, int rounds, int at) {
            _Pragma("unroll 1") while (rounds--) { int *other = a; a = b; b = other; }
            a[at] = 1;
        }
        extern "C" __global__ void shared(int *a, int *b, int which, int at) {
            __shared__ volatile int first[4], second[4];
            for (int i = 0; i < 4; i++) first[i] = second[i] = 0;
            (which ? second : first)[at] = 1;
            for (int i = 0; i < 4; i++) a[i] = first[i], b[i] = second[i];
        }"#,
    )?;
    for (name, targets) in
        [("select", ["of a", "of b"]), ("swap", ["of a", "of b"]), ("shared", ["first", "second"])]
    {
        let kernel = module.checked_kernel::<(InOut<i32>, InOut<i32>, i32, i32)>(name)?;
        let run = |which, at| -> Result<Vec<i32>> {
            let mut both = stream.zeros(8)?;
            let (mut a, mut b) = both.split_at_mut(4)?;
            stream.run(&kernel, ONE(), (&mut a, &mut b, which, at))?;
            stream.synchronize()?;
            stream.download(&both)
        };
        assert_eq!(run(0, 3)?, [0, 0, 0, 1, 0, 0, 0, 0], "{name}");
        assert_eq!(run(1, 0)?, [0, 0, 0, 0, 1, 0, 0, 0], "{name}");
        assert_fails!(run(0, 4), Violation, targets[0]);
        assert_fails!(run(1, -1), Violation, targets[1]);
    }
    Ok(())
}

#[test]
fn a_struct_of_pointers_reaches_the_buffers_that_the_launch_names() -> Result<()> {
    let (module, stream) = compile(
        r#"struct Job { const int *end; int *to; };
        extern "C" __global__ void last(Job job, int back) { *job.to = job.end[-back]; }"#,
    )?;
    let last = module.checked_kernel::<([u64; 2], i32)>("last")?;
    let from = stream.upload(&[1, 2, 3])?;
    let mut to = stream.zeros::<i32>(1)?;
    let job = [from.address() + 12, to.address()];
    stream.run(&last, ONE(), Indirect::new((job, 1), (&from, &mut to)))?;
    assert_eq!(stream.download(&to)?, [3]);

    stream.run(&last, ONE(), Indirect::new((job, 4), (&from, &mut to)))?;
    assert_fails!(stream.download(&to), Violation, "byte -4 of the buffer that byte 0 of job");
    stream.fill(&mut to, 0)?;
    stream.run(&last, ONE(), Indirect::new((job, 1), (&from, &to)))?;
    assert_fails!(stream.synchronize(), Violation, "byte 8 of job", "read-only");
    stream.run(&last, ONE(), Indirect::new((job, 1), &from))?;
    assert_fails!(stream.synchronize(), Violation, "byte 8 of job", "`Indirect`");
    assert_eq!(stream.download(&to)?, [0]);
    Ok(())
}

#[test]
fn an_address_that_is_a_whole_parameter_reaches_the_rest_of_its_buffer() -> Result<()> {
    let (module, stream) = compile(
        r#"extern "C" __global__ void by_index(int *x, int at) { x[at] = 1; }
        extern "C" __global__ void by_address(int *x, int at) { x[at * (long long)at * at] = 1; }"#,
    )?;
    for name in ["by_index", "by_address"] {
        let set = module.checked_kernel::<Untyped>(name)?;
        let run = |at: i32| {
            let mut x = stream.zeros::<i32>(4)?;
            let mut list = ArgList::new();
            list.value(x.address() + 8).value(at);
            stream.run(&set, ONE(), Indirect::new(&mut list, &mut x))?;
            stream.download(&x)
        };
        assert_eq!(run(1)?, [0, 0, 0, 1]);
        assert_fails!(run(-1), Violation, "element -1 of x, which has 2");
        assert_fails!(run(2), Violation, "of x, which has 2");
    }
    Ok(())
}

#[test]
fn a_table_of_pointers_reaches_the_buffers_that_the_launch_names() -> Result<()> {
    let (module, stream) = compile(
        r#"extern "C" __global__ void set(int *const *all, int at) { all[threadIdx.x][at] = threadIdx.x; }"#,
    )?;
    let set = module.checked_kernel::<(In<DevicePtr<i32>>, i32)>("set")?;
    let mut buffers = (0..200).map(|_| stream.zeros::<i32>(2)).collect::<Result<Vec<_>>>()?;
    let table = stream.upload(&Vec::from_iter(buffers.iter().map(|buffer| buffer.device_ptr())))?;
    let mut run = |threads: u32, named: usize, at| {
        stream.clear_failure(&mut buffers[0])?;
        let named = Vec::from_iter(&mut buffers[..named]);
        stream.run(&set, LaunchConfig::new(1, threads), Indirect::new((&table, at), named))?;
        stream.synchronize()
    };
    assert_fails!(run(200, 200, 1), InvalidArgument, "128 buffers");
    assert_fails!(run(1, 1, 2), Violation, "in no memory that it may write");
    assert_fails!(run(2, 1, 1), Violation, "thread 1");
    run(100, 100, 1)?;
    for (index, buffer) in (0..).zip(&buffers) {
        assert_eq!(stream.download(buffer)?, [0, if index < 100 { index } else { 0 }]);
    }
    Ok(())
}

#[test]
fn a_slice_passes_its_address_and_its_length() -> Result<()> {
    let (module, stream) = compile(
        r#"template <class T> struct Span { T *data; size_t size; };
        extern "C" __global__ void copy(Span<const int> from, Span<int> to) {
            if (threadIdx.x < from.size) to.data[threadIdx.x] = from.data[threadIdx.x] + to.size;
        }"#,
    )?;
    let copy = module.checked_kernel::<(In<[i32]>, InOut<[i32]>)>("copy")?;
    let from = stream.upload(&[10, 20, 30])?;
    let mut to = stream.zeros(4)?;
    stream.run(&copy, LaunchConfig::new(1, 8), (&from, &mut to))?;
    assert_eq!(stream.download(&to)?, [14, 24, 34, 0]);
    stream.run(&copy, LaunchConfig::new(1, 8), (&from, &mut to.slice_mut(..2)?))?;
    assert_fails!(stream.synchronize(), Violation, "wrote element 2 of to, which has 2");
    Ok(())
}

const GATHER: &str =
    r#"extern "C" __global__ void gather(int *at, int scale, int *x) { x[0] = scale * x[*at]; }"#;

#[test]
fn a_list_of_arguments_is_checked_like_a_tuple() -> Result<()> {
    let (module, stream) = compile(GATHER)?;
    let gather = module.checked_kernel::<Untyped>("gather")?;
    let mut x = stream.upload(&[0, 7])?;
    for at in [1, 2] {
        let at = stream.upload(&[at])?;
        stream.run(&gather, ONE(), ArgList::new().input(&at).value(3).in_out(&mut x))?;
    }
    assert_fails!(stream.synchronize(), Violation, "read element 2 of x, which has 2");
    assert_fails!(stream.run(&gather, ONE(), ArgList::new().value(3)), SignatureMismatch);

    let at = stream.upload(&[1])?;
    let mut x = stream.upload(&[0, 7])?;
    stream.run(&gather, ONE(), ArgList::new().input(&at).value(3).in_out(&mut x))?;
    assert_eq!(stream.download(&x)?, [21, 7]);
    // An address alone gives no access.
    stream.run(&gather, ONE(), ArgList::new().input(&at).value(3).value(x.address()))?;
    assert_fails!(stream.synchronize(), Violation, "of x, which has 0");
    Ok(())
}

#[test]
fn memory_that_indices_are_read_from_cannot_change_during_the_launch() -> Result<()> {
    let (module, stream) = compile(GATHER)?;
    let gather = module.checked_kernel::<Untyped>("gather")?;
    let mut x = stream.upload(&[1, 7])?;
    let address = x.address();
    let aliased = stream.run(&gather, ONE(), ArgList::new().value(address).value(3).in_out(&mut x));
    assert_fails!(aliased, InvalidArgument, "the same buffer");
    let mut shared = stream.context().managed::<i32>(1)?;
    let atomics = shared.atomics()?;
    let racing =
        stream.run(&gather, ONE(), ArgList::new().atomic(&atomics).value(3).in_out(&mut x));
    assert_fails!(racing, InvalidArgument, "`Atomic`");
    Ok(())
}

#[test]
fn an_atomic_argument_is_shared_with_the_host_and_has_bounds() -> Result<()> {
    let (module, stream) = compile(
        r#"extern "C" __global__ void count(int *n, int at) { atomicAdd_system(n + at, 1); }"#,
    )?;
    let count = module.checked_kernel::<(Atomic<i32>, i32)>("count")?;
    let mut counter = stream.context().managed(1)?;
    let atomics = counter.atomics()?;
    stream.run(&count, LaunchConfig::new(2, 32), (&atomics, 0))?;
    atomics[0].fetch_add(100, SeqCst);
    drop(atomics);
    assert_eq!(*counter.read()?, [164]);
    stream.run(&count, ONE(), (&counter.atomics()?, 1))?;
    assert_fails!(counter.read(), Violation, "wrote element 1 of n");
    Ok(())
}

#[test]
fn a_pointer_to_one_variable_that_is_kept_in_another_is_no_violation() -> Result<()> {
    let (module, stream) = compile(
        r#"__device__ int first[2], second[2], *kept;
        extern "C" __global__ void keep() { kept = first; }
        extern "C" __global__ void add(int at, int *out) { *out = kept[at] += 5; }"#,
    )?;
    let add = module.checked_kernel::<(i32, InOut<i32>)>("add")?;
    let mut out = stream.zeros(1)?;
    stream.run(&module.checked_kernel::<()>("keep")?, ONE(), ())?;
    for sum in [5, 10] {
        stream.run(&add, ONE(), (1, &mut out))?;
        assert_eq!(stream.download(&out)?, [sum]);
    }
    // The host can store such a pointer too.
    let second = module.global_array::<i32>("second")?;
    module.global::<u64>("kept")?.set(second.address())?;
    stream.run(&add, ONE(), (1, &mut out))?;
    assert_eq!(stream.download(&second)?, [0, 5]);
    stream.run(&add, ONE(), (1 << 20, &mut out))?;
    assert_fails!(stream.synchronize(), Violation, "in no memory that it may");
    Ok(())
}

#[test]
fn a_constant_cannot_be_written_by_a_kernel_that_also_names_it() -> Result<()> {
    let (module, stream) = compile(
        r#"__constant__ int at[1];
        extern "C" __global__ void set(int *x) { x[at[0]] = 1; }"#,
    )?;
    let set = module.checked_kernel::<(InOut<i32>,)>("set")?;
    stream.run(&set, ONE(), (&mut module.global_array::<i32>("at")?,))?;
    assert_fails!(stream.synchronize(), Violation, "read-only");
    Ok(())
}

#[test]
fn an_early_start_waits_for_the_kernel_before_it() -> Result<()> {
    let (module, stream) = compile(
        r#"extern "C" __global__ void next(const int *__restrict__ from, int *__restrict__ to) {
            int value = *from;
        #if __CUDA_ARCH__ >= 900
            asm volatile("griddepcontrol.launch_dependents;");
        #endif
            __nanosleep(20000);
            *to = value + 1;
        }"#,
    )?;
    let next = module.checked_kernel::<(In<i32>, InOut<i32>)>("next")?;
    let mut a = stream.zeros(1)?;
    let mut b = stream.zeros(1)?;
    for _ in 0..50 {
        stream.run(&next, ONE().early_start(), (&a, &mut b))?;
        stream.run(&next, ONE().early_start(), (&b, &mut a))?;
    }
    assert_eq!(stream.download(&a)?, [100]);
    Ok(())
}
