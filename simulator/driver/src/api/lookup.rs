//! Lookups by name or code: error names and descriptions, `cuGetProcAddress`, the stubs for
//! functions that are not simulated, and the hiding of symbols.

use std::ffi::{CStr, CString, c_char, c_int, c_void};

use cuda_sys::*;

use crate::Result;
use crate::entry::plain_name;
use crate::ffi::{In, Out, Text};
use crate::script::{SCRIPT, driver_version};

macro_rules! unsupported {
    ($($name:ident)*) => {
        exports! {$(
            fn $name() {
                not_simulated(stringify!($name))
            }
        )*}
    };
}
include!(concat!(env!("OUT_DIR"), "/header.rs"));

/// Reports that a feature is not simulated, and fails with `CUDA_ERROR_NOT_SUPPORTED`.
pub fn not_simulated<T>(what: &str) -> Result<T> {
    report!("{what} is not simulated");
    Err(CUDA_ERROR_NOT_SUPPORTED)
}

/// The real driver's descriptions of the codes that the simulator returns. Programs print them.
const DESCRIPTIONS: &[(u32, &CStr)] = &[
    (0, c"no error"),
    (1, c"invalid argument"),
    (2, c"out of memory"),
    (3, c"initialization error"),
    (4, c"driver shutting down"),
    (34, c"CUDA driver is a stub library"),
    (46, c"CUDA-capable device(s) is/are busy or unavailable"),
    (100, c"no CUDA-capable device is detected"),
    (101, c"invalid device ordinal"),
    (200, c"device kernel image is invalid"),
    (201, c"invalid device context"),
    (209, c"no kernel image is available for execution on the device"),
    (217, c"peer access is not supported between these two devices"),
    (218, c"a PTX JIT compilation failed"),
    (222, c"the provided PTX was compiled with an unsupported toolchain."),
    (301, c"file not found"),
    (302, c"shared object symbol not found"),
    (400, c"invalid resource handle"),
    (500, c"named symbol not found"),
    (600, c"device not ready"),
    (700, c"an illegal memory access was encountered"),
    (701, c"too many resources requested for launch"),
    (702, c"the launch timed out and was terminated"),
    (704, c"peer access is already enabled"),
    (705, c"peer access has not been enabled"),
    (709, c"context is destroyed"),
    (710, c"device-side assert triggered"),
    (712, c"part or all of the requested memory range is already mapped"),
    (713, c"pointer does not correspond to a registered memory region"),
    (714, c"hardware stack error"),
    (715, c"an illegal instruction was encountered"),
    (716, c"misaligned address"),
    (719, c"unspecified launch failure"),
    (720, c"too many blocks in cooperative launch"),
    (800, c"operation not permitted"),
    (801, c"operation not supported"),
    (999, c"unknown error"),
];

/// Versioned symbols that `cuGetProcAddress` returns only from this CUDA version on. It returns any
/// other `_v2` symbol for every version.
const VERSIONED_SINCE: [(&str, c_int); 15] = [
    ("cuCtxCreate_v4", 12_050),
    ("cuCtxCreate_v3", 11_040),
    ("cuDeviceGetUuid_v2", 11_040),
    ("cuGetProcAddress_v2", 12_000),
    ("cuGraphAddKernelNode_v2", 12_000),
    ("cuGraphExecKernelNodeSetParams_v2", 12_000),
    ("cuGraphExecUpdate_v2", 12_000),
    ("cuGraphKernelNodeGetParams_v2", 12_000),
    ("cuStreamGetCaptureInfo_v2", 11_030),
    ("cuStreamGetCtx_v2", 12_050),
    ("cuMemAdvise_v2", 12_020),
    ("cuMemPrefetchAsync_v2", 12_020),
    ("cuEventElapsedTime_v2", 12_080),
    ("cuCtxGetDevice_v2", 13_000),
    ("cuCtxSynchronize_v2", 13_000),
];

/// The versioned symbols that came with edge data. An older driver has only their earlier versions.
const WITH_EDGE_DATA: [&str; 6] = [
    "cuGraphAddDependencies_v2",
    "cuGraphAddNode_v2",
    "cuGraphGetEdges_v2",
    "cuGraphNodeGetDependencies_v2",
    "cuStreamGetCaptureInfo_v3",
    "cuStreamUpdateCaptureDependencies_v2",
];
const EDGE_DATA_SINCE: u32 = 12_030;

/// The UUID of the export table without which the CUDA runtime fails to start.
const RUNTIME_TABLE: u128 = 0x6bd5fb6c_5bf4_e74a_8987_d93912fd9df9;

