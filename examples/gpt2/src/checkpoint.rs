//! Reads the tensors of a model in Hugging Face's safetensors format.

use std::fs::File;
use std::io::{BufReader, Read};
use std::path::{Path, PathBuf};

use cuda_rs::{DeviceBuffer, Stream};
use serde_json::Value;

use crate::Result;

pub struct Checkpoint {
    pub config: Value,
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
        let config = serde_json::from_reader(config)?;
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
