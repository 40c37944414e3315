//! The time for each token of GPT-2 (124M): for one request, with the host or the device in charge
//! of its loop, and for eight at once. Every trial must give the tokens that `transformers` gives.
//!
//! The weights are those in the folder `GPT2_FOLDER`, or else seeded random ones.
#![forbid(unsafe_code)]

use std::cell::RefCell;
use std::collections::BTreeSet;
use std::{env, thread};

use cuda_rs::attribute::{MEMORY_BUS_BITS, MEMORY_CLOCK_KHZ};
use gpt2::{Config, Engine, Limits, Model, Sequences};

use crate::api::OURS;
use crate::python::Python;
use crate::timing::{Contender, Times, Trial, compare_times, time};
use crate::{Bench, Result};

pub const GRAPH: &str = "pytorch-graph";
pub const THREADS: &str = "threads";
const DEVICE_LOOP: &str = "device-loop";

const PROMPT: [u32; 8] = [464, 2068, 7586, 21831, 18045, 625, 262, 16931];
const TOKENS: usize = 120;
const ONE_SEQUENCE: Limits =
    Limits { sequences: 1, tokens: PROMPT.len() + TOKENS, end_token: None };

/// This many batch sizes together may hold [`MOST_MEMORY`] times the largest one's temporaries.
const BATCH_SIZES: usize = 32;
const MOST_MEMORY: f64 = 1.2;

/// An engine, and the `TOKENS` tokens that it has decoded.
type Decoded = (Engine, Vec<u32>);

/// Has each engine decode its sequence.
type Driver<'a> = &'a dyn Fn(Vec<Engine>) -> Result<Vec<Decoded>>;

pub fn measure(bench: &Bench) -> Result<Vec<Times>> {
    let temporary = tempfile::tempdir()?;
    let folder = env::var("GPT2_FOLDER").unwrap_or_else(|_| temporary.path().display().to_string());
    let numbers = Vec::from_iter([TOKENS as u32].iter().chain(&PROMPT).map(u32::to_string));
    let args = Vec::from_iter([&folder].into_iter().chain(&numbers).map(String::as_str));
    let program = include_str!("../../python/decode.py");
    let Some(mut python) = Python::start(program, &["torch", "transformers"], &args)? else {
        return Ok(Vec::new());
    };
    let expected: Vec<u32> = python
        .ask("reference")?
        .split(' ')
        .map(str::parse)
        .collect::<std::result::Result<_, _>>()?;
    ensure!(
        BTreeSet::from_iter(&expected).len() > 8,
        "the model repeats itself, so little is checked"
    );
    let model = &Model::load(&bench.gpu, folder.as_ref())?;
    let python = &RefCell::new(python);

    let runtime = tokio::runtime::Builder::new_multi_thread().worker_threads(8).build()?;
    let in_tasks: Driver = &|engines| {
        let spawn = |engine| runtime.spawn(decode_async(engine));
        let tasks = Vec::from_iter(engines.into_iter().map(spawn));
        tasks.into_iter().map(|task| runtime.block_on(task)?).collect()
    };
    let in_threads: Driver = &|engines| {
        let spawn = |engine| thread::spawn(|| decode(engine));
        let threads = Vec::from_iter(engines.into_iter().map(spawn));
        threads.into_iter().map(|thread| thread.join().map_err(|_| "a thread panicked")?).collect()
    };
    let in_turn: Driver = &|engines| engines.into_iter().map(decode).collect();
    let on_device: Driver = &|engines| engines.into_iter().map(decode_on_device).collect();

    let expected = &expected;
    let ours = |name, count, driver| {
        Contender::new(name, move || trials(bench, model, count, driver, expected))
    };
    let theirs = |name, request: &'static str| {
        Contender::new(name, move || Ok(move || Ok([python.borrow_mut().ask(request)?.parse()?])))
    };
    let one = [
        ours(OURS, 1, in_turn),
        ours(DEVICE_LOOP, 1, on_device),
        theirs(GRAPH, "graph 1"),
        theirs("pytorch-eager", "eager 1"),
    ];
    let eight = [ours(OURS, 8, in_tasks), ours(THREADS, 8, in_threads), theirs(GRAPH, "graph 8")];
    let plan = bench.plan(1, 5);
    let [mut of_one] = compare_times(plan, &one)?;
    let [of_eight] = compare_times(plan, &eight)?;
    report_bandwidth(bench, model.config(), &of_one)?;
    report_memory(bench, model)?;

    let (_, of_device_loop) = of_one.remove(1);
    let of_loop = vec![(OURS, of_device_loop), of_one[1]];
    Ok(vec![of_one, of_loop, of_eight])
}

