//! What tokens cost.

use serde::{Deserialize, Serialize};

/// A run's tokens. The three kinds of input do not overlap, and output includes reasoning.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Tokens {
    pub fresh_input: u64,
    pub cache_read: u64,
    pub cache_write: u64,
    pub output: u64,
}

impl Tokens {
    /// The sum over requests. With none, nothing was measured.
    pub fn total(requests: impl IntoIterator<Item = Self>) -> Option<Self> {
        requests.into_iter().reduce(|sum, next| Self {
            fresh_input: sum.fresh_input.saturating_add(next.fresh_input),
            cache_read: sum.cache_read.saturating_add(next.cache_read),
            cache_write: sum.cache_write.saturating_add(next.cache_write),
            output: sum.output.saturating_add(next.output),
        })
    }

    /// From a count of input that includes what the cache read and wrote.
    pub fn from_gross(input: u64, cache_read: u64, cache_write: u64, output: u64) -> Self {
        let fresh_input = input.saturating_sub(cache_read).saturating_sub(cache_write);
        Self { fresh_input, cache_read, cache_write, output }
    }

    pub fn input(&self) -> u64 {
        self.fresh_input.saturating_add(self.cache_read).saturating_add(self.cache_write)
    }
}

/// US dollars per million tokens.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, schemars::JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Price {
    pub input: f64,
    pub output: f64,
    /// Defaults to `input`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub cache_read: Option<f64>,
    /// Defaults to `input`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub cache_write: Option<f64>,
}

impl Price {
    pub fn cost(&self, tokens: &Tokens) -> f64 {
        (tokens.fresh_input as f64 * self.input
            + tokens.cache_read as f64 * self.cache_read.unwrap_or(self.input)
            + tokens.cache_write as f64 * self.cache_write.unwrap_or(self.input)
            + tokens.output as f64 * self.output)
            / 1e6
    }
}

/// The sum of the costs that are known. With none, it is unknown and not zero.
pub fn total(costs_usd: impl IntoIterator<Item = Option<f64>>) -> Option<f64> {
    costs_usd.into_iter().flatten().reduce(|sum, usd| sum + usd)
}

/// The list price of a model that the table has by exactly this name, alone or behind its maker's.
pub fn built_in(model: &str) -> Option<Price> {
    let makers = ["anthropic/", "openai/", "google/"];
    let model = makers.iter().find_map(|maker| model.strip_prefix(maker)).unwrap_or(model);
    table().flatten().find(|(name, _)| name == model).map(|(_, price)| price)
}

fn table() -> impl Iterator<Item = csv::Result<(String, Price)>> {
    let text = include_str!("prices.csv").as_bytes();
    let rows = csv::ReaderBuilder::new().comment(Some(b'#')).has_headers(false).from_reader(text);
    rows.into_deserialize().skip(1)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_row_is_a_price_and_no_model_has_two() {
        let rows: Vec<(String, Price)> = table().collect::<Result<_, _>>().unwrap();
        assert!(rows.is_sorted_by(|a, b| a.0 < b.0));
        assert!(rows.iter().all(|(_, price)| 0.0 < price.input && price.input < price.output));
    }

    #[test]
    fn each_kind_of_token_has_its_own_rate() {
        let tokens = Tokens { fresh_input: 300, cache_read: 3000, cache_write: 90, output: 60 };
        // Claude Code's own figure for these tokens.
        let cost = built_in("anthropic/claude-haiku-4-5").unwrap().cost(&tokens);
        assert!((cost - 0.0010125).abs() < 1e-12, "{cost}");
    }

    #[test]
    fn a_similar_name_has_no_price() {
        for model in ["haiku", "claude-haiku-4", "gpt-5-tuned", "ollama/gpt-5", "model"] {
            assert_eq!(built_in(model), None, "{model}");
        }
    }
}
