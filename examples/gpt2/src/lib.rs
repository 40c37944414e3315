//! Greedy decoding with GPT-2: four kernels of ours, `cuda-blas`, and one step that is recorded.

mod checkpoint;

use std::path::Path;

use checkpoint::Checkpoint;
use cuda_blas::{Blas, Layout, Matrix, MatrixMut, Product};
use cuda_rs::{
    Context, DeviceBuffer, Download, Graph, In, InOut, Kernel, LaunchConfig, Out, Source, Stream,
};

/// An error is one of `cuda-rs`, of `cuda-blas` or of the model's files.
pub type Result<T> = std::result::Result<T, Box<dyn std::error::Error + Send + Sync>>;
type Floats = DeviceBuffer<f32>;

/// As in `gpt2.cu`.
const HEAD: usize = 64;
const MAX_POSITIONS: usize = 1024;

/// The weights of a layer norm, or of a linear layer, whose matrix has a row for each input.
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

/// The weights and the kernels, which any number of requests share.
#[allow(clippy::type_complexity, reason = "a kernel's type lists its parameters")]
pub struct Model {
    width: usize,
    vocabulary: usize,
    of_token: Floats,
    of_position: Floats,
    layers: Vec<Layer>,
    norm: Affine,
    blas: Blas,
    embed: Kernel<(In<u32>, In<u32>, In<f32>, In<f32>, Out<f32>)>,
    layer_norm: Kernel<(In<f32>, In<f32>, In<f32>, Out<f32>)>,
    attend: Kernel<(In<f32>, In<u32>, InOut<f32>, Out<f32>)>,
    pick: Kernel<(In<f32>, u32, Out<u32>, InOut<u32>)>,
    gpu: Context,
}

/// What a request keeps on the device, so that every step is the same work.
struct State {
    token: DeviceBuffer<u32>,
    position: DeviceBuffer<u32>,
    /// The keys and values of each layer.
    caches: Vec<Floats>,
}

impl Model {
    /// Loads a folder with `config.json` and `model.safetensors`.
    pub fn load(gpu: &Context, folder: &Path) -> Result<Self> {
        let file = Checkpoint::open(gpu.stream()?, folder)?;
        let size = |name: &str| file.config[name].as_u64().unwrap_or(0) as usize;
        let width = size("n_embd");
        let vocabulary = size("vocab_size");
        let has_known_heads = size("n_head") == width / HEAD && width % HEAD == 0;
        let has_known_sizes = (1..=1024).contains(&width) && (1..1 << 20).contains(&vocabulary);
        if !has_known_heads || !has_known_sizes {
            let supported = "a GPT-2 with heads of 64 and a width of at most 1024";
            return Err(format!("the model is not {supported}").into());
        }
        let affine = |name: &str, shape: &[usize]| -> Result<Affine> {
            let weight = file.tensor(&format!("{name}.weight"), shape)?;
            let bias = file.tensor(&format!("{name}.bias"), &shape[shape.len() - 1..])?;
            Ok(Affine { weight, bias })
        };
        let layer = |index| -> Result<Layer> {
            let part = |name, shape: &[usize]| affine(&format!("h.{index}.{name}"), shape);
            Ok(Layer {
                norm_1: part("ln_1", &[width])?,
                qkv: part("attn.c_attn", &[width, 3 * width])?,
                project: part("attn.c_proj", &[width, width])?,
                norm_2: part("ln_2", &[width])?,
                up: part("mlp.c_fc", &[width, 4 * width])?,
                down: part("mlp.c_proj", &[4 * width, width])?,
            })
        };
        let source = Source::cuda(include_str!("gpt2.cu")).define("WIDTH", width);
        let module = gpu.compile(source)?;
        Ok(Self {
            width,
            vocabulary,
            of_token: file.tensor("wte.weight", &[vocabulary, width])?,
            of_position: file.tensor("wpe.weight", &[MAX_POSITIONS, width])?,
            layers: (0..size("n_layer")).map(layer).collect::<Result<_>>()?,
            norm: affine("ln_f", &[width])?,
            blas: Blas::tuned(gpu)?,
            embed: module.kernel("embed")?,
            layer_norm: module.kernel("layer_norm")?,
            attend: module.kernel("attend")?,
            pick: module.kernel("pick")?,
            gpu: gpu.clone(),
        })
    }

