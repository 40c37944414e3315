//! Compiles NVVM IR with libNVVM, and explains its most common errors.

use std::ffi::CStr;

use cuda_toolkit::Part;
use nvvm_sys::*;

use super::{CStrings, Job, Output, c_string, flags, locate, without_nul};
use crate::image::{self, Format};
use crate::program::ir_version::as_version_1;
use crate::program::source::in_file;
use crate::program::{Source, Target, bitcode, layout};
use crate::{ComputeCapability, Error, Result};

const NAME: &str = "libNVVM";
/// libNVVM cannot list the architectures that it supports, so these and the GPU's own are probed.
const ARCHITECTURES: [u32; 20] =
    [35, 37, 50, 52, 53, 60, 61, 62, 70, 72, 75, 80, 86, 87, 89, 90, 100, 110, 120, 121];
const LAYOUT: &str = "e-p:64:64:64-i1:8:8-i8:8:8-i16:16:16-i32:32:32-i64:64:64-i128:128:128-\
    f32:32:32-f64:64:64-v16:16:16-v32:32:32-v64:64:64-v128:128:128-n16:32:64";

// Hints that are added to libNVVM's own messages.
const NO_VERSION: &str = "IR must state its version: `!nvvmir.version = !{!0}` with \
    `!0 = !{i32 2, i32 0}`. Bitcode for CUDA 11 needs `!0 = !{i32 1, i32 5}`, which later \
    toolkits refuse.";
const OPAQUE: &str = "Below compute capability 10.0, libNVVM reads the IR of LLVM 7: write \
    typed pointers such as `i32*` instead of `ptr`. Opaque pointers need 10.0, and CUDA 12.8 or \
    later.";
const UNDEFINED: &str =
    "A value is used before its definition, or on a path that does not define it.";

/// A libNVVM program.
struct Handle(nvvmProgram);

impl_log_and_drop!(Handle, nvvmGetProgramLogSize, nvvmGetProgramLog, nvvmDestroyProgram);

/// The newest architecture that libNVVM supports and the target can run.
pub fn nearest(target: Target) -> Result<ComputeCapability> {
    // libNVVM checks its options before it parses, so the probe need not be valid IR.
    let probe = |&ComputeCapability { major, minor }: &ComputeCapability| {
        let mut handle = Handle::new()?;
        let option = CStrings::new([format!("-arch=compute_{major}{minor}")])?;
        handle.add("probe", b"?")?;
        // SAFETY: the program is alive, and the list has one option.
        Ok::<_, Error>(unsafe { nvvmCompileProgram(handle.0, 1, option.list()) })
    };
    let accepts =
        |capability: &_| probe(capability).is_ok_and(|status| status != NVVM_ERROR_INVALID_OPTION);
    Handle::new()?;
    if accepts(&target.capability) {
        return Ok(target.capability);
    }
    let all = ARCHITECTURES.map(ComputeCapability::from_number);
    target.nearest(NAME, &Vec::from_iter(all.into_iter().filter(accepts)))
}

/// Compiles all of a program's IR sources into one image.
pub fn compile(job: &mut Job, sources: &[&Source], output: Output) -> Result<Vec<u8>> {
    if output != Output::Lto {
        return compile_all(job, sources, output);
    }
    // Link-time optimisation drops every symbol that IR does not mark as used, even kernels. So a
    // first compile to PTX lists the symbols, and an extra module marks them.
    let ptx = compile_all(&mut Job::new(job.target, job.options), sources, Output::Ptx)?;
    let markers = mark_as_used(&cuda_ptx::outline::exported(&ptx));
    compile_all(job, &[sources, &[&markers]].concat(), output)
}

