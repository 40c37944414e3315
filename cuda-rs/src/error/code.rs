//! The driver's status codes, with their names and remedies.

use std::ffi::CStr;
use std::fmt;

use cuda_sys::{CUDA_SUCCESS, CUresult};

/// A status of the driver. It keeps the driver's number, whether or not that has a name here.
///
/// ```
/// use cuda_rs::Code;
///
/// assert_eq!(Code::from_number(100), Code::NO_DEVICE);
/// assert_eq!(Code::NO_DEVICE.name(), Some("CUDA_ERROR_NO_DEVICE"));
/// assert_eq!(Code::from_number(12345).to_string(), "CUDA error 12345");
/// ```
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
#[doc(alias = "CUresult")]
pub struct Code(u32);

macro_rules! codes {
    ($($name:ident = $number:literal,)*) => {
        impl Code {
            $(
                #[doc = concat!("`CUDA_ERROR_", stringify!($name), "`")]
                pub const $name: Self = Self($number);
            )*

            /// The name in `cuda.h`. This needs no driver.
            #[doc(alias = "cuGetErrorName")]
            pub fn name(self) -> Option<&'static str> {
                match self.0 {
                    $($number => Some(concat!("CUDA_ERROR_", stringify!($name))),)*
                    _ => None,
                }
            }
        }
    };
}

codes! {
    INVALID_VALUE = 1, OUT_OF_MEMORY = 2, NOT_INITIALIZED = 3, DEINITIALIZED = 4,
    PROFILER_DISABLED = 5, PROFILER_NOT_INITIALIZED = 6, PROFILER_ALREADY_STARTED = 7,
    PROFILER_ALREADY_STOPPED = 8, STUB_LIBRARY = 34, CALL_REQUIRES_NEWER_DRIVER = 36,
    DEVICE_UNAVAILABLE = 46, MULTICAST_RESOURCE_FULL = 47, NO_DEVICE = 100, INVALID_DEVICE = 101,
    DEVICE_NOT_LICENSED = 102, INVALID_IMAGE = 200, INVALID_CONTEXT = 201,
    CONTEXT_ALREADY_CURRENT = 202, MAP_FAILED = 205, UNMAP_FAILED = 206, ARRAY_IS_MAPPED = 207,
    ALREADY_MAPPED = 208, NO_BINARY_FOR_GPU = 209, ALREADY_ACQUIRED = 210, NOT_MAPPED = 211,
    NOT_MAPPED_AS_ARRAY = 212, NOT_MAPPED_AS_POINTER = 213, ECC_UNCORRECTABLE = 214,
    UNSUPPORTED_LIMIT = 215, CONTEXT_ALREADY_IN_USE = 216, PEER_ACCESS_UNSUPPORTED = 217,
    INVALID_PTX = 218, INVALID_GRAPHICS_CONTEXT = 219, NVLINK_UNCORRECTABLE = 220,
    JIT_COMPILER_NOT_FOUND = 221, UNSUPPORTED_PTX_VERSION = 222, JIT_COMPILATION_DISABLED = 223,
    UNSUPPORTED_EXEC_AFFINITY = 224, UNSUPPORTED_DEVSIDE_SYNC = 225, CONTAINED = 226,
    INSUFFICIENT_LOADER_VERSION = 227, INVALID_SOURCE = 300, FILE_NOT_FOUND = 301,
    SHARED_OBJECT_SYMBOL_NOT_FOUND = 302, SHARED_OBJECT_INIT_FAILED = 303, OPERATING_SYSTEM = 304,
    INVALID_HANDLE = 400, ILLEGAL_STATE = 401, LOSSY_QUERY = 402, NOT_FOUND = 500, NOT_READY = 600,
    ILLEGAL_ADDRESS = 700, LAUNCH_OUT_OF_RESOURCES = 701, LAUNCH_TIMEOUT = 702,
    LAUNCH_INCOMPATIBLE_TEXTURING = 703, PEER_ACCESS_ALREADY_ENABLED = 704,
    PEER_ACCESS_NOT_ENABLED = 705, PRIMARY_CONTEXT_ACTIVE = 708, CONTEXT_IS_DESTROYED = 709,
    ASSERT = 710, TOO_MANY_PEERS = 711, HOST_MEMORY_ALREADY_REGISTERED = 712,
    HOST_MEMORY_NOT_REGISTERED = 713, HARDWARE_STACK_ERROR = 714, ILLEGAL_INSTRUCTION = 715,
    MISALIGNED_ADDRESS = 716, INVALID_ADDRESS_SPACE = 717, INVALID_PC = 718, LAUNCH_FAILED = 719,
    COOPERATIVE_LAUNCH_TOO_LARGE = 720, TENSOR_MEMORY_LEAK = 721, NOT_PERMITTED = 800,
    NOT_SUPPORTED = 801, SYSTEM_NOT_READY = 802, SYSTEM_DRIVER_MISMATCH = 803,
    COMPAT_NOT_SUPPORTED_ON_DEVICE = 804, MPS_CONNECTION_FAILED = 805, MPS_RPC_FAILURE = 806,
    MPS_SERVER_NOT_READY = 807, MPS_MAX_CLIENTS_REACHED = 808, MPS_MAX_CONNECTIONS_REACHED = 809,
    MPS_CLIENT_TERMINATED = 810, CDP_NOT_SUPPORTED = 811, CDP_VERSION_MISMATCH = 812,
    STREAM_CAPTURE_UNSUPPORTED = 900, STREAM_CAPTURE_INVALIDATED = 901, STREAM_CAPTURE_MERGE = 902,
    STREAM_CAPTURE_UNMATCHED = 903, STREAM_CAPTURE_UNJOINED = 904, STREAM_CAPTURE_ISOLATION = 905,
    STREAM_CAPTURE_IMPLICIT = 906, CAPTURED_EVENT = 907, STREAM_CAPTURE_WRONG_THREAD = 908,
    TIMEOUT = 909, GRAPH_EXEC_UPDATE_FAILURE = 910, EXTERNAL_DEVICE = 911,
    INVALID_CLUSTER_SIZE = 912, FUNCTION_NOT_LOADED = 913, INVALID_RESOURCE_TYPE = 914,
    INVALID_RESOURCE_CONFIGURATION = 915, KEY_ROTATION = 916, STREAM_DETACHED = 917,
    GRAPH_RECAPTURE_FAILURE = 918, FABRIC_NOT_READY = 919, UNKNOWN = 999,
}