exports! {
    fn cuGetErrorName(code: CUresult, name: Out<*const c_char>) {
        describe(ERROR_NAMES.iter(), code, name)
    }

    fn cuGetErrorString(code: CUresult, text: Out<*const c_char>) {
        describe(DESCRIPTIONS.iter().chain(ERROR_NAMES), code, text)
    }

    /// The tables are private interfaces, and none is simulated. NVRTC asks for one and does
    /// without it, so only the refusal that stops a program is explained.
    fn cuGetExportTable(table: Out<usize>, id: In<[u8; 16]>) {
        table.set(0)?;
        if u128::from_be_bytes(id.get()?) == RUNTIME_TABLE {
            report!("the CUDA runtime, and libraries on it, do not run: it needs a real driver");
        }
        Err(CUDA_ERROR_NOT_SUPPORTED)
    }

    fn cuGetProcAddress(name: Text, address: Out<*mut c_void>, version: c_int, flags: u64) {
        address.set(resolve(&name.lossy()?, version, flags).ok_or(CUDA_ERROR_NOT_FOUND)?)
    }

    fn cuGetProcAddress_v2(
        name: Text, address: Out<*mut c_void>, version: c_int, flags: u64, status: Out<u32>,
    ) {
        let found = resolve(&name.lossy()?, version, flags);
        status.set_if_wanted(found.is_none().into());
        address.set(found.unwrap_or(std::ptr::null_mut()))
    }
}

fn describe<'a>(
    mut table: impl Iterator<Item = &'a (u32, &'static CStr)>,
    code: CUresult,
    out: Out<*const c_char>,
) -> Result {
    let found = table.find(|entry| entry.0 == code.0);
    out.set(found.map_or(std::ptr::null(), |entry| entry.1.as_ptr()))?;
    crate::ensure(found.is_some())
}

fn resolve(name: &str, version: c_int, flags: u64) -> Option<*mut c_void> {
    let per_thread = flags == u64::from(CU_GET_PROC_ADDRESS_PER_THREAD_DEFAULT_STREAM.0);
    let streams: &[&str] = if per_thread { &["_ptsz", "_ptds", ""] } else { &[""] };
    (versions_of(name).into_iter())
        .filter(|symbol| {
            VERSIONED_SINCE.iter().all(|(later, since)| later != symbol || version >= *since)
        })
        .filter(|symbol| {
            version >= EDGE_DATA_SINCE as c_int || !WITH_EDGE_DATA.contains(&&**symbol)
        })
        .find_map(|symbol| {
            streams.iter().find_map(|suffix| address_of(&format!("{symbol}{suffix}")))
        })
}

fn versions_of(name: &str) -> [String; 4] {
    ["_v4", "_v3", "_v2", ""].map(|suffix| format!("{}{suffix}", plain_name(name)))
}

fn address_of(symbol: &str) -> Option<*mut c_void> {
    let symbol = CString::new(symbol).ok().filter(|_| symbol.starts_with("cu"))?;
    // SAFETY: the name is NUL-terminated, and this library is loaded for good under its SONAME.
    let address = unsafe {
        let this = libc::dlopen(c"libcuda.so.1".as_ptr(), libc::RTLD_NOLOAD | libc::RTLD_LAZY);
        libc::dlsym(this, symbol.as_ptr())
    };
    Some(address).filter(|address| !address.is_null())
}

/// Removes the hidden functions from this library's symbol table, as if the driver were too old to
/// have them. The dynamic loader skips a symbol whose value is 0.
pub fn hide_functions() {
    const RTLD_DL_SYMENT: c_int = 1;
    let hidden = SCRIPT.iter().flat_map(|script| &script.hidden).flat_map(|name| versions_of(name));
    let too_new = WITH_EDGE_DATA.into_iter().filter(|_| driver_version() < EDGE_DATA_SINCE);
    for address in hidden.chain(too_new.map(String::from)).filter_map(|symbol| address_of(&symbol))
    {
        // SAFETY: `dladdr1` gives the function's entry in our own table, which is written only once
        // its page is writable. This runs as the library is loaded, before anyone looks in it.
        unsafe {
            let (mut info, mut entry) = (std::mem::zeroed(), std::ptr::null_mut());
            if libc::dladdr1(address, &mut info, &mut entry, RTLD_DL_SYMENT) == 0 || entry.is_null()
            {
                continue;
            }
            let value = &raw mut (*entry.cast::<libc::Elf64_Sym>()).st_value;
            let page = (value as usize & !(crate::memory::page_size() - 1)) as *mut c_void;
            // On some targets the table shares its pages with code.
            if libc::mprotect(page, 1, libc::PROT_READ | libc::PROT_WRITE | libc::PROT_EXEC) == 0 {
                value.write(0);
                libc::mprotect(page, 1, libc::PROT_READ | libc::PROT_EXEC);
            }
        }
    }
}
