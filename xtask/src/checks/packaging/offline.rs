//! Builds from vendored sources under `strace`, which shows that a build uses no network, looks for
//! no GPU, and writes only to its target folder.

use std::path::{Component, Path, PathBuf};

use xshell::Shell;

use super::copy_and_vendor;
use crate::error::Result;
use crate::files::{TempDir, append, entries};
use crate::process::Run;
use crate::system::{Packages, has};

const VENDORED_SOURCES: &str = r#"
[source.crates-io]
replace-with = "vendored"
[source.vendored]
directory = "vendor"
"#;

pub fn check(sh: &Shell) -> Result {
    step!("building offline, with no driver, and writing only to the target folder");
    if !has("strace") {
        Packages { debian: "strace", fedora: "strace" }.install(sh)?;
    }
    let scratch = TempDir::new()?;
    let (sources, target) = (scratch.path().join("sources"), scratch.path().join("target"));
    copy_and_vendor(sh, &sources)?;
    sh.change_dir(sources);
    append(sh, ".cargo/config.toml", VENDORED_SOURCES)?;
    // Cargo locks files in its home, and the C compiler has temporary ones.
    let temporary = sh.create_dir(target.join("tmp"))?;
    sh.set_var("TMPDIR", &temporary);
    sh.set_var("CARGO_HOME", sh.create_dir(target.join("cargo-home"))?);
    sh.set_var("CARGO_TARGET_DIR", &target);
    sh.set_var("CARGO_INCREMENTAL", "0");

    for features in ["", "--no-default-features", "--all-features"] {
        let libraries = format!("-p cuda-rs -p cuda-sys -p cuda-toolkit -p nvvm-sys {features}");
        let trace = build_confined(sh, &target, &format!("--lib {libraries}"))?;
        let searches = Vec::from_iter(trace.lines().filter(|call| looks_for_gpu(call))).join("\n");
        ensure!(searches.is_empty(), "the build looked for a GPU or a driver:\n{searches}");
    }
    // These run NVRTC and the C compiler in their build scripts.
    build_confined(sh, &target, "-p samples -p cuda-doctor")?;
    let left = entries(temporary, "");
    ensure!(left.is_empty(), "the build left temporary files: {left:?}");
    Ok(())
}

/// Builds, and fails if the build so much as tries to use the network or to write outside a
/// folder. Returns the trace of its system calls.
fn build_confined(sh: &Shell, folder: &Path, arguments: &str) -> Result<String> {
    let (file, arguments) = (folder.with_file_name("trace"), arguments.split_whitespace());
    cmd!(
        sh,
        "strace --follow-forks --seccomp-bpf --quiet=all --decode-fds=path --signal=none
            --trace=%file,socket --output={file} cargo build --frozen {arguments...}"
    )
    .env_remove("LD_LIBRARY_PATH")
    .run()?;
    let (trace, name) = (sh.read_file(file)?, folder.display());
    ensure!(trace.contains(&format!("\"{name}/")), "the trace shows no use of {name}");
    let strays = Vec::from_iter(trace.lines().filter(|call| reaches_outside(call, folder)));
    ensure!(strays.is_empty(), "the build reached outside {name}:\n{}", strays.join("\n"));
    Ok(trace)
}

/// A line of the trace without its process id: `name(arguments) = result`.
fn call_in(line: &str) -> &str {
    line.trim_start_matches(|c: char| c.is_ascii_digit() || c == ' ')
}

fn looks_for_gpu(line: &str) -> bool {
    ["nvidia-smi", "/dev/nvidia", "/proc/driver/nvidia"].iter().any(|path| line.contains(path))
        || (call_in(line).starts_with("open") && line.contains("/libcuda.so.1\""))
}

/// Whether a call opens a network socket, or changes a file that is not in a folder.
fn reaches_outside(line: &str, folder: &Path) -> bool {
    let call = call_in(line);
    let is_inside = |path: &PathBuf| {
        path.starts_with(folder) && path.components().all(|part| part != Component::ParentDir)
    };
    // Cargo hands out its jobs through a pipe in /dev/fd.
    let is_device = |path: &PathBuf| {
        path == Path::new("/dev/null") || path.parent() == Some(Path::new("/dev/fd"))
    };
    call.starts_with("socket(AF_INET")
        || changed_paths(call).iter().any(|path| !is_inside(path) && !is_device(path))
}

/// The paths that a call would create, change or remove.
fn changed_paths(call: &str) -> Vec<PathBuf> {
    const WRITE_FLAGS: [&str; 4] = ["O_WRONLY", "O_RDWR", "O_CREAT", "O_TRUNC"];
    const CHANGING_CALLS: &str = "creat chmod fchmod chown fchown lchown link mkdir mknod rename \
                                  rmdir symlink truncate unlink utime";
    let opens_to_write = call.starts_with("open") && WRITE_FLAGS.iter().any(|it| call.contains(it));
    if !opens_to_write && !CHANGING_CALLS.split(' ').any(|name| call.starts_with(name)) {
        return Vec::new();
    }
    // The quoted arguments are paths. A relative one follows the descriptor of its folder, which
    // strace shows as `3</folder>`.
    let fields: Vec<_> = call.split('"').collect();
    let paths = fields.chunks_exact(2).map(|pair| {
        let folder = pair[0].split_once('<').and_then(|(_, rest)| rest.rsplit_once('>'));
        Path::new(folder.map_or("", |(folder, _)| folder)).join(pair[1])
    });
    // The first path of a link is only read.
    paths.skip(usize::from(call.starts_with("link") || call.starts_with("symlink"))).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn writes_outside_the_folder_and_network_sockets_are_found() {
        for (call, outside) in [
            (r#"openat(AT_FDCWD</src>, "/etc/passwd", O_RDONLY) = 3</etc/passwd>"#, false),
            (r#"openat(AT_FDCWD</src>, "/t/a", O_WRONLY|O_CREAT, 0666) = 3</t/a>"#, false),
            (r#"openat(AT_FDCWD</src>, "/dev/null", O_RDWR) = 3</dev/null>"#, false),
            (r#"unlinkat(4</t/debug>, "a", 0) = 0"#, false),
            (r#"linkat(AT_FDCWD</src>, "/usr/a", AT_FDCWD</src>, "/t/a", 0) = 0"#, false),
            ("socket(AF_UNIX, SOCK_STREAM, 0) = 3", false),
            (r#"openat(AT_FDCWD</src>, "a", O_WRONLY|O_CREAT, 0666) = 3</src/a>"#, true),
            (r#"mkdir("/tmp", 0777) = -1 EEXIST (File exists)"#, true),
            (r#"mkdir("/t/../a", 0777) = 0"#, true),
            (r#"rename("/t/a", "/src/a") = 0"#, true),
            (r#"symlink("/t/a", "/src/a") = 0"#, true),
            ("socket(AF_INET6, SOCK_STREAM, 0) = 3", true),
        ] {
            assert_eq!(reaches_outside(&format!("71  {call}"), Path::new("/t")), outside, "{call}");
        }
    }

    #[test]
    fn a_search_for_a_gpu_or_a_driver_is_found() {
        assert!(looks_for_gpu(r#"7 execve("/usr/bin/nvidia-smi", [], []) = -1"#));
        assert!(looks_for_gpu(r#"7 openat(AT_FDCWD</>, "/lib/libcuda.so.1", O_RDONLY) = -1"#));
        assert!(!looks_for_gpu(r#"7 openat(AT_FDCWD</>, "/stubs/libcuda.so", O_RDONLY) = 3"#));
    }
}
