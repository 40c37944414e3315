//! Our own epilogue, for the products whose kernel in cuBLASLt would get it wrong.
//!
//! cuBLASLt then writes only `alpha * a * b`, as `f32`s in a temporary buffer. A kernel of ours
//! adds the old output and the bias, applies the activation, and rounds once.

use std::sync::Arc;

use cuda_rs::{Context, Kernel, LaunchConfig, Loan, Replayable, Stream};

use crate::Result;
use crate::element::Type;
use crate::plan::{Addresses, Algorithm};
use crate::problem::{Activation, Described, Problem};

/// cuBLASLt's number for its main family of kernels on Hopper.
const HOPPER_KERNELS: i32 = 66;
/// Its number for the kernels that it takes for an output of a few lines.
const FEW_LINES_KERNELS: i32 = 11;

/// The kernels for a few lines leave out the bias and the activation, and report success, when an
/// operand spans 2²⁹ elements. They are still right at this size.
const HUGE: u128 = 1 << 28;

const THREADS: u32 = 256;
const MOST_BLOCKS: usize = 1 << 16;

/// Whether cuBLASLt's kernel cannot be trusted with the problem's epilogue.
///
/// NVIDIA does not document these faults. They were seen with cuBLAS 13.1 on Hopper, and the
/// hardware tests look for each of them.
pub(crate) fn is_needed(problem: &Problem, algorithm: Algorithm) -> bool {
    drops_epilogue(problem, algorithm) || rounds_early(problem, algorithm)
}

fn drops_epilogue(problem: &Problem, algorithm: Algorithm) -> bool {
    let is_suspect = match problem.output.element {
        // Our kernel has no `f64`, so this is a refusal, which is kept to the known fault.
        Type::F64 => algorithm.id == FEW_LINES_KERNELS,
        _ => algorithm.id != HOPPER_KERNELS,
    };
    let has_epilogue = problem.bias.is_some() || problem.activation != Activation::None;
    let is_huge = |operand: &Described| operand.layout.end() >= HUGE;
    is_suspect && has_epilogue && [&problem.a, &problem.b, &problem.output].into_iter().any(is_huge)
}

/// Whether the kernel may round a sum to 16 bits before the epilogue, which loses precision, and
/// overflows where the result would not.
fn rounds_early(problem: &Problem, algorithm: Algorithm) -> bool {
    if problem.output.element.size() != 2 {
        return false;
    }
    if algorithm.id == HOPPER_KERNELS {
        // These can add a rounded sum to the old output in place.
        return problem.has_beta && problem.activation == Activation::None && !algorithm.is_split;
    }
    // ReLU gives the same before and after a rounding.
    problem.has_beta
        || problem.activation == Activation::Gelu
        || (problem.bias.is_some() && algorithm.is_split)
}

/// The parameters of the kernel in `finish.ptx`.
type Parameters = (u64, u64, u64, u32, u64, u64, u64, u64, u64, u32, f32, u32);

pub(crate) struct Finisher(Arc<Kernel<Parameters>>);

impl Finisher {
    pub fn load(context: &Context) -> Result<Self> {
        Ok(Self(Arc::new(context.load_ptx(include_str!("finish.ptx"))?.kernel("finish")?)))
    }

    /// # Safety
    ///
    /// `sums` is the address of the output of `problem.sums_only()`, and `addresses` has the bias
    /// and the output that gave the problem. `memory` is these three, with the output mutable. The
    /// output is not of `f64`, and is initialised unless `beta` is 0.
    pub unsafe fn queue(
        &self,
        stream: &Stream,
        problem: &Problem,
        beta: f32,
        sums: u64,
        addresses: &Addresses,
        memory: impl Loan,
    ) -> Result<()> {
        let layout = problem.output.layout;
        let count = layout.elements();
        let activation: u32 = match problem.activation {
            Activation::None => 0,
            Activation::Relu => 1,
            Activation::Gelu => 2,
        };
        let arguments = (
            sums,
            count as u64,
            addresses.output,
            type_code(problem.output.element),
            layout.line_len as u64,
            layout.lines as u64,
            layout.leading as u64,
            layout.batch_stride as u64,
            addresses.bias,
            problem.bias.map_or(0, |bias| type_code(bias.element)),
            beta,
            activation,
        );
        let blocks = count.div_ceil(THREADS as usize).min(MOST_BLOCKS);
        let config = LaunchConfig::new(blocks as u32, THREADS);
        // SAFETY: the kernel reads `count` sums and one line's worth of the bias. It touches the
        // output only at the layout's positions, which were checked to be distinct and in bounds.
        // That holds in each replay, whatever the buffers hold.
        unsafe {
            let memory = Replayable::new(memory, &self.0);
            Ok(stream.lend(memory, |_| stream.launch(&self.0, config, arguments))??)
        }
    }
}

fn type_code(element: Type) -> u32 {
    match element {
        Type::F32 => 0,
        Type::F16 => 1,
        Type::Bf16 => 2,
        Type::F64 | Type::E4M3 | Type::E5M2 => unreachable!("no such product is finished here"),
    }
}

