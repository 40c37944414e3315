//! Products in graphs, and on several threads.

use std::thread;

use cuda_blas::*;
use cuda_rs::{Context, Device, DeviceBuffer, Stream};

use crate::common::open;

/// A long, thin product, for which cuBLASLt splits the sum and so needs a workspace.
fn long_product(
    blas: &Blas,
    stream: &Stream,
    x: &DeviceBuffer<f32>,
    bias: f32,
) -> Result<DeviceBuffer<f32>> {
    let layout = Layout::row_major(16, x.len() / 16);
    let bias = stream.alloc(16)?.fill(stream, bias)?;
    blas.matmul(
        stream,
        Product::new(Matrix::new(x, layout), Matrix::new(x, layout.transposed())).bias(&bias),
    )
}

#[test]
fn threads_share_a_plan_on_their_own_streams_and_in_graphs() -> Result<()> {
    let gpu = &Device::get(0)?.context()?;
    for blas in &[Blas::new(gpu)?, Blas::tuned(gpu)?] {
        share_a_plan(gpu, blas)?;
    }
    Ok(())
}

#[test]
fn one_graph_holds_a_product_and_a_launch_that_is_updated() -> Result<()> {
    const SET: &str = ".version 7.0
        .target sm_50
        .address_size 64
        .visible .entry set(.param .u64 x, .param .f32 value) {
            .reg .u64 %x, %offset;
            .reg .u32 %thread;
            .reg .f32 %value;
            ld.param.u64 %x, [x];
            ld.param.f32 %value, [value];
            mov.u32 %thread, %tid.x;
            mul.wide.u32 %offset, %thread, 4;
            add.u64 %x, %x, %offset;
            st.f32 [%x], %value;
            ret;
        }";
    let (gpu, stream, blas) = open()?;
    let set = gpu.load_ptx(SET)?.kernel::<(cuda_rs::InOut<f32>, f32)>("set")?;
    let config = cuda_rs::LaunchConfig::new(1, 16 * 64);
    let mut x = stream.zeros(16 * 64)?;
    let (mut graph, (product, node)) = gpu.record(|stream| -> Result<_> {
        // SAFETY: each thread writes its own element.
        unsafe { stream.launch(&set, config, (&mut x, 1.0)) }?;
        Ok((long_product(&blas, stream, &x, 0.5)?, stream.last_node(&set)?))
    })?;
    for value in [1.0, 2.0, 3.0] {
        // SAFETY: each thread of the launch writes its own element.
        unsafe { stream.replay(&mut graph) }?;
        graph.update(&node, config, (&mut x, value + 1.0))?;
        assert_eq!(stream.download(&product)?, [64.0 * value * value + 0.5; 256]);
    }
    Ok(())
}

fn share_a_plan(gpu: &Context, blas: &Blas) -> Result<()> {
    let work = |number: u8| -> Result<()> {
        let stream = gpu.stream()?;
        let value = f32::from(number);
        let x = stream.alloc(16 * 4096)?.fill(&stream, value)?;
        let (mut graph, recorded) = gpu.record(|stream| long_product(blas, stream, &x, value))?;
        let mut outputs = Vec::new();
        for _ in 0..20 {
            outputs.push(long_product(blas, &stream, &x, value)?);
            stream.run_graph(&mut graph)?;
            outputs.push(stream.upload(&recorded)?);
        }
        for output in outputs {
            assert_eq!(stream.download(&output)?, [4096.0 * value * value + value; 256]);
        }
        Ok(())
    };
    thread::scope(|scope| {
        let threads = [1, 2, 3, 4].map(|number| scope.spawn(move || work(number)));
        for thread in threads {
            thread.join().unwrap()?;
        }
        Ok(())
    })
}
