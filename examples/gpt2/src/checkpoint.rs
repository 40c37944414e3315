//! Reads the tensors of a model in Hugging Face's safetensors format.

use std::fs::File;
use std::io::{BufReader, Read};
use std::path::{Path, PathBuf};

use cuda_rs::{DeviceBuffer, Stream};
use serde_json::Value;

use crate::Result;
use crate::kernels::HEAD;

/// A model's sizes, from its `config.json`.
#[derive(Clone, Copy)]
pub struct Config {
    pub width: usize,
    pub layers: usize,
    pub vocabulary: usize,
    /// The most tokens in a sequence.
    pub positions: usize,
    /// The token with which the model ends a text.
    pub end_token: Option<u32>,
}

impl Config {
    fn new(json: &Value) -> Result<Self> {
        let number = |name: &str| u32::try_from(json[name].as_u64()?).ok();
        let size = |name: &str| number(name).unwrap_or(0) as usize;
        let width = size("n_embd");
        // A block has a thread for each column.
        if size("n_head") * HEAD != width || !(1..=1024).contains(&width) {
            return Err("the model is not a GPT-2 with heads of 64 and a width up to 1024".into());
        }
        Ok(Self {
            width,
            layers: size("n_layer"),
            vocabulary: size("vocab_size"),
            positions: size("n_positions"),
            end_token: number("eos_token_id"),
        })
    }
}

pub struct Checkpoint {
    pub config: Config,
    header: Value,
    /// Where the tensors start.
    start: u64,
    path: PathBuf,
    stream: Stream,
}

impl Checkpoint {
    pub fn open(stream: Stream, folder: &Path) -> Result<Self> {
        let open =
            |path: &Path| File::open(path).map_err(|why| format!("{}: {why}", path.display()));
        let config = open(&folder.join("config.json"))?;
        let path = folder.join("model.safetensors");
        let mut file = open(&path)?;
        let mut header_len = [0; 8];
        file.read_exact(&mut header_len)?;
        let header_len = u64::from_le_bytes(header_len);
        let header = serde_json::from_reader(BufReader::new(file).take(header_len))?;
        let config = Config::new(&serde_json::from_reader(config)?)?;
        Ok(Self { config, header, start: 8 + header_len, path, stream })
    }

    /// Loads a tensor of `f32`s, which must have this shape.
    pub fn tensor(&self, name: &str, shape: &[usize]) -> Result<DeviceBuffer<f32>> {
        let entry = self.header.get(name).unwrap_or(&self.header[format!("transformer.{name}")]);
        let is_right = entry["dtype"] == "F32" && entry["shape"] == Value::from(shape);
        let Some(offset) = entry["data_offsets"][0].as_u64().filter(|_| is_right) else {
            return Err(format!("the model has no F32 {name} of shape {shape:?}").into());
        };
        let buffer = self.stream.alloc(shape.iter().product())?;
        Ok(buffer.read_file(&self.stream, &self.path, self.start.saturating_add(offset))?)
    }
}
