//! The forward pass, over sequences of different lengths at once.
//!
//! On a CPU a step for one token spends its time reading the weights. So the new tokens of all
//! sequences go through each weight as rows of one matrix, and only attention takes them apart.

use candle_core::safetensors::MmapedSafetensors;
use candle_core::{DType, Device, Result, Tensor};
use candle_nn::ops::rms_norm;
use candle_nn::{VarBuilder, rotary_emb};

use super::Config;
use super::memory::Memory;
use crate::error;
use crate::runner::agent::local::source::{ModelFiles, damaged};

const EMBEDDING: &str = "model.embed_tokens";

pub struct Llama {
    pub config: Config,
    embedding: Tensor,
    layers: Vec<Layer>,
    norm: Tensor,
    head: Linear,
    frequencies: Tensor,
}

struct Layer {
    attention_norm: Tensor,
    query: Linear,
    key: Linear,
    value: Linear,
    output: Linear,
    feed_norm: Tensor,
    gate: Linear,
    up: Linear,
    down: Linear,
}

struct Linear {
    weight: Tensor,
    bias: Option<Tensor>,
}

/// The next tokens of one sequence. Never empty.
pub struct Piece<'a> {
    pub tokens: &'a [u32],
    pub memory: &'a mut Memory,
}

impl Llama {
    /// Reads only the weights' headers, which shows a file that is cut short or of another model.
    pub fn check(config: &Config, files: &ModelFiles) -> error::Result<()> {
        let weights = map(files)?;
        let last_layer = format!("model.layers.{}.mlp.down_proj", config.num_hidden_layers - 1);
        let expected = [
            (EMBEDDING, [config.vocab_size, config.hidden_size]),
            (&last_layer, [config.hidden_size, config.intermediate_size]),
        ];
        for (name, shape) in expected {
            if !weights.get(&format!("{name}.weight")).is_ok_and(|found| found.shape() == shape) {
                return Err(damaged(&files.folder, format!("no {name} has the shape {shape:?}")));
            }
        }
        Ok(())
    }

    pub fn load(config: &Config, files: &ModelFiles) -> error::Result<Self> {
        let weights = VarBuilder::from_backend(Box::new(map(files)?), DType::F32, Device::Cpu);
        Self::new(config, &weights).map_err(|cause| damaged(&files.folder, cause))
    }

    pub(super) fn new(config: &Config, weights: &VarBuilder) -> Result<Self> {
        let (width, vocabulary) = (config.hidden_size, config.vocab_size);
        let embedding = weights.pp(EMBEDDING).get((vocabulary, width), "weight")?;
        let head = if config.tie_word_embeddings {
            Linear { weight: embedding.clone(), bias: None }
        } else {
            Linear::new(weights.pp("lm_head"), width, vocabulary)?
        };
        let layer = |index| Layer::new(config, &weights.pp("model.layers").pp(index));
        Ok(Self {
            config: config.clone(),
            embedding,
            layers: (0..config.num_hidden_layers).map(layer).collect::<Result<_>>()?,
            norm: weights.get(width, "model.norm.weight")?,
            head,
            frequencies: Tensor::new(config.frequencies(), &Device::Cpu)?.unsqueeze(0)?,
        })
    }

