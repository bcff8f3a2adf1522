//! What tokens cost.

use serde::{Deserialize, Serialize};

use crate::format::study::terms::AgentKind;

/// The models whose row is new or has changed since the release that wrote the previous version of locks.
const REPRICED: [&str; 6] = [
    "claude-opus-5-6",
    "claude-sonnet-5-6",
    "gemini-3.6-flash",
    "gemini-3.7-flash",
    "gemini-3.8-flash",
    "gpt-6.3-astra",
];
/// By how many times a program's estimate must differ from our figure to be worth a warning.
const TOLERATED_FACTOR: f64 = 1.25;

/// A run's tokens. The three kinds of input do not overlap, and output includes reasoning.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Tokens {
    pub fresh_input: u64,
    pub cache_read: u64,
    pub cache_write: u64,
    /// The part of `cache_write` that is kept for an hour, which costs more.
    #[serde(default, skip_serializing_if = "is_zero")]
    pub cache_write_1h: u64,
    pub output: u64,
}

pub fn is_zero(count: &u64) -> bool {
    *count == 0
}

impl Tokens {
    /// The sum over requests. With none, nothing was measured.
    pub fn total(requests: impl IntoIterator<Item = Self>) -> Option<Self> {
        requests.into_iter().reduce(|sum, next| Self {
            fresh_input: sum.fresh_input.saturating_add(next.fresh_input),
            cache_read: sum.cache_read.saturating_add(next.cache_read),
            cache_write: sum.cache_write.saturating_add(next.cache_write),
            cache_write_1h: sum.cache_write_1h.saturating_add(next.cache_write_1h),
            output: sum.output.saturating_add(next.output),
        })
    }

    /// From a count of input that includes what the cache read and wrote.
    pub fn from_gross(input: u64, cache_read: u64, cache_write: u64, output: u64) -> Self {
        let fresh_input = input.saturating_sub(cache_read).saturating_sub(cache_write);
        Self { fresh_input, cache_read, cache_write, cache_write_1h: 0, output }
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
    /// For writes that are kept for an hour. Defaults to `cache_write`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub cache_write_1h: Option<f64>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub long_context: Option<LongContext>,
}

/// How much dearer a request is when its input is long.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, schemars::JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct LongContext {
    /// The most input tokens that a request may have at the base rates.
    pub above: u64,
    /// Multiplies every rate for input.
    pub input_factor: f64,
    pub output_factor: f64,
}

impl Price {
    /// What `tokens` cost in all. `requests` are their parts, as far as those are known.
    pub fn cost(&self, tokens: &Tokens, requests: &[Tokens]) -> f64 {
        let surcharges = self.long_context.iter().flat_map(|long| {
            requests.iter().filter(|request| request.input() > long.above).map(|request| {
                self.of_input(request) * (long.input_factor - 1.0)
                    + request.output as f64 * self.output * (long.output_factor - 1.0)
            })
        });
        let base = self.of_input(tokens) + tokens.output as f64 * self.output;
        surcharges.fold(base, |sum, surcharge| sum + surcharge) / 1e6
    }

    /// In millionths of a dollar, at the base rates.
    fn of_input(&self, tokens: &Tokens) -> f64 {
        let write = self.cache_write.unwrap_or(self.input);
        tokens.fresh_input as f64 * self.input
            + tokens.cache_read as f64 * self.cache_read.unwrap_or(self.input)
            + tokens.cache_write as f64 * write
            + tokens.cache_write_1h as f64 * (self.cache_write_1h.unwrap_or(write) - write)
    }

    /// Whether no rate or factor is negative.
    pub fn is_sound(&self) -> bool {
        let factors =
            self.long_context.iter().flat_map(|long| [long.input_factor, long.output_factor]);
        let rates = [self.cache_read, self.cache_write, self.cache_write_1h].into_iter().flatten();
        rates.chain(factors).chain([self.input, self.output]).all(|n| n.is_finite() && n >= 0.0)
    }
}

/// The sum of the costs that are known. With none, it is unknown and not zero.
pub fn total(costs_usd: impl IntoIterator<Item = Option<f64>>) -> Option<f64> {
    costs_usd.into_iter().flatten().reduce(|sum, usd| sum + usd)
}

/// The list price of a model that the table has by exactly this name, alone or behind its maker's.
pub fn built_in(model: &str) -> Option<Price> {
    let model = without_maker(model);
    table().flatten().find(|(name, _)| name == model).map(|(_, price)| price)
}

