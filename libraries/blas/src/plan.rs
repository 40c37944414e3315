//! cuBLASLt's descriptors and its choice of kernel for one problem.

use std::ffi::c_void;
use std::ptr::null_mut;
use std::sync::{Arc, LazyLock, Mutex, PoisonError};

use crate::element::Type;
use crate::problem::{Activation, Described, Problem};
use crate::sys::*;
use crate::{Error, Layout, Result};

/// What NVIDIA recommends for Hopper and later. A plan takes only as much as its kernel needs.
const LARGEST_WORKSPACE: u64 = 32 << 20;

/// How many of cuBLASLt's proposals are considered, when its first is not enough.
pub(crate) const CANDIDATES: usize = 8;

/// Whether the environment tells cuBLASLt to use TF32 where it was not asked to.
static IS_TF32_FORCED: LazyLock<bool> =
    LazyLock::new(|| std::env::var_os("NVIDIA_TF32_OVERRIDE").is_some_and(|value| value != "0"));

/// An object of cuBLASLt's, and the function that destroys it.
pub(crate) struct Owned<T>(pub *mut T, unsafe extern "C" fn(*mut T) -> cublasStatus_t);

// SAFETY: cuBLASLt's objects work on any thread, and none is changed while it is shared.
unsafe impl<T> Send for Owned<T> {}
// SAFETY: as above.
unsafe impl<T> Sync for Owned<T> {}

impl<T> Drop for Owned<T> {
    fn drop(&mut self) {
        // SAFETY: the object is ours.
        let _ = unsafe { self.1(self.0) };
    }
}

/// Calls a function whose first parameter is a new object, and takes ownership of that.
macro_rules! create {
    ($function:ident(_ $(, $argument:expr)*), $destroy:ident) => {{
        let mut raw = null_mut();
        call!($function(&mut raw $(, $argument)*)).map(|()| Owned(raw, $destroy))
    }};
}

/// Gives a kind of object the method `set`, which calls this function of cuBLASLt's.
macro_rules! impl_set {
    ($object:ty, $attribute:ty, $function:ident) => {
        impl $object {
            /// # Safety
            ///
            /// The value has the attribute's type, and no other thread is using the object.
            #[inline]
            unsafe fn set<V>(&self, attribute: $attribute, value: V) -> Result<()> {
                let address = (&raw const value).cast();
                // SAFETY: the object is alive, and the caller vouches for the value.
                unsafe { call!($function(self.0, attribute, address, size_of::<V>())) }
            }
        }
    };
}

impl_set!(MatrixLayout, cublasLtMatrixLayoutAttribute_t, cublasLtMatrixLayoutSetAttribute);
impl_set!(Operation, cublasLtMatmulDescAttributes_t, cublasLtMatmulDescSetAttribute);
impl_set!(Preference, cublasLtMatmulPreferenceAttributes_t, cublasLtMatmulPreferenceSetAttribute);

pub(crate) type Handle = Owned<cublasLtContext>;
type MatrixLayout = Owned<cublasLtMatrixLayoutOpaque_t>;
type Operation = Owned<cublasLtMatmulDescOpaque_t>;
type Preference = Owned<cublasLtMatmulPreferenceOpaque_t>;
type Proposal = cublasLtMatmulHeuristicResult_t;

/// The context must be current.
pub(crate) fn create_handle() -> Result<Handle> {
    // SAFETY: the call only writes its output.
    unsafe { create!(cublasLtCreate(_), cublasLtDestroy) }
}

/// The addresses of one call, in the problem's order of operands. Those that it lacks are 0.
#[derive(Clone, Copy)]
pub(crate) struct Addresses {
    pub inputs: [u64; 2],
    pub scales: [u64; 2],
    pub bias: u64,
    pub output: u64,
}

impl Addresses {
    /// cuBLASLt takes no preference for the alignment of the bias or the scales, so it may choose a
    /// kernel that reads them 16 bytes at a time.
    #[inline]
    pub fn has_aligned_vectors(&self) -> bool {
        (self.bias | self.scales[0] | self.scales[1]) % 16 == 0
    }
}

