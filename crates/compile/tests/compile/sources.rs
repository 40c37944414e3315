//! Each language and option, on valid input.

use cuda_compile::*;

use crate::ir;
use crate::{AMPERE, toolkit_version};

fn ptx(program: impl Into<Program>) -> Result<String> {
    Ok(program.into().compile(AMPERE)?.ptx().unwrap().into())
}

/// One text as editors and tools save it. `comment` starts a comment in its language.
fn as_saved(text: &str, comment: &str) -> Vec<Vec<u8>> {
    let windows = format!("\u{feff}{comment} café ✓\r\n{}", text.replace('\n', "\r\n"));
    vec![
        windows.clone().into(),
        windows.encode_utf16().flat_map(u16::to_le_bytes).collect(),
        windows.encode_utf16().flat_map(u16::to_be_bytes).collect(),
        [comment.as_bytes(), b" caf\xe9\n", text.as_bytes()].concat(),
        text.trim_end().into(),
        format!("{comment} old\n{text}").replace('\n', "\r").into(),
        format!("{text}\0").into(),
    ]
}

#[test]
fn every_language_compiles_alike_however_it_was_saved() -> Result<()> {
    let root = tempfile::tempdir().unwrap();
    let folder = root.path().join("mes noyaux, 'été'");
    std::fs::create_dir(&folder).unwrap();
    let whole_ir =
        [ir::HEAD, &ir::KERNEL.replace("declare float @twice(float)\n", ir::TWICE_IR)].concat();
    let cpp = "extern \"C\" __global__ void k(int *x) {\n  *x = \\\n 42;\n}\n";
    let clean_ptx = ptx(Source::cuda(cpp))?;
    for (name, text, comment) in
        [("k é.cu", cpp, "//"), ("k é.ll", &whole_ir, ";"), ("k é.ptx", &clean_ptx, "//")]
    {
        let compile = |bytes: &[u8]| {
            std::fs::write(folder.join(name), bytes).unwrap();
            let source = ir::file(&folder.join(name))?;
            let compiled = match name.ends_with("ptx") {
                true => ir::linked(source.compile(Target::from(AMPERE).cubin()))?,
                false => Some(source.compile(AMPERE)?),
            };
            Ok::<_, Error>(compiled.map(|compiled| compiled.image().to_vec()))
        };
        let clean = compile(text.as_bytes())?;
        for saved in as_saved(text, comment) {
            assert!(compile(&saved)? == clean, "{name}");
        }
    }
    for saved in as_saved(cpp, "//") {
        std::fs::write(folder.join("k.h"), &saved).unwrap();
        assert_eq!(ptx(Source::cuda("#include <k.h>").include_dir(&folder))?, clean_ptx);
        assert_eq!(ptx(Source::cuda("#include <k.h>").header("k.h", saved))?, clean_ptx);
    }
    Ok(())
}

#[test]
fn utf16_with_no_byte_order_mark_is_refused_in_a_source_and_in_a_header() {
    const REMEDY: &str = "UTF-16 with a byte-order mark";
    let folder = tempfile::tempdir().unwrap();
    for unit in [u16::to_le_bytes, u16::to_be_bytes] {
        let text: Vec<u8> = "__device__ int x;".encode_utf16().flat_map(unit).collect();
        for source in [Source::cuda(&text), ir::source(&text), Source::ptx(&text)] {
            assert_fails!(ptx(source), InvalidImage, REMEDY);
        }
        let includer = Source::cuda("#include <k.h>");
        assert_fails!(ptx(includer.clone().header("k.h", &text)), InvalidImage, "k.h", REMEDY);
        std::fs::write(folder.path().join("k.h"), text).unwrap();
        assert_fails!(ptx(includer.include_dir(folder.path())), Compile, "k.h", REMEDY);
        ptx(Source::cuda("#if 0\n#include <k.h>\n#endif").include_dir(folder.path())).unwrap();
    }
}