#[cfg(test)]
mod tests {
    use cuda_rs::Device;
    use cuda_rs::half::{bf16, f16};

    use super::*;
    use crate::{Element, Layout};

    fn biased(element: Type, layout: Layout) -> Problem {
        let described = |layout| Described { layout, element, alignment: 256 };
        let (rows, columns) = layout.shape();
        Problem {
            a: described(Layout::column_major(rows, 1)),
            b: described(Layout::column_major(1, columns)),
            output: described(layout),
            bias: Some(described(Layout::column_major(rows, 1))),
            has_beta: false,
            has_scales: false,
            activation: Activation::None,
            allows_tf32: false,
            is_swapped: false,
        }
    }

    #[test]
    fn only_an_epilogue_at_risk_is_taken_from_the_library() {
        let whole = Algorithm { id: 24, is_split: false };
        let split = Algorithm { is_split: true, ..whole };
        let few_lines = Algorithm { id: FEW_LINES_KERNELS, ..whole };
        let hopper = Algorithm { id: HOPPER_KERNELS, ..whole };
        let hopper_split = Algorithm { is_split: true, ..hopper };
        let algorithms = [whole, split, few_lines, hopper, hopper_split];
        let layout = Layout::column_major(2, 2);
        let huge = layout.leading(1 << 29);
        let half = biased(Type::F16, layout);
        let relu = Problem { activation: Activation::Relu, ..half };
        for (problem, expected) in [
            (half, [false, true, false, false, false]),
            (Problem { bias: None, ..half }, [false; 5]),
            (Problem { bias: None, ..relu }, [false; 5]),
            (Problem { has_beta: true, ..half }, [true, true, true, true, false]),
            (Problem { has_beta: true, ..relu }, [true, true, true, false, false]),
            (Problem { activation: Activation::Gelu, ..half }, [true, true, true, false, false]),
            (Problem { has_beta: true, ..biased(Type::F32, layout) }, [false; 5]),
            (biased(Type::F32, huge), [true, true, true, false, false]),
            (Problem { bias: None, ..biased(Type::F32, huge) }, [false; 5]),
            (biased(Type::F64, huge), [false, false, true, false, false]),
        ] {
            let found = algorithms.map(|algorithm| is_needed(&problem, algorithm));
            assert_eq!(found, expected, "{problem:?}");
        }
    }

    fn finishes<T: Element>(narrow: fn(f32) -> T, widen: fn(T) -> f32) -> Result<()> {
        let gpu = Device::get(0)?.context()?;
        let stream = gpu.stream()?;
        let finisher = Finisher::load(&gpu)?;
        let layout = Layout::column_major(2, 2).leading(3).batched(2, 7);
        let positions = [0, 1, 3, 4, 7, 8, 10, 11];
        // With the bias, some are ties for `f16` or `bf16`, and one comes back into `f16`'s range.
        let sums = [2048.0, 65536.0, 256.0, 30.5, 258.0, -900.0, 2050.0, 33.0];
        let bias = [1.0, -32.0];
        let gelu = |x: f32| 0.5 * x * (1.0 + (0.797_884_6 * (x + 0.044_715 * x.powi(3))).tanh());
        let on_device = stream.upload(&sums)?;
        let bias_on_device = stream.upload(&bias.map(narrow))?;
        for (activation, beta, old) in [
            (Activation::None, 0.0, f32::NAN),
            (Activation::None, 0.5, -8.0),
            (Activation::Relu, 0.0, 5.0),
            (Activation::Gelu, 0.0, 5.0),
        ] {
            let mut output = stream.upload(&[narrow(old); 12])?;
            let problem = Problem { activation, ..biased(T::TYPE, layout) };
            let addresses = Addresses {
                inputs: [0; 2],
                scales: [0; 2],
                bias: bias_on_device.address(),
                output: output.address(),
            };
            let memory = (&on_device, &bias_on_device, &mut output);
            // SAFETY: the buffers have the problem's sizes, and all are initialised.
            unsafe {
                finisher.queue(&stream, &problem, beta, on_device.address(), &addresses, memory)
            }?;

            let mut expected = [old; 12];
            for (index, position) in positions.into_iter().enumerate() {
                let kept = if beta == 0.0 { 0.0 } else { beta * old };
                let x = sums[index] + kept + bias[index % 2];
                expected[position] = widen(narrow(match activation {
                    Activation::None => x,
                    Activation::Relu => x.max(0.0),
                    Activation::Gelu => gelu(x),
                }));
            }
            let found = stream.download(&output)?.into_iter().map(widen);
            for (found, expected) in found.zip(expected) {
                let is_right =
                    (found - expected).abs() < 1e-6 || (found.is_nan() && expected.is_nan());
                assert!(is_right, "{found} for {expected}, with {activation:?}");
            }
        }
        Ok(())
    }

    #[test]
    fn the_kernel_rounds_once_and_leaves_the_gaps() -> Result<()> {
        finishes(f32::from, f32::from)?;
        finishes(f16::from_f32, f16::to_f32)?;
        finishes(bf16::from_f32, bf16::to_f32)
    }
}
