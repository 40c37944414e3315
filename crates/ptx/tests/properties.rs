//! The fuzz target's properties, on seeded mutations of one module.

#[path = "../fuzz/src/properties.rs"]
mod properties;

use cuda_ptx::{Module, check, limits};

const MODULE: &str = include_str!("module.ptx");

#[test]
fn the_module_has_a_checked_form() {
    let table = check::confine(MODULE.as_bytes()).unwrap().table;
    let checks = |kernel: &check::KernelTable| kernel.checked.clone().map(|form| form.checks.len());
    let counts = Vec::from_iter(table.kernels.iter().map(checks));
    assert!(matches!(counts[..], [Ok(8..), Err(_)]), "{counts:?}");
}

#[test]
fn mutated_text_keeps_the_properties() {
    let is_word = |a: &u8, b: &u8| a.is_ascii_alphanumeric() && b.is_ascii_alphanumeric();
    let (pieces, mut rng) =
        (Vec::from_iter(MODULE.as_bytes().chunk_by(is_word)), fastrand::Rng::with_seed(1));
    let odd = Vec::from_iter(
        "0 4294967296 9223372036854775808 18446744073709551615 b128 v8 pred _ \0".split(' '),
    );
    let mut checked = 0;
    for _ in 0..1500 {
        let (mut mutant, at) = (pieces.clone(), rng.usize(..pieces.len()));
        match rng.u8(..8) {
            0 => mutant.truncate(at),
            1 => mutant[at] = b"",
            2 | 3 => mutant[at] = rng.choice(&odd).unwrap().as_bytes(),
            _ => mutant[at] = rng.choice(&pieces).unwrap(),
        }
        checked += usize::from(properties::hold(&mutant.concat()));
    }
    assert!(checked > 150, "only {checked} mutants had a checked kernel");
}

#[test]
fn text_past_a_limit_is_refused() {
    let module = |body: &str| format!(".version 8.0 .target sm_80 .address_size 64 {body}");
    for deep in ["{", "mov.u32 r, ("] {
        let text = module(&format!(".entry k() {{ {}", deep.repeat(limits::NESTING + 1)));
        assert!(Module::read(text.as_bytes()).is_err());
    }
    // Each function calls the one before it twice.
    let calls = (1..40).map(|at| format!(".func f{at}() {{ call f{0}; call f{0}; }}", at - 1));
    let text =
        module(&format!(".func f0() {{}} {} .entry k() {{ call f39; }}", String::from_iter(calls)));
    let table = check::confine(text.as_bytes()).unwrap().table;
    assert!(table.kernels[0].checked.as_ref().is_err_and(|why| why.contains("exceeds")));
}

#[test]
fn an_extern_shared_array_with_a_size_is_static_and_an_address_needs_brackets() {
    let confine = |body: &str| {
        let text = format!(
            ".version 8.0 .target sm_80 .address_size 64 .extern .shared .b8 g[16]; .entry k() {{ {body} }}"
        );
        check::confine(text.as_bytes()).unwrap().table.kernels.remove(0).checked
    };
    let target = confine("st.shared.u8 [g+16], 0;").unwrap().checks.remove(0).target;
    assert!(matches!(target, check::Target::Variable { size: Some(16), .. }), "{target:?}");
    for body in ["mbarrier.init.shared.b64 g[99], 1;", "cp.async.mbarrier.arrive.shared.b64 g[99];"]
    {
        assert!(confine(body).is_err(), "{body}");
    }
}
