//! Tests that the simulator always catches mistakes that a GPU only sometimes exposes.

use std::os::unix::process::ExitStatusExt;

use cuda_rs::{Code, Device, LaunchConfig, Result, Source};
use cuda_sim_control::observed;

use crate::drop_in::run_c;

#[test]
fn a_missing_wait_gives_the_wrong_result_with_every_seed() {
    for seed in (0..30).map(|seed: u32| seed.to_string()) {
        let [with, without] =
            ["wait", "no-wait"].map(|part| run_c(part, &[("CUDA_SIM_SEED", &seed)]).1);
        assert_eq!((&*with, &*without), ("42\n", "41\n"), "seed {seed}");
    }
}

#[test]
fn a_bad_access_is_traced_to_its_line_and_sticks() {
    for (part, fault, why) in [
        ("overrun", 700, "4 bytes past the end of the 8 bytes of device memory"),
        ("early-free", 700, "which the program has freed"),
        ("early-use", 700, "does not wait for the allocation"),
        ("host-pointer", 700, "ordinary host memory"),
        ("misaligned", 716, "misaligned"),
    ] {
        let text = run_c(part, &[]).1;
        for words in [&format!("fault {fault}\n"), why, "add", "thread (0, 0, 0)", "line 8"] {
            assert!(text.contains(words), "no {words:?} in {text}");
        }
    }
}

#[test]
fn leaks_and_double_frees_are_listed() {
    let text = run_c("leak", &[("CUDA_SIM_REPORT", "leaks")]).1;
    assert!(
        text.contains("leaked: the 123 bytes of device memory") && text.contains(" 1 leak(s)"),
        "{text}"
    );
    assert!(run_c("double-free", &[]).1.contains("a second free of the 8 bytes"));
}

#[test]
fn the_host_faults_where_it_would_on_the_hardware() {
    let signal = |part, devices| run_c(part, &[("CUDA_SIM_DEVICES", devices)]).0.status.signal();
    assert_eq!(signal("touch-device", "h100"), Some(11));
    assert_eq!(signal("touch-managed", "orin"), Some(11));
    assert_eq!(signal("touch-managed", "h100"), None);
}

#[test]
fn kernels_print_allocate_and_fault_with_the_hardwares_codes() {
    for (body, code, words) in [
        (r#"printf("%u: %.2f %s\n", threadIdx.x, 0.5, "ok");"#, None, "63: 0.50 ok\n"),
        ("assert(threadIdx.x != 5);", Some(Code::ASSERT), "threadIdx.x != 5"),
        (
            "int *p = new int(7); printf(\"%p %d\\n\", malloc(9 << 20), *p); delete p;",
            None,
            "(nil) 7\n",
        ),
        ("volatile int *p = new int; delete p; *p = 1;", Some(Code::ILLEGAL_ADDRESS), "has freed"),
        ("free((void *)256);", Some(Code::ILLEGAL_ADDRESS), "`malloc` did not return it"),
        (
            r#"asm("griddepcontrol.wait;"); if (threadIdx.x == 64) asm("barrier.cluster.arrive;");"#,
            None,
            "",
        ),
        (
            r#"asm("barrier.cluster.arrive;");"#,
            Some(Code::ILLEGAL_INSTRUCTION),
            "`barrier.cluster.arrive`",
        ),
        ("__trap();", Some(Code::LAUNCH_FAILED), "trap"),
        (
            r#"asm volatile("bar.sync %0, 64;" :: "r"(threadIdx.x / 32 + 1));"#,
            Some(Code::LAUNCH_TIMEOUT),
            "deadlock",
        ),
    ] {
        let output = observed(&[("KERNEL_BODY", body)], || -> Result<()> {
            let gpu = Device::get(0)?.context()?;
            let module = gpu
                .compile(Source::cuda(format!(r#"extern "C" __global__ void k() {{ {body} }}"#)))?;
            // SAFETY: the kernel touches no memory but the heap, where the simulator sees a
            // mistake.
            unsafe {
                gpu.stream()?.launch(&module.kernel::<()>("k")?, LaunchConfig::new(1, 64), ())
            }?;
            assert_eq!(gpu.synchronize().err().and_then(|error| error.code()), code);
            Ok(())
        });
        let Some(output) = output else { continue };
        let text = String::from_utf8([output.stdout, output.stderr].concat()).unwrap();
        assert!(output.status.success() && text.contains(words), "{body}: {text}");
    }
}
