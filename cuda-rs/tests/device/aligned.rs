//! Structs that are aligned to more than 16 bytes, as parameters and as elements.
//!
//! Such a parameter's offset depends on where a GPU's parameters begin, so each kernel here has the
//! struct after another number of bytes.

use std::path::Path;
use std::process::Command;
use std::{env, fs};

use bytemuck::cast;
use cuda_rs::*;

use crate::common::ONE;

const SOURCE: &str = r#"
struct alignas(32) Row { int v[16]; };
struct alignas(128) Line { int v[32]; };
extern "C" __global__ void first(Row row, int *out) { *out = row.v[15]; }
extern "C" __global__ void second(int *out, Row row, char last) { *out = row.v[15] + last; }
extern "C" __global__ void fourth(int *out, long long a, long long b, Row row) {
    *out = row.v[a + b];
}
extern "C" __global__ void both(int *out, Row row, short step, Line line) {
    *out = row.v[1] + step * line.v[31];
}
extern "C" __global__ void copy(const Row *from, Line *to) { to->v[31] = from[1].v[15]; }"#;

/// Declares the kernels, and the text that `embed` must write for each one's type.
macro_rules! expected {
    ($($name:ident: $params:ty,)*) => {
        struct Kernels {
            $($name: CheckedKernel<$params>,)*
        }

        const FIELDS: &[&str] =
            &[$(concat!("r#", stringify!($name), ": CheckedKernel<", stringify!($params), ">")),*];

        fn look_up(module: &Module) -> Result<Kernels> {
            Ok(Kernels { $($name: module.checked_kernel(stringify!($name))?,)* })
        }
    };
}

expected! {
    first: ([Aligned<32>; 2], InOut<i32>),
    second: (InOut<i32>, [Aligned<32>; 2], i8),
    fourth: (InOut<i32>, i64, i64, [Aligned<32>; 2]),
    both: (InOut<i32>, [Aligned<32>; 2], i16, [Aligned<128>; 1]),
    copy: (In<[Aligned<32>; 2]>, InOut<[Aligned<128>; 1]>),
}

/// Rust source without what does not change a type.
fn normalised(text: &str) -> String {
    text.replace("::cuda_rs::", "").replace(char::is_whitespace, "").replace(",)", ")")
}

fn count_from<const N: usize>(first: i32) -> [i32; N] {
    std::array::from_fn(|index| first + index as i32)
}

fn launch_each(module: &Module) -> Result<()> {
    let kernels = look_up(module)?;
    let stream = module.context().stream()?;
    let row: [Aligned<32>; 2] = cast(count_from::<16>(100));
    let line: [Aligned<128>; 1] = cast(count_from::<32>(1000));
    let mut out = stream.zeros(4)?;
    stream.run(&kernels.first, ONE(), (row, &mut out.slice_mut(0..)?))?;
    stream.run(&kernels.second, ONE(), (&mut out.slice_mut(1..)?, row, 5))?;
    stream.run(&kernels.fourth, ONE(), (&mut out.slice_mut(2..)?, 3, 4, row))?;
    stream.run(&kernels.both, ONE(), (&mut out.slice_mut(3..)?, row, 2, line))?;
    assert_eq!(stream.download(&out)?, [115, 120, 107, 2163]);

    let rows = stream.upload(&[Default::default(), row])?;
    let mut lines = stream.zeros(1)?;
    stream.run(&kernels.copy, ONE(), (&rows, &mut lines))?;
    assert_eq!(stream.download(&lines.cast::<i32>()?)?[31], 115);
    Ok(())
}

#[test]
fn generated_declarations_keep_the_alignment_and_their_kernels_run() -> Result<()> {
    const TEST: &str = "aligned::generated_declarations_keep_the_alignment_and_their_kernels_run";
    // `embed` reads `OUT_DIR`, which only a new process can be given safely.
    let Some(folder) = env::var_os("TEST_EMBEDS_IN") else {
        let folder = tempfile::tempdir().unwrap();
        let mut again = Command::new(env::current_exe().unwrap());
        again.args(["--exact", TEST]);
        again.envs(["OUT_DIR", "TEST_EMBEDS_IN"].map(|name| (name, folder.path())));
        let output = String::from_utf8(again.output().unwrap().stdout).unwrap();
        assert!(output.contains(" 1 passed"), "{output}");
        return Ok(());
    };
    let gpu = Device::get(0)?.context()?;
    let program = Program::new(Source::cuda(SOURCE)).checked();
    program.embed("aligned", &[gpu.device().compute_capability()?])?;
    let folder = Path::new(&folder);
    let written = normalised(&fs::read_to_string(folder.join("aligned.kernels.rs")).unwrap());
    for field in FIELDS {
        assert!(written.contains(&normalised(field)), "no {field} in {written}");
    }
    let stored = fs::read(folder.join("aligned.kernels")).unwrap();
    // SAFETY: `embed` has just written the file.
    let embedded = unsafe { Embedded::__from_build_script(stored.leak()) };
    launch_each(&gpu.load_embedded(embedded)?)
}

#[test]
fn any_type_of_its_size_stands_for_an_aligned_struct() -> Result<()> {
    let gpu = Device::get(0)?.context()?;
    let module = gpu.compile(Program::new(Source::cuda(SOURCE)).checked())?;
    launch_each(&module)?;

    let stream = gpu.stream()?;
    let both = module.checked_kernel::<(InOut<i32>, [i32; 16], i16, [i32; 32])>("both")?;
    let mut out = stream.zeros(1)?;
    stream.run(&both, ONE(), (&mut out, count_from(0), 3, count_from(0)))?;
    assert_eq!(stream.download(&out)?, [94]);
    Ok(())
}