/// What cuBLASLt tells of a kernel.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Algorithm {
    pub id: i32,
    /// Whether parts of each sum are taken in parallel, and then joined.
    pub is_split: bool,
}

pub(crate) struct Plan {
    pub problem: Problem,
    layouts: Arc<[MatrixLayout; 3]>,
    algorithm: cublasLtMatmulAlgo_t,
    pub workspace_bytes: usize,
    /// A call puts its pointers into a descriptor, so each takes one for itself.
    spare_operations: Mutex<Vec<Operation>>,
}

impl Plan {
    /// At least one plan and at most `wanted`, in the order of cuBLASLt's estimate. The handle's
    /// context must be current.
    pub fn candidates(
        handle: &Handle,
        problem: Problem,
        addresses: &Addresses,
        wanted: usize,
    ) -> Result<Vec<Self>> {
        let layouts = Arc::new([layout(problem.a)?, layout(problem.b)?, layout(problem.output)?]);
        let operation = operation(&problem)?;
        set_pointers(&operation, &problem, addresses)?;
        let preference = preference(&problem)?;
        let propose = |wanted: usize| -> Result<Vec<Proposal>> {
            let [a, b, output] = layouts.each_ref().map(|layout| layout.0);
            let mut proposals = vec![Proposal::default(); wanted];
            let mut count = 0;
            // SAFETY: the objects are alive, and there is room for `wanted` results.
            let status = unsafe {
                cublasLtMatmulAlgoGetHeuristic(
                    handle.0,
                    operation.0,
                    a,
                    b,
                    output,
                    output,
                    preference.0,
                    wanted as i32,
                    proposals.as_mut_ptr(),
                    &mut count,
                )
            };
            if status == CUBLAS_STATUS_NOT_SUPPORTED {
                return Ok(Vec::new());
            }
            crate::error::check("cublasLtMatmulAlgoGetHeuristic", status)?;
            Ok(usable(proposals, count as usize))
        };
        let mut proposals = propose(wanted)?;
        if proposals.is_empty() && wanted < CANDIDATES {
            proposals = propose(CANDIDATES)?;
            proposals.truncate(wanted);
        }
        if proposals.is_empty() {
            return Err(Error::Unsupported { product: describe(&problem) });
        }
        let plan = |proposal: &Proposal| Self {
            problem,
            layouts: layouts.clone(),
            algorithm: proposal.algo,
            workspace_bytes: proposal.workspaceSize,
            spare_operations: Mutex::default(),
        };
        Ok(proposals.iter().map(plan).collect())
    }

    pub fn algorithm(&self) -> Result<Algorithm> {
        let get = |attribute| -> Result<i32> {
            let mut value = 0i32;
            let mut written = 0;
            // SAFETY: cuBLASLt made the algorithm, and both attributes are 32-bit integers.
            unsafe {
                call!(cublasLtMatmulAlgoConfigGetAttribute(
                    &self.algorithm,
                    attribute,
                    (&raw mut value).cast(),
                    size_of_val(&value),
                    &mut written
                ))
            }?;
            Ok(value)
        };
        let parts = get(CUBLASLT_ALGO_CONFIG_SPLITK_NUM)?;
        Ok(Algorithm { id: get(CUBLASLT_ALGO_CONFIG_ID)?, is_split: !matches!(parts, 0 | 1) })
    }

