use std::sync::atomic::Ordering::Relaxed;

use cuda_rs::*;

use crate::common::{ONE, Rig, Sum, ptx};

#[test]
fn what_a_module_lacks_is_named() -> Result<()> {
    let module = Rig::new()?.module;
    assert_fails!(module.kernel::<()>("absent"), NoSuchKernel, "\"absent\". It has ", "delay");
    let text = "namespace a { __global__ void other() {} __global__ void plain() {} }";
    let mangled = module.context().compile(Source::cuda(text))?;
    assert_fails!(mangled.kernel::<()>("plain"), NoSuchKernel, "a::plain, a::other", "namespaces");
    assert_fails!(mangled.kernel::<()>("absent<1>"), NoSuchKernel, "`Source::instantiate` adds");
    assert!(!mangled.kernel::<()>("typo").unwrap_err().to_string().contains("instantiate"));
    assert_fails!(module.global::<u32>("absent"), NoSuchGlobal, "\"absent\"");
    assert_fails!(module.kernel::<()>("nothing\0else"), InvalidArgument, "NUL");
    assert_fails!(module.global::<[u32; 3]>("table"), GlobalSizeMismatch, "16 bytes", "12");
    Ok(())
}

fn known<T>(lookup: Result<T>) -> Vec<String> {
    let Err(Error::NoSuchKernel { known, .. }) = lookup else { panic!("expected NoSuchKernel") };
    known
}

#[test]
fn a_missing_kernels_error_lists_every_kernel_and_no_other_function() -> Result<()> {
    let gpu = Device::get(0)?.context()?;
    let source = Source::cuda(
        r#"__device__ __noinline__ int fib(int n) { return n < 2 ? n : fib(n - 1) + fib(n - 2); }
        extern "C" __global__ void refused(int *x) { *x = fib(*x); }
        template <class T> __global__ void clear(T *x) { *x = 0; }"#,
    );
    let program = Program::new(source.instantiate("clear<int>"));
    let plain = gpu.compile(program.clone())?;
    assert_eq!(known(plain.kernel::<()>("absent")), ["clear<int>", "refused"]);
    let checked = gpu.compile(program.checked())?;
    assert_eq!(known(checked.checked_kernel::<()>("absent")), ["clear<int>", "refused"]);
    assert_fails!(checked.checked_kernel::<(InOut<i32>,)>("refused"), NotCheckable);
    Ok(())
}

const CPP_NAMES: &str = r#"
    extern "C" __global__ void set(int *x) { *x = 1; }
    __global__ void set(unsigned *x) { *x = 2; }
    __global__ void alone(int *x) { *x = 3; }
    namespace a { namespace { __global__ void hidden(int *x) { *x = 4; } } }
    template <class T, unsigned N> __global__ void fill(T *x) { *x = N; }
    template __global__ void fill<int, 5>(int *);
    __global__ void twice(int *x) { *x = 6; }
    __global__ void twice(const float *, int *) {}"#;

fn assert_found_by_cpp_names(module: &Module) -> Result<()> {
    let twice = ["twice(const float *, int *)", "twice(int *)"];
    let others = ["a::hidden", "alone", "fill<int, 5>", "set", "set(unsigned *)"];
    assert_eq!(module.kernels()?, [&others[..], &twice].concat());
    assert_eq!(known(module.kernel::<()>("fill")), module.kernels()?);
    let ambiguous = module.kernel::<Untyped>("twice");
    let choice = r#"as "twice(const float *, int *)" or "twice(int *)""#;
    assert_fails!(ambiguous, AmbiguousKernel, choice);

    let stream = module.context().stream()?;
    let names = ["set", "set(unsigned int*)", "alone", "a::hidden", "fill<int,5u>", "twice(int *)"];
    for (name, value) in names.into_iter().zip(1..).chain([("_Z5alonePi", 3)]) {
        let kernel = module.kernel::<(InOut<i32>,)>(name)?;
        let mut x = stream.zeros(1)?;
        // SAFETY: each of the kernels writes one element of four bytes.
        unsafe { stream.launch(&kernel, ONE(), (&mut x,)) }?;
        assert_eq!(stream.download(&x)?, [value], "{name}");
    }
    Ok(())
}

#[test]
fn a_kernel_is_found_by_its_cpp_name_in_any_image() -> Result<()> {
    let gpu = Device::get(0)?.context()?;
    let compiled = Program::new(Source::cuda(CPP_NAMES)).compile(Target::of(gpu.device())?)?;
    assert_found_by_cpp_names(&gpu.load(&compiled)?)?;
    assert_found_by_cpp_names(&gpu.load_ptx(compiled.ptx().unwrap())?)
}