impl Code {
    /// The code with this number.
    pub const fn from_number(number: u32) -> Self {
        Self(number)
    }

    /// The driver's number.
    pub const fn number(self) -> u32 {
        self.0
    }

    /// The driver's description of the code, if a driver is loaded and has one.
    #[doc(alias = "cuGetErrorString")]
    pub fn description(self) -> Option<&'static str> {
        if crate::driver::IN_CALLBACK.get() {
            return None;
        }
        let mut text = std::ptr::null();
        // SAFETY: the call only writes its output.
        let status = unsafe { cuda_sys::cuGetErrorString(CUresult(self.0 as _), &mut text) };
        let has_text = status == CUDA_SUCCESS && !text.is_null();
        // SAFETY: the text is a constant of the driver's, which is never unloaded.
        if has_text { unsafe { CStr::from_ptr(text) }.to_str().ok() } else { None }
    }

    /// Whether it reports a fault of device code, or a failure of MPS or of an external device that
    /// has the same effect. That ends the context: all later calls on it give the same code, and
    /// only a new process can use the device again.
    pub fn is_fault(self) -> bool {
        let access = [Self::ILLEGAL_ADDRESS, Self::MISALIGNED_ADDRESS, Self::INVALID_ADDRESS_SPACE];
        let control = [Self::ILLEGAL_INSTRUCTION, Self::INVALID_PC, Self::HARDWARE_STACK_ERROR];
        let aborted = [Self::ASSERT, Self::LAUNCH_TIMEOUT, Self::LAUNCH_FAILED];
        let other = [Self::TENSOR_MEMORY_LEAK, Self::CONTAINED];
        let outside = [Self::MPS_CLIENT_TERMINATED, Self::EXTERNAL_DEVICE];
        [&access[..], &control, &aborted, &other, &outside].iter().any(|all| all.contains(&self))
    }

    // The enum is signed on Windows.
    #[allow(clippy::unnecessary_cast)]
    pub(crate) fn of(status: CUresult) -> Self {
        Self(status.0 as u32)
    }

    pub(super) fn remedy(self) -> Option<&'static str> {
        Some(match self {
            Self::NO_DEVICE => {
                "Check that `nvidia-smi` lists a GPU, and that CUDA_VISIBLE_DEVICES does not hide it"
            }
            Self::STUB_LIBRARY => {
                "A toolkit's link stub was loaded in place of the driver: take its `stubs` folder \
                 out of LD_LIBRARY_PATH"
            }
            Self::SHARED_OBJECT_SYMBOL_NOT_FOUND => "The driver may be too old for this function",
            Self::SYSTEM_DRIVER_MISMATCH => {
                "The driver's library and kernel module differ in version: reboot after an upgrade"
            }
            Self::DEVICE_UNAVAILABLE => "Another process may hold the device in exclusive mode",
            Self::NO_BINARY_FOR_GPU => "Compile the code for this GPU, or include PTX",
            Self::UNSUPPORTED_PTX_VERSION => "Upgrade the driver, or compile with an older toolkit",
            Self::MPS_CLIENT_TERMINATED | Self::EXTERNAL_DEVICE => {
                "The context is lost, and only a new process can use the device again"
            }
            _ if self.is_fault() => {
                "A kernel that was queued earlier has faulted, and the context is lost. Run the \
                 program under `compute-sanitizer` to see where"
            }
            _ => return None,
        })
    }
}

