//! Continues a sequence of token ids with GPT-2: `gpt2 FOLDER ID...`.

use cuda_rs::Device;
use gpt2::{Model, Request, Result};

fn main() -> Result<()> {
    let mut args = std::env::args().skip(1);
    let folder = args.next().ok_or("usage: gpt2 FOLDER ID...")?;
    let prompt = args.map(|id| id.parse()).collect::<std::result::Result<Vec<u32>, _>>()?;

    let gpu = Device::fastest()?.context()?;
    let model = Model::load(&gpu, folder.as_ref())?;
    let mut request = Request::new(&model)?;
    request.start(&prompt)?;
    for _ in 0..32 {
        println!("{}", request.next_token()?);
    }
    Ok(())
}
