//! Invalid input gives an error that explains, and never ends the process.

use std::time::Instant;

use cuda_compile::*;
use cuda_toolkit::{Part, Toolkit};

use crate::ir;
use crate::{AMPERE, toolkit_version};

#[test]
fn an_error_carries_the_log_and_the_sources_name() {
    let source = ir::module(&ir::TWICE_IR.replace("fadd", "fsum")).named("mine.ll");
    assert_fails!(source.compile(AMPERE), Compile, "NVVM_ERROR", "mine.ll", "opcode");
    let source = Source::cuda("__global__ void k() { oops(); }").named("mine.cu");
    assert_fails!(source.compile(AMPERE), Compile, "NVRTC_ERROR_COMPILATION", "mine.cu(1)", "oops");
    assert_fails!(
        Source::cuda("#include <absent.h>").compile(AMPERE),
        Compile,
        "\"absent.h\"",
        "Source::include_dir"
    );
}

#[test]
fn faulty_ir_gets_a_hint_and_the_process_survives() {
    // CUDA 11 has an older IR, and takes it with no version too.
    let is_old = toolkit_version().major < 12;
    let head = ir::HEAD;
    let without = |word: &str| {
        Vec::from_iter(head.split('\n').filter(|line| !line.contains(word))).join("\n")
    };
    let early = "define float @f(float %x) {\n %y = fadd float %z, %x\n %z = fadd float %x, %x\n ret float %y\n}";
    for target in [AMPERE, ComputeCapability::new(10, 0)] {
        let compile = |head: &str, body: &str| ir::source([head, body].concat()).compile(target);
        let of_version = |version: &str| head.replace("i32 2, i32 0", version);
        for old_head in [without("!9"), of_version("i32 1, i32 5")] {
            match compile(&old_head, ir::TWICE_IR) {
                compiled if is_old => drop(compiled.unwrap()),
                refused => assert_fails!(refused, Compile, "must state its version"),
            }
        }
        assert_fails!(
            compile(&of_version("i32 3, i32 0"), ir::TWICE_IR),
            Compile,
            "must state its version"
        );
        assert_fails!(
            compile(&without("datalayout"), ir::TWICE_IR),
            Compile,
            "must state its data layout"
        );
        assert_fails!(
            compile(&head.replace("i64:64:64", "i64:64:46"), ir::TWICE_IR),
            InvalidImage,
            "\"i64:64:46\""
        );
        assert_fails!(compile(head, early), Compile, "dominate", "used before its definition");
    }
    let opaque = ir::module("define void @f(ptr %p) {\n store i32 1, ptr %p\n ret void\n}");
    assert_fails!(opaque.compile(AMPERE), Compile, "expected type", "Opaque pointers need 10.0");
}

#[test]
fn a_function_that_is_declared_but_never_called_is_no_fault() {
    assert!(
        Source::ptx(format!("{}\n.extern .func idle();", ir::TWICE_PTX)).compile(AMPERE).is_ok()
    );
}

#[test]
fn a_function_that_nothing_defines_is_named() {
    assert_fails!(ir::module(ir::KERNEL).compile(AMPERE), Undefined, "nothing defines twice");
    let cpp = Source::cuda(
        r#"extern "C" __device__ int gone(); __global__ void k(int *x) { printf("%d", *x = gone()); }"#,
    );
    assert_fails!(cpp.clone().compile(AMPERE), Undefined, "nothing defines gone.");
    // The linker of 12.0 prints the name, and does not log it.
    let in_linker =
        if toolkit_version() == Version::new(12, 0) { "standard error" } else { "gone" };
    for (other, words) in
        [(Source::cuda(ir::TWICE_CPP), "gone"), (Source::ptx(ir::TWICE_PTX), in_linker)]
    {
        match ir::linked(Program::new(cpp.clone()).link(other).compile(AMPERE)) {
            Ok(made) => assert_eq!(made, None),
            Err(error) => assert!(error.to_string().contains(words), "{error}"),
        }
    }
    if cfg!(linker) && in_linker == "gone" {
        let caller =
            ir::TWICE_PTX.to_owned() + ".extern .func absent();\n.entry k() { call absent; }";
        let program = Program::new(Source::ptx(caller).named("caller.ptx"));
        let linked = program.link(Source::cuda("__device__ int other;")).compile(AMPERE);
        assert_fails!(linked, Compile, "'absent' in 'caller.ptx'");
    }
    let error = cpp.compile(Target::from(AMPERE).cubin()).unwrap_err();
    assert!(error.to_string().contains("gone"), "{error}");
}

#[test]
#[cfg(unix)]
fn a_missing_libdevice_gives_the_paths_tried() {
    const TEST: &str = "bad_input::a_missing_libdevice_gives_the_paths_tried";
    if let Ok(home) = std::env::var("TEST_TOOLKIT") {
        ir::module(ir::TWICE_IR).compile(AMPERE).unwrap();
        assert_fails!(
            ir::module(ir::KERNEL).compile(AMPERE),
            NoCompiler,
            "lacks libdevice",
            &format!("{home}/libdevice")
        );
        return;
    }
    let toolkit = Toolkit::find().unwrap();
    let home = tempfile::tempdir().unwrap();
    for (part, dir) in [(Part::DriverHeader, "include"), (Part::Nvvm, "lib")] {
        let file = toolkit.locate(part).unwrap();
        let dir = home.path().join(dir);
        std::fs::create_dir(&dir).unwrap();
        std::os::unix::fs::symlink(&file, dir.join(file.file_name().unwrap())).unwrap();
    }
    let mut again = std::process::Command::new(std::env::current_exe().unwrap());
    let output = again
        .args(["--exact", TEST])
        .envs(["CUDA_HOME", "TEST_TOOLKIT"].map(|name| (name, home.path())))
        .output();
    let output = String::from_utf8(output.unwrap().stdout).unwrap();
    assert!(output.contains(" 1 passed"), "{output}");
}

