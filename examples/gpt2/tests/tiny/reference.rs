//! A tiny GPT-2 with seeded random weights: its files, and its tokens by plain loops on the host.

use std::collections::BTreeMap;
use std::path::Path;
use std::{fs, io};

use serde_json::{Map, json};

const WIDTH: usize = 128;
const HEAD: usize = 64;
const LAYERS: usize = 2;
const POSITIONS: usize = 48;
/// More than one block of `nominate` takes.
const VOCABULARY: usize = 1500;

struct Tensor {
    shape: Vec<usize>,
    values: Vec<f32>,
}

pub struct Reference(BTreeMap<String, Tensor>);

impl Reference {
    pub fn new() -> Self {
        let mut random = fastrand::Rng::with_seed(1);
        let mut tensors = BTreeMap::new();
        let mut add = |name: String, shape: &[usize]| {
            let mean = if name.contains("ln_") && name.ends_with("weight") { 1.0 } else { 0.0 };
            let values = (0..shape.iter().product()).map(|_| mean + 0.4 * (random.f32() - 0.5));
            tensors.insert(name, Tensor { shape: shape.to_vec(), values: values.collect() });
        };
        add("wte.weight".into(), &[VOCABULARY, WIDTH]);
        add("wpe.weight".into(), &[POSITIONS, WIDTH]);
        let mut affine = |name: String, shape: &[usize]| {
            add(format!("{name}.weight"), shape);
            add(format!("{name}.bias"), &shape[shape.len() - 1..]);
        };
        affine("ln_f".into(), &[WIDTH]);
        for layer in 0..LAYERS {
            affine(format!("h.{layer}.ln_1"), &[WIDTH]);
            affine(format!("h.{layer}.attn.c_attn"), &[WIDTH, 3 * WIDTH]);
            affine(format!("h.{layer}.attn.c_proj"), &[WIDTH, WIDTH]);
            affine(format!("h.{layer}.ln_2"), &[WIDTH]);
            affine(format!("h.{layer}.mlp.c_fc"), &[WIDTH, 4 * WIDTH]);
            affine(format!("h.{layer}.mlp.c_proj"), &[4 * WIDTH, WIDTH]);
        }
        Self(tensors)
    }

    pub fn write(&self, folder: &Path) -> io::Result<()> {
        let config = json!({
            "n_embd": WIDTH, "n_head": WIDTH / HEAD, "n_layer": LAYERS, "n_positions": POSITIONS,
            "vocab_size": VOCABULARY,
        });
        fs::create_dir_all(folder)?;
        fs::write(folder.join("config.json"), config.to_string())?;
        let mut header = Map::new();
        let mut data = Vec::new();
        for (name, tensor) in &self.0 {
            let start = data.len();
            data.extend(tensor.values.iter().flat_map(|value| value.to_le_bytes()));
            let offsets = [start, data.len()];
            let entry = json!({"dtype": "F32", "shape": tensor.shape, "data_offsets": offsets});
            header.insert(name.clone(), entry);
        }
        let header = serde_json::to_vec(&header)?;
        let header_len = (header.len() as u64).to_le_bytes();
        fs::write(folder.join("model.safetensors"), [&header_len[..], &header, &data].concat())
    }

    /// The prompt, continued to this length.
    pub fn continue_to(&self, prompt: &[u32], length: usize) -> Vec<u32> {
        let mut tokens = prompt.to_vec();
        let mut histories = vec![Vec::new(); LAYERS];
        for position in 0..length - 1 {
            let mut x = self.row("wte.weight", tokens[position] as usize).to_vec();
            add_multiple(&mut x, self.row("wpe.weight", position), 1.0);
            for (layer, history) in histories.iter_mut().enumerate() {
                let name = |part: &str| format!("h.{layer}.{part}");
                history.push(self.linear(&name("attn.c_attn"), &self.norm(&name("ln_1"), &x)));
                add_multiple(&mut x, &self.linear(&name("attn.c_proj"), &attend(history)), 1.0);
                let hidden = self.linear(&name("mlp.c_fc"), &self.norm(&name("ln_2"), &x));
                let hidden = Vec::from_iter(hidden.into_iter().map(gelu));
                add_multiple(&mut x, &self.linear(&name("mlp.c_proj"), &hidden), 1.0);
            }
            if tokens.len() == position + 1 {
                tokens.push(self.pick(&self.norm("ln_f", &x)));
            }
        }
        tokens
    }

    fn pick(&self, y: &[f32]) -> u32 {
        let logit = |token: usize| (dot(y, self.row("wte.weight", token)), token as u32);
        let mut logits = Vec::from_iter((0..VOCABULARY).map(logit));
        logits.sort_by(|a, b| b.0.total_cmp(&a.0));
        assert!(logits[0].0 - logits[1].0 > 1e-3, "rounding could decide this token");
        logits[0].1
    }

    fn row(&self, name: &str, index: usize) -> &[f32] {
        let Tensor { shape, values } = &self.0[name];
        let len = shape[shape.len() - 1];
        &values[index * len..][..len]
    }

    fn linear(&self, name: &str, x: &[f32]) -> Vec<f32> {
        let weight = format!("{name}.weight");
        let mut y = self.row(&format!("{name}.bias"), 0).to_vec();
        for (index, &input) in x.iter().enumerate() {
            add_multiple(&mut y, self.row(&weight, index), input);
        }
        y
    }

    fn norm(&self, name: &str, x: &[f32]) -> Vec<f32> {
        let weight = self.row(&format!("{name}.weight"), 0);
        let bias = self.row(&format!("{name}.bias"), 0);
        let mean = x.iter().sum::<f32>() / WIDTH as f32;
        let centred = Vec::from_iter(x.iter().map(|value| value - mean));
        let deviation = (dot(&centred, &centred) / WIDTH as f32 + 1e-5).sqrt();
        (0..WIDTH).map(|i| centred[i] / deviation * weight[i] + bias[i]).collect()
    }
}

/// The attention of the last position. Each position has a query, a key and a value in a row.
fn attend(history: &[Vec<f32>]) -> Vec<f32> {
    let mut y = vec![0.0; WIDTH];
    for head in (0..WIDTH).step_by(HEAD) {
        let query = &history[history.len() - 1][head..][..HEAD];
        let weight = |qkv: &Vec<f32>| (dot(query, &qkv[WIDTH + head..][..HEAD]) / 8.0).exp();
        let total: f32 = history.iter().map(weight).sum();
        for qkv in history {
            let value = &qkv[2 * WIDTH + head..][..HEAD];
            add_multiple(&mut y[head..][..HEAD], value, weight(qkv) / total);
        }
    }
    y
}

fn gelu(x: f32) -> f32 {
    0.5 * x * (1.0 + (0.797_884_6 * (x + 0.044_715 * x.powi(3))).tanh())
}

fn dot(left: &[f32], right: &[f32]) -> f32 {
    left.iter().zip(right).map(|(left, right)| left * right).sum()
}

fn add_multiple(sums: &mut [f32], values: &[f32], factor: f32) {
    for (sum, value) in sums.iter_mut().zip(values) {
        *sum += value * factor;
    }
}
