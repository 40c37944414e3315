//! Kernels in PTX whose accesses end at the last valid place, or just past it.
//!
//! `generate` draws a kernel, `evaluate` finds each of its accesses on the host, and `layout` then
//! sizes its arrays in several ways. `rig` requires a violation if and only if an access is out of
//! bounds, misaligned or not permitted, and otherwise the right results.

mod builder;
mod evaluate;
mod flow;
mod generate;
mod ir;
mod layout;
mod loops;
mod numbers;
mod pointers;
mod rig;
mod text;

use cuda_rs::{Cache, Context, Result, Source, Target, Untyped};
use fastrand::Rng;
pub use generate::Subject;
use ir::Kernel;
use layout::{Aim, Layout};

use super::{Tally, program};

/// The kernels that one seed draws. Each is compiled with several layouts.
const DRAWS: usize = 10;

fn aims(rng: &mut Rng, subject: Subject, kernel: &Kernel) -> Vec<Aim> {
    let mut aims = vec![Aim::PastEnd, Aim::BeforeStart];
    // A wrong range can only hide a violation.
    if subject != Subject::Ranges || rng.u8(..4) == 0 {
        aims.push(Aim::Fit);
    }
    if subject == Subject::Groups || rng.u8(..8) == 0 {
        aims.extend(rng.choice([Aim::Misaligned, Aim::ReadOnly]));
    }
    // The check of a load must not cover a later store.
    if subject == Subject::Flow && kernel.memory.is_buffer() && !kernel.sums_loads {
        aims.push(Aim::ReadOnly);
    }
    aims
}

/// Runs the kernels of one seed, and asserts that each does what the host expects.
///
/// `ptxas` 13.0 gives some loops whose counter wraps the wrong number of iterations, with checks or
/// without. So the cubin of such a kernel is only required to leave its guards alone.
pub fn run(gpu: &Context, target: Target, subject: Subject, seed: u64) -> Result<Tally> {
    let mut rng = Rng::with_seed(seed);
    let drawn = Vec::from_iter((0..DRAWS).map(|_| generate::kernel(&mut rng, subject)));
    let mut cases = Vec::new();
    let mut source = text::HEADER.to_owned();
    for (kernel, trace) in &drawn {
        for aim in aims(&mut rng, subject, kernel) {
            let layout = Layout::new(&mut rng, kernel, &trace.touches, aim);
            let name = format!("k{}", cases.len());
            let text = text::kernel(&name, kernel, &layout);
            source += &text;
            cases.push((name, text, kernel, trace, layout));
        }
    }
    let program = program(Source::ptx(source)).cache(Cache::off());
    let module = program.compile(target).map_err(Into::into).and_then(|code| gpu.load(&code));
    let module = module.unwrap_or_else(|error| panic!("{subject:?}, seed {seed}: {error}"));

    let stream = gpu.stream()?;
    let mut tally = Tally { kernels: cases.len(), violations: 0 };
    for (name, text, kernel, trace, layout) in cases {
        let checked = module.checked_kernel::<Untyped>(&name);
        let outcome = checked.and_then(|checked| rig::launch(&stream, &checked, kernel, &layout));
        let mistake = match outcome {
            Ok(outcome) => {
                tally.violations += usize::from(outcome.violation.is_some());
                let escape = rig::escape(kernel, &layout, &outcome);
                if escape.is_some() || (trace.has_wrapped && target == target.cubin()) {
                    escape
                } else {
                    rig::mistake(kernel, trace, &layout, &outcome)
                }
            }
            Err(error) => Some(error.to_string()),
        };
        if let Some(mistake) = mistake {
            let launch = format!("{} blocks of {:?}", kernel.blocks, kernel.block);
            let number = kernel.number;
            panic!("{subject:?}, seed {seed}: {mistake}\n{launch}, {number}, {layout:?}\n{text}");
        }
    }
    Ok(tally)
}