#[test]
fn a_file_of_the_wrong_kind_is_called_what_it_is() -> Result<()> {
    let cubin = Source::cuda(ir::TWICE_CPP).compile(Target::from(AMPERE).cubin())?;
    let program = std::fs::read(std::env::current_exe().unwrap()).unwrap();
    for (bytes, words) in [
        (&b""[..], "it is empty"),
        (b"\xef\xbb\xbf \r\n", "it is empty"),
        (b"int x;\0int y;", "a NUL at byte 6"),
        (&program, "a program or library for a CPU"),
        (cubin.image(), "a cubin"),
        (b"\x1f\x8b\x08", "a compressed archive"),
    ] {
        for source in [Source::cuda(bytes), ir::source(bytes), Source::ptx(bytes)] {
            assert_fails!(source.named("given").compile(AMPERE), InvalidImage, "given: ", words);
        }
    }
    assert_fails!(Source::file(std::env::temp_dir()), File, "directory");
    for name in ["k.ll", "k.BC"] {
        assert_fails!(Source::file(name), InvalidArgument, "nvvm_ir_file");
    }
    assert_fails!(architectures(b"BC\xc0\xde"), InvalidImage, "LLVM bitcode, not a cubin");
    Ok(())
}

const PTX_HEADER: &str = ".version 7.0\n.target sm_75\n.address_size 64\n";

fn array(dimensions: usize, braces: usize) -> String {
    let open = "{".repeat(braces);
    let close = "}".repeat(braces);
    format!("{PTX_HEADER}.visible .global .u32 x{} = {open}1{close};", "[1]".repeat(dimensions))
}

#[test]
fn ptx_that_would_overflow_the_parsers_stack_is_refused() {
    for (ptx, words) in [(array(1, 9980), "1000 nested"), (array(20_000, 1), "256 dimensions")] {
        assert_fails!(architectures(ptx.as_bytes()), InvalidImage, words);
        let alone = Program::new(Source::ptx(ptx));
        for program in [alone.clone(), alone.link(Source::cuda(ir::TWICE_CPP))] {
            assert_fails!(program.compile(Target::from(AMPERE).cubin()), InvalidImage, words);
        }
    }
}

#[test]
fn a_division_that_would_end_the_process_in_the_parser_is_refused() {
    let ptx = Source::ptx(format!("{PTX_HEADER}.global .u64 x = (1 << 63) / -1;"));
    assert_fails!(ptx.compile(Target::from(AMPERE).cubin()), InvalidImage, "by -1, on line 4");
}

#[test]
#[cfg(linker)]
fn deep_ptx_within_the_limits_does_not_end_the_process() {
    let compile = |ptx: String| {
        let small = std::thread::Builder::new().stack_size(256 << 10);
        let compile = || Source::ptx(ptx).compile(Target::from(AMPERE).cubin());
        small.spawn(compile).unwrap().join().unwrap()
    };
    let value = |text: String| format!("{PTX_HEADER}.global .u64 v; .global .u64 x = {text};");
    let chain: String = (0..5000).map(|n| format!(".global .u64 g{} = g{n};", n + 1)).collect();
    compile(format!("{PTX_HEADER}.global .u64 g0; {chain} .visible .global .u64 x = g5000;"))
        .unwrap();
    compile(array(256, 256)).unwrap();
    compile(value(format!("{}1{}", "(".repeat(1000), ")".repeat(1000)))).unwrap();
    compile(value(format!("v{}", "+1".repeat(100_000)))).unwrap();
    for operator in ["- ", "!", "(.s64)", "1?1:"] {
        assert_fails!(compile(value(operator.repeat(100_000) + "1")), Compile, "memory exhausted");
    }
}

#[test]
fn bitcode_cut_at_any_length_is_refused() {
    let bitcode = std::fs::read(Toolkit::find().unwrap().locate(Part::Libdevice).unwrap()).unwrap();
    // Each cut at a block's end could pass for a whole file, and they are all at multiples of 4.
    let ends = (3..200)
        .chain((200..bitcode.len() - 40_000).step_by(997))
        .chain((bitcode.len() - 40_000..bitcode.len()).step_by(4));
    for length in ends {
        assert_fails!(ir::source(&bitcode[..length]).compile(AMPERE), InvalidImage, "cut short");
    }
}

#[test]
#[cfg(unix)]
fn what_is_endless_or_past_the_limit_is_refused_quickly() {
    let start = Instant::now();
    let folder = tempfile::tempdir().unwrap();
    assert_fails!(Source::file("/dev/zero"), InvalidImage, "NULs");
    for (head, size, words) in
        [(&[b'/'; 4096][..], 257 << 20, "256 MiB"), (b"BC\xc0\xde", 1025 << 20, "1024 MiB")]
    {
        let path = folder.path().join("huge");
        std::fs::write(&path, head).unwrap();
        std::fs::File::options().write(true).open(&path).unwrap().set_len(size).unwrap();
        assert_fails!(Source::file(&path), InvalidImage, "past the limit", words);
    }
    assert!(start.elapsed().as_secs() < 2);
}