/// The list price of a model as an agent names it, which may be one of its own aliases.
pub fn for_agent(kind: AgentKind, model: &str) -> Option<Price> {
    // Claude Code takes `[1m]` after a name, to ask for the long context.
    let model =
        model.strip_suffix("[1m]").filter(|_| kind == AgentKind::ClaudeCode).unwrap_or(model);
    let mut aliases = rows(include_str!("aliases.csv")).flatten();
    let is_it = |(agent, alias, _): &(AgentKind, String, String)| *agent == kind && alias == model;
    built_in(&aliases.find(is_it).map_or(model.to_owned(), |(.., resolved)| resolved))
}

/// Whether an earlier release listed the same price under this name, so that its locks can be held to it.
pub fn is_unchanged(model: &str) -> bool {
    built_in(model).is_some() && !REPRICED.contains(&without_maker(model))
}

/// Whether two figures for one cost are too far apart for both to be right. A program gives 0 for a
/// model that it does not know.
pub fn disagree(ours_usd: f64, reported_usd: f64) -> bool {
    let (low, high) = (ours_usd.min(reported_usd), ours_usd.max(reported_usd));
    reported_usd > 0.0 && high > low * TOLERATED_FACTOR
}

fn without_maker(model: &str) -> &str {
    let makers = ["anthropic/", "openai/", "google/"];
    makers.iter().find_map(|maker| model.strip_prefix(maker)).unwrap_or(model)
}

fn rows<T: serde::de::DeserializeOwned>(
    text: &'static str,
) -> impl Iterator<Item = csv::Result<T>> {
    let mut builder = csv::ReaderBuilder::new();
    let reader = builder.comment(Some(b'#')).has_headers(false).from_reader(text.as_bytes());
    reader.into_deserialize().skip(1)
}

fn table() -> impl Iterator<Item = csv::Result<(String, Price)>> {
    rows(include_str!("prices.csv")).map(|row| {
        let (model, input, output, cache_read, cache_write, cache_write_1h, long_context) = row?;
        Ok((model, Price { input, output, cache_read, cache_write, cache_write_1h, long_context }))
    })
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
        let tokens = Tokens::from_gross(3390, 3000, 90, 60);
        // Claude Code's own figure for these tokens.
        let cost = built_in("anthropic/claude-haiku-4-5").unwrap().cost(&tokens, &[]);
        assert!((cost - 0.0010125).abs() < 1e-12, "{cost}");
    }

    #[test]
    fn an_hours_cache_and_a_long_request_cost_more_where_the_price_says_so() {
        let cents = |model: &str, requests: &[Tokens]| {
            let total = Tokens::total(requests.iter().copied()).unwrap();
            let price = built_in(model).unwrap();
            let base = Price { cache_write_1h: None, long_context: None, ..price };
            [base, price].map(|price| (price.cost(&total, requests) * 100.0).round())
        };
        let writes = [Tokens { cache_write: 80_000, cache_write_1h: 40_000, ..Tokens::default() }];
        assert_eq!(cents("claude-haiku-4-5", &writes), [10.0, 13.0]);
        let reads = [200_000, 400_000].map(|input| Tokens::from_gross(input, 0, 0, 10_000));
        assert_eq!(cents("gemini-2.5-pro", &reads), [95.0, 150.0]);
    }

    #[test]
    fn each_alias_has_a_price_for_its_own_program_alone() {
        let aliases = rows::<(AgentKind, String, String)>(include_str!("aliases.csv"));
        for (kind, alias, model) in aliases.map(Result::unwrap) {
            assert_eq!(for_agent(kind, &alias), Some(built_in(&model).unwrap()), "{alias}");
            assert_eq!(for_agent(AgentKind::Openai, &alias), None, "{alias}");
        }
        assert_eq!(for_agent(AgentKind::ClaudeCode, "opus[1m]").unwrap().input, 4.0);
    }

    #[test]
    fn an_estimate_disagrees_in_either_direction_unless_it_is_no_estimate() {
        let verdicts = [0.0, 0.5, 0.9, 1.1, 2.0].map(|reported| disagree(1.0, reported));
        assert_eq!(verdicts, [false, true, false, false, true]);
    }

    #[test]
    fn a_similar_name_has_no_price() {
        for model in ["haiku", "claude-haiku-4", "gpt-5-tuned", "ollama/gpt-5", "model"] {
            assert_eq!(built_in(model), None, "{model}");
        }
    }
}
