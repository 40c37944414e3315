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
fn products_side_by_side_and_in_a_condition_give_the_bits_of_a_run() -> Result<()> {
    let (gpu, stream, blas) = open()?;
    let flag = stream.upload(&[1])?;
    let mut random = fastrand::Rng::with_seed(1);
    let mut inputs = Vec::new();
    for _ in 0..12 {
        let values = Vec::from_iter((0..16 * 16_384).map(|_| random.f32() - 0.5));
        inputs.push(stream.upload(&values)?);
    }
    let step = |stream: &Stream| -> Result<Vec<DeviceBuffer<f32>>> {
        // This raises the graph's memory enough for each product to get a workspace of its own.
        drop(stream.alloc::<u8>(64 << 20)?);
        let products = inputs.iter().map(|x| long_product(&blas, stream, x, 0.5));
        let mut outputs = Result::<Vec<_>>::from_iter(products)?;
        stream.run_if(&flag, |stream| -> Result<()> {
            let product = long_product(&blas, stream, &inputs[0], 2.0)?;
            Ok(stream.copy(&product, &mut outputs[0])?)
        })?;
        Ok(outputs)
    };
    let expected = step(&stream)?;
    let (mut graph, outputs) = gpu.record(step)?;
    drop(blas);
    for _ in 0..3 {
        stream.run_graph(&mut graph)?;
        for (output, expected) in outputs.iter().zip(&expected) {
            assert_eq!(stream.download(output)?, stream.download(expected)?);
        }
    }
    Ok(())
}

#[test]
fn a_loop_whose_product_has_another_factor_in_each_round_is_refused() -> Result<()> {
    let (gpu, stream, blas) = open()?;
    let mut flag = stream.zeros::<u32>(1)?;
    let x = stream.zeros::<f32>(4)?;
    let square = Matrix::new(&x, Layout::row_major(2, 2));
    let mut alpha = 1.0;
    let recorded = gpu.record(|stream| {
        stream.repeat_while(&mut flag, |stream, _| {
            alpha *= 0.5;
            blas.matmul(stream, Product::<f32, f32, f32>::new(square, square).alpha(alpha))
                .map(drop)
        })
    });
    assert!(recorded.unwrap_err().to_string().contains("different work at each call"));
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