/// A module that lists symbols in `llvm.used`. Each has its address space, or `None` for a kernel.
fn mark_as_used(symbols: &[(String, Option<u32>)]) -> Source {
    let mut ir = format!("target datalayout = \"{LAYOUT}\"\n");
    ir += "target triple = \"nvptx64-nvidia-cuda\"\n";
    ir += "!nvvmir.version = !{!0}\n!0 = !{i32 2, i32 0}\n";
    let mut used = Vec::new();
    for (name, space) in symbols {
        if let Some(n) = space {
            ir += &format!("@{name} = external addrspace({n}) global [0 x i8]\n");
            used.push(format!("i8* addrspacecast ([0 x i8] addrspace({n})* @{name} to i8*)"));
        } else {
            ir += &format!("declare void @{name}()\n");
            used.push(format!("i8* bitcast (void ()* @{name} to i8*)"));
        }
    }
    if !used.is_empty() {
        let array = format!("[{} x i8*] [{}]", used.len(), used.join(", "));
        ir += &format!("@llvm.used = appending global {array}, section \"llvm.metadata\"\n");
    }
    // SAFETY: it is well formed, with names that libNVVM has just written.
    unsafe { Source::nvvm_ir(ir) }
}

fn compile_all(job: &mut Job, sources: &[&Source], output: Output) -> Result<Vec<u8>> {
    let mut handle = Handle::new()?;
    let is_cuda_11 = handle.ir_major()? < 2;
    if is_cuda_11 {
        job.check_for_cuda_11()?;
    }
    let no_layout = format!("IR must state its data layout: `target datalayout = \"{LAYOUT}\"`.");
    let mut calls_libdevice = false;
    let mut has_layouts = true;
    let mut missing = "";
    for source in sources {
        let mut ir = source.contents()?;
        calls_libdevice |= ir.windows(5).any(|window| window == b"__nv_");
        let mut has_layout = false;
        if Format::is_text(&ir) {
            let invalid = |item| format!("{item:?} is invalid in a data layout. {no_layout}");
            layout::check(&ir)
                .map_err(|item| in_file(&source.name, Error::image(invalid(item))))?;
            has_layout =
                last_line(&ir, b"targetdatalayout=").is_some_and(|rest| rest.starts_with(b"\"e"));
            if last_line(&ir, b"!nvvmir.version").is_none() {
                missing = NO_VERSION;
            } else if !has_layout {
                missing = &no_layout;
            }
            if is_cuda_11 {
                ir = as_version_1(&ir).unwrap_or(ir);
            }
        }
        has_layouts &= has_layout;
        handle.add(&source.label(), &ir)?;
    }
    if calls_libdevice {
        handle.add_libdevice()?;
    }

    let mut options = job.float_options();
    options.push(format!("-arch=compute_{}", job.arch()));
    options.extend(flags([(output == Output::Lto, "-gen-lto")]));
    options.extend(sources.iter().flat_map(|source| source.raw_options.clone()));
    let options = CStrings::new(options)?;
    let count = options.count();

    let run = || {
        // Old releases exit on some invalid IR unless it is verified first. But from compute
        // capability 10.0 on, the verifier aborts on IR with no data layout, which compiling
        // refuses safely.
        if job.target.capability.major < 10 || has_layouts {
            // SAFETY: the program is alive, and the list has the length given.
            match unsafe { call_tool!(handle, nvvmVerifyProgram(handle.0, count, options.list())) }
            {
                Err(error) if !is_copysign_bug(&error) => return Err(error),
                _ => {}
            }
        }
        // SAFETY: as above, and the buffer has the size that the library gave.
        unsafe {
            call_tool!(handle, nvvmCompileProgram(handle.0, count, options.list()))?;
            fetch_output!(handle, nvvmGetCompiledResultSize, nvvmGetCompiledResult)
        }
    };
    let compiled = run().map_err(|error| with_hint(error, job, sources, missing))?;
    job.warn(&handle.log());
    Ok(if output == Output::Lto { compiled } else { without_nul(compiled) })
}

/// Adds the likely remedy to an error. `missing` is the hint for a directive that a source lacks.
fn with_hint(mut error: Error, job: &Job, sources: &[&Source], missing: &str) -> Error {
    let Error::Compile { status, log, hint, .. } = &mut error else { return error };
    let uses_ptr = || sources.iter().any(|source| has_opaque_pointer(source));
    let is_llvm_7 = job.target.capability.major < 10;
    *hint = String::from(match () {
        () if log.contains("parse") && is_llvm_7 && uses_ptr() => OPAQUE,
        () if log.contains("dominate") || log.contains("undefined value") => UNDEFINED,
        () if log.contains("parse") => "",
        () if missing.is_empty() && status.contains("VERSION_MISMATCH") => NO_VERSION,
        () => missing,
    });
    error
}

