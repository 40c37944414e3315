//! Continues a sequence of token ids with GPT-2: `bench/cargo run --example gpt2 FOLDER ID...`.

#[path = "../src/gpt2/mod.rs"]
#[allow(dead_code, reason = "the benchmark uses the rest")]
mod gpt2;

fn main() -> Result<(), Box<dyn std::error::Error + Send + Sync>> {
    let mut args = std::env::args().skip(1);
    let folder = args.next().ok_or("usage: gpt2 FOLDER ID...")?;
    let prompt = args.map(|id| id.parse()).collect::<Result<Vec<u32>, _>>()?;
    let model = gpt2::Model::load(&cuda_rs::Device::fastest()?.context()?, folder.as_ref())?;
    let mut request = gpt2::Request::new(&model)?;
    request.start(&prompt)?;
    (0..32).try_for_each(|_| request.next().map(|token| println!("{token}")))
}
