//! What `promptfoo eval -o` writes, as JSON or JSON Lines.

use std::collections::{BTreeSet, HashSet};

use serde_json::Value;

use super::Tool;
use crate::analyze::batch::{Batch, Summary};
use crate::analyze::json::TaskNames;
use crate::analyze::record::{Condition, Grade, Record};
use crate::analyze::{Selection, arms};
use crate::base::files::Digest;
use crate::base::json::Loose;
use crate::error::Result;
use crate::format::trial::metric;

/// The `failureReason` of a row whose provider gave an error and no answer.
const ERROR: u64 = 2;

/// Whether it is a whole output, or one row of JSON Lines.
pub fn wrote(document: &Value) -> bool {
    let is_row = |row: &Value| ["testIdx", "provider"].iter().any(|key| row.get(key).is_some());
    let has_rows = ["results", "prompts"].iter().any(|key| document["results"][key].is_array());
    has_rows || document.get("testIdx").is_some() || is_row(&document["results"][0])
}

/// The rows of a whole output, or a row itself.
fn rows(document: &Value) -> &[Value] {
    match document.get("results") {
        Some(results) => results.get("results").unwrap_or(results).items(),
        None => std::slice::from_ref(document),
    }
}

pub fn read(documents: &[Value], selection: &Selection) -> Result<Batch> {
    let mut rows: Vec<&Value> = documents.iter().flat_map(rows).collect();
    if rows.is_empty() {
        let columns = documents.iter().flat_map(|output| output["results"]["prompts"].items());
        let summaries = columns.filter_map(summary).collect();
        return Ok(Batch { summaries, ..Batch::of(Tool::Promptfoo, Vec::new()) });
    }
    // Rows are written as they finish, and repeats must be paired in the order in which they were made.
    rows.sort_by_key(|row| row["testIdx"].as_u64());
    let providers: BTreeSet<String> = rows.iter().filter_map(|row| provider(row)).collect();
    let prompts: BTreeSet<String> = rows.iter().filter_map(|row| prompt(row)).collect();
    let is_arm = |label: &String| arms::is_known(label, selection);
    // Where a whole file is one arm, its providers can only be models.
    let are_models = selection.is_by_arm() && providers.len() > 1;
    let by_provider = !are_models
        && (providers.iter().any(is_arm) || (prompts.len() < 2 && !prompts.iter().any(is_arm)));
    let mut names = TaskNames::default();
    let mut answers = HashSet::new();
    let record = |row: &&Value| {
        let (arm, model) = match by_provider {
            true => (provider(row), prompt(row).filter(|_| prompts.len() > 1)),
            false => (prompt(row), provider(row)),
        };
        let (key, title) = test(row);
        let response = &row["response"];
        let answer =
            (provider(row), prompt(row), key.clone(), Digest::of(response["output"].to_string()));
        let is_copy = !answers.insert(answer) && response["cached"] == true;
        Record {
            is_copy,
            ..run(row, model.as_deref(), names.of(key, title), &arm.unwrap_or_default())
        }
    };
    let records: Vec<Record> = rows.iter().map(record).collect();
    let has_copies = records.iter().any(|record| record.is_copy);
    Ok(Batch::of(Tool::Promptfoo, records)
        .remark(
            by_provider && prompts.len() > 1,
            "The providers are the arms, so each prompt is judged on its own, like a model.",
        )
        .remark(
            has_copies,
"Some trials are copies from promptfoo's cache, so each task counts once (`--unit task`). \
             For real trials, run promptfoo with `--no-cache`.",
))
}

/// The pass rate of one prompt with one provider.
fn summary(column: &Value) -> Option<Summary> {
    let [passed, failed, errors] = ["Pass", "Fail", "Error"]
        .map(|kind| column.count(&format!("/metrics/test{kind}Count")) as f64);
    let arm = format!("{} {}", column.text("/provider"), column.text("/label"));
    let value = Some(passed / (passed + failed + errors)).filter(|rate| rate.is_finite())?;
    Some(Summary { arm, metric: metric::PASS.into(), value })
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
    // Before `failureReason`, an error showed as a row with a message and no grading.
    let was_not_graded = row["error"].is_string() && row["gradingResult"].is_null();
    let grade = if row.get("failureReason").map_or(was_not_graded, |reason| reason == ERROR) {
        Grade::Void
    } else if results.iter().any(|result| result["metadata"]["graderError"] == true) {
        Grade::Ungraded
    } else {
        Grade::of(row["success"].as_bool())
    };
    let checks = row["testCase"]["assert"].as_array().map(|checks| checks.len().to_string());
    let mut record =
        Record::new(model, task, None, arm, grade).under([(Condition::Checks, checks)]);
    record.details_mut().cause = row["error"].label().filter(|_| !grade.counts());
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
            *record.details_mut().checks.entry(name).or_insert(true) &= held;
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
