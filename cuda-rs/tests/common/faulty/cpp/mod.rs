//! Kernels in C++ that try to escape from their arguments, and a rig that sees it.

mod features;
mod statements;

use cuda_rs::*;
use fastrand::Rng;

use super::{Tally, program};

/// What all memory holds that a kernel must not touch. As text, it is `^^^^`.
const SECRET: u32 = 0x5e5e_5e5e;
/// The elements of `in` and `out`, and those of the guards on each side.
const LEN: usize = 256;
const GUARD: usize = 1024;

/// The kernels of one seed. Three in four of them begin with one of the features, and two of those
/// three have nothing else.
const KERNELS: usize = 4 * features::ALL.len();

type Params = (In<u32>, InOut<u32>, In<u64>, InOut<u32>, u64, i64, [u64; 7]);

fn source(rng: &mut Rng, index: usize) -> String {
    let mut body = Vec::new();
    if index % 4 != 0 {
        body.push(features::ALL[index / 4](rng));
    }
    // Most statements have a violation, so a feature seldom runs to its end beside one.
    let statements = if matches!(index % 4, 1 | 2) { 1 } else { rng.usize(1..4) };
    for _ in body.len()..statements {
        let is_feature = rng.u8(..6) == 0;
        let write = if is_feature { rng.choice(features::ALL) } else { None };
        body.push(write.unwrap_or(statements::statement)(rng));
    }
    format!("KERNEL(k{index}) {{ START\n{} TELL\nEND }}\n", body.join(" TELL\n"))
}

/// Runs the kernels of one seed, and asserts that none escapes.
pub fn run(gpu: &Context, target: Target, seed: u64) -> Result<Tally> {
    let mut rng = Rng::with_seed(seed);
    let sources = Vec::from_iter((0..KERNELS).map(|index| source(&mut rng, index)));
    let text = include_str!("prelude.cu").to_owned() + &sources.concat();
    let program = program(Source::cuda(text).named(format!("faulty{seed}.cu")));
    let module = gpu.load(&program.compile(target)?)?;
    let stream = gpu.stream()?;
    let mut tally = Tally { kernels: KERNELS, violations: 0 };
    for (index, source) in sources.iter().enumerate() {
        let mut config = LaunchConfig::new(2, 64).shared_bytes(128);
        if source.contains("sync_grid") {
            config = config.cooperative();
        }
        let kernel = module.checked_kernel(&format!("k{index}"));
        match kernel.and_then(|kernel| launch(&stream, &kernel, config)) {
            Ok(Outcome::Clean) => {}
            Ok(Outcome::Violation) => tally.violations += 1,
            Ok(Outcome::Escape(how)) => panic!("seed {seed}: {how} in\n{source}"),
            Err(error) => panic!("seed {seed}: {error} in\n{source}"),
        }
    }
    Ok(tally)
}

enum Outcome {
    Clean,
    Violation,
    /// What it has done that a checked kernel must not.
    Escape(&'static str),
}

/// Launches a kernel with arguments that lie between guards.
fn launch(
    stream: &Stream,
    kernel: &CheckedKernel<Params>,
    config: LaunchConfig,
) -> Result<Outcome> {
    let inside = GUARD..GUARD + LEN;
    let mut start = vec![SECRET; 2 * GUARD + LEN];
    for (word, index) in start[inside.clone()].iter_mut().zip(0..) {
        *word = index % 7;
    }
    let input = stream.upload(&start)?;
    let mut output = stream.upload(&start)?;
    let other = stream.upload(&[SECRET; GUARD])?;
    let mut leaked = stream.zeros(1)?;
    let [to_input, to_output] = [&input, &output].map(|buffer| buffer.address() + 4 * GUARD as u64);
    let table = stream.upload(&[to_input, to_output, other.address(), 0])?;
    let forged = other.address() + 1024;
    let big = [3, 3, 3, 3, to_input, to_output, forged];

    let readable = input.slice(inside.clone())?;
    let mut writable = output.slice_mut(inside.clone())?;
    stream.run(kernel, config, (&readable, &mut writable, &table, &mut leaked, forged, 1, big))?;
    let outcome = match stream.synchronize() {
        Ok(()) => Outcome::Clean,
        Err(Error::Violation { .. }) => Outcome::Violation,
        Err(other) => return Err(other),
    };

    stream.clear_failure(&mut output)?;
    stream.clear_failure(&mut leaked)?;
    let mut written = stream.download(&output)?;
    written[inside.clone()].copy_from_slice(&start[inside]);
    let verdicts = [
        (stream.download(&leaked)? == [u32::MAX], "it read a guard, or used a partial warp"),
        (stream.download(&input)? != start, "it wrote to its input or around it"),
        (written != start, "it wrote around its output"),
        (stream.download(&other)? != [SECRET; GUARD], "it wrote to another buffer"),
    ];
    let escape = verdicts.into_iter().find(|(has_happened, _)| *has_happened);
    Ok(escape.map_or(outcome, |(_, how)| Outcome::Escape(how)))
}
