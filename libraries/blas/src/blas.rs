//! The handle, its plans, and queuing a product.

use std::collections::BTreeMap;
use std::fmt;
use std::sync::{Arc, PoisonError, RwLock};

use cuda_rs::{AsRaw, Context, DeviceBuffer, Loan, Memory, Replayable, Stream};
use once_cell::sync::OnceCell;

use crate::element::{Element, Multiplies, Type};
use crate::finish::{self, Finisher};
use crate::layout::{Layout, Matrix, MatrixMut};
use crate::plan::{Addresses, CANDIDATES, Handle, Plan, create_handle};
use crate::problem::{Operand, Problem, Request, Work};
use crate::{Product, Result, tune};

/// With this many plans, all are dropped, so that ever new shapes take no more memory.
const MOST_PLANS: usize = 4096;

/// cuBLASLt in one context. Clones share it, and it works on any streams and threads at once.
///
/// It chooses a kernel once for each kind of product, and remembers the last few thousand. Dropping
/// the last clone blocks until the context's work has ended. A graph that has its products keeps a
/// clone.
#[derive(Clone)]
pub struct Blas(Arc<Inner>);

struct Inner {
    /// `Some` until the drop.
    handle: Option<Handle>,
    /// A problem whose epilogue is ours has the plan of its sums alone.
    plans: RwLock<BTreeMap<Problem, Arc<Plan>>>,
    finisher: OnceCell<Finisher>,
    /// How many of cuBLASLt's kernels are timed for a new problem. With one, there is no timing.
    candidates: usize,
    context: Context,
}

impl Blas {
    /// Loads cuBLASLt if need be, and starts it in a context.
    ///
    /// # Errors
    ///
    /// [`Error::NoLibrary`](crate::Error::NoLibrary), which says what to install.
    pub fn new(context: &Context) -> Result<Self> {
        Self::open(context, 1)
    }

    /// As [`new`](Self::new), but it times several kernels for each new kind of product, and keeps
    /// the fastest. cuBLASLt's own first choice can take twice as long, above all for a vector.
    ///
    /// So the first product of each kind blocks for about 200 times its own length, and needs room
    /// for a copy of its operands. Two processes may choose kernels that round differently.
    ///
    /// # Errors
    ///
    /// As for `new`.
    pub fn tuned(context: &Context) -> Result<Self> {
        Self::open(context, CANDIDATES)
    }

    fn open(context: &Context, candidates: usize) -> Result<Self> {
        crate::library()?;
        let handle = Some(context.with_current(create_handle)??);
        Ok(Self(Arc::new(Inner {
            handle,
            plans: RwLock::default(),
            finisher: OnceCell::new(),
            candidates,
            context: context.clone(),
        })))
    }

    /// Queues a product, and returns its output in a new buffer: row-major, with no gaps.
    ///
    /// # Errors
    ///
    /// As for [`matmul_into`](Self::matmul_into). `beta` must be 0.
    pub fn matmul<A: Multiplies<B, O>, B: Element, O: Element>(
        &self,
        stream: &Stream,
        product: Product<'_, A, B, O>,
    ) -> Result<DeviceBuffer<O>> {
        require!(product.beta == 0.0, "output", "is new, so `beta` must be 0");
        let layout = Request::packed_output(product.a.layout, product.b.layout);
        let len = layout.elements();
        // A bad operand is reported before its sizes are used for an allocation.
        product.a.layout.check("a", product.a.elements.len())?;
        product.b.layout.check("b", product.b.elements.len())?;
        let mut output = stream.alloc::<O>(len)?;
        let operand = Operand::new::<O>(output.address(), len, layout);
        // SAFETY: the operand describes the buffer. The product writes all of that, and with a
        // `beta` of 0 reads none.
        unsafe {
            self.queue(stream, &product, operand, &mut output)?;
            Ok(output.assume_init())
        }
    }

    /// Queues a product, after all work on any stream that conflicts with its operands.
    ///
    /// The first use of one of cuBLASLt's kernels loads it, which blocks until the context's work
    /// has ended. A workspace, where the kernel needs one, is a temporary buffer of the stream's.
    /// So are the `f32` sums of the whole output, where the kernel would get the epilogue wrong.
    ///
    /// # Errors
    ///
    /// [`Error::InvalidOperand`](crate::Error::InvalidOperand), which names the operand and the
    /// rule, and [`Error::Unsupported`](crate::Error::Unsupported). The output is unchanged then.
    pub fn matmul_into<A: Multiplies<B, O>, B: Element, O: Element>(
        &self,
        stream: &Stream,
        product: Product<'_, A, B, O>,
        output: MatrixMut<'_, O>,
    ) -> Result<()> {
        let MatrixMut { mut elements, layout } = output;
        let operand = Operand::new::<O>(elements.address(), elements.len(), layout);
        // SAFETY: the operand describes the slice.
        unsafe { self.queue(stream, &product, operand, &mut elements) }
    }