#[test]
fn a_latin_1_string_keeps_its_bytes() -> Result<()> {
    let global = b"@text = addrspace(1) global [2 x i8] c\"\xe9\xe8\"";
    let made = ptx(ir::source([ir::HEAD.as_bytes(), global].concat()))?;
    assert!(made.contains("{233, 232}"), "{made}");
    Ok(())
}

#[test]
fn a_macros_value_stays_text_and_keeps_the_line_numbers() -> Result<()> {
    let source =
        Source::cuda("__device__ char text[] = TEXT; __device__ int line = __LINE__ + ADD(1, 2);");
    let made = ptx(source.clone().define("TEXT", r#""a, -G \"""#).define("ADD(a, b)", "(a + b)"))?;
    assert!(made.contains("{97, 44, 32, 45, 71, 32, 34") && made.contains("line = 4;"), "{made}");
    assert_fails!(ptx(source.clone().define("TEXT", "1\n#error")), InvalidArgument, "one line");
    assert_fails!(ptx(source.define("A=1 -G", 1)), InvalidArgument);
    Ok(())
}

#[test]
fn each_typed_option_has_its_effect() -> Result<()> {
    let source = Source::cuda("__global__ void k(float *x) { x[0] = x[1] / x[2] + x[3] * x[4]; }");
    let program = || Program::new(source.clone());
    let plain = ptx(program())?;
    assert!(plain.contains("div.rn.f32") && plain.contains("fma.rn") && !plain.contains(".loc"));
    assert!(ptx(program().fast_math())?.contains("div.approx.ftz"));
    assert!(!ptx(program().unfused())?.contains("fma."));
    assert!(ptx(program().line_info())?.contains(".loc"));
    assert!(ptx(source.clone().raw_option("--prec-div=false"))?.contains("div.full"));
    for source in [source.clone(), ir::module(ir::TWICE_IR)] {
        let hopper =
            Program::new(source).architecture_specific().compile(ComputeCapability::new(9, 0));
        match toolkit_version().major {
            11 => assert_fails!(hopper, Outdated, "specific code needs a toolkit for CUDA 12.0"),
            _ => assert!(hopper?.ptx().unwrap().contains(".target sm_90a")),
        }
    }
    assert!(program().max_registers(24).compile(AMPERE)?.image().starts_with(b"\x7fELF"));

    let year = Source::cuda("__device__ long year = __cplusplus;");
    assert!(ptx(year.clone())?.contains("201703") && ptx(year.standard(14))?.contains("201402"));
    let divide =
        ir::module("define float @f(float %x) {\n %y = fdiv float 1.5, %x\n ret float %y\n}");
    let exact = ptx(divide.clone())?;
    let fast = ptx(Program::new(divide).fast_math())?;
    assert!(
        exact.contains("div.rn.f32") && fast.contains(".ftz") && !fast.contains("div.rn"),
        "{fast}"
    );
    assert_fails!(ptx(source.raw_option("--no-such")), Compile, "--no-such");
    assert_fails!(ptx(ir::module("").define("A", 1)), InvalidArgument, "not C++");
    Ok(())
}

#[test]
fn each_instance_has_its_own_symbol_in_whatever_order_they_were_named() -> Result<()> {
    let source = Source::cuda("template <int N> __global__ void k() {}");
    let numbers = [9, 2, 10, 5];
    let source = numbers.iter().fold(source, |source, n| source.instantiate(format!("k<{n}>")));
    let compiled = source.compile(AMPERE)?;
    for n in numbers {
        assert_eq!(compiled.symbol(&format!("k<{n}>")), Some(&*format!("_Z1kILi{n}EEvv")));
    }
    assert_eq!(compiled.symbol("k<3>"), None);
    Ok(())
}

#[test]
fn warnings_come_with_success() -> Result<()> {
    let compiled = Source::cuda("__global__ void k() { int idle; }").compile(AMPERE)?;
    assert!(compiled.log().contains("idle"), "{}", compiled.log());
    Ok(())
}

#[test]
fn ir_links_with_libdevice_and_with_any_language() -> Result<()> {
    let with = |other: Source| Program::new(ir::module(ir::KERNEL)).link(other).compile(AMPERE);
    let with_cpp = ir::linked(with(Source::cuda(ir::TWICE_CPP)))?;
    for compiled in with_cpp.into_iter().chain([with(ir::module(ir::TWICE_IR))?]) {
        let made = compiled.ptx().unwrap();
        assert!(
            made.contains(".entry wave") && made.contains("idle = 7") && !made.contains(".extern"),
            "{made}"
        );
    }
    if let Some(with_ptx) = ir::linked(with(Source::ptx(ir::TWICE_PTX)))? {
        assert_eq!(architectures(with_ptx.image())?[0].to_string(), "sm_80");
    }

    let relocatable = Source::cuda(ir::TWICE_CPP)
        .raw_option("-rdc=true")
        .compile(Target::from(AMPERE).cubin())?;
    // SAFETY: NVRTC has just made it.
    let object = unsafe { Source::object(relocatable.image()) };
    assert!(ir::linked(with(object))?.is_none_or(|compiled| compiled.ptx().is_none()));
    Ok(())
}

#[test]
fn libdevices_copysign_compiles_and_hides_no_fault() -> Result<()> {
    let calls = |name: &str, other: &str| {
        format!(
            "declare float @{other}(float, float)
            define float @{name}(float %x, float %y) {{
              %z = call float @{other}(float %x, float %y)
              ret float %z
            }}\n"
        )
    };
    let sound = calls("f", "__nv_copysignf");
    assert!(ptx(ir::module(&sound))?.contains(".visible .func"));
    let faulty = sound + &calls("g", "llvm.pow.f32");
    assert_fails!(ptx(ir::module(&faulty)), Compile, "nvvmVerifyProgram", "llvm.pow.f32");
    Ok(())
}

#[test]
fn bitcode_is_taken_as_text_is() -> Result<()> {
    let libdevice =
        cuda_toolkit::Toolkit::find().unwrap().locate(cuda_toolkit::Part::Libdevice).unwrap();
    let program = Program::new(ir::module(ir::KERNEL)).link(ir::module(ir::TWICE_IR));
    assert!(ptx(program.link(ir::file(&libdevice)?))?.contains(".entry wave"));
    Ok(())
}

#[test]
fn the_target_follows_the_gpu_the_compiler_and_the_driver() -> Result<()> {
    let version = toolkit_version();
    for source in [Source::cuda(ir::TWICE_CPP), ir::module(ir::TWICE_IR)] {
        let made = |target: Target| {
            Ok::<_, Error>(architectures(source.clone().compile(target)?.image())?[0])
        };
        let future: Architecture = made(ComputeCapability::new(99, 0).into())?;
        assert!(future.is_ptx && future.capability.major >= 9);
        assert_eq!(made(ComputeCapability::new(8, 1).into())?.to_string(), "compute_80");
        assert_eq!(
            made(Target::from(AMPERE).driver(Version::new(version.major, 99)))?.to_string(),
            "compute_80"
        );
        let older = Target::from(AMPERE).driver(Version::new(version.major - 1, 9));
        assert_fails!(made(older), DriverTooOld, &format!("use a {}.x toolkit", version.major - 1));
        assert_fails!(made(ComputeCapability::new(3, 0).into()), TargetTooOld, "toolkit");
    }
    // PTX 7.0 came with CUDA 11.0, and 7.1 with 11.1.
    let for_driver =
        |ptx: &str| Source::ptx(ptx).compile(Target::from(AMPERE).driver(Version::new(11, 0)));
    assert_eq!(architectures(for_driver(ir::TWICE_PTX)?.image())?[0].to_string(), "compute_75");
    if let Some(later) = ir::linked(for_driver(&ir::TWICE_PTX.replace("7.0", "7.1")))? {
        assert_eq!(architectures(later.image())?[0].to_string(), "sm_80");
    }
    Ok(())
}
