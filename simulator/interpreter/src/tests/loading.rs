//! Tests of what a loaded module reports, and of the errors for PTX that is refused.

use super::module;
use crate::Program;

#[test]
fn a_module_describes_its_kernels_and_globals() {
    let text = ".version 8.5 .target sm_90a .address_size 64
        .global .attribute(.managed) .u16 a[2][2] = {{1}, {2, 3}};
        .const .u64 p = generic(a)+4;
        .entry k(.param .u8 x, .param .align 8 .b8 y[12]) .maxntid 8, 4 {
            .shared .b32 s[5]; .local .b8 l[7]; st.shared.b32 [s], 0; }";
    let program = Program::parse(text.as_bytes()).unwrap();
    assert_eq!(
        (program.version(), program.target(), program.target_is_exact()),
        ((8, 5), 90, true)
    );
    let kernel = &program.kernels()[0];
    assert_eq!(kernel.params, [(0, 1), (8, 12)]);
    assert_eq!((kernel.shared_bytes, kernel.local_bytes, kernel.max_threads), (20, 7, Some(32)));
    assert!(program.globals()[0].managed && program.globals()[1].constant);
    assert_eq!(program.initial_bytes(0, &[256, 512]), [1, 0, 0, 0, 2, 0, 3, 0]);
    assert_eq!(program.initial_bytes(1, &[256, 512]), 260u64.to_le_bytes());
}

#[test]
fn a_refusal_names_its_cause_and_line() {
    for (body, cause) in [
        ("frobnicate.u32 r0;", "`frobnicate.u32` is unknown"),
        ("add.u32 r0, r0 r0;", "expected"),
        ("add.u32 r0, r0;", "takes 3 operands"),
        ("add.u32 r0, r0, r8;", "`r8`"),
        ("add.u32 r0, r0, d0;", "has 64 bits"),
        ("bra nowhere;", "undefined label `nowhere`"),
        ("call lost, (d0);", "undefined function `lost`"),
        ("// \u{e9}", "not ASCII"),
        (".local .b8 l[99999999];", "too much local memory"),
        (".reg .b32 x<99999999999>;", "too large"),
        (&"{".repeat(100_000), "nested too deeply"),
        (&format!("mov.u32 r0, {};", "(".repeat(100_000)), "nested too deeply"),
    ] {
        let text = module(".extern .func lost(.param .b64 p);", body);
        let error = Program::parse(text.as_bytes()).unwrap_err();
        assert!(error.message.contains(cause) && error.line == 2, "{error}");
    }
}
