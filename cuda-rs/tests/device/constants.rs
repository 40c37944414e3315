//! A constant expression in PTX has one value, whether or not its kernel is checked.

use cuda_rs::*;

use crate::common::ONE;

const CASES: [(&str, u64); 8] = [
    ("0x8000000000000000 >> 60", 8),
    ("(.s64)0x8000000000000000 >> 60", -8i64 as u64),
    ("~0 / 2", u64::MAX / 2),
    ("-7 % 3", 0),
    ("-1 < 0U ? 5 : !0 + WARP_SZ", 33),
    ("(1 ? -1 : 0U) >> 60", u64::MAX),
    ("1 << 65", 2),
    ("1.5 * -.5e+1 + 8.", 0.5f64.to_bits()),
];

#[test]
fn a_constant_has_the_same_value_checked_as_plain() -> Result<()> {
    let mut body = String::new();
    for (index, (expression, _)) in CASES.iter().enumerate() {
        body += &format!("#line {index} \"case.ptx\"\n");
        body += &format!("mov.b64 value, {expression}; st.u64 [base + 8 * {index}], value;\n");
    }
    let ptx = format!(
        ".version 7.0\n.target sm_75\n.address_size 64
        .visible .entry k(.param .u64 out) {{
            .reg .b64 base, value;
            ld.param.u64 base, [out];
            {body}
        }}"
    );
    let gpu = Device::get(0)?.context()?;
    let stream = gpu.stream()?;
    let plain = gpu.load_ptx(&ptx)?.kernel::<(Out<u64>,)>("k")?;
    let module = gpu.compile(Program::new(Source::ptx(&ptx)).checked())?;
    let checked = module.checked_kernel("k")?;
    for kernel in [&plain, &*checked] {
        let mut out = stream.zeros(CASES.len())?;
        // SAFETY: the one thread writes one element for each case.
        unsafe { stream.launch(kernel, ONE(), (&mut out,)) }?;
        assert_eq!(stream.download(&out)?, CASES.map(|(_, value)| value));
    }
    Ok(())
}
