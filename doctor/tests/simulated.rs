//! The doctor on healthy and broken machines.
#![cfg(target_os = "linux")]

mod common;

use std::ffi::OsStr;
use std::fs::{self, File};
use std::os::fd::OwnedFd;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::net::UnixStream;

use common::{Doctor, Report, idle_driver, link_toolkit, simulator, stub, toolkit};
use serde_json::json;

const RUNS: &str = "run-cpp run-ir";
const NEED_A_DRIVER: &str = "versions devices run-cpp run-ir";
const NEED_A_TOOLKIT: &str = "versions compile-cpp run-cpp compile-ir run-ir";

#[test]
fn a_healthy_machine_passes_and_the_fields_are_the_documented_ones() {
    let mut doctor = Doctor::new()
        .with("CUDA_SIM_DEVICES", "t4:memory=1G,h100:memory=2G")
        .with("CUDA_SIM_DRIVER_VERSION", "99.1");
    let mut report = doctor.report().expect("", "");
    assert_eq!(
        report.named("ok"),
        "toolkit driver versions abi devices compile-cpp run-cpp compile-ir run-ir"
    );
    assert!(report.screen.contains("1: Simulated H100, compute capability 9.0, 2.0 GiB (picked)"));
    assert!(report.screen.lines().count() <= 24 && !report.screen.contains("built with"));

    let libraries = report.json.as_object_mut().unwrap().remove("libraries").unwrap();
    for (library, name) in libraries.as_array().unwrap().iter().zip(["cublasLt", "nccl"]) {
        let says_what_to_install = library["error"].as_str().is_some_and(|it| it.contains("pip"));
        assert!(library["name"] == name && library["path"].is_string() != says_what_to_install);
        assert!(report.screen.contains(name));
    }
    let checks = report.json["checks"].take();
    assert_eq!(
        checks[4],
        json!({"name": "devices", "status": "ok", "detail": "2 found", "remedy": null})
    );
    let version = toolkit().version().to_string();
    let driver = simulator().join("libcuda.so.1");
    let expected = json!({
        "ok": true,
        "built_with": version,
        "toolkit": {"path": toolkit().root().to_str(), "version": version, "origin": "CUDA_HOME"},
        "driver": {"path": driver.to_str(), "version": "99.1"},
        "devices": [
            {"ordinal": 0, "name": "Simulated T4", "compute_capability": "7.5",
             "memory_bytes": 1u64 << 30, "picked": false},
            {"ordinal": 1, "name": "Simulated H100", "compute_capability": "9.0",
             "memory_bytes": 2u64 << 30, "picked": true},
        ],
        "checks": null,
    });
    assert_eq!(report.json, expected);
    assert_eq!(fs::read_dir(&doctor.home).unwrap().count(), 0, "a cache or a file was written");
}

#[test]
#[cfg(feature = "dynamic-loading")]
fn with_no_driver_it_starts_and_still_compiles() {
    // The loader stops at a file that it cannot read, so this also hides a real driver.
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join("libcuda.so.1"), "").unwrap();
    let report = Doctor::new().with("LD_LIBRARY_PATH", folder.path()).report();
    let report = report.expect("driver", NEED_A_DRIVER);
    assert!(report.says("driver", "libcuda.so.1", "Install NVIDIA's").json["driver"].is_null());
}

#[test]
fn a_stub_is_named_with_its_path() {
    let folder = stub();
    let report = Doctor::new().with("LD_LIBRARY_PATH", folder.path()).report();
    let report =
        report.expect("driver", NEED_A_DRIVER).says("driver", "link stub", "LD_LIBRARY_PATH");
    let path = folder.path().join("libcuda.so.1");
    assert_eq!(report.json["driver"], json!({"path": path.to_str(), "version": null}));
}

#[test]
fn a_driver_of_an_older_major_version_is_too_old() {
    let older = format!("{}.2", toolkit().version().major - 1);
    let report = Doctor::new().with("CUDA_SIM_DRIVER_VERSION", &older).report();
    report.expect("versions", RUNS).says("versions", &format!("({older}) is too old"), "Upgrade");
}

#[test]
fn hidden_devices_are_blamed_on_the_variable() {
    for value in ["", "7"] {
        let report = Doctor::new().with("CUDA_VISIBLE_DEVICES", value).report();
        let detail = format!("CUDA_VISIBLE_DEVICES=\"{value}\" hides");
        report.expect("devices", RUNS).says("devices", &detail, "Unset CUDA_VISIBLE_DEVICES");
    }
}