#[test]
#[cfg_attr(not(all(nvcc, fatbinary)), ignore = "the toolkit lacks nvcc")]
fn so_it_is_in_a_compressed_fatbin_from_nvcc() -> Result<()> {
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("k.cu"), CPP_NAMES).unwrap();
    let nvcc = cuda_toolkit::Toolkit::find().unwrap().program("nvcc").unwrap();
    let mut nvcc = std::process::Command::new(nvcc);
    nvcc.args(["-fatbin", "-arch=compute_75", "-Xfatbin=-compress-all", "-w", "k.cu"]);
    assert!(nvcc.current_dir(folder.path()).status().unwrap().success());
    // SAFETY: the toolkit has just made it.
    let module = unsafe { Device::get(0)?.context()?.load_file(folder.path().join("k.fatbin")) }?;
    assert_found_by_cpp_names(&module)
}

#[test]
fn a_plain_kernel_refuses_only_the_types_that_its_symbol_contradicts() -> Result<()> {
    let module = Device::get(0)?.context()?.compile(Source::cuda(
        "struct __half { short bits; };
        __global__ void numbers(float, int) {}
        __global__ void floats(const float *) {}
        __global__ void address(unsigned long long) {}
        __global__ void wide(double) {}
        __global__ void others(char *, void *, float4 *, __half *, int *) {}
        __global__ void textured(cudaTextureObject_t, float) {}",
    ))?;
    module.kernel::<(f32, u32)>("numbers")?;
    module.kernel::<Untyped>("numbers")?;
    module.kernel::<(InOut<f32>,)>("floats")?;
    module.kernel::<(Optional<In<u8>>,)>("floats")?;
    module.kernel::<(In<[f32; 4]>,)>("floats")?;
    module.kernel::<(u64,)>("floats")?;
    module.kernel::<(In<f32>,)>("address")?;
    module.kernel::<(In<f32>, Out<f64>, In<f32>, In<u16>, Atomic<u32>)>("others")?;
    module.kernel::<(Sampled<f32>, f32)>("textured")?;

    let both = "C++ has (float, int) and Rust has (i32, i32), which differ in parameter 0";
    assert_fails!(module.kernel::<(i32, i32)>("numbers"), SignatureMismatch, both);
    assert_fails!(module.kernel::<(f32, f32)>("_Z7numbersfi"), SignatureMismatch, "parameter 1");
    assert_fails!(module.kernel::<(In<i32>,)>("floats"), SignatureMismatch, "(const float *)");
    assert_fails!(module.kernel::<(In<f64>,)>("floats"), SignatureMismatch, "(In<f64>)");
    assert_fails!(module.kernel::<(f64,)>("floats"), SignatureMismatch, "(f64)");
    assert_fails!(module.kernel::<(In<f64>,)>("wide"), SignatureMismatch, "(double)");
    let long = module.kernel::<(u64, u64, u64, u64, In<i64>)>("others");
    assert_fails!(long, SignatureMismatch, "parameter 4");
    let textured = module.kernel::<(Sampled<f32>, i32)>("textured");
    assert_fails!(textured, SignatureMismatch, "(Sampled<f32>, i32)");
    Ok(())
}

#[test]
#[cfg(linker)]
fn ptx_that_is_too_new_gets_the_same_remedy_from_a_compile_as_from_a_load() -> Result<()> {
    let gpu = Device::get(0)?.context()?;
    let driver = driver_version()?;
    let major = driver.major - 4;
    let text =
        format!(".version {major}.99\n.target sm_75\n.address_size 64\n.entry k() {{ ret; }}");
    let remedy = "Upgrade the driver, or compile with an older toolkit";
    let refused = gpu.load_ptx(&text);
    let Err(Error::Load { hint: cause, .. }) = &refused else { panic!("{refused:?}") };
    let cause = cause.clone();
    assert!(cause.starts_with(&format!("PTX {major}.99 needs a driver for CUDA ")), "{cause}");
    assert_fails!(refused, Load, remedy);

    let alone = Program::new(Source::ptx(&text));
    let linked = Program::new(Source::cuda("__device__ int x;")).link(Source::ptx(&text));
    for program in [alone.clone(), alone.checked(), linked] {
        assert_fails!(gpu.compile(program), Compile, &cause, remedy);
    }
    let unreadable = Program::new(Source::ptx(text + " .directive_to_come;")).checked();
    assert_fails!(gpu.compile(unreadable), InvalidImage, ".directive_to_come", &cause, remedy);
    Ok(())
}

#[test]
fn a_kernel_of_other_parameters_is_refused() -> Result<()> {
    let module = Rig::new()?.module;
    module.kernel::<(u8, [f64; 2], i16, Out<f64>)>("mixed")?;
    assert_fails!(module.kernel::<(u8,)>("mixed"), SignatureMismatch, "has 4, not 1");
    assert_fails!(module.kernel::<(u8,)>("nothing"), SignatureMismatch, "has 0, not 1");
    let wider = module.kernel::<(u8, [f64; 2], i32, Out<f64>)>("mixed");
    assert_fails!(wider, SignatureMismatch, "parameter 2 has 2 bytes, not 4");
    let looser = module.kernel::<(u8, [u32; 4], i16, Out<f64>)>("mixed");
    assert_fails!(looser, SignatureMismatch, "parameter 1 is at offset 8, not 4");
    Ok(())
}