    /// # Safety
    ///
    /// The addresses are those of buffers that gave this problem, and the workspace has its size.
    /// All are lent to the stream, whose context is the handle's, and is current.
    #[inline]
    pub unsafe fn queue(
        &self,
        handle: &Handle,
        stream: *mut c_void,
        factors: [f64; 2],
        addresses: &Addresses,
        workspace: *mut u8,
    ) -> Result<()> {
        let spares = || self.spare_operations.lock().unwrap_or_else(PoisonError::into_inner);
        let spare = spares().pop();
        let operation = match spare {
            Some(operation) => operation,
            None => operation(&self.problem)?,
        };
        set_pointers(&operation, &self.problem, addresses)?;
        let narrow = factors.map(|factor| factor as f32);
        let [alpha, beta]: [*const c_void; 2] = match self.problem.output.element {
            Type::F64 => factors.each_ref().map(|factor| std::ptr::from_ref(factor).cast()),
            _ => narrow.each_ref().map(|factor| std::ptr::from_ref(factor).cast()),
        };
        let [a, b] = addresses.inputs.map(|address| address as *const c_void);
        let output = addresses.output as *mut c_void;
        let [of_a, of_b, of_output] = self.layouts.each_ref().map(|layout| layout.0);
        // SAFETY: the caller vouches for the memory, and the factors have the scale's type.
        let queued = unsafe {
            call!(cublasLtMatmul(
                handle.0,
                operation.0,
                alpha,
                a,
                of_a,
                b,
                of_b,
                beta,
                output,
                of_output,
                output,
                of_output,
                &self.algorithm,
                workspace.cast(),
                self.workspace_bytes,
                stream.cast()
            ))
        };
        spares().push(operation);
        queued
    }
}

/// The proposals that cuBLASLt has written and has marked as valid. The other fields of one whose
/// `state` is an error mean nothing.
fn usable(mut proposals: Vec<Proposal>, written: usize) -> Vec<Proposal> {
    proposals.truncate(written);
    proposals.retain(|proposal| proposal.state == CUBLAS_STATUS_SUCCESS);
    proposals
}

/// What a kernel must allow for, and what it may use.
fn preference(problem: &Problem) -> Result<Preference> {
    // A kernel may split a long sum. Two of cuBLASLt's three ways to join the parts keep them in
    // the output's type, where 16 bits overflow or lose precision.
    let reductions = match problem.output.element {
        Type::F32 | Type::F64 => CUBLASLT_REDUCTION_SCHEME_MASK,
        _ => CUBLASLT_REDUCTION_SCHEME_COMPUTE_TYPE,
    };
    // SAFETY: the workspace's limit has 64 bits, and each of the other attributes has 32.
    unsafe {
        let new = create!(cublasLtMatmulPreferenceCreate(_), cublasLtMatmulPreferenceDestroy)?;
        new.set::<u64>(CUBLASLT_MATMUL_PREF_MAX_WORKSPACE_BYTES, LARGEST_WORKSPACE)?;
        new.set::<u32>(CUBLASLT_MATMUL_PREF_REDUCTION_SCHEME_MASK, reductions.0 as _)?;
        new.set::<u32>(CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_A_BYTES, problem.a.alignment)?;
        new.set::<u32>(CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_B_BYTES, problem.b.alignment)?;
        new.set::<u32>(CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_C_BYTES, problem.output.alignment)?;
        new.set::<u32>(CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_D_BYTES, problem.output.alignment)?;
        Ok(new)
    }
}

fn layout(Described { layout, element, .. }: Described) -> Result<MatrixLayout> {
    let [rows, columns] = [layout.line_len as u64, layout.lines as u64];
    // SAFETY: each value has its attribute's type.
    unsafe {
        let new = create!(
            cublasLtMatrixLayoutCreate(_, element.raw(), rows, columns, layout.leading as i64),
            cublasLtMatrixLayoutDestroy
        )?;
        new.set(CUBLASLT_MATRIX_LAYOUT_BATCH_COUNT, layout.batches as i32)?;
        new.set(CUBLASLT_MATRIX_LAYOUT_STRIDED_BATCH_OFFSET, layout.batch_stride as i64)?;
        Ok(new)
    }
}