#[test]
fn hiding_some_devices_is_shown_and_passes() {
    let doctor = Doctor::new().with("CUDA_SIM_DEVICES", "h100,t4");
    let report = doctor.with("CUDA_VISIBLE_DEVICES", "1").report().expect("", "");
    assert!(report.screen.contains("1 found, with CUDA_VISIBLE_DEVICES=\"1\""));
}

#[test]
fn no_device_is_not_blamed_on_the_variable() {
    let report = Doctor::new().with("CUDA_SIM_DEVICES", "none").report();
    let report = report.expect("devices", RUNS).says("devices", "no device", "nvidia-smi");
    assert!(!report.screen.contains("CUDA_VISIBLE_DEVICES"));
}

#[test]
fn a_prohibited_device_is_listed_but_not_picked() {
    let report = Doctor::new().with("CUDA_SIM_DEVICES", "h100:compute_mode=prohibited").report();
    let report = report.expect("devices", RUNS).says("devices", "prohibited", "nvidia-smi -c");
    assert_eq!(report.json["devices"][0]["picked"], false);
}

#[test]
fn a_driver_that_will_not_start_fails_the_devices_alone() {
    let report = Doctor::new().with("CUDA_SIM_FAIL", "cuInit:1:803").report();
    report.expect("devices", RUNS).says("devices", "SYSTEM_DRIVER_MISMATCH", "Reboot");
}

#[test]
fn a_device_that_does_not_answer_hides_no_other() {
    // Picking asks for both names first.
    let doctor = Doctor::new().with("CUDA_SIM_DEVICES", "t4,h100");
    let report = doctor.with("CUDA_SIM_FAIL", "cuDeviceGetName:3:999").report();
    let report = report.expect("devices", "").says("devices", "device 0: ", "dmesg");
    assert_eq!(report.json["devices"][0]["ordinal"], 1);
}

#[test]
fn a_gpu_can_be_too_old_for_the_toolkit() {
    let report = Doctor::new().with("CUDA_SIM_DEVICES", "m60:cc=3.0").report();
    report.expect("compile-cpp compile-ir", RUNS).says("compile-ir", "not for 3.0", "CUDA_HOME");
}

#[test]
fn a_wrong_variable_leaves_the_driver_and_devices_checked() {
    let report = Doctor::new().with("CUDA_HOME", "/no/such/folder").report();
    report.expect("toolkit", NEED_A_TOOLKIT).says("toolkit", "/no/such/folder", "Set CUDA_HOME");
}

#[test]
#[ignore = "a toolkit in a system folder cannot be hidden; `./x test` runs this if there is none"]
fn with_no_toolkit_the_places_tried_are_listed() {
    let report = Doctor::new().with("CUDA_HOME", "").report();
    report.expect("toolkit", NEED_A_TOOLKIT).says("toolkit", "system folder: /usr", "pip install");
}

#[test]
fn a_missing_part_stops_only_the_compiler_that_needs_it() {
    for (part, skipped) in [("libdevice", "compile-ir run-ir"), ("nvrtc.h", "")] {
        let root = tempfile::tempdir().unwrap();
        link_toolkit(root.path(), Some(part));
        let report = Doctor::new().with("CUDA_HOME", root.path()).report();
        report.expect("toolkit", skipped).says("toolkit", &format!("lacks {part}"), "complete");
    }
}

#[test]
fn a_damaged_libdevice_fails_the_compile() {
    let root = tempfile::tempdir().unwrap();
    link_toolkit(root.path(), Some("libdevice"));
    fs::write(root.path().join("libdevice/libdevice.10.bc"), "BC").unwrap();
    let report = Doctor::new().with("CUDA_HOME", root.path()).report();
    report.expect("compile-ir", "run-ir").says("compile-ir", "libdevice.10.bc", "Reinstall");
}

/// The report on a working toolkit whose `cuda.h` gives this version.
fn report_with_header_of(version: u32) -> Report {
    let root = tempfile::tempdir().unwrap();
    link_toolkit(root.path(), Some("cuda.h"));
    let header = format!("#define CUDA_VERSION {version}\n");
    fs::write(root.path().join("include/cuda.h"), header).unwrap();
    Doctor::new().with("CUDA_HOME", root.path()).report()
}

#[test]
fn a_toolkit_that_is_too_old_is_refused_with_both_versions() {
    let report = report_with_header_of(11_070).expect("toolkit", "");
    report.says("toolkit", "CUDA 11.7 in", "CUDA_HOME").says("toolkit", "supported is 11.8", "pip");
}

