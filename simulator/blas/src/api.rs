//! The exported functions. Their signatures are spelt out here, so that the build needs no header.
//!
//! The caller guarantees that each pointer is null or valid, as `cublasLt.h` requires. So a handle
//! arrives as an `Option` of a reference, or of a `Box` where it is destroyed.

use std::ffi::{c_char, c_int, c_void};
use std::mem::MaybeUninit;

use cuda_sys::CUstream;

use crate::algorithm::{Algorithm, Problem, Proposal};
use crate::descriptors::{Descriptor, Layout, Operation, Preference};
use crate::element::Element;
use crate::job::{Arguments, Job};
use crate::kernel::Kernel;
use crate::status::{Result, Status, require_valid};

/// The major, minor and patch version that the library reports.
const VERSION: [c_int; 3] = [13, 0, 0];

type Out<'a, T> = Option<&'a mut MaybeUninit<T>>;

/// Defines exported functions. Each body returns a `Result`, which becomes the status.
macro_rules! exports {
    ($(fn $name:ident($($argument:ident: $type:ty),* $(,)?) $body:block)*) => {$(
        #[unsafe(no_mangle)]
        unsafe extern "C" fn $name($($argument: $type),*) -> Status {
            status_of(move || $body)
        }
    )*};
}

fn status_of(call: impl FnOnce() -> Result) -> Status {
    call().err().unwrap_or(Status::SUCCESS)
}

/// An argument that must not be null.
fn given<T>(argument: Option<T>) -> Result<T> {
    argument.ok_or(Status::INVALID_VALUE)
}

fn create<T>(handle: Out<'_, *mut T>, object: T) -> Result {
    given(handle)?.write(Box::into_raw(Box::new(object)));
    Ok(())
}

fn destroy<T>(object: Option<Box<T>>) -> Result {
    drop(object);
    Ok(())
}

/// # Safety
///
/// `value` is null, or has `size` bytes.
unsafe fn set(
    object: Option<&mut impl Descriptor>,
    attribute: u32,
    value: *const u8,
    size: usize,
) -> Result {
    require_valid(!value.is_null())?;
    // SAFETY: the caller vouches for the size.
    given(object)?.set(attribute, unsafe { std::slice::from_raw_parts(value, size) })
}

/// # Safety
///
/// `factor` is null, or points to a value of the operation's scale type.
unsafe fn read_factor(factor: *const c_void, operation: &Operation) -> Result<f64> {
    require_valid(!factor.is_null())?;
    // SAFETY: the scale type is the type of the sums.
    unsafe {
        match operation.sum {
            Element::F64 => Ok(factor.cast::<f64>().read()),
            _ => Ok(factor.cast::<f32>().read().into()),
        }
    }
}

#[unsafe(no_mangle)]
extern "C" fn cublasLtGetStatusName(status: Status) -> *const c_char {
    status.name().as_ptr()
}

