//! The compilers, which need no driver.

/// Asserts that a result is an error of some variant, with some words in its message.
macro_rules! assert_fails {
    ($result:expr, $variant:ident $(, $words:expr)* $(,)?) => {
        match $result {
            Err(error @ Error::$variant { .. }) => {
                let message = error.to_string();
                $(assert!(message.contains($words), "no {:?} in: {message}", $words);)*
                assert!(!message.is_empty());
            }
            Err(other) => panic!("expected {}, but got: {other}", stringify!($variant)),
            Ok(_) => panic!("expected {}, but it succeeded", stringify!($variant)),
        }
    };
}

mod bad_input;
mod cache;
mod changes;
mod header_search;
mod headers;
mod ir;
mod macros;
mod nested;
mod nvcc;
mod sources;
mod targets;
mod unusual;

fn toolkit_version() -> cuda_compile::Version {
    cuda_toolkit::Toolkit::find().unwrap().version()
}

const AMPERE: cuda_compile::ComputeCapability = cuda_compile::ComputeCapability::new(8, 0);

/// Makes a toolkit of links to the real one's compilers, to which headers can be added.
#[cfg(unix)]
fn link_toolkit(root: &std::path::Path) {
    use cuda_toolkit::{Part, Toolkit};

    let real = Toolkit::find().unwrap();
    let link = |file: std::path::PathBuf, folder: &str| {
        let folder = root.join(folder);
        std::fs::create_dir_all(&folder).unwrap();
        std::os::unix::fs::symlink(&file, folder.join(file.file_name().unwrap())).unwrap();
    };
    for part in [Part::Nvrtc, Part::NvrtcBuiltins, Part::Nvvm] {
        link(real.locate(part).unwrap(), "lib");
    }
    for part in [Part::DriverHeader, Part::NvrtcHeader, Part::NvvmHeader] {
        link(real.locate(part).unwrap(), "include");
    }
    link(real.locate(Part::Libdevice).unwrap(), "libdevice");
    if let Some(nvcc) = real.program("nvcc") {
        link(nvcc, "bin");
    }
}

/// Runs one test in a process of its own, with `TEST_CHILD` set, on a toolkit and in a folder.
#[cfg(unix)]
fn assert_passes_in_child(test: &str, toolkit: &std::path::Path, folder: &std::path::Path) {
    let mut child = std::process::Command::new(std::env::current_exe().unwrap());
    child.args(["--exact", test]).current_dir(folder);
    child.env("TEST_CHILD", "1").env("CUDA_HOME", toolkit);
    let output = String::from_utf8(child.output().unwrap().stdout).unwrap();
    assert!(output.contains(" 1 passed"), "{output}");
}