    /// # Safety
    ///
    /// `operand` has the address and the length of `output`, which is initialised unless `beta`
    /// is 0.
    #[inline]
    unsafe fn queue<A: Multiplies<B, O>, B: Element, O: Element>(
        &self,
        stream: &Stream,
        product: &Product<'_, A, B, O>,
        operand: Operand,
        output: impl Loan,
    ) -> Result<()> {
        require!(*stream.context() == self.0.context, "stream", "belongs to another context");
        let problem = match product.request(operand).check()? {
            Work::Nothing => return Ok(()),
            Work::Epilogue => {
                // SAFETY: the output is the caller's.
                return unsafe { self.queue_epilogue(stream, product, operand, output) };
            }
            Work::Product(problem) => problem,
        };
        let Product { a, b, bias, scales, alpha, beta, .. } = product;
        let mut addresses = Addresses {
            inputs: [a.elements.address(), b.elements.address()],
            scales: scales.map_or([0; 2], |scales| scales.map(|scale| scale.address())),
            bias: bias.map_or(0, |bias| bias.address()),
            output: operand.address,
        };
        if !addresses.has_aligned_vectors() {
            // SAFETY: the output is the caller's.
            return unsafe { self.queue_aligned(stream, product, operand, output) };
        }
        if problem.is_swapped {
            addresses.inputs.reverse();
            addresses.scales.reverse();
        }
        let plan = self.plan(stream, problem, &addresses)?;
        let inputs = (&a.elements, &b.elements, scales.as_ref().map(<[_; 2]>::each_ref));
        if plan.problem == problem {
            let memory = (inputs, bias.as_ref(), output);
            // SAFETY: the problem was checked against these buffers.
            return unsafe { self.multiply(stream, &plan, [*alpha, *beta], &addresses, memory) };
        }

        let finisher = self.0.finisher.get_or_try_init(|| Finisher::load(&self.0.context))?;
        let mut sums = stream.alloc::<f32>(problem.output.layout.elements())?;
        let to_sums = Addresses { bias: 0, output: sums.address(), ..addresses };
        // SAFETY: the plan is that of `problem.sums_only()`, whose output `sums` fits. It writes
        // all of that, and with a `beta` of 0 reads none.
        let sums = unsafe {
            self.multiply(stream, &plan, [*alpha, 0.0], &to_sums, (inputs, &mut sums))?;
            sums.assume_init()
        };
        let memory = (&sums, bias.as_ref(), output);
        // SAFETY: the problem was checked against the bias and the output, and `candidates`
        // sends no `f64` product here.
        unsafe {
            finisher.queue(stream, &problem, *beta as f32, sums.address(), &addresses, memory)
        }
    }

    /// Has cuBLASLt carry out a plan.
    ///
    /// # Safety
    ///
    /// `memory` is the buffers at `addresses`, which fit the plan's problem. The output is mutable
    /// there, and is initialised unless `beta` is 0.
    #[inline]
    unsafe fn multiply(
        &self,
        stream: &Stream,
        plan: &Plan,
        factors: [f64; 2],
        addresses: &Addresses,
        memory: impl Loan,
    ) -> Result<()> {
        let mut workspace = match plan.workspace_bytes {
            0 => None,
            bytes => Some(stream.alloc::<u8>(bytes)?),
        };
        // SAFETY: the product touches only its operands and its workspace, at places that do not
        // depend on their contents. Its kernel lives as long as the handle, whose drop waits.
        let memory = unsafe { Replayable::new((memory, workspace.as_mut()), &self.0) };
        let values = (&plan.problem, factors.map(f64::to_bits));
        stream.lend(memory.with_values(values), |(_, workspace)| {
            let workspace = workspace.unwrap_or(std::ptr::null_mut());
            let raw = stream.as_raw().cast();
            // SAFETY: the caller vouches for the buffers, and they and the workspace are lent.
            unsafe { plan.queue(self.0.handle(), raw, factors, addresses, workspace) }
        })?
    }