exports! {
    fn cublasLtGetProperty(property: u32, value: Out<'_, c_int>) {
        given(value)?.write(*given(VERSION.get(property as usize))?);
        Ok(())
    }

    fn cublasLtCreate(handle: Out<'_, *mut Kernel>) {
        create(handle, Kernel::load()?)
    }

    fn cublasLtDestroy(kernel: Option<Box<Kernel>>) {
        destroy(kernel)
    }

    fn cublasLtMatrixLayoutCreate(
        handle: Out<'_, *mut Layout>, element: u32, rows: usize, columns: usize, leading: isize,
    ) {
        create(handle, Layout::new(element, rows, columns, leading)?)
    }

    fn cublasLtMatrixLayoutSetAttribute(
        layout: Option<&mut Layout>, attribute: u32, value: *const u8, size: usize,
    ) {
        // SAFETY: the caller gave the value with its size.
        unsafe { set(layout, attribute, value, size) }
    }

    fn cublasLtMatrixLayoutDestroy(layout: Option<Box<Layout>>) {
        destroy(layout)
    }

    fn cublasLtMatmulDescCreate(handle: Out<'_, *mut Operation>, compute: u32, scale: u32) {
        create(handle, Operation::new(compute, scale)?)
    }

    fn cublasLtMatmulDescSetAttribute(
        operation: Option<&mut Operation>, attribute: u32, value: *const u8, size: usize,
    ) {
        // SAFETY: the caller gave the value with its size.
        unsafe { set(operation, attribute, value, size) }
    }

    fn cublasLtMatmulDescDestroy(operation: Option<Box<Operation>>) {
        destroy(operation)
    }

    fn cublasLtMatmulPreferenceCreate(handle: Out<'_, *mut Preference>) {
        create(handle, Preference::default())
    }

    fn cublasLtMatmulPreferenceSetAttribute(
        preference: Option<&mut Preference>, attribute: u32, value: *const u8, size: usize,
    ) {
        // SAFETY: the caller gave the value with its size.
        unsafe { set(preference, attribute, value, size) }
    }

    fn cublasLtMatmulPreferenceDestroy(preference: Option<Box<Preference>>) {
        destroy(preference)
    }

    fn cublasLtMatmulAlgoGetHeuristic(
        kernel: Option<&Kernel>, operation: Option<&Operation>,
        a: Option<&Layout>, b: Option<&Layout>, c: Option<&Layout>, d: Option<&Layout>,
        preference: Option<&Preference>, wanted: c_int, results: *mut Proposal,
        count: Out<'_, c_int>,
    ) {
        kernel.ok_or(Status::NOT_INITIALIZED)?;
        require_valid(wanted > 0 && !results.is_null())?;
        let count = given(count)?.write(0);
        let problem = Problem::new(given(operation)?, [a, b, c, d])?;
        for proposal in problem.proposals(given(preference)?).into_iter().take(wanted as usize) {
            // SAFETY: the caller gave room for `wanted` results.
            unsafe { results.add(*count as usize).write(proposal) };
            *count += 1;
        }
        Ok(())
    }

    fn cublasLtMatmulAlgoConfigGetAttribute(
        algorithm: Option<&Algorithm>, attribute: u32, value: Out<'_, [u8; 4]>, size: usize,
        written: Out<'_, usize>,
    ) {
        const ID: u32 = 0;
        const SPLITK_NUM: u32 = 2;
        let algorithm = given(algorithm)?;
        let number = match attribute {
            ID => 0,
            SPLITK_NUM => algorithm.parts as i32,
            _ => return Err(Status::NOT_SUPPORTED),
        };
        require_valid(size == size_of_val(&number))?;
        given(value)?.write(number.to_ne_bytes());
        if let Some(written) = written {
            written.write(size);
        }
        Ok(())
    }

    fn cublasLtMatmul(
        kernel: Option<&Kernel>, operation: Option<&Operation>, alpha: *const c_void,
        a: u64, of_a: Option<&Layout>, b: u64, of_b: Option<&Layout>, beta: *const c_void,
        c: u64, of_c: Option<&Layout>, d: u64, of_d: Option<&Layout>,
        algorithm: Option<&Algorithm>, workspace: u64, workspace_bytes: usize, stream: CUstream,
    ) {
        let kernel = kernel.ok_or(Status::NOT_INITIALIZED)?;
        let problem = Problem::new(given(operation)?, [of_a, of_b, of_c, of_d])?;
        let algorithm = algorithm.ok_or(Status::NOT_SUPPORTED)?;
        // SAFETY: the caller gave the factor in the host's memory, the only mode that can be set.
        let alpha = unsafe { read_factor(alpha, problem.operation) }?;
        // SAFETY: as for `alpha`.
        let beta = unsafe { read_factor(beta, problem.operation) }?;
        let addresses = [a, b, c, d];
        let arguments = Arguments { alpha, beta, addresses, workspace, workspace_bytes };
        for job in Job::all(&problem, algorithm, &arguments)? {
            kernel.launch(job, stream)?;
        }
        Ok(())
    }
}