/// Whether the verifier's only complaint is about libdevice's own `__nv_copysignf`. CUDA 12.9
/// reports that, although the code compiles.
fn is_copysign_bug(error: &Error) -> bool {
    let Error::Compile { log, .. } = error else { return false };
    let lines = Vec::from_iter(log.lines().map(str::trim));
    let [place, _, complaint] = lines[..] else { return false };
    complaint == "Unsupported intrinsic: llvm.copysign.f32" && place.contains("`__nv_copysignf'")
}

/// Finds the last line that begins with `start`, ignoring whitespace, and returns what follows it.
/// Only the first 40 other characters of a line are considered.
fn last_line(ir: &[u8], start: &[u8]) -> Option<Vec<u8>> {
    ir.rsplit(|&byte| byte == b'\n').find_map(|line| {
        let visible = line.iter().copied().filter(|byte| !byte.is_ascii_whitespace());
        Vec::from_iter(visible.take(40)).strip_prefix(start).map(Vec::from)
    })
}

fn has_opaque_pointer(source: &Source) -> bool {
    let ir = source.contents().unwrap_or_default();
    let code = ir.split(|&byte| byte == b'\n').map(layout::without_comment);
    code.flat_map(|line| line.split(|byte| b" \t\r(),{}".contains(byte))).any(|word| word == b"ptr")
}

impl Handle {
    fn new() -> Result<Self> {
        load().map_err(|reason| Error::no_compiler(NAME, reason))?;
        let mut handle = Self(std::ptr::null_mut());
        // SAFETY: the call only writes its output.
        unsafe { call_tool!(handle, nvvmCreateProgram(&mut handle.0)) }?;
        Ok(handle)
    }

    fn ir_major(&self) -> Result<i32> {
        let mut major = 0;
        // SAFETY: the call only writes its outputs.
        unsafe { call_tool!(self, nvvmIRVersion(&mut major, &mut 0, &mut 0, &mut 0)) }?;
        Ok(major)
    }

    fn add(&mut self, name: &str, ir: &[u8]) -> Result<()> {
        // The parser reads up to a NUL, whatever length it is given.
        let terminated = [ir, b"\0"].concat();
        let data = terminated.as_ptr().cast();
        let name = c_string(name.as_bytes())?;
        // SAFETY: the program is alive, and it copies the module, which has this length.
        unsafe { call_tool!(self, nvvmAddModuleToProgram(self.0, data, ir.len(), name.as_ptr())) }
    }

    /// Adds those functions of libdevice that the other modules call.
    fn add_libdevice(&mut self) -> Result<()> {
        let path = locate(Part::Libdevice, "libdevice")?;
        let code = image::read(&path)?;
        let damaged =
            |error| Error::no_compiler("libdevice", format!("{}: {error}", path.display()));
        bitcode::check(&code).map_err(damaged)?;
        // It needs a NUL too, as in `add`.
        let terminated = [&code[..], b"\0"].concat();
        let data = terminated.as_ptr().cast();
        let name = c"libdevice".as_ptr();
        // SAFETY: the program is alive, and it copies the module, which has this length.
        unsafe { call_tool!(self, nvvmLazyAddModuleToProgram(self.0, data, code.len(), name)) }
    }

    fn error(&self, call: &'static str, status: nvvmResult) -> Error {
        // SAFETY: any status is allowed, and the result is null or a constant string.
        let name = unsafe { nvvmGetErrorString(status).as_ref().map(|name| CStr::from_ptr(name)) };
        let status = name.map_or(format!("status {}", status.0), |n| n.to_string_lossy().into());
        Error::Compile { call, status, log: self.log(), hint: String::new() }
    }
}
