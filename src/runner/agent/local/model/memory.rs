//! What a sequence remembers of the tokens that it has read: their keys and values.

use std::rc::Rc;

use candle_core::{D, DType, Device, Result, Tensor};

use super::Config;

pub struct Memory {
    /// The tokens before its own, which many sequences read and none copies.
    prefix: Option<Rc<Memory>>,
    /// Each layer's keys and values, as `[key head, capacity, head size]`.
    layers: Vec<(Tensor, Tensor)>,
    held: usize,
}

impl Memory {
    pub fn new(config: &Config, prefix: Option<Rc<Memory>>, capacity: usize) -> Result<Self> {
        let shape = (config.key_heads(), capacity, config.head_size());
        let blank = || Tensor::zeros(shape, DType::F32, &Device::Cpu);
        let layers = (0..config.num_hidden_layers).map(|_| Ok((blank()?, blank()?)));
        Ok(Self { prefix, layers: layers.collect::<Result<_>>()?, held: 0 })
    }

    /// The position of the next token.
    pub fn position(&self) -> usize {
        self.prefix.as_ref().map_or(0, |prefix| prefix.position()) + self.held
    }

    /// Counts tokens as read, once every layer has attended to them.
    pub fn advance(&mut self, tokens: usize) {
        self.held += tokens;
    }

    /// Which positions each of the next tokens may see, to be added to its scores. One token sees all.
    pub fn mask(&self, tokens: usize) -> Result<Option<Tensor>> {
        if tokens == 1 {
            return Ok(None);
        }
        let (start, end) = (self.position() as f32, (self.position() + tokens) as f32);
        let seen = Tensor::arange(0.0, end, &Device::Cpu)?.unsqueeze(0)?;
        let seeing = Tensor::arange(start, end, &Device::Cpu)?.unsqueeze(1)?;
        (seen.broadcast_sub(&seeing)?.relu()? * -1e30).map(Some)
    }

    /// Stores the new tokens' keys and values, and returns what their queries draw from all so far.
    ///
    /// Each tensor is `[token, head, head size]`, and the queries are already scaled.
    pub fn attend(
        &self,
        layer: usize,
        [queries, keys, values]: [Tensor; 3],
        mask: Option<&Tensor>,
    ) -> Result<Tensor> {
        let ((tokens, heads, size), key_heads) = (queries.dims3()?, keys.dim(1)?);
        let by_head = |tensor: &Tensor| tensor.transpose(0, 1)?.contiguous();
        self.layers[layer].0.slice_set(&by_head(&keys)?, 1, self.held)?;
        self.layers[layer].1.slice_set(&by_head(&values)?, 1, self.held)?;

        let mut spans = Vec::new();
        self.spans(layer, self.held + tokens, &mut spans)?;
        // The heads that share a key head become rows of one product, so no key is repeated.
        let queries = by_head(&queries)?.reshape((key_heads, heads / key_heads * tokens, size))?;
        let scores = spans.iter().map(|(keys, _)| queries.matmul(&keys.t()?));
        let mut scores = Tensor::cat(&scores.collect::<Result<Vec<_>>>()?, D::Minus1)?;
        if let Some(mask) = mask {
            let masked = scores.reshape((heads, tokens, ()))?.broadcast_add(mask)?;
            scores = masked.reshape(scores.shape())?;
        }
        let weights = candle_nn::ops::softmax_last_dim(&scores)?;

        let (mut drawn, mut start) = (queries.zeros_like()?, 0);
        for (_, values) in &spans {
            let length = values.dim(1)?;
            drawn = (drawn + weights.narrow(2, start, length)?.matmul(values)?)?;
            start += length;
        }
        drawn.reshape((heads, tokens, size))?.transpose(0, 1)?.reshape((tokens, heads * size))
    }

    fn spans(&self, layer: usize, own: usize, spans: &mut Vec<(Tensor, Tensor)>) -> Result<()> {
        if let Some(prefix) = &self.prefix {
            prefix.spans(layer, prefix.held, spans)?;
        }
        let (keys, values) = &self.layers[layer];
        spans.push((keys.narrow(1, 0, own)?, values.narrow(1, 0, own)?));
        Ok(())
    }
}
