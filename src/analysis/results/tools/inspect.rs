//! An Inspect log in JSON. A log is one arm.

use serde_json::Value;

use crate::analysis::results::json::{self, Loose};
use crate::analysis::results::record::{Batch, Grade, Record};
use crate::error::Result;
use crate::format::trial::metric;

pub fn read(log: &Value) -> Result<Batch> {
    let (samples, model) = (log["samples"].items(), log["eval"]["model"].label());
    let scorers: Vec<&str> = samples
        .iter()
        .map(|sample| sample["scores"].fields().map(|(name, _)| name).collect())
        .max_by_key(Vec::len)
        .unwrap_or_default();
    let deciding = scorers.first().copied().unwrap_or_default();
    let records = samples
        .iter()
        .map(|found| sample(found, model.as_deref(), deciding))
        .collect::<Result<_>>()?;
    let status = log["status"].as_str().unwrap_or("success");
    Ok(Batch::of(records)
        .remark(scorers.len() > 1, format!("`pass` and `score` come from the first scorer, `{deciding}`. Each scorer is also a metric."))
        .remark(status != "success", format!("An Inspect log has the status `{status}`, so it may lack samples.")))
}

fn sample(sample: &Value, model: Option<&str>, deciding: &str) -> Result<Record> {
    let decided = &sample["scores"][deciding]["value"];
    // A scorer with several values passes only if all of them do.
    let parts: Option<Vec<f64>> = decided.fields().map(|(_, part)| points(part)).collect();
    let score = points(decided).or_else(|| crate::analysis::stats::mean(parts?));
    let grade = if sample["error"].is_null() {
        Grade::of(score.map(|score| score >= 1.0))
    } else {
        Grade::Void
    };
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
    Ok(Record::new(model, &task, json::trial(&sample["epoch"]), "", grade)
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
        ]))
}

/// Inspect's letters are correct, partial, incorrect and no answer.
fn points(value: &Value) -> Option<f64> {
    match value.as_str().map(str::to_lowercase).as_deref() {
        Some("c" | "yes" | "true") => Some(1.0),
        Some("p") => Some(0.5),
        Some("i" | "n" | "no" | "false") => Some(0.0),
        _ => value.number(),
    }
}