fn decode(mut engine: Engine) -> Result<Decoded> {
    let mut tokens = Vec::new();
    for _ in 0..TOKENS {
        tokens.extend(engine.step()?[0]);
    }
    Ok((engine, tokens))
}

async fn decode_async(mut engine: Engine) -> Result<Decoded> {
    let mut tokens = Vec::new();
    for _ in 0..TOKENS {
        tokens.extend(engine.step_async().await?[0]);
    }
    Ok((engine, tokens))
}

fn decode_on_device(mut engine: Engine) -> Result<Decoded> {
    let tokens = engine.finish()?[0].split_off(PROMPT.len());
    Ok((engine, tokens))
}

fn trials(
    bench: &Bench,
    model: &Model,
    count: usize,
    driver: Driver,
    expected: &[u32],
) -> Result<impl Trial<1>> {
    let engines = (0..count).map(|_| Engine::new(&bench.gpu, model, ONE_SEQUENCE));
    let mut engines = engines.collect::<Result<Vec<_>>>()?;
    Ok(move || {
        for engine in &mut engines {
            engine.start(&[&PROMPT])?;
            for _ in 1..PROMPT.len() {
                engine.step()?;
            }
        }
        let mut results = Vec::new();
        let all = time(1, |_| {
            results = driver(std::mem::take(&mut engines))?;
            Ok(())
        })?;
        for (engine, tokens) in results {
            ensure!(tokens == expected, "the tokens are {tokens:?}, not {expected:?}");
            engines.push(engine);
        }
        Ok([all / (TOKENS * count) as f64])
    })
}

/// The bytes of weights and of cached keys and values that an average timed step must read.
fn bytes_per_token(Config { width, layers, vocabulary, .. }: Config) -> f64 {
    // A layer's four matrices, their biases, and the weights and biases of its two norms.
    let of_layer = 12 * width * width + 9 * width + 4 * width;
    // The output's matrix, the last norm, and a row of each embedding.
    let weights = layers * of_layer + vocabulary * width + 2 * width + 2 * width;
    let positions = PROMPT.len() as f64 + (TOKENS - 1) as f64 / 2.0;
    (weights as f64 + positions * (layers * 2 * width) as f64) * size_of::<f32>() as f64
}

/// Prints the share of the memory's peak bandwidth that each contender reaches.
fn report_bandwidth(bench: &Bench, config: Config, times: &Times) -> Result<()> {
    let device = bench.gpu.device();
    let cycles_per_nanosecond = f64::from(device.attribute(MEMORY_CLOCK_KHZ)?) / 1e6;
    // The bus carries data on both edges of its clock. A byte for each nanosecond is 1 GB/s.
    let peak = 2.0 * cycles_per_nanosecond * f64::from(device.attribute(MEMORY_BUS_BITS)?) / 8.0;
    let bytes = bytes_per_token(config);
    let shares = times
        .iter()
        .map(|(name, times)| format!("{name} {:.1}%", 100.0 * bytes / times.median / peak));
    let shares = Vec::from_iter(shares).join(", ");
    eprintln!(
        "decode: {:.0} MB for each token; of the peak of {peak:.0} GB/s: {shares}",
        bytes / 1e6
    );
    Ok(())
}

/// Prints the memory that the graphs of all batch sizes share, beside what the largest holds alone.
/// Both grow in the driver's steps, so it also prints what the largest one's buffers take of that.
fn report_memory(bench: &Bench, model: &Model) -> Result<()> {
    let limits = Limits { sequences: BATCH_SIZES, ..ONE_SEQUENCE };
    let stream = bench.gpu.stream()?;
    let mut batch = Sequences::new(&stream, model.config(), limits)?;
    let mut running = stream.zeros(1)?;
    let alone = bench.gpu.graph_memory()?;
    let (largest, ()) = alone.record(|stream| model.step(stream, &mut batch, &mut running))?;
    let all = Engine::new(&bench.gpu, model, limits)?.temporary_bytes();

    let ratio = all as f64 / alone.bytes() as f64;
    let verdict = if ratio <= MOST_MEMORY { "met" } else { "MISSED" };
    let [all, alone, used] =
        [all, alone.bytes(), largest.temporary_bytes()].map(|bytes| bytes as f64 / 1e6);
    eprintln!(
        "decode: {BATCH_SIZES} batch sizes hold {all:.2} MB; the largest alone holds {alone:.2} MB \
         and uses {used:.2} MB: {ratio:.2}× as much, ≤ {MOST_MEMORY}× {verdict}"
    );
    Ok(())
}
