//! One sample of an Inspect log, and which of its scores decides.

use serde_json::Value;

use crate::analyze::record::{Caveat, Condition, Grade, Record};
use crate::analyze::tools::tells_of_outage;
use crate::analyze::{json, plain_name};
use crate::base::json::Loose;
use crate::base::text;
use crate::error::{Error, Result};
use crate::format::trial::metric;
use crate::rule::stats;

/// Where `pass` and `score` come from.
pub struct Scoring<'a> {
    scorer: &'a str,
    /// One of the scorer's several values. Without it, their mean.
    part: Option<&'a str>,
    /// Whether there were others to choose from, and the user chose none.
    is_default: bool,
}

impl<'a> Scoring<'a> {
    /// The scorer or value that the user has `chosen`, or else the first scorer.
    pub fn of(samples: &'a [Value], chosen: Option<&str>) -> Result<Self> {
        let all_scores = || samples.iter().map(|sample| &sample["scores"]);
        let fullest = all_scores().max_by_key(|scores| scores.fields().count());
        let scores: Vec<(&str, &Value)> = fullest.into_iter().flat_map(Loose::fields).collect();
        let Some(&(first, score)) = scores.first() else {
            return Ok(Self { scorer: "", part: None, is_default: false });
        };
        if let Some(chosen) = chosen {
            let mut choices = Vec::new();
            for &(scorer, score) in &scores {
                let parts = score["value"].fields().map(|(part, _)| Some(part)).chain([None]);
                choices.extend(parts.map(|part| Self { scorer, part, is_default: false }));
            }
            let names: Vec<&str> = choices.iter().map(Self::name).collect();
            let found =
                choices.into_iter().find(|one| plain_name(one.name()) == plain_name(chosen));
            return found.ok_or_else(|| {
                Error::new(format!("has no scorer `{chosen}`")).help(text::suggest(chosen, &names))
            });
        }
        // Values above 1 are counts, so the mean of a scorer's values would mean nothing.
        let mut values = all_scores().flat_map(|scores| scores[first]["value"].fields());
        let has_counts = values.any(|(_, value)| points(value).is_none_or(|points| points > 1.0));
        let part = score["value"].fields().next().filter(|_| has_counts).map(|(part, _)| part);
        Ok(Self { scorer: first, part, is_default: scores.len() > 1 || part.is_some() })
    }

    pub fn name(&self) -> &'a str {
        self.part.unwrap_or(self.scorer)
    }

    pub fn remark(&self) -> Option<String> {
        self.is_default.then(|| {
            format!(
                "`pass` and `score` come from the first score, `{}`. Each score is also a metric, \
                 and `--column score=NAME` chooses another.",
                self.name()
            )
        })
    }

    fn score(&self, sample: &Value) -> Option<f64> {
        let value = &sample["scores"][self.scorer]["value"];
        let value = self.part.map_or(value, |part| &value[part]);
        let parts: Option<Vec<f64>> = value.fields().map(|(_, part)| points(part)).collect();
        points(value).or_else(|| stats::mean(parts?))
    }
}

pub fn read(sample: &Value, model: Option<&str>, arm: &str, scoring: &Scoring) -> Result<Record> {
    let score = scoring.score(sample);
    // A summary has the error's message, and a whole sample an object with it.
    let error = Some(&sample["error"]).filter(|error| !error.is_null());
    let error = error.map(|error| error.as_str().unwrap_or(error.text("/message")));
    // With `score_on_error`, a crash is scored. Dropping it would flatter the arm that crashes.
    let outage = error.filter(|message| score.is_none() || tells_of_outage(message));
    let grade = outage.map_or(Grade::of(score.map(|score| score >= 1.0)), |_| Grade::Void);
    let total = |keys: &[&str]| {
        let each = sample["model_usage"].fields().map(|(_, usage)| {
            keys.iter().filter_map(|key| usage[key].number()).reduce(|a, b| a + b)
        });
        each.reduce(|a, b| Some(a? + b?)).flatten()
    };
    let scores = sample["scores"]
        .fields()
        .flat_map(|(name, score)| score["value"].fields().chain([(name, &score["value"])]));
    let task = json::required(sample, "id", "a sample")?;
    let mut record = Record::new(model, &task, json::trial(&sample["epoch"]), arm, grade)
        .under([(Condition::Target, sample["target"].label())])
        .measured(scores.map(|(name, value)| (name, points(value))))
        .measured([
            (metric::SCORE, score),
            (metric::DURATION_S, sample["total_time"].number()),
            (metric::COST_USD, total(&["total_cost"])),
            (
                metric::INPUT_TOKENS,
                total(&["input_tokens", "input_tokens_cache_read", "input_tokens_cache_write"]),
            ),
            (metric::OUTPUT_TOKENS, total(&["output_tokens"])),
        ]);
    record.details_mut().cause =
        outage.or(score.is_none().then_some("no score")).map(str::to_owned);
    record.caveat = error.map(|_| Caveat::ScoredAfterError);
    if let Some(limit) = sample["limit"].as_str().or(sample["limit"]["type"].as_str()) {
        record.cut_short(["time", "working"].contains(&limit));
    }
    Ok(record)
}

/// A score as a number. Inspect's letters are correct, partial, incorrect and no answer.
fn points(value: &Value) -> Option<f64> {
    match value.as_str().map(str::to_lowercase).as_deref() {
        Some("c" | "yes" | "true") => Some(1.0),
        Some("p") => Some(0.5),
        Some("i" | "n" | "no" | "false") => Some(0.0),
        _ => value.number(),
    }
}