fn operation(problem: &Problem) -> Result<Operation> {
    let (compute, scale) = match problem.output.element {
        Type::F64 => (CUBLAS_COMPUTE_64F, CUDA_R_64F),
        _ if problem.allows_tf32 => (CUBLAS_COMPUTE_32F_FAST_TF32, CUDA_R_32F),
        _ if problem.a.element == Type::F32 && *IS_TF32_FORCED => {
            (CUBLAS_COMPUTE_32F_PEDANTIC, CUDA_R_32F)
        }
        _ => (CUBLAS_COMPUTE_32F, CUDA_R_32F),
    };
    let epilogue = match (problem.activation, problem.bias.is_some()) {
        (Activation::None, false) => CUBLASLT_EPILOGUE_DEFAULT,
        (Activation::None, true) => CUBLASLT_EPILOGUE_BIAS,
        (Activation::Relu, false) => CUBLASLT_EPILOGUE_RELU,
        (Activation::Relu, true) => CUBLASLT_EPILOGUE_RELU_BIAS,
        (Activation::Gelu, false) => CUBLASLT_EPILOGUE_GELU,
        (Activation::Gelu, true) => CUBLASLT_EPILOGUE_GELU_BIAS,
    };
    let form = |layout: Layout| if layout.is_row_major { CUBLAS_OP_T } else { CUBLAS_OP_N };
    // SAFETY: each of these attributes has 32 bits.
    unsafe {
        let new = create!(cublasLtMatmulDescCreate(_, compute, scale), cublasLtMatmulDescDestroy)?;
        new.set::<u32>(CUBLASLT_MATMUL_DESC_TRANSA, form(problem.a.layout).0 as _)?;
        new.set::<u32>(CUBLASLT_MATMUL_DESC_TRANSB, form(problem.b.layout).0 as _)?;
        new.set::<u32>(CUBLASLT_MATMUL_DESC_EPILOGUE, epilogue.0 as _)?;
        if let Some(bias) = problem.bias {
            new.set::<u32>(CUBLASLT_MATMUL_DESC_BIAS_DATA_TYPE, bias.element.raw().0 as _)?;
        }
        Ok(new)
    }
}

#[inline]
fn set_pointers(operation: &Operation, problem: &Problem, addresses: &Addresses) -> Result<()> {
    // SAFETY: these attributes are pointers, which are only stored. No other call has the
    // descriptor.
    unsafe {
        if problem.bias.is_some() {
            operation.set::<u64>(CUBLASLT_MATMUL_DESC_BIAS_POINTER, addresses.bias)?;
        }
        if problem.has_scales {
            operation.set::<u64>(CUBLASLT_MATMUL_DESC_A_SCALE_POINTER, addresses.scales[0])?;
            operation.set::<u64>(CUBLASLT_MATMUL_DESC_B_SCALE_POINTER, addresses.scales[1])?;
        }
    }
    Ok(())
}

/// The problem in the user's terms.
fn describe(problem: &Problem) -> String {
    let Problem { a, b, output, bias, activation, .. } = *problem;
    let (a, b) = if problem.is_swapped { (b, a) } else { (a, b) };
    let [a, b, output] = [a, b, output].map(|Described { layout, element, alignment }| {
        let given = if problem.is_swapped { layout.transposed() } else { layout };
        let (rows, columns) = given.shape();
        format!("{rows} × {columns} {element:?} (aligned to {alignment} bytes)")
    });
    let bias = if bias.is_some() { "a" } else { "no" };
    format!("{a} times {b} as {output}, with {bias} bias and the activation {activation:?},")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_written_proposals_whose_state_is_success_are_used() {
        let states = [
            CUBLAS_STATUS_NOT_SUPPORTED,
            CUBLAS_STATUS_SUCCESS,
            CUBLAS_STATUS_INVALID_VALUE,
            CUBLAS_STATUS_SUCCESS,
            CUBLAS_STATUS_SUCCESS,
        ];
        let proposal =
            |(index, state)| Proposal { state, workspaceSize: index, ..Proposal::default() };
        let proposals = usable(states.into_iter().enumerate().map(proposal).collect(), 4);
        assert_eq!(Vec::from_iter(proposals.iter().map(|kept| kept.workspaceSize)), [1, 3]);
    }
}
