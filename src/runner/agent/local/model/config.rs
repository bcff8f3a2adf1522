//! `config.json`: a model's shape.

use std::f64::consts::TAU;
use std::path::Path;

use serde::Deserialize;
use serde_json::Value;

use crate::error::{Error, Result};
use crate::runner::agent::local::DEFAULT_MODEL;
use crate::runner::agent::local::source::{CONFIG, damaged, read_json};

/// The architectures that can run. Qwen2 is Llama with biases in its attention.
const ARCHITECTURES: [&str; 2] = ["llama", "qwen2"];
const MAX_SIZE: usize = 1 << 24;

#[derive(Clone, Debug, Deserialize)]
pub struct Config {
    pub vocab_size: usize,
    pub hidden_size: usize,
    pub intermediate_size: usize,
    pub num_hidden_layers: usize,
    pub num_attention_heads: usize,
    num_key_value_heads: Option<usize>,
    head_dim: Option<usize>,
    pub max_position_embeddings: usize,
    pub rms_norm_eps: f32,
    #[serde(default)]
    pub tie_word_embeddings: bool,
    /// One id or a list.
    #[serde(default)]
    pub eos_token_id: Value,
    rope_theta: Option<f64>,
    rope_scaling: Option<Rope>,
    /// Where Transformers 5 writes the two keys above.
    rope_parameters: Option<Rope>,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default)]
struct Rope {
    rope_type: Option<String>,
    /// The older name of `rope_type`.
    r#type: Option<String>,
    rope_theta: Option<f64>,
    factor: f64,
    low_freq_factor: f64,
    high_freq_factor: f64,
    original_max_position_embeddings: f64,
}

impl Rope {
    fn kind(&self) -> &str {
        self.rope_type.as_deref().or(self.r#type.as_deref()).unwrap_or("default")
    }

    /// Applies Llama 3's RoPE scaling, which lowers the low frequencies for long contexts.
    fn scaled(&self, frequency: f64) -> f64 {
        if self.kind() != "llama3" {
            return frequency;
        }
        let turns = self.original_max_position_embeddings * frequency / TAU;
        let kept = (turns - self.low_freq_factor) / (self.high_freq_factor - self.low_freq_factor);
        let kept = kept.clamp(0.0, 1.0);
        frequency * (kept + (1.0 - kept) / self.factor)
    }
}

impl Config {
    pub fn read(folder: &Path) -> Result<Self> {
        let path = folder.join(CONFIG);
        Self::parse(read_json(&path)?, &path)
    }

    pub(super) fn parse(json: Value, path: &Path) -> Result<Self> {
        let unsupported = |what: String| {
            Error::new(format!("the `local` agent cannot run {what}")).at(path).help(format!(
                "use an unquantised Llama or Qwen2 chat model such as `{DEFAULT_MODEL}`, \
                 or serve this one and use the `openai` agent"
            ))
        };
        let architecture = json["model_type"].as_str().unwrap_or("unknown");
        if !ARCHITECTURES.contains(&architecture) {
            return Err(unsupported(format!("the architecture `{architecture}`")));
        }
        let features = [
            (!json["quantization_config"].is_null(), "quantised weights"),
            (json["use_sliding_window"] == true, "sliding-window attention"),
            (json["rope_interleaved"] == true, "interleaved rotary positions"),
            (
                json["hidden_act"].as_str().is_some_and(|name| name != "silu"),
                "an activation other than SiLU",
            ),
        ];
        if let Some((_, feature)) = features.iter().find(|(used, _)| *used) {
            return Err(unsupported(format!("a model with {feature}")));
        }

        let config: Self = serde_json::from_value(json).map_err(|cause| damaged(path, cause))?;
        let rope = config.rope();
        if !["default", "llama3"].contains(&rope.kind()) {
            return Err(unsupported(format!("a model with `{}` position scaling", rope.kind())));
        }
        if !config.is_coherent() {
            return Err(damaged(path, "its sizes do not fit together"));
        }
        Ok(config)
    }

    fn is_coherent(&self) -> bool {
        let sizes = [
            self.vocab_size,
            self.hidden_size,
            self.intermediate_size,
            self.num_hidden_layers,
            self.num_attention_heads,
            self.key_heads(),
            self.head_size(),
            self.max_position_embeddings,
        ];
        sizes.iter().all(|size| (1..=MAX_SIZE).contains(size))
            && self.num_attention_heads.is_multiple_of(self.key_heads())
            && self.head_size().is_multiple_of(2)
            && self.frequencies().iter().all(|frequency| frequency.is_finite())
    }

    pub fn key_heads(&self) -> usize {
        self.num_key_value_heads.unwrap_or(self.num_attention_heads)
    }

    pub fn head_size(&self) -> usize {
        self.head_dim.unwrap_or(self.hidden_size / self.num_attention_heads.max(1))
    }

    /// Radians per position, for each pair of a head's dimensions.
    pub fn frequencies(&self) -> Vec<f32> {
        let (rope, pairs) = (self.rope(), self.head_size() / 2);
        let base = rope.rope_theta.or(self.rope_theta).unwrap_or(10_000.0);
        (0..pairs)
            .map(|pair| rope.scaled(base.powf(-(pair as f64) / pairs as f64)) as f32)
            .collect()
    }

    fn rope(&self) -> Rope {
        self.rope_scaling.clone().or(self.rope_parameters.clone()).unwrap_or_default()
    }
}