    /// Reads each piece into its memory, and returns a row of logits for the token after each.
    pub fn forward(&self, pieces: &mut [Piece]) -> Result<Tensor> {
        let (mut tokens, mut positions, mut last_rows) = (Vec::new(), Vec::new(), Vec::new());
        let mut masks = Vec::new();
        for Piece { tokens: own, memory } in pieces.iter() {
            tokens.extend_from_slice(own);
            positions.extend((memory.position()..).take(own.len()).map(|position| position as f32));
            last_rows.push(tokens.len() as u32 - 1);
            masks.push(memory.mask(own.len())?);
        }
        let angles = Tensor::new(positions, &Device::Cpu)?.unsqueeze(1)?;
        let angles = angles.broadcast_mul(&self.frequencies)?;
        let (cos, sin) = (angles.cos()?, angles.sin()?);
        let (rows, size, epsilon) =
            (tokens.len(), self.config.head_size(), self.config.rms_norm_eps);
        let heads = |flat: Tensor| flat.reshape((rows, (), size));
        let rotate =
            |flat| rotary_emb::rope_thd(&heads(flat)?.unsqueeze(0)?, &cos, &sin)?.squeeze(0);

        let mut state = self.embedding.embedding(&Tensor::new(tokens, &Device::Cpu)?)?;
        for (index, layer) in self.layers.iter().enumerate() {
            let input = rms_norm(&state, &layer.attention_norm, epsilon)?;
            let queries = (rotate(layer.query.apply(&input)?)? / (size as f64).sqrt())?;
            let keys = rotate(layer.key.apply(&input)?)?;
            let values = heads(layer.value.apply(&input)?)?;
            let (mut drawn, mut start) = (Vec::new(), 0);
            for (piece, mask) in pieces.iter().zip(&masks) {
                let own = |all: &Tensor| all.narrow(0, start, piece.tokens.len());
                let own = [own(&queries)?, own(&keys)?, own(&values)?];
                drawn.push(piece.memory.attend(index, own, mask.as_ref())?);
                start += piece.tokens.len();
            }
            state = (state + layer.output.apply(&Tensor::cat(&drawn, 0)?)?)?;

            let input = rms_norm(&state, &layer.feed_norm, epsilon)?;
            let gated = (layer.gate.apply(&input)?.silu()? * layer.up.apply(&input)?)?;
            state = (state + layer.down.apply(&gated)?)?;
        }
        for piece in pieces {
            piece.memory.advance(piece.tokens.len());
        }
        let last = state.index_select(&Tensor::new(last_rows, &Device::Cpu)?, 0)?;
        self.head.apply(&rms_norm(&last, &self.norm, epsilon)?)
    }
}

fn map(files: &ModelFiles) -> error::Result<MmapedSafetensors> {
    // SAFETY: the map is dropped as soon as the weights are copied out of it, and the hub's clients
    // never change a file in place.
    unsafe { MmapedSafetensors::multi(&files.weights()) }
        .map_err(|cause| damaged(&files.folder, cause))
}

impl Layer {
    fn new(config: &Config, weights: &VarBuilder) -> Result<Self> {
        let (width, inner) = (config.hidden_size, config.intermediate_size);
        let queries = config.num_attention_heads * config.head_size();
        let keys = config.key_heads() * config.head_size();
        let linear = |name, inputs, outputs| Linear::new(weights.pp(name), inputs, outputs);
        Ok(Self {
            attention_norm: weights.get(width, "input_layernorm.weight")?,
            query: linear("self_attn.q_proj", width, queries)?,
            key: linear("self_attn.k_proj", width, keys)?,
            value: linear("self_attn.v_proj", width, keys)?,
            output: linear("self_attn.o_proj", queries, width)?,
            feed_norm: weights.get(width, "post_attention_layernorm.weight")?,
            gate: linear("mlp.gate_proj", width, inner)?,
            up: linear("mlp.up_proj", width, inner)?,
            down: linear("mlp.down_proj", inner, width)?,
        })
    }
}

impl Linear {
    fn new(weights: VarBuilder, inputs: usize, outputs: usize) -> Result<Self> {
        let bias = weights.contains_tensor("bias").then(|| weights.get(outputs, "bias"));
        Ok(Self { weight: weights.get((outputs, inputs), "weight")?, bias: bias.transpose()? })
    }

    fn apply(&self, rows: &Tensor) -> Result<Tensor> {
        let product = rows.matmul(&self.weight.t()?)?;
        match &self.bias {
            Some(bias) => product.broadcast_add(bias),
            None => Ok(product),
        }
    }
}
