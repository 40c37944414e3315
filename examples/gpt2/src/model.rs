//! The weights, and one step of a batch. The step is plain serial code, which runs or is recorded.

use std::path::Path;

use cuda_blas::{Blas, Layout, Matrix, MatrixMut, Product};
use cuda_rs::{Context, DeviceBuffer, LaunchConfig, Stream};

use crate::checkpoint::Checkpoint;
use crate::kernels::{HEAD, Kernels, NO_TOKEN, WARPS};
use crate::{Config, Result, Sequences};

type Floats = DeviceBuffer<f32>;

/// The weights of a layer norm, or of a linear layer, whose matrix has a row for each output.
struct Affine {
    weight: Floats,
    bias: Floats,
}

struct Layer {
    norm_1: Affine,
    qkv: Affine,
    project: Affine,
    norm_2: Affine,
    up: Affine,
    down: Affine,
}

/// The weights and the kernels, which any number of engines share.
pub struct Model {
    config: Config,
    of_token: Floats,
    of_position: Floats,
    layers: Vec<Layer>,
    norm: Affine,
    kernels: Kernels,
    blas: Blas,
}

impl Model {
    /// Loads a folder with `config.json` and `model.safetensors`.
    pub fn load(gpu: &Context, folder: &Path) -> Result<Self> {
        let stream = gpu.stream()?;
        let file = Checkpoint::open(stream.clone(), folder)?;
        let Config { width, vocabulary, positions, .. } = file.config;
        let kernels = Kernels::compile(gpu, width)?;
        let norm = |name: &str| -> Result<Affine> {
            let weight = file.tensor(&format!("{name}.weight"), &[width])?;
            Ok(Affine { weight, bias: file.tensor(&format!("{name}.bias"), &[width])? })
        };
        // The file has a row for each input, with which cuBLASLt is slower for a small batch.
        let linear = |name: &str, inputs: usize, outputs: usize| -> Result<Affine> {
            let stored = file.tensor(&format!("{name}.weight"), &[inputs, outputs])?;
            let mut weight = stream.alloc_unspecified(stored.len())?;
            let per_row = LaunchConfig::new(inputs as u32, 256);
            stream.run(&kernels.transpose, per_row, (&stored, outputs as u32, &mut weight))?;
            Ok(Affine { weight, bias: file.tensor(&format!("{name}.bias"), &[outputs])? })
        };
        let layer = |index| -> Result<Layer> {
            Ok(Layer {
                norm_1: norm(&format!("h.{index}.ln_1"))?,
                qkv: linear(&format!("h.{index}.attn.c_attn"), width, 3 * width)?,
                project: linear(&format!("h.{index}.attn.c_proj"), width, width)?,
                norm_2: norm(&format!("h.{index}.ln_2"))?,
                up: linear(&format!("h.{index}.mlp.c_fc"), width, 4 * width)?,
                down: linear(&format!("h.{index}.mlp.c_proj"), 4 * width, width)?,
            })
        };
        Ok(Self {
            config: file.config,
            of_token: file.tensor("wte.weight", &[vocabulary, width])?,
            of_position: file.tensor("wpe.weight", &[positions, width])?,
            layers: (0..file.config.layers).map(layer).collect::<Result<_>>()?,
            norm: norm("ln_f")?,
            kernels,
            blas: Blas::tuned(gpu)?,
        })
    }

    pub fn config(&self) -> Config {
        self.config
    }

    /// Moves each sequence on by one token, and subtracts those that end from `running`.
    pub fn step(
        &self,
        stream: &Stream,
        batch: &mut Sequences,
        running: &mut DeviceBuffer<u32>,
    ) -> Result<()> {
        let logits = self.logits(stream, batch)?;
        let Sequences { limits, count, tokens, positions, steps_left, newest, .. } = batch;
        let vocabulary = self.config.vocabulary as u32;
        let blocks = vocabulary.div_ceil(1024);
        let mut best = stream.alloc_unspecified(*count * blocks as usize)?;
        let per_token = LaunchConfig::new((*count as u32, blocks), 1024);
        stream.run(&self.kernels.nominate, per_token, (&logits, vocabulary, &mut best))?;

        let end = limits.end_token.unwrap_or(NO_TOKEN);
        let capacity = limits.tokens as u32;
        let arguments =
            (&best, blocks, end, capacity, tokens, positions, steps_left, newest, running);
        Ok(stream.run(&self.kernels.advance, LaunchConfig::new(*count as u32, 32), arguments)?)
    }

    /// A row of logits for each sequence. Its current token's keys and values join the caches.
    fn logits(&self, stream: &Stream, batch: &mut Sequences) -> Result<Floats> {
        let Self { kernels, blas, .. } = self;
        let Config { width, vocabulary, .. } = self.config;
        let count = batch.count;
        let capacity = batch.limits.tokens as u32;
        let rows = Layout::row_major(count, width);
        let per_column = LaunchConfig::new(count as u32, width as u32);
        let per_head = LaunchConfig::new((count as u32, (width / HEAD) as u32), 32 * WARPS);
        let normalise = |norm: &Affine, x: &Floats| -> Result<Floats> {
            let mut y = stream.alloc_unspecified(x.len())?;
            stream.run(&kernels.layer_norm, per_column, (x, &norm.weight, &norm.bias, &mut y))?;
            Ok(y)
        };

        let positions = &batch.positions;
        let mut x = stream.alloc_unspecified(count * width)?;
        let arguments =
            (&batch.tokens, positions, capacity, &self.of_token, &self.of_position, &mut x);
        stream.run(&kernels.embed, per_column, arguments)?;

        for (layer, cache) in self.layers.iter().zip(&mut batch.caches) {
            let mut y = normalise(&layer.norm_1, &x)?;
            let qkv = blas.matmul(stream, layer.qkv.times(&y))?;
            stream.run(&kernels.attend, per_head, (&qkv, positions, capacity, cache, &mut y))?;
            let residual = MatrixMut::new(&mut x, rows);
            blas.matmul_into(stream, layer.project.times(&y).beta(1.0), residual)?;

            let y = normalise(&layer.norm_2, &x)?;
            let hidden = blas.matmul(stream, layer.up.times(&y).gelu())?;
            let residual = MatrixMut::new(&mut x, rows);
            blas.matmul_into(stream, layer.down.times(&hidden).beta(1.0), residual)?;
        }

        let y = normalise(&self.norm, &x)?;
        let words = Matrix::new(&self.of_token, Layout::column_major(width, vocabulary));
        Ok(blas.matmul(stream, Product::new(Matrix::new(&y, rows), words))?)
    }
}

impl Affine {
    /// Applies a linear layer to each row of `x`.
    fn times<'a>(&'a self, x: &'a Floats) -> Product<'a, f32, f32, f32> {
        let outputs = self.bias.len();
        let inputs = self.weight.len() / outputs;
        let x = Matrix::new(x, Layout::row_major(x.len() / inputs, inputs));
        let weight = Matrix::new(&self.weight, Layout::column_major(inputs, outputs));
        Product::new(x, weight).bias(&self.bias)
    }
}
