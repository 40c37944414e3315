//! The mistakes that the stand-in catches, and how it is found. The tests of `cuda-blas` check its
//! results.

use std::path::{Path, PathBuf};
use std::{env, fs};

use cuda_blas::{Blas, Layout, Matrix, Product};
use cuda_rs::{AsRaw, Code, Device, Stream};
use cuda_sim_control::{alone, call_count, live, observed};

const SUCCESS: u32 = 0;
const INVALID_VALUE: u32 = 7;
const NOT_SUPPORTED: u32 = 15;

/// The length of the vectors, whose sum is long enough to be split.
const TERMS: usize = 256;

type Outcome = Result<(), Box<dyn std::error::Error>>;

fn stand_in() -> PathBuf {
    let folder = env::var_os("CUDA_SIM_DIR").expect("this test needs `./x sim`");
    Path::new(&folder).join("libcublasLt.so.13")
}

/// Calls a function of the stand-in, whose arguments are all integers or addresses.
macro_rules! call {
    ($name:ident($($argument:expr),*)) => {{
        // SAFETY: `cuda-blas` keeps the library loaded. Each use below passes the function's own
        // arguments, each in a register or a stack slot of 64 bits, with valid host addresses.
        unsafe {
            let library = libloading::Library::new(cuda_blas::library().unwrap().path).unwrap();
            type Function = unsafe extern "C" fn($(call!(@word $argument)),*) -> u32;
            library.get::<Function>(stringify!($name).as_bytes()).unwrap()($($argument as usize),*)
        }
    }};
    (@word $argument:expr) => { usize };
}

/// Calls a function whose first parameter is a new object, and gives that object.
macro_rules! create {
    ($name:ident($($argument:expr),*)) => {{
        let mut object = 0usize;
        assert_eq!(call!($name(&raw mut object $(, $argument)*)), SUCCESS);
        object
    }};
}

/// Queues the `f32` product of a vector with itself as a C program would, and returns the status.
/// The workspace is an address and a size.
fn square(stream: &Stream, vector: u64, output: u64, workspace: (u64, usize)) -> u32 {
    let queue = || {
        let handle = create!(cublasLtCreate());
        let operation = create!(cublasLtMatmulDescCreate(68, 0));
        let row = create!(cublasLtMatrixLayoutCreate(0, 1, TERMS, 1));
        let column = create!(cublasLtMatrixLayoutCreate(0, TERMS, 1, TERMS));
        let one = create!(cublasLtMatrixLayoutCreate(0, 1, 1, 1));
        let preference = create!(cublasLtMatmulPreferenceCreate());
        let limit = 1024u64;
        let set = call!(cublasLtMatmulPreferenceSetAttribute(preference, 1, &raw const limit, 8));
        assert_eq!(set, SUCCESS);
        let mut proposal = [0u64; 12];
        let mut count = 0;
        let proposed = call!(cublasLtMatmulAlgoGetHeuristic(
            handle,
            operation,
            row,
            column,
            one,
            one,
            preference,
            1,
            &raw mut proposal,
            &raw mut count
        ));
        assert_eq!((proposed, count), (SUCCESS, 1));
        let alpha = 1.0f32;
        let beta = 0.0f32;
        call!(cublasLtMatmul(
            handle,
            operation,
            &raw const alpha,
            vector,
            row,
            vector,
            column,
            &raw const beta,
            output,
            one,
            output,
            one,
            &raw const proposal,
            workspace.0,
            workspace.1,
            stream.as_raw()
        ))
    };
    stream.context().with_current(queue).unwrap()
}

#[test]
fn a_long_sum_passes_through_a_workspace_that_must_fit() -> Outcome {
    let stream = Device::get(0)?.context()?.stream()?;
    let vector = stream.upload(&[2.0f32; TERMS])?;
    let output = stream.zeros::<f32>(1)?;
    let workspace = stream.zeros::<f32>(3)?;
    let with = |offset, size| {
        square(&stream, vector.address(), output.address(), (workspace.address() + offset, size))
    };
    assert_eq!(with(0, 4), NOT_SUPPORTED);
    assert_eq!(with(4, 8), INVALID_VALUE);
    assert_eq!(with(0, 8), SUCCESS);
    stream.synchronize()?;
    assert_eq!(stream.download(&workspace)?, [512.0, 512.0, 0.0]);
    assert_eq!(stream.download(&output)?, [1024.0]);
    Ok(())
}

#[test]
fn an_overrun_of_any_operand_is_a_fault() {
    for (short, words) in [("input", "read of 1024 bytes"), ("workspace", "write of 4 bytes")] {
        let child = observed(&[("SHORT", short)], || -> Outcome {
            let stream = Device::get(0)?.context()?.stream()?;
            let vector = stream.zeros::<f32>(TERMS - usize::from(short == "input"))?;
            let output = stream.zeros::<f32>(1)?;
            let workspace = stream.zeros::<f32>(2 - usize::from(short == "workspace"))?;
            let queued =
                square(&stream, vector.address(), output.address(), (workspace.address(), 8));
            assert_eq!(queued, SUCCESS);
            assert_eq!(stream.synchronize().unwrap_err().code(), Some(Code::ILLEGAL_ADDRESS));
            Ok(())
        });
        let Some(child) = child else { continue };
        let report = String::from_utf8_lossy(&child.stderr);
        assert!(child.status.success(), "{report}");
        for words in ["kernel cublasLtMatmul", words, "past the end"] {
            assert!(report.contains(words), "no {words:?} in {report}");
        }
    }
}

#[test]
fn what_cuda_blas_does_not_use_is_not_supported() {
    let mut object = 0usize;
    let complex = 4;
    assert_eq!(call!(cublasLtMatrixLayoutCreate(&raw mut object, complex, 1, 1, 1)), NOT_SUPPORTED);
    let operation = create!(cublasLtMatmulDescCreate(68, 0));
    let set = |attribute: u32, value: u32| {
        call!(cublasLtMatmulDescSetAttribute(operation, attribute, &raw const value, 4))
    };
    let [pointer_mode, epilogue] = [2, 7];
    let [relu, gradient_of_relu] = [2, 136];
    assert_eq!(set(epilogue, relu), SUCCESS);
    assert_eq!(set(epilogue, gradient_of_relu), NOT_SUPPORTED);
    assert_eq!(set(pointer_mode, 1), NOT_SUPPORTED);
}

#[test]
fn it_comes_before_the_copy_in_a_wheel_and_leaves_no_module() -> Outcome {
    let environment = Path::new(env!("CARGO_TARGET_TMPDIR")).join("environment-with-cublas");
    let wheel = environment.join("lib/python3.12/site-packages/nvidia/cu13/lib");
    fs::create_dir_all(&wheel)?;
    fs::copy(stand_in(), wheel.join("libcublasLt.so.13"))?;
    alone(&[("VIRTUAL_ENV", environment.to_str().unwrap())], || -> Outcome {
        assert_eq!(cuda_blas::library()?.path, stand_in());
        let gpu = Device::get(0)?.context()?;
        let stream = gpu.stream()?;
        let blas = Blas::new(&gpu)?;
        let ones = stream.upload(&[1.0f32; TERMS])?;
        let row = Layout::row_major(1, TERMS);
        let product = Product::new(Matrix::new(&ones, row), Matrix::new(&ones, row.transposed()));
        assert_eq!(stream.download(&blas.matmul::<_, _, f32>(&stream, product)?)?, [256.0]);
        assert_eq!(call_count(Some("cuLaunchKernel")), 2, "the sum was not split");
        drop(blas);
        assert_eq!(live("module"), 0);
        Ok(())
    });
    Ok(())
}
