//! Reads the tensors of a model in Hugging Face's safetensors format.

use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};

use cuda_rs::{DeviceBuffer, Stream};
use serde_json::Value;

use super::Result;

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
        let open = |path: &Path| File::open(path).map_err(|it| format!("{}: {it}", path.display()));
        let (config, path) = (open(&folder.join("config.json"))?, folder.join("model.safetensors"));
        let (mut file, mut len) = (open(&path)?, [0; 8]);
        file.read_exact(&mut len)?;
        let len = u64::from_le_bytes(len);
        let header = serde_json::from_reader(std::io::BufReader::new(file).take(len))?;
        Ok(Self { config: serde_json::from_reader(config)?, header, start: 8 + len, path, stream })
    }

    /// Loads a tensor of `f32`s, which must have this shape.
    pub fn tensor(&self, name: &str, shape: &[usize]) -> Result<DeviceBuffer<f32>> {
        let entry = self.header.get(name).unwrap_or(&self.header[format!("transformer.{name}")]);
        let is_right = entry["dtype"] == "F32" && entry["shape"] == Value::from(shape);
        let offset = entry["data_offsets"][0].as_u64().filter(|_| is_right);
        let offset =
            offset.ok_or_else(|| format!("the model has no F32 {name} of shape {shape:?}"))?;
        let buffer = self.stream.alloc(shape.iter().product())?;
        Ok(buffer.read_file(&self.stream, &self.path, self.start.saturating_add(offset))?)
    }
}
