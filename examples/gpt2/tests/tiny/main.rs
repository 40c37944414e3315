//! Holds the engine against the host's tokens for a tiny model, on a GPU or on the simulator.
#![forbid(unsafe_code)]

mod reference;

use std::collections::BTreeSet;
use std::path::Path;
use std::sync::LazyLock;

use cuda_rs::{Context, Device};
use gpt2::{Engine, Limits, Model, Result, Sequences};
use reference::Reference;

const PROMPTS: [&[u32]; 3] = [&[5, 1200], &[77], &[1499, 0, 310, 42]];

/// The tests share it, so that the kernels are compiled once.
struct Tiny {
    gpu: Context,
    model: Model,
    reference: Reference,
}

static TINY: LazyLock<Tiny> = LazyLock::new(|| {
    let reference = Reference::new();
    let folder = Path::new(env!("CARGO_TARGET_TMPDIR")).join("tiny-gpt2");
    reference.write(&folder).unwrap();
    let gpu = Device::get(0).unwrap().context().unwrap();
    let model = Model::load(&gpu, &folder).unwrap();
    Tiny { gpu, model, reference }
});

fn engine(sequences: usize, tokens: usize, end_token: Option<u32>) -> Result<Engine> {
    Engine::new(&TINY.gpu, &TINY.model, Limits { sequences, tokens, end_token })
}

#[test]
fn replays_give_the_hosts_tokens_beyond_one_position_for_each_warp() -> Result<()> {
    let expected = TINY.reference.continue_to(PROMPTS[0], 44);
    assert!(BTreeSet::from_iter(&expected).len() > 16, "the model repeats itself: {expected:?}");
    let mut engine = engine(1, expected.len(), None)?;
    engine.start(&PROMPTS[..1])?;
    for &token in &expected[1..] {
        assert_eq!(engine.step()?, [Some(token)]);
    }
    assert_eq!(engine.step()?, [None]);
    Ok(())
}

#[test]
fn the_step_gives_the_same_tokens_with_no_graph() -> Result<()> {
    let Tiny { gpu, model, reference } = &*TINY;
    let stream = gpu.stream()?;
    let limits = Limits { sequences: 2, tokens: 6, end_token: None };
    let mut batch = Sequences::new(&stream, model.config(), limits)?;
    batch.start(&stream, &PROMPTS[..2])?;
    let mut running = stream.upload(&[2])?;
    stream.repeat_while(&mut running, |stream, running| model.step(stream, &mut batch, running))?;
    let expected = [0, 1].map(|index| reference.continue_to(PROMPTS[index], 6));
    assert_eq!(batch.download(&stream)?, expected);
    Ok(())
}

#[test]
fn batches_of_each_size_give_the_tokens_of_single_sequences() -> Result<()> {
    let expected = PROMPTS.map(|prompt| TINY.reference.continue_to(prompt, 7));
    let mut engine = engine(3, 7, None)?;
    for first in [0, 2, 1] {
        engine.start(&PROMPTS[first..])?;
        engine.step()?;
        assert_eq!(engine.finish()?, expected[first..]);
    }
    Ok(())
}

#[test]
fn the_devices_loop_ends_each_sequence_at_a_picked_end_token() -> Result<()> {
    let short = TINY.reference.continue_to(PROMPTS[0], 5);
    let end_token = short[4];
    // An end token in a prompt ends nothing.
    let prompt = [9, end_token, 3];
    let long = TINY.reference.continue_to(&prompt, 8);
    assert!(!short[..4].contains(&end_token) && !long[3..].contains(&end_token));

    let mut engine = engine(2, 8, Some(end_token))?;
    engine.start(&[PROMPTS[0], &prompt])?;
    assert_eq!(engine.finish()?, [&short[..], &long]);
    engine.start(&PROMPTS[..1])?;
    assert_eq!(engine.finish()?, [short]);
    Ok(())
}

#[test]
fn thirty_two_batch_sizes_hold_little_more_memory_than_the_largest() -> Result<()> {
    let Tiny { gpu, model, .. } = &*TINY;
    let stream = gpu.stream()?;
    let limits = Limits { sequences: 32, tokens: 2, end_token: None };
    let mut batch = Sequences::new(&stream, model.config(), limits)?;
    let mut running = stream.zeros(1)?;
    let alone = gpu.graph_memory()?;
    let _largest = alone.record(|stream| model.step(stream, &mut batch, &mut running))?;
    let all = Engine::new(gpu, model, limits)?.temporary_bytes();
    assert!(all as f64 <= 1.2 * alone.bytes() as f64, "{all} against {}", alone.bytes());
    Ok(())
}

#[test]
fn a_bad_batch_is_refused() -> Result<()> {
    assert!(engine(1, 49, None).is_err());
    let mut engine = engine(1, 3, None)?;
    for prompts in [&[][..], &PROMPTS[..2], &[&[]], &[&[1, 2, 3]], &[&[1500]]] {
        assert!(engine.start(prompts).is_err(), "{prompts:?}");
    }
    Ok(())
}
