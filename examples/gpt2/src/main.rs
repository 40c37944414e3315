//! Continues prompts with GPT-2, as one batch: `gpt2 FOLDER LENGTH PROMPT...`.
#![forbid(unsafe_code)]

use cuda_rs::Device;
use gpt2::{Engine, Limits, Model, Result};

const USAGE: &str = "usage: gpt2 FOLDER LENGTH PROMPT...
A prompt is token ids with commas between them. It is continued to LENGTH tokens, or to its end.";

fn main() -> Result<()> {
    let arguments = Vec::from_iter(std::env::args().skip(1));
    let [folder, length, prompts @ ..] = &arguments[..] else {
        eprintln!("{USAGE}");
        std::process::exit(2);
    };
    let tokens = length.parse()?;
    let parse = |prompt: &String| prompt.split(',').map(|id| Ok(id.parse()?)).collect();
    let prompts: Vec<Vec<u32>> = prompts.iter().map(parse).collect::<Result<_>>()?;

    let gpu = Device::fastest()?.context()?;
    let model = Model::load(&gpu, folder.as_ref())?;
    let limits = Limits { sequences: prompts.len(), tokens, end_token: model.config().end_token };
    let mut engine = Engine::new(&gpu, &model, limits)?;
    engine.start(&Vec::from_iter(prompts.iter().map(Vec::as_slice)))?;
    for sequence in engine.finish()? {
        println!("{}", Vec::from_iter(sequence.iter().map(u32::to_string)).join(","));
    }
    Ok(())
}
