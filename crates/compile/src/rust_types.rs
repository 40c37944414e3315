//! The types of `cuda-rs` that stand for a kernel's C++ parameters.

use cuda_ptx::check::{Param, Value};

/// The longest tuple that is `cuda_rs::Params`.
pub const MOST_PARAMS: usize = 24;
/// The largest `N` of a `cuda_rs::Aligned`.
pub const LARGEST_ALIGNMENT: usize = 4096;

const HAS_64_BIT_LONG: bool = size_of::<std::ffi::c_long>() == 8;

/// C++'s numbers, each with the Rust types that stand for it. The first is the usual one.
pub const NUMBERS: &[(&str, &[&str])] = &[
    ("bool", &["Bool", "bool", "u8"]),
    ("char", &["i8", "u8"]),
    ("signed char", &["i8"]),
    ("unsigned char", &["u8"]),
    ("short", &["i16"]),
    ("unsigned short", &["u16"]),
    ("int", &["i32"]),
    ("unsigned", &["u32"]),
    ("long", if HAS_64_BIT_LONG { &["i64", "isize"] } else { &["i32"] }),
    ("unsigned long", if HAS_64_BIT_LONG { &["u64", "usize"] } else { &["u32"] }),
    ("long long", &["i64", "isize"]),
    ("unsigned long long", &["u64", "usize"]),
    ("float", &["f32"]),
    ("double", &["f64"]),
    ("__half", &["f16"]),
    ("__nv_bfloat16", &["bf16"]),
    ("__nv_fp8_e4m3", &["F8E4M3"]),
    ("__nv_fp8_e5m2", &["F8E5M2"]),
];

/// The Rust type for a parameter, as source code. A struct is an array of its size and alignment.
/// It is `None` if no `Aligned` has that alignment.
pub(crate) fn rust_type(Param { value, ty, size, align, .. }: &Param) -> Option<String> {
    let element = match NUMBERS.iter().find(|(cpp, _)| cpp == ty).map(|(_, rust)| rust[0]) {
        Some(name @ ("f16" | "bf16")) => format!("::cuda_rs::half::{name}"),
        Some(name) if name.starts_with(char::is_uppercase) => format!("::cuda_rs::{name}"),
        Some(name) => name.into(),
        None if *size == 0 => "u8".into(),
        None if *align <= 16 => format!("[u{}; {}]", 8 * align, size / align),
        None if *align > LARGEST_ALIGNMENT => return None,
        None => format!("[::cuda_rs::Aligned<{align}>; {}]", size / align),
    };
    Some(match value {
        Value::Plain => element,
        Value::ConstPointer => format!("::cuda_rs::In<{element}>"),
        Value::Pointer => format!("::cuda_rs::InOut<{element}>"),
    })
}
