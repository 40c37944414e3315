//! Tests that pools, peer access and virtual memory enforce their rules.

use crate::drop_in::CProgram;

static PROGRAM: CProgram = CProgram::new("memory", "h100:memory=16M,h100");

#[test]
fn a_refused_call_is_explained_and_changes_nothing() {
    for seed in ["", "1"] {
        let text = PROGRAM.run("all", &[("CUDA_SIM_SEED", seed)]);
        for words in
            ["is not a live pool", "has no such access", "while it has mappings", " 0 leak(s)"]
        {
            assert!(text.contains(words), "no {words:?} in {text}");
        }
    }
}

#[test]
fn a_kernel_faults_on_memory_that_is_not_open_to_it() {
    for (part, why) in [
        ("pool-freed", "which the program has freed"),
        ("peer-plain", "belongs to another device"),
        ("peer-pooled", "belongs to another device"),
        ("map-shut", "has not been given access"),
        ("map-hole", "nothing is mapped there"),
        ("map-early", "nothing is mapped there"),
    ] {
        let text = PROGRAM.run(part, &[]);
        assert!(text.contains(why), "no {why:?} in {text}");
    }
}

#[test]
fn mappings_and_reservations_are_listed_as_leaks() {
    let text = PROGRAM.run("leak", &[]);
    for words in ["leaked: the 2097152 bytes of mapped memory", "leaked: the 6291456 reserved"] {
        assert!(text.contains(words), "no {words:?} in {text}");
    }
}
