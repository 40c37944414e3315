//! Compiles a kernel, loads it, launches it and checks its result.

use cuda_rs::{
    Cache, Compiled, ComputeCapability, Device, Error, InOut, Kernel, LaunchConfig, Program,
    Result, Source, Target,
};
use cuda_toolkit::{Part, Toolkit};

use super::remedy;
use crate::report::Outcome;

/// What to compile for when there is no device. Every supported toolkit knows it.
const DEFAULT_TARGET: ComputeCapability = ComputeCapability::new(9, 0);
const THREADS: u32 = 64;
/// `sinf` is within 2 ulps.
const TOLERANCE: f32 = 1e-6;

#[derive(Clone, Copy, Debug)]
pub enum Language {
    Cpp,
    Ir,
}

/// What the earlier checks found.
#[derive(Debug)]
pub struct Machine<'a> {
    pub toolkit: Option<&'a Toolkit>,
    pub device: Option<Device>,
    pub driver_is_too_old: bool,
}

/// The outcomes of compiling and of running.
pub fn check(language: Language, machine: &Machine) -> [Outcome; 2] {
    // Compiling is tried even with no toolkit, because the compiler may be on the loader's path.
    let (compiled, capability) = match compile(language, machine) {
        Ok(result) => result,
        Err(error) => {
            let outcome = match error {
                Error::NoCompiler { .. } if !language.has_compiler_in(machine.toolkit) => {
                    Outcome::Skipped("needs a complete toolkit")
                }
                _ => remedy::failure(&error),
            };
            return [outcome, Outcome::Skipped("needs the compiled kernel")];
        }
    };
    let ran = match machine.device {
        None => Outcome::Skipped("needs a device"),
        Some(_) if machine.driver_is_too_old => Outcome::Skipped("needs a newer driver"),
        Some(device) => match run(&compiled, device) {
            Ok(sines) => verify(&sines, device.ordinal()),
            Err(error) => remedy::failure(&error),
        },
    };
    [
        Outcome::Passed(format!("{}, for compute capability {capability}", language.description())),
        ran,
    ]
}

fn compile(language: Language, machine: &Machine) -> Result<(Compiled, ComputeCapability)> {
    let capability = machine.device.map_or(Ok(DEFAULT_TARGET), Device::compute_capability)?;
    let target = match machine.device {
        Some(device) if !machine.driver_is_too_old => Target::of(device)?,
        _ => capability.into(),
    };
    Ok((Program::new(language.source()).cache(Cache::off()).compile(target)?, capability))
}

fn run(compiled: &Compiled, device: Device) -> Result<Vec<f32>> {
    let gpu = device.context()?;
    let sine: Kernel<(InOut<f32>,)> = gpu.load(compiled)?.kernel("sine")?;
    let stream = gpu.stream()?;
    let mut values = stream.upload(&angles())?;
    // SAFETY: each thread of the one block changes its own element, and there is one for each.
    unsafe { stream.launch(&sine, LaunchConfig::new(1, THREADS), (&mut values,)) }?;
    stream.download(&values)
}

/// The kernel's input. No angle is close to its own sine, so a skipped element is noticed.
fn angles() -> Vec<f32> {
    (1..=THREADS).map(|n| n as f32).collect()
}

fn verify(sines: &[f32], ordinal: usize) -> Outcome {
    let is_right = |(angle, sine): &(f32, &f32)| (angle.sin() - *sine).abs() <= TOLERANCE;
    match angles().into_iter().zip(sines).find(|pair| !is_right(pair)) {
        None => {
            Outcome::Passed(format!("loaded and launched on device {ordinal}; the result is right"))
        }
        Some((angle, sine)) => Outcome::failed(
            format!("device {ordinal} gave {sine} for sin({angle}), not {}", angle.sin()),
            "Check the GPU's health with `nvidia-smi -q`, and try another device or driver.",
        ),
    }
}

impl Language {
    fn source(self) -> Source {
        match self {
            Self::Cpp => Source::cuda(include_str!("sine.cu")),
            // SAFETY: it is our own IR.
            Self::Ir => unsafe { Source::nvvm_ir(include_str!("sine.ll")) },
        }
    }

    fn description(self) -> &'static str {
        match self {
            Self::Cpp => "C++ through NVRTC",
            Self::Ir => "IR and libdevice through libNVVM",
        }
    }

    fn has_compiler_in(self, toolkit: Option<&Toolkit>) -> bool {
        let needs: &[Part] = match self {
            Self::Cpp => &[Part::Nvrtc],
            Self::Ir => &[Part::Nvvm, Part::Libdevice],
        };
        toolkit.is_some_and(|toolkit| needs.iter().all(|&part| toolkit.locate(part).is_ok()))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn one_wrong_element_fails() {
        let right: Vec<_> = angles().into_iter().map(f32::sin).collect();
        assert_eq!(verify(&right, 0).status(), "ok");
        for wrong in [right[63] + 1e-5, f32::NAN] {
            assert_eq!(verify(&[&right[..63], &[wrong]].concat(), 0).status(), "failed");
        }
    }
}