#[test]
fn a_toolkit_with_no_headers_still_compiles() {
    let root = tempfile::tempdir().unwrap();
    link_toolkit(root.path(), None);
    fs::remove_dir_all(root.path().join("include")).unwrap();
    // The link may have the name without a version, which a runtime image lacks.
    let builtins = root.path().join(format!("lib/libnvrtc-builtins.so.{}", toolkit().version()));
    if !builtins.exists() {
        fs::rename(root.path().join("lib/libnvrtc-builtins.so"), builtins).unwrap();
    }
    let report = Doctor::new().with("CUDA_HOME", root.path()).report().expect("toolkit", "");
    let report = report.says("toolkit", "lacks cuda.h, nvvm.h, nvrtc.h", "complete");
    assert_eq!(report.json["toolkit"]["version"], toolkit().version().to_string());
}

#[test]
fn a_toolkit_other_than_the_builds_is_pointed_out() {
    let report = report_with_header_of(11_090).expect("", "");
    assert_eq!(report.json["toolkit"]["version"], "11.9");
    assert!(report.screen.contains(&format!("built with CUDA {}", toolkit().version())));
}

#[test]
fn a_failure_of_one_kernel_leaves_the_other_checked() {
    for (failure, detail, remedy) in [
        ("cuModuleLoadDataEx:1:222", "UNSUPPORTED_PTX_VERSION", "no newer than"),
        ("cuDevicePrimaryCtxRetain:1:2", "OUT_OF_MEMORY", "what holds the device"),
        ("cuLaunchKernel:1:999", "cuLaunchKernel", "dmesg"),
    ] {
        let report = Doctor::new().with("CUDA_SIM_FAIL", failure).report();
        report.expect("run-cpp", "").says("run-cpp", detail, remedy);
    }
}

#[test]
fn a_launch_that_does_nothing_is_noticed() {
    let folder = idle_driver();
    let report = Doctor::new().with("LD_LIBRARY_PATH", folder.path()).report();
    report.expect(RUNS, "").says("run-ir", "gave 1 for sin(1)", "health");
}

#[test]
fn paths_and_variables_stay_text() {
    let odd = OsStr::from_bytes(b"\"\\\x1b[2J\r\nok\x7f\xc2\x9b\xff");
    let folder = tempfile::tempdir().unwrap();
    let root = folder.path().join(odd);
    link_toolkit(&root, None);
    fs::copy(stub().path().join("libcuda.so.1"), root.join("libcuda.so.1")).unwrap();

    let reports = ["CUDA_HOME", "LD_LIBRARY_PATH", "CUDA_VISIBLE_DEVICES"]
        .map(|variable| Doctor::new().with(variable, &root).report());
    for report in &reports {
        assert!(report.screen.contains(r#""\\u{1b}[2J\r\nok\u{7f}\u{9b}�"#), "{}", report.screen);
    }
    assert_eq!(reports[0].json["toolkit"]["path"], *root.to_string_lossy());
    assert_eq!(reports[1].json["driver"]["path"], *root.join("libcuda.so.1").to_string_lossy());
}

#[test]
fn a_reader_that_has_left_does_not_change_the_status() {
    for (devices, status) in [("h100", 0), ("none", 1)] {
        let mut doctor = Doctor::new().with("CUDA_SIM_DEVICES", devices);
        let (writer, reader) = UnixStream::pair().unwrap();
        drop(reader);
        doctor.command.stdout(OwnedFd::from(writer));
        let output = doctor.output();
        assert_eq!((output.status.code(), &*output.stderr), (Some(status), &b""[..]));
    }
}

#[test]
fn a_report_that_cannot_be_written_is_a_failure() {
    let mut doctor = Doctor::new();
    doctor.command.stdout(File::options().write(true).open("/dev/full").unwrap());
    let output = doctor.output();
    assert_eq!(output.status.code(), Some(1));
    assert!(String::from_utf8_lossy(&output.stderr).contains("cannot write"));
}

#[test]
fn help_and_version_check_nothing() {
    let version = concat!("cuda-doctor ", env!("CARGO_PKG_VERSION"), "\n");
    for (argument, start) in [("--help", "usage: "), ("--version", version)] {
        let mut doctor = Doctor::new().with("CUDA_SIM_DEVICES", "none");
        let output = doctor.command.args([argument, "--json"]).output().unwrap();
        assert!(
            output.status.success() && output.stdout.starts_with(start.as_bytes()),
            "{output:?}"
        );
    }
}

#[test]
fn an_unknown_argument_is_refused() {
    for argument in [&b"--jsno"[..], b"", b"\x1b[2J\xff"].map(OsStr::from_bytes) {
        let output = Doctor::new().command.arg("--help").arg(argument).output().unwrap();
        assert_eq!((output.status.code(), &*output.stdout), (Some(2), &b""[..]));
        let error = String::from_utf8(output.stderr).unwrap();
        assert!(error.contains("usage: ") && !error.contains('\x1b'), "{error:?}");
    }
}
