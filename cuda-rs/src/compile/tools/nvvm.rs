use std::ffi::CStr;

use cuda_toolkit::{Part, Toolkit};
use nvvm_sys::*;

use super::{Job, Output, Strings, fetch, fetch_log, unavailable, without_nul};
use crate::compile::ir_version::as_version_1;
use crate::compile::{Source, Target, layout};
use crate::driver::c_string;
use crate::error::{Error, Result};
use crate::image::{self, Format};
use crate::types::ComputeCapability;

const NAME: &str = "libNVVM";
/// The library cannot list its architectures, so these and the GPU's own are tried.
const ARCHITECTURES: [u32; 20] =
    [35, 37, 50, 52, 53, 60, 61, 62, 70, 72, 75, 80, 86, 87, 89, 90, 100, 110, 120, 121];

const NO_VERSION: &str = "IR must state its version: `!nvvmir.version = !{!0}` with `!0 = !{i32 2, i32 0}`. \
    Bitcode for CUDA 11 needs `!0 = !{i32 1, i32 5}`, which later toolkits refuse.";
macro_rules! layout {
    () => {
        "e-p:64:64:64-i1:8:8-i8:8:8-i16:16:16-i32:32:32-i64:64:64-i128:128:128-f32:32:32-f64:64:64-\
         v16:16:16-v32:32:32-v64:64:64-v128:128:128-n16:32:64"
    };
}
const LAYOUT: &str = layout!();
const NO_LAYOUT: &str =
    concat!("IR must state its data layout: `target datalayout = \"", layout!(), "\"`.");
const OPAQUE: &str = "Below compute capability 10.0, libNVVM reads the IR of LLVM 7: write `i32*` and its \
    like for `ptr`. Opaque pointers need 10.0, and CUDA 12.8 or later.";
const UNDEFINED: &str =
    "A value is used before its definition, or on a path that does not define it.";

struct Unit(nvvmProgram);

pub fn nearest(target: Target) -> Result<ComputeCapability> {
    let accepts = |ComputeCapability { major, minor }: &ComputeCapability| {
        let (Ok(mut unit), Ok(option)) =
            (Unit::new(), Strings::new([format!("-arch=compute_{major}{minor}")]))
        else {
            return false;
        };
        // The options are read before the text, which is not IR.
        // SAFETY: the program is alive, and the list has one option.
        unit.add("probe", b"?", false).is_ok()
            && unsafe { nvvmCompileProgram(unit.0, 1, option.list()) } != NVVM_ERROR_INVALID_OPTION
    };
    Unit::new()?;
    if accepts(&target.capability) {
        return Ok(target.capability);
    }
    let known: Vec<_> =
        ARCHITECTURES.map(ComputeCapability::from_number).into_iter().filter(accepts).collect();
    target.nearest(NAME, known.into_iter())
}

pub fn compile(job: &mut Job, sources: &[&Source], output: Output) -> Result<Vec<u8>> {
    if output != Output::Lto {
        return compile_all(job, sources, output);
    }
    // The linker drops whatever IR does not mark as used, kernels too. The PTX tells what there is.
    let mut silent = Job { names: Vec::new(), log: String::new(), ..*job };
    let keeper = keeper(&image::ptx::exported(&compile_all(&mut silent, sources, Output::Ptx)?));
    compile_all(job, &[sources, &[&keeper]].concat(), output)
}

/// A module that marks symbols as used. Each comes with its address space, or none for a kernel.
fn keeper(symbols: &[(String, Option<u32>)]) -> Source {
    let mut ir =
        format!("target datalayout = \"{LAYOUT}\"\ntarget triple = \"nvptx64-nvidia-cuda\"\n");
    ir += "!nvvmir.version = !{!0}\n!0 = !{i32 2, i32 0}\n";
    let mut used = Vec::new();
    for (name, space) in symbols {
        let (declaration, pointer) = match space {
            None => (format!("declare void @{name}()\n"), format!("bitcast (void ()* @{name}")),
            Some(n) => (
                format!("@{name} = external addrspace({n}) global [0 x i8]\n"),
                format!("addrspacecast ([0 x i8] addrspace({n})* @{name}"),
            ),
        };
        ir += &declaration;
        used.push(format!("i8* {pointer} to i8*)"));
    }
    if !used.is_empty() {
        let (count, list) = (used.len(), used.join(", "));
        ir += &format!(
            "@llvm.used = appending global [{count} x i8*] [{list}], section \"llvm.metadata\"\n"
        );
    }
    // SAFETY: it is well formed, with names that libNVVM has just written.
    unsafe { Source::nvvm_ir(ir) }
}

