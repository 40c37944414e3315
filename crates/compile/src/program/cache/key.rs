//! The cache key: a digest of everything that decides a compile's result, except its inputs on disk
//! and in the environment.
//!
//! Two different programs never have the same encoding. Every value is a list made by `join`, in
//! which each item has a length prefix and a fixed position. Each struct is destructured with no
//! `..`, so a new field does not compile until it is part of the key.

use std::path::Path;
use std::sync::OnceLock;

use cuda_toolkit::{Part, Toolkit};
use sha2::{Digest, Sha256};

use crate::Specific;
use crate::image::compiled::join;
use crate::program::inputs::stamp;
use crate::program::source::CppOptions;
use crate::program::{Options, Program, Source, Target};

/// The key in hex, or `None` if the toolkit is incomplete. The compilers may then come from the
/// loader's search path, where they cannot be identified.
pub(super) fn of(program: &Program, target: Target) -> Option<String> {
    let Program { sources, options: shared, cache: _ } = program;
    let Target { capability, specific, driver, cubin, is_local } = target;
    let target = join([
        optional(Some(capability)),
        Specific::suffix(specific).into(),
        optional(driver),
        vec![cubin.into(), is_local.into()],
    ]);
    // The build script derives this from the crate's sources, which include the stand-in headers.
    let revision = env!("CUDA_COMPILE_REVISION").as_bytes();
    let sources = join(sources.iter().map(source));
    let encoded = join([revision, toolkit()?, &target, &options(shared), &sources]);
    Some(format!("{:x}", Sha256::digest(encoded)))
}

/// The toolkit's libraries and include folders, and whether it has nvcc.
fn toolkit() -> Option<&'static [u8]> {
    // A process keeps a library once it is loaded, so it must not use the key of a replacement.
    static ENCODED: OnceLock<Option<Vec<u8>>> = OnceLock::new();
    let toolkit = Toolkit::shared().ok()?;
    let encoded = ENCODED.get_or_init(|| {
        let stamped = |part| {
            let file = toolkit.locate(part).unwrap_or_default();
            join([path(&file), &stamp(&file)])
        };
        let parts = [
            Part::Nvrtc,
            Part::NvrtcBuiltins,
            Part::Nvvm,
            Part::NvJitLink,
            Part::Libdevice,
            Part::DeviceRuntime,
        ];
        let include_dirs = join(toolkit.include_dirs().iter().map(|dir| path(dir)));
        let has_nvcc = vec![toolkit.program("nvcc").is_some().into()];
        toolkit
            .missing()
            .is_empty()
            .then(|| join([join(parts.map(stamped)), include_dirs, has_nvcc]))
    });
    encoded.as_deref()
}

fn options(options: &Options) -> Vec<u8> {
    let Options { checked, fast_math, unfused, line_info, max_registers, specific, link_options } =
        options;
    let flags = [fast_math, unfused, line_info].map(|&flag| u8::from(flag));
    join([
        flags.into(),
        optional(checked.then_some(cuda_ptx::check::REVISION)),
        Specific::suffix(*specific).into(),
        optional(*max_registers),
        join(link_options),
    ])
}

fn source(source: &Source) -> Vec<u8> {
    let Source { language, name, bytes, path: file, cpp, raw_options } = source;
    let CppOptions { headers, include_dirs, defines, instances, standard } = cpp;
    join([
        &[*language as u8][..],
        name.as_bytes(),
        bytes,
        &join(file.as_deref().map(path)),
        &join(headers.iter().map(|(name, text)| join([name.as_bytes(), text]))),
        &join(include_dirs.iter().map(|dir| path(dir))),
        &join(defines.iter().map(|(name, value)| join([name, value]))),
        &join(instances),
        &optional(*standard),
        &join(raw_options),
    ])
}

/// A path's exact bytes. `Path`'s own `Hash` leaves out the separators.
fn path(path: &Path) -> &[u8] {
    path.as_os_str().as_encoded_bytes()
}

/// A number or a version, as a list of zero or one items.
fn optional(value: Option<impl ToString>) -> Vec<u8> {
    join(value.map(|value| value.to_string()))
}