    /// Queues a product with copies of its bias and its scales, as new buffers are aligned.
    ///
    /// # Safety
    ///
    /// As for `queue`.
    #[cold]
    unsafe fn queue_aligned<A: Multiplies<B, O>, B: Element, O: Element>(
        &self,
        stream: &Stream,
        product: &Product<'_, A, B, O>,
        operand: Operand,
        output: impl Loan,
    ) -> Result<()> {
        let bias = match product.bias {
            Some(bias) => Some(stream.upload(&bias)?),
            None => None,
        };
        let scales = match product.scales {
            Some([a, b]) => Some([stream.upload(&a)?, stream.upload(&b)?]),
            None => None,
        };
        let mut aligned = *product;
        aligned.bias = bias.as_ref().map(Memory::as_slice);
        aligned.scales = scales.as_ref().map(|scales| scales.each_ref().map(Memory::as_slice));
        // SAFETY: the output is the caller's.
        unsafe { self.queue(stream, &aligned, operand, output) }
    }

    /// Queues `activation(beta * output + bias)`, as a product of zeros.
    ///
    /// cuBLASLt cannot be given the product itself: with an `alpha` of 0 and a `beta` of 1, its
    /// kernels for vectors return at once, and leave out the bias and the activation.
    ///
    /// # Safety
    ///
    /// As for `queue`.
    #[cold]
    unsafe fn queue_epilogue<A: Multiplies<B, O>, B: Element, O: Element>(
        &self,
        stream: &Stream,
        product: &Product<'_, A, B, O>,
        operand: Operand,
        output: impl Loan,
    ) -> Result<()> {
        let (rows, _) = product.a.layout.shape();
        let (_, columns) = product.b.layout.shape();
        // The shortest sum, in the layouts that 8-bit floats need.
        let inner = if size_of::<A>() == 1 { 16 } else { 1 };
        let a = stream.zeros::<A>(rows.saturating_mul(inner))?;
        let b = stream.zeros::<B>(columns.saturating_mul(inner))?;
        let mut of_zeros = product.alpha(1.0);
        of_zeros.a = Matrix::new(&a, Layout::row_major(rows, inner));
        of_zeros.b = Matrix::new(&b, Layout::column_major(inner, columns));
        of_zeros.scales = None;
        // SAFETY: the output is the caller's, and `beta` is unchanged.
        unsafe { self.queue(stream, &of_zeros, operand, output) }
    }

    fn plan(&self, stream: &Stream, problem: Problem, addresses: &Addresses) -> Result<Arc<Plan>> {
        let plans = &self.0.plans;
        if let Some(plan) = plans.read().unwrap_or_else(PoisonError::into_inner).get(&problem) {
            return Ok(plan.clone());
        }
        let mut candidates = self.candidates(problem, addresses)?;
        let mut best = 0;
        if candidates.len() > 1 {
            // If timing fails, as for want of memory, the first choice will do.
            let time = |now: &Stream| tune::fastest(now.context(), self.0.handle(), &candidates);
            best = stream.outside_recording(time).unwrap_or(0);
        }
        let plan = candidates.swap_remove(best);
        let mut plans = plans.write().unwrap_or_else(PoisonError::into_inner);
        if plans.len() == MOST_PLANS {
            plans.clear();
        }
        Ok(plans.entry(problem).or_insert(Arc::new(plan)).clone())
    }

    /// At least one plan. All are of the problem, or else all are of its sums alone, if cuBLASLt's
    /// first choice cannot be trusted with the epilogue.
    fn candidates(&self, problem: Problem, addresses: &Addresses) -> Result<Vec<Plan>> {
        let wanted = self.0.candidates;
        let handle = self.0.handle();
        self.0.context.with_current(|| {
            let mut trusted = Vec::new();
            for plan in Plan::candidates(handle, problem, addresses, wanted)? {
                if !finish::is_needed(&problem, plan.algorithm()?) {
                    trusted.push(plan);
                } else if trusted.is_empty() {
                    require!(
                        problem.output.element != Type::F64,
                        "output",
                        "would lose its bias and activation in cuBLASLt's kernel for so large a \
                         product of `f64`. Multiply it in parts"
                    );
                    return Plan::candidates(handle, problem.sums_only(), addresses, wanted);
                }
            }
            Ok(trusted)
        })?
    }
}

impl Inner {
    fn handle(&self) -> &Handle {
        self.handle.as_ref().expect("it is taken only by the drop")
    }
}

impl Drop for Inner {
    fn drop(&mut self) {
        let handle = self.handle.take();
        self.context.destroy_when_idle(move || drop(handle));
    }
}

impl fmt::Debug for Blas {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Blas").field("context", &self.0.context).finish_non_exhaustive()
    }
}