    /// Replaces the state's token with the next one.
    ///
    /// # Safety
    ///
    /// Whenever this work runs, the token is in the vocabulary, and the position is in the cache.
    unsafe fn step(&self, stream: &Stream, state: &mut State) -> Result<()> {
        let State { token, position, caches } = state;
        let blas = &self.blas;
        let row = Layout::row_major(1, self.width);
        let per_head = LaunchConfig::new((self.width / HEAD) as u32, MAX_POSITIONS as u32);
        // SAFETY: `load` has checked the shapes, and the caller vouches for the two indices. Each
        // kernel writes all of its new buffer.
        unsafe {
            let mut x = stream.alloc(self.width)?;
            let args = (&*token, &*position, &self.of_token, &self.of_position, &mut x);
            stream.launch(&self.embed, LaunchConfig::new(1, self.width as u32), args)?;
            let mut x = x.assume_init();

            for (layer, cache) in self.layers.iter().zip(caches) {
                let mut y = self.normalise(stream, &layer.norm_1, &x)?;
                let qkv = blas.matmul(stream, layer.qkv.times(&y))?;
                stream.launch(&self.attend, per_head, (&qkv, &*position, cache, &mut y))?;
                let residual = MatrixMut::new(&mut x, row);
                blas.matmul_into(stream, layer.project.times(&y).beta(1.0), residual)?;

                let y = self.normalise(stream, &layer.norm_2, &x)?;
                let hidden = blas.matmul(stream, layer.up.times(&y).gelu())?;
                let residual = MatrixMut::new(&mut x, row);
                blas.matmul_into(stream, layer.down.times(&hidden).beta(1.0), residual)?;
            }

            let y = self.normalise(stream, &self.norm, &x)?;
            let by_columns = Layout::column_major(self.width, self.vocabulary);
            let words = Matrix::new(&self.of_token, by_columns);
            let logits = blas.matmul(stream, Product::new(Matrix::new(&y, row), words))?;
            let args = (&logits, self.vocabulary as u32, token, position);
            Ok(stream.launch(&self.pick, LaunchConfig::new(1, 1024), args)?)
        }
    }

    fn normalise(&self, stream: &Stream, norm: &Affine, x: &Floats) -> Result<Floats> {
        let mut y = stream.alloc(x.len())?;
        let config = LaunchConfig::new(1, x.len() as u32);
        // SAFETY: each thread has an element of each buffer, and writes it in `y`.
        unsafe {
            stream.launch(&self.layer_norm, config, (x, &norm.weight, &norm.bias, &mut y))?;
            Ok(y.assume_init())
        }
    }
}

impl Affine {
    /// `x * weight + bias`.
    fn times<'a>(&'a self, x: &'a Floats) -> Product<'a, f32, f32, f32> {
        let weight = Matrix::new(&self.weight, Layout::row_major(x.len(), self.bias.len()));
        Product::new(Matrix::new(x, Layout::row_major(1, x.len())), weight).bias(&self.bias)
    }
}

/// One sequence, with its stream and its recorded step.
pub struct Request {
    stream: Stream,
    step: Graph,
    state: State,
    position: usize,
    vocabulary: usize,
    _blas: Blas,
}

impl Request {
    /// Allocates the caches, and records the step.
    pub fn new(model: &Model) -> Result<Self> {
        let stream = model.gpu.stream()?;
        let caches = model.layers.iter().map(|_| stream.zeros(MAX_POSITIONS * 2 * model.width));
        let caches = caches.collect::<cuda_rs::Result<_>>()?;
        let mut state = State { token: stream.zeros(1)?, position: stream.zeros(1)?, caches };
        // SAFETY: `start` checks the tokens, and `advance` the position.
        let (step, ()) = model.gpu.record(|stream| unsafe { model.step(stream, &mut state) })?;
        let _blas = model.blas.clone();
        Ok(Self { stream, step, state, position: 0, vocabulary: model.vocabulary, _blas })
    }

    /// Starts a new sequence. Its last token is left for the next step.
    pub fn start(&mut self, prompt: &[u32]) -> Result<()> {
        if prompt.is_empty() || prompt.iter().any(|&token| token as usize >= self.vocabulary) {
            return Err("the prompt is empty, or has a token that the model lacks".into());
        }
        self.stream.fill(&mut self.state.position, 0)?;
        self.position = 0;
        for (index, &token) in prompt.iter().enumerate() {
            if index > 0 {
                self.advance()?;
            }
            self.stream.fill(&mut self.state.token, token)?;
        }
        Ok(())
    }

    /// Blocks until the steps so far have ended.
    pub fn synchronize(&self) -> Result<()> {
        Ok(self.stream.synchronize()?)
    }

    /// Blocks until the next token is known.
    pub fn next_token(&mut self) -> Result<u32> {
        self.advance()?;
        Ok(self.stream.download(&self.state.token)?[0])
    }

    /// A future for the next token.
    pub fn next_token_async(&mut self) -> Result<Download<u32>> {
        self.advance()?;
        Ok(self.stream.download_async(&self.state.token))
    }

    fn advance(&mut self) -> Result<()> {
        if self.position == MAX_POSITIONS {
            return Err(format!("a sequence has at most {MAX_POSITIONS} tokens").into());
        }
        self.position += 1;
        // SAFETY: the position is in the cache, the token was checked or picked, and `_blas` is
        // alive.
        Ok(unsafe { self.stream.replay(&mut self.step) }?)
    }
}