#[test]
fn globals_are_read_and_written_around_launches() -> Result<()> {
    let rig = Rig::new()?;
    let kernel: Kernel<()> = rig.module.kernel("use_globals")?;
    let (mut table, mut factor) =
        (rig.module.global::<[u32; 4]>("table")?, rig.module.global("factor")?);
    let mut total = rig.module.global::<u64>("total")?;
    assert_eq!((table.get()?, factor.get()?, total.get()?), ([1, 2, 3, 4], 2u32, 5));

    factor.set(10)?;
    rig.stream.copy(&[[4, 3, 2, 1]], &mut table)?;
    rig.stall(&rig.stream)?;
    // SAFETY: each of four threads has its own element of the table.
    unsafe { rig.stream.launch(&kernel, LaunchConfig::new(1, 4), ()) }?;
    assert_eq!((table.get()?, total.get()?), ([40, 30, 20, 10], 105));

    assert_eq!(total.atomics::<u64>()?[0].fetch_add(1, Relaxed), 105);
    assert_eq!(total.get()?, 106);
    assert_eq!(total.atomics::<u32>()?.len(), 2);
    assert_fails!(table.atomics::<u32>(), InvalidArgument, "managed");
    Ok(())
}

#[test]
fn a_global_has_one_handle_and_one_record_of_uses() -> Result<()> {
    let rig = Rig::new()?;
    let (other, mut total) = (rig.gpu.stream()?, rig.module.global::<u64>("total")?);
    assert_fails!(rig.module.global::<u64>("total"), InUse, "another handle");
    rig.stall(&rig.stream)?;
    rig.stream.fill(&mut total, 0)?;
    assert_eq!(total.atomics::<u64>()?[0].load(Relaxed), 0);

    let count: Kernel<(Atomic<u32>,)> = rig.module.kernel("count")?;
    let foreign = Rig::on(rig.gpu.device().create_context()?)?;
    let cells = total.atomics()?;
    // SAFETY: the kernel adds to the first cell, atomically.
    unsafe {
        let refused = foreign.stream.launch(
            &foreign.module.kernel::<(Atomic<u32>,)>("count")?,
            ONE(),
            (&cells,),
        );
        assert_fails!(refused, Unreachable, "a global");
        rig.stall(&rig.stream)?;
        rig.stream.launch(&count, ONE(), (&cells,))?;
    }
    drop(cells);
    drop(total);
    assert_eq!(other.download(&rig.module.global::<u64>("total")?)?, [1]);
    Ok(())
}

#[test]
fn ptx_loads_as_editors_save_it() -> Result<()> {
    let (gpu, folder) = (Device::get(0)?.context()?, tempfile::tempdir().unwrap());
    let text = format!("\u{feff}// café\r\n{}", ptx().trim_end().replace('\n', "\r\n"));
    let utf16: Vec<u8> = text.encode_utf16().flat_map(u16::to_le_bytes).collect();
    for bytes in [text.as_bytes(), &utf16, format!("{}\0", ptx()).as_bytes()] {
        gpu.load_ptx(bytes)?.kernel::<Sum>("sum")?;
        let path = folder.path().join("noyau é.ptx");
        std::fs::write(&path, bytes).unwrap();
        // SAFETY: it is PTX.
        unsafe { gpu.load_file(&path) }?.kernel::<Sum>("sum")?;
    }
    Ok(())
}

#[test]
fn what_cannot_be_loaded_says_why() -> Result<()> {
    let gpu = Device::get(0)?.context()?;
    assert_fails!(
        gpu.load_ptx(ptx().replacen("ret;", "rot;", 1)),
        Load,
        "INVALID_PTX",
        "rot",
        "line"
    );
    assert_fails!(gpu.load_ptx(""), InvalidImage, "empty");
    let array = |rest: String| format!("{}\n.global .u32 x{rest};", ptx());
    let nested = format!("[1] = {}1{}", "{".repeat(9980), "}".repeat(9980));
    assert_fails!(gpu.load_ptx(array(nested)), InvalidImage, "1000 nested brackets");
    assert_fails!(gpu.load_ptx(array("[1]".repeat(20_000))), InvalidImage, "256 dimensions");
    assert_fails!(gpu.load_ptx("Dear diary"), InvalidImage, "not PTX");
    assert_fails!(gpu.load_ptx(b"\x7fELF"), InvalidImage, "a cubin, not PTX");
    // SAFETY: none of these gets as far as the driver.
    unsafe {
        assert_fails!(gpu.load_file("absent.ptx"), File, "absent.ptx");
        assert_fails!(gpu.load_file(std::env::temp_dir()), File, "directory");
        assert_fails!(gpu.load_file(std::env::current_exe().unwrap()), InvalidImage, "CPU");
    }
    Ok(())
}
