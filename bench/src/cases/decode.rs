//! The time for each token of GPT-2 (124M): for one request, and for eight at once. Every trial
//! must give the tokens that `transformers` gives.
//!
//! The weights are those in the folder `GPT2_FOLDER`, or else seeded random ones.

use std::cell::RefCell;
use std::collections::BTreeSet;
use std::{env, thread};

use gpt2::{Model, Request};

use crate::api::OURS;
use crate::python::Python;
use crate::timing::{Contender, Times, Trial, compare_times, time};
use crate::{Bench, Result};

pub const GRAPH: &str = "pytorch-graph";
pub const THREADS: &str = "threads";

const PROMPT: [u32; 8] = [464, 2068, 7586, 21831, 18045, 625, 262, 16931];
const TOKENS: usize = 120;

/// Has each request decode `TOKENS` tokens, and returns it with those.
type Driver<'a> = &'a dyn Fn(Vec<Request>) -> Result<Vec<(Request, Vec<u32>)>>;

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
    let (model, python) = (Model::load(&bench.gpu, folder.as_ref())?, &RefCell::new(python));

    let runtime = tokio::runtime::Builder::new_multi_thread().worker_threads(8).build()?;
    let in_tasks: Driver = &|requests| {
        let tasks = Vec::from_iter(requests.into_iter().map(|it| runtime.spawn(decode_async(it))));
        tasks.into_iter().map(|task| runtime.block_on(task)?).collect()
    };
    let in_threads: Driver = &|requests| {
        let threads = Vec::from_iter(requests.into_iter().map(|it| thread::spawn(|| decode(it))));
        threads.into_iter().map(|thread| thread.join().map_err(|_| "a thread panicked")?).collect()
    };
    let in_turn: Driver = &|requests| requests.into_iter().map(decode).collect();

    let (model, expected) = (&model, &expected);
    let ours =
        |name, count, driver| Contender::new(name, move || trials(model, count, driver, expected));
    let theirs = |name, request: &'static str| {
        Contender::new(name, move || Ok(move || Ok([python.borrow_mut().ask(request)?.parse()?])))
    };
    let one =
        [ours(OURS, 1, in_turn), theirs(GRAPH, "graph 1"), theirs("pytorch-eager", "eager 1")];
    let eight = [ours(OURS, 8, in_tasks), ours(THREADS, 8, in_threads), theirs(GRAPH, "graph 8")];
    let plan = bench.plan(1, 5);
    Ok([compare_times(plan, &one)?, compare_times(plan, &eight)?].concat())
}

fn decode(mut request: Request) -> Result<(Request, Vec<u32>)> {
    let tokens = (0..TOKENS).map(|_| request.next_token()).collect::<Result<_>>()?;
    Ok((request, tokens))
}

async fn decode_async(mut request: Request) -> Result<(Request, Vec<u32>)> {
    let mut tokens = Vec::new();
    while tokens.len() < TOKENS {
        tokens.extend(request.next_token_async()?.await?);
    }
    Ok((request, tokens))
}

fn trials(model: &Model, count: usize, driver: Driver, expected: &[u32]) -> Result<impl Trial<1>> {
    let mut requests = (0..count).map(|_| Request::new(model)).collect::<Result<Vec<_>>>()?;
    Ok(move || {
        requests.iter_mut().try_for_each(|request| request.start(&PROMPT))?;
        requests.iter().try_for_each(Request::synchronize)?;
        let mut results = Vec::new();
        let all = time(1, |_| driver(std::mem::take(&mut requests)).map(|it| results = it))?;
        for (request, tokens) in results {
            ensure!(tokens == expected, "the tokens are {tokens:?}, not {expected:?}");
            requests.push(request);
        }
        Ok([all / (TOKENS * count) as f64])
    })
}
