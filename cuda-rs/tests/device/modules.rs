use std::sync::atomic::Ordering::Relaxed;

use cuda_rs::*;

use crate::common::{ONE, Rig, Sum, ptx};

#[test]
fn what_a_module_lacks_is_named() -> Result<()> {
    let module = Rig::new()?.module;
    assert_fails!(module.kernel::<()>("absent"), NoSuchKernel, "\"absent\". It has ", "delay");
    let mangled = module.context().compile(Source::cuda("__global__ void plain() {}"))?;
    assert_fails!(mangled.kernel::<()>("plain"), NoSuchKernel, "_Z5plainv", "extern \"C\"");
    assert!(!mangled.kernel::<()>("typo").unwrap_err().to_string().contains("extern"));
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
