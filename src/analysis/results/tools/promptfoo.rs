//! What `promptfoo eval -o` writes, as JSON or JSON Lines.

use std::collections::BTreeSet;

use serde_json::Value;

use crate::analysis::results::Request;
use crate::analysis::results::json::{Loose, TaskNames};
use crate::analysis::results::record::{Batch, Grade, Record};
use crate::error::Result;
use crate::format::trial::{ON, metric};

/// The `failureReason` of a row whose provider gave an error and no answer.
const ERROR: u64 = 2;

/// The rows of a whole JSON output.
pub fn rows(output: &Value) -> &[Value] {
    output["results"].get("results").unwrap_or(&output["results"]).items()
}

pub fn read(rows: &[Value], request: &Request) -> Result<Batch> {
    let mut rows: Vec<&Value> = rows.iter().collect();
    // Rows are written as they finish, and repeats must be paired in the order in which they were made.
    rows.sort_by_key(|row| row["testIdx"].as_u64());
    let providers: BTreeSet<String> = rows.iter().filter_map(|row| provider(row)).collect();
    let prompts: BTreeSet<String> = rows.iter().filter_map(|row| prompt(row)).collect();
    let is_arm = |label: &String| {
        label.eq_ignore_ascii_case(ON) || request.arms.iter().any(|arm| arm.source == *label)
    };
    // Where a whole file is one arm, its providers can only be models.
    let are_models = request.paths.is_empty() && providers.len() > 1;
    let by_provider = !are_models
        && (providers.iter().any(is_arm) || (prompts.len() < 2 && !prompts.iter().any(is_arm)));
    let mut names = TaskNames::default();
    let record = |row: &&Value| {
        let (arm, model) = match by_provider {
            true => (provider(row), prompt(row).filter(|_| prompts.len() > 1)),
            false => (prompt(row), provider(row)),
        };
        let (key, title) = test(row);
        run(row, model.as_deref(), names.of(key, title), &arm.unwrap_or_default())
    };
    let cached = rows.iter().any(|row| row["response"]["cached"] == true);
    Ok(Batch::of(rows.iter().map(record).collect())
        .remark(by_provider && prompts.len() > 1, "The providers are the arms, so each prompt is judged on its own, like a model.")
        .remark(cached, "Some answers came from promptfoo's cache. If trials are copies of each other, use `--unit task`."))
}

fn provider(row: &Value) -> Option<String> {
    row["provider"]["label"].label().or_else(|| row["provider"]["id"].label())
}

fn prompt(row: &Value) -> Option<String> {
    row["prompt"]["label"].label()
}

/// What tells a test from others, and its title. `--repeat` gives each repeat its own `testIdx`.
fn test(row: &Value) -> (String, String) {
    let variables =
        row["vars"].fields().filter(|(name, _)| !name.starts_with('_') && *name != "sessionId");
    let variables: BTreeSet<String> = variables
        .map(|(name, value)| {
            format!("{name}={}", value.label().unwrap_or_else(|| value.to_string()))
        })
        .collect();
    let variables = Vec::from_iter(variables).join(" ");
    match row["testCase"]["description"].label().or_else(|| row["vars"]["task"].label()) {
        Some(title) => (format!("{title}\n{variables}"), title),
        None if variables.is_empty() => {
            (row["testIdx"].to_string(), format!("test {}", row["testIdx"]))
        }
        None => (variables.clone(), variables),
    }
}

fn run(row: &Value, model: Option<&str>, task: &str, arm: &str) -> Record {
    let results = row["gradingResult"]["componentResults"].items();
    let grade = if row["failureReason"] == ERROR {
        Grade::Void
    } else if results.iter().any(|result| result["metadata"]["graderError"] == true) {
        Grade::Ungraded
    } else {
        Grade::of(row["success"].as_bool())
    };
    let mut record = Record::new(model, task, None, arm, grade);
    for result in results {
        let assertion = &result["assertion"];
        let described = || {
            Some(
                [assertion["type"].label()?, assertion["value"].label().unwrap_or_default()]
                    .join(" ")
                    .trim_end()
                    .to_owned(),
            )
        };
        if let Some((name, held)) =
            assertion["metric"].label().or_else(described).zip(result["pass"].as_bool())
        {
            *record.checks.entry(name).or_insert(true) &= held;
        }
    }
    let tokens = |kind: &str| {
        // A provider that counts nothing is given zeros.
        [&row["tokenUsage"], &row["response"]["tokenUsage"]]
            .iter()
            .find_map(|usage| usage[kind].number().filter(|count| *count > 0.0))
    };
    record
        .measured(row["namedScores"].fields().map(|(name, score)| (name, score.number())))
        .measured([
            (metric::SCORE, row["score"].number()),
            (metric::COST_USD, row["cost"].number().filter(|cost| *cost > 0.0)),
            (
                metric::DURATION_S,
                row["latencyMs"].number().map(|milliseconds| milliseconds / 1000.0),
            ),
            (metric::INPUT_TOKENS, tokens("prompt")),
            (metric::OUTPUT_TOKENS, tokens("completion")),
        ])
}
