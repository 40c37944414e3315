//! A decoder's loop: many small kernels for each token, replayed as one graph whose last launch is
//! told the token's position.

use std::time::Instant;

use cuda_rs::{Device, In, InOut, LaunchConfig, Program, Result, Source};

const KERNELS: &str = r#"
    extern "C" __global__ void layer(unsigned *state, unsigned weight) {
        state[threadIdx.x] = state[threadIdx.x] * weight + threadIdx.x;
    }
    extern "C" __global__ void emit(const unsigned *state, unsigned *tokens, unsigned position) {
        tokens[position] = state[position % 32] >> 16;
    }"#;
const LAYERS: u32 = 100;
const TOKENS: u32 = 50;

fn main() -> Result<()> {
    let gpu = Device::fastest()?.context()?;
    let module = gpu.compile(Program::new(Source::cuda(KERNELS)).checked())?;
    let stream = gpu.stream()?;
    let layer = module.checked_kernel::<(InOut<u32>, u32)>("layer")?;
    let emit = module.checked_kernel::<(In<u32>, InOut<u32>, u32)>("emit")?;
    let mut state = stream.upload(&[1; 32])?;
    let mut tokens = stream.zeros(TOKENS as usize)?;
    let warp = LaunchConfig::new(1, 32);
    let one = LaunchConfig::new(1, 1);

    let (mut step, last) = gpu.record(|stream| {
        for index in 0..LAYERS {
            stream.run(&layer, warp, (&mut state, 2 * index + 3))?;
        }
        stream.run(&emit, one, (&state, &mut tokens, 0))?;
        stream.last_node(&emit)
    })?;

    let start = Instant::now();
    for position in 0..TOKENS {
        step.update(&last, one, (&state, &mut tokens, position))?;
        stream.run_graph(&mut step)?;
    }
    let tokens = stream.download(&tokens)?;
    println!("{TOKENS} tokens of {LAYERS} layers, {:.1?} each", start.elapsed() / TOKENS);

    for (position, token) in (0..).zip(tokens) {
        let weights = (0..LAYERS).cycle().take(((position + 1) * LAYERS) as usize);
        let state = weights
            .fold(1u32, |x, index| x.wrapping_mul(2 * index + 3).wrapping_add(position % 32));
        assert_eq!(token, state >> 16, "at position {position}");
    }
    Ok(())
}
