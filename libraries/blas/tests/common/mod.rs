//! What the tests on any driver and those on a real GPU share.

pub mod long_sums;

use cuda_blas::*;
use cuda_rs::half::{bf16, f16};
use cuda_rs::{Context, Device, DeviceBuffer, F8E4M3, F8E5M2, Stream};

pub trait Float: Element {
    fn of(value: f64) -> Self;
    fn get(self) -> f64;
}

macro_rules! floats {
    ($($type:ty: $of:expr, $get:expr;)*) => {$(
        impl Float for $type {
            fn of(value: f64) -> Self {
                $of(value as f32)
            }

            fn get(self) -> f64 {
                $get(self).into()
            }
        }
    )*};
}
floats! {
    f32: f32::from, f32::from;
    f64: f64::from, f64::from;
    f16: f16::from_f32, f16::to_f32;
    bf16: bf16::from_f32, bf16::to_f32;
    F8E4M3: F8E4M3::from_f32, F8E4M3::to_f32;
    F8E5M2: F8E5M2::from_f32, F8E5M2::to_f32;
}

pub fn open() -> Result<(Context, Stream, Blas)> {
    let gpu = Device::get(0)?.context()?;
    Ok((gpu.clone(), gpu.stream()?, Blas::new(&gpu)?))
}

/// A row-major or a column-major matrix with no gaps, whose elements are `value(row, column)`.
pub fn packed<T: Float>(
    stream: &Stream,
    layout: Layout,
    value: impl Fn(usize, usize) -> f32,
) -> Result<DeviceBuffer<T>> {
    let (rows, columns) = layout.shape();
    let is_row_major = layout == Layout::row_major(rows, columns);
    let element = |at| match is_row_major {
        true => value(at / columns, at % columns),
        false => value(at % rows, at / rows),
    };
    let host = Vec::from_iter((0..rows * columns).map(|at| T::of(element(at).into())));
    Ok(stream.upload(&host)?)
}

/// Says where a buffer first differs from the values, once these are rounded to its type.
pub fn difference<T: Float>(
    stream: &Stream,
    found: &DeviceBuffer<T>,
    expected: impl Fn(usize) -> f32,
) -> Result<Option<String>> {
    for (at, found) in stream.download(found)?.into_iter().enumerate() {
        let expected = T::of(expected(at).into()).get();
        if found.get() != expected {
            return Ok(Some(format!("element {at} is {}, not {expected}", found.get())));
        }
    }
    Ok(None)
}