impl fmt::Display for Code {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.name() {
            Some(name) => f.write_str(name),
            None => write!(f, "CUDA error {}", self.0),
        }
    }
}

impl fmt::Debug for Code {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_faults_are_the_codes_after_which_the_header_says_to_relaunch() {
        let toolkit = cuda_toolkit::Toolkit::find().unwrap();
        let header = std::fs::read(toolkit.locate(cuda_toolkit::Part::DriverHeader).unwrap());
        let header = String::from_utf8_lossy(&header.unwrap()).into_owned();
        let mut faults = 0;
        for item in header.split("/**").filter(|item| item.contains("relaunched")) {
            if !item.contains("*/\n    CUDA_ERROR_") {
                continue;
            }
            let number = item.split_once("*/").and_then(|(_, code)| code.split(['=', ',']).nth(1));
            let code = Code(number.unwrap().trim().parse().unwrap());
            assert!(code.is_fault() || code.name().is_none(), "{code}");
            faults += 1;
        }
        assert!(faults >= 10, "only {faults} such codes in the header");
    }

    #[test]
    fn names_agree_with_the_installed_header() {
        let toolkit = cuda_toolkit::Toolkit::find().unwrap();
        let header = toolkit.locate(cuda_toolkit::Part::DriverHeader).unwrap();
        let mut compared = 0;
        for line in String::from_utf8_lossy(&std::fs::read(header).unwrap()).lines() {
            let words: Vec<_> = line.split([' ', '=', ',']).filter(|w| !w.is_empty()).collect();
            let [name, number, ..] = words[..] else { continue };
            if let (true, Ok(number)) = (name.starts_with("CUDA_ERROR_"), number.parse()) {
                let ours = Code(number).name();
                let is_newer =
                    toolkit.version() > crate::types::Version::new(13, 5) && ours.is_none();
                assert!(ours == Some(name) || is_newer, "{name} is {ours:?}");
                compared += 1;
            }
        }
        assert!(compared > 80, "only {compared} codes in the header");
    }
}