fn compile_all(job: &mut Job, sources: &[&Source], output: Output) -> Result<Vec<u8>> {
    let mut unit = Unit::new()?;
    let is_cuda_11 = unit.ir_major()? < 2;
    if is_cuda_11 {
        job.suit_cuda_11()?;
    }
    let (mut calls_libdevice, mut has_layouts, mut lacks) = (false, true, "");
    for source in sources {
        let ir = source.contents()?;
        let has = |words: &str| ir.windows(words.len()).any(|window| window == words.as_bytes());
        calls_libdevice |= has("__nv_");
        let is_text = Format::of(&ir)? == Format::Text;
        let has_layout = is_text
            && last_line(&ir, b"targetdatalayout=").is_some_and(|rest| rest.starts_with(b"\"e"));
        has_layouts &= has_layout;
        if is_text {
            layout::check(&ir).map_err(|item| {
                Error::image(format!(
                    "{}: its data layout has the faulty item {item:?}. {NO_LAYOUT}",
                    source.name
                ))
            })?;
        }
        if is_text && last_line(&ir, b"!nvvmir.version").is_none() {
            lacks = NO_VERSION;
        } else if is_text && !has_layout {
            lacks = NO_LAYOUT;
        }
        let relabelled = (is_text && is_cuda_11).then(|| as_version_1(&ir)).flatten();
        unit.add(&source.label(), relabelled.as_deref().unwrap_or(&ir), false)?;
    }
    if calls_libdevice {
        let path = Toolkit::shared()
            .map_err(Clone::clone)
            .and_then(|toolkit| toolkit.locate(Part::Libdevice));
        let path = path.map_err(|error| unavailable("libdevice")(&error.to_string()))?;
        let libdevice = image::read(&path)?;
        crate::compile::bitcode::check(&libdevice)
            .map_err(|e| unavailable("libdevice")(&format!("{}: {e}", path.display())))?;
        unit.add("libdevice", &libdevice, true)?;
    }

    let mut options = [job.accuracy(), vec![format!("-arch=compute_{}", job.arch())]].concat();
    options.extend((output == Output::Lto).then(|| "-gen-lto".into()));
    options.extend(sources.iter().flat_map(|source| source.raw_options.clone()));
    let options = Strings::new(options)?;
    // Old releases exit on some faulty IR unless it is verified first. From 10.0 on it is verifying
    // that aborts, on IR with no data layout, which compiling refuses safely.
    let verifies = job.architecture.major < 10 || has_layouts;

    // SAFETY: the program is alive, the list has the length given, and the buffer the size that the
    // library gave.
    let compiled = unsafe {
        let verified = if verifies {
            ask!(unit, nvvmVerifyProgram(unit.0, options.count(), options.list()))
        } else {
            Ok(())
        };
        verified
            .or_else(|error| if is_libdevices_copysign(&error) { Ok(()) } else { Err(error) })
            .and_then(|()| ask!(unit, nvvmCompileProgram(unit.0, options.count(), options.list())))
            .and_then(|()| {
                fetch(
                    |n| ask!(unit, nvvmGetCompiledResultSize(unit.0, n)),
                    |b| ask!(unit, nvvmGetCompiledResult(unit.0, b)),
                )
            })
    };
    let compiled = compiled.map_err(|error| match error {
        Error::Compile { call, status, log, .. } => {
            let uses_ptr = || {
                sources
                    .iter()
                    .any(|source| source.contents().is_ok_and(|ir| has_opaque_pointer(&ir)))
            };
            let hint = match () {
                () if log.contains("parse") && job.architecture.major < 10 && uses_ptr() => OPAQUE,
                () if log.contains("dominate") || log.contains("undefined value") => UNDEFINED,
                () if log.contains("parse") => "",
                () if lacks.is_empty() && status.contains("VERSION_MISMATCH") => NO_VERSION,
                () => lacks,
            };
            Error::Compile { call, status, log, hint: hint.into() }
        }
        other => other,
    })?;
    job.warn(&unit.log());
    Ok(if output == Output::Lto { compiled } else { without_nul(compiled) })
}

