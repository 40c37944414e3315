//! The precision of sums, and where they are rounded.

use std::process::Command;

use cuda_blas::*;
use cuda_rs::half::{bf16, f16};

use crate::common::long_sums::{self, ORDERS};
use crate::common::{Float, open, packed};

#[test]
fn halves_of_a_sum_that_overflow_f16_cancel() -> Result<()> {
    let (gpu, stream, blas) = open()?;
    let of_a = Layout::row_major(16, 1030);
    let of_b = Layout::row_major(1030, 16);
    let a = packed::<f16>(&stream, of_a, |_, at| if at < 515 { 64.0 } else { -64.0 })?;
    let b = packed::<f16>(&stream, of_b, |_, _| 64.0)?;
    for blas in [blas, Blas::tuned(&gpu)?] {
        for of_b in ORDERS.map(|order| order(1030, 16)) {
            let product = Product::new(Matrix::new(&a, of_a), Matrix::new(&b, of_b));
            let output = blas.matmul::<_, _, f16>(&stream, product)?;
            assert_eq!(stream.download(&output)?, [f16::ZERO; 256]);
        }
    }
    Ok(())
}

#[test]
fn whole_and_split_sums_are_rounded_once() -> Result<()> {
    let shapes = [(1, 8), (3, 5)];
    let lengths = [63, 1030];
    long_sums::are_rounded_once::<f16>(Blas::new, &shapes, &lengths)?;
    long_sums::are_rounded_once::<bf16>(Blas::tuned, &shapes, &lengths)?;
    long_sums::are_rounded_once::<f32>(Blas::new, &shapes, &lengths)
}

/// cuBLASLt splits this sum, and would round it to infinity before it added the bias.
#[test]
fn a_bias_brings_a_sum_back_into_range_in_a_graph() -> Result<()> {
    let (gpu, stream, blas) = open()?;
    let layout = Layout::row_major(16, 1030);
    let eights = packed::<f16>(&stream, layout, |_, _| 8.0)?;
    let bias = stream.upload(&[f16::of(-64000.0); 16])?;
    let a = Matrix::new(&eights, layout);
    let b = Matrix::new(&eights, layout.transposed());
    let product = Product::<_, _, f16>::new(a, b).bias(&bias);
    let (mut graph, recorded) = gpu.record(|stream| blas.matmul(stream, product))?;
    stream.run_graph(&mut graph)?;
    assert_eq!(stream.download(&recorded)?, [f16::of(1920.0); 256]);
    Ok(())
}

#[test]
fn only_tf32_rounds_the_inputs() -> Result<()> {
    let (_, stream, blas) = open()?;
    let value = 1.0 + 1.0 / 4096.0;
    let a = stream.upload(&[value; 256 * 256])?;
    let ones = stream.upload(&[1.0f32; 256 * 256])?;
    let layout = Layout::row_major(256, 256);
    let product = Product::new(Matrix::new(&a, layout), Matrix::new(&ones, layout));
    assert_eq!(stream.download(&blas.matmul(&stream, product)?)?[0], 256.0 * value);
    assert_eq!(stream.download(&blas.matmul(&stream, product.tf32())?)?[0], 256.0);
    Ok(())
}

#[test]
fn the_environment_cannot_force_tf32() {
    let child = Command::new(std::env::current_exe().unwrap())
        .args(["--exact", "precision::only_tf32_rounds_the_inputs", "layouts::single"])
        .env("NVIDIA_TF32_OVERRIDE", "1")
        .output()
        .unwrap();
    let report = String::from_utf8_lossy(&child.stdout);
    assert!(report.contains("2 passed"), "{report}");
}