/// Whether that is all that the verifier refused. In CUDA 12.9 it does so, though it compiles.
fn is_libdevices_copysign(error: &Error) -> bool {
    let Error::Compile { log, .. } = error else { return false };
    matches!(
        Vec::from_iter(log.lines().map(str::trim))[..],
        [place, _, "Unsupported intrinsic: llvm.copysign.f32"] if place.contains("`__nv_copysignf'")
    )
}

/// The rest of the last line that starts so, if spaces are left out.
fn last_line(ir: &[u8], start: &[u8]) -> Option<Vec<u8>> {
    let squeeze = |line: &[u8]| {
        Vec::from_iter(line.iter().copied().filter(|b| !b.is_ascii_whitespace()).take(40))
    };
    ir.rsplit(|&byte| byte == b'\n')
        .find_map(|line| squeeze(line).strip_prefix(start).map(Vec::from))
}

fn has_opaque_pointer(ir: &[u8]) -> bool {
    let code = ir.split(|&byte| byte == b'\n').map(layout::without_comment);
    code.flat_map(|line| line.split(|byte| b" \t\r(),{}".contains(byte))).any(|word| word == b"ptr")
}

impl Unit {
    fn new() -> Result<Self> {
        load().map_err(unavailable(NAME))?;
        let mut unit = Self(std::ptr::null_mut());
        // SAFETY: the call only writes its output.
        unsafe { ask!(unit, nvvmCreateProgram(&mut unit.0)) }.map(|()| unit)
    }

    fn ir_major(&self) -> Result<i32> {
        let [mut major, mut minor, mut debug_major, mut debug_minor] = [0; 4];
        // SAFETY: the call only writes its outputs.
        unsafe {
            ask!(self, nvvmIRVersion(&mut major, &mut minor, &mut debug_major, &mut debug_minor))
        }?;
        Ok(major)
    }

    /// Of a lazy module, only what the others use is kept.
    fn add(&mut self, name: &str, ir: &[u8], lazy: bool) -> Result<()> {
        // The parser reads on to a NUL, whatever length it is given.
        let (name, ended) = (c_string(name)?, [ir, b"\0"].concat());
        let (first, name) = (ended.as_ptr().cast(), name.as_ptr());
        // SAFETY: the program is alive, and it copies the module, which has this length.
        unsafe {
            match lazy {
                true => ask!(self, nvvmLazyAddModuleToProgram(self.0, first, ir.len(), name)),
                false => ask!(self, nvvmAddModuleToProgram(self.0, first, ir.len(), name)),
            }
        }
    }

    fn check(&self, call: &'static str, status: nvvmResult) -> Result<()> {
        if status == NVVM_SUCCESS {
            return Ok(());
        }
        // SAFETY: any status is allowed, and the result is null or a constant string.
        let name = unsafe { nvvmGetErrorString(status).as_ref().map(|name| CStr::from_ptr(name)) };
        let status = name.map_or(format!("status {}", status.0), |n| n.to_string_lossy().into());
        Err(Error::Compile { call, status, log: self.log(), hint: String::new() })
    }

    fn log(&self) -> String {
        // SAFETY: a null program is refused, and the buffer has the size that the library gave.
        unsafe {
            fetch_log(
                |n| nvvmGetProgramLogSize(self.0, n) == NVVM_SUCCESS,
                |b| nvvmGetProgramLog(self.0, b) == NVVM_SUCCESS,
            )
        }
    }
}

impl Drop for Unit {
    fn drop(&mut self) {
        if !self.0.is_null() {
            // SAFETY: the program is ours, and is not used again.
            let _ = unsafe { nvvmDestroyProgram(&mut self.0) };
        }
    }
}
