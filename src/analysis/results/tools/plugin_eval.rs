//! The `aggregate-result.json` of `claude plugin eval`.

use serde_json::Value;

use crate::analysis::results::json::{self, Loose};
use crate::analysis::results::record::{Batch, Grade, Record};
use crate::error::Result;
use crate::format::trial::{OFF, ON, metric};

/// Words of the errors by which an agent fails its task, as opposed to an outage.
const LIMITS: [&str; 5] = ["timed out", "timeout", "max turns", "max_turns", "number of turns"];

pub fn read(result: &Value) -> Result<Batch> {
    let mut records = Vec::new();
    for case in result["cases"].items() {
        let task = json::required(case, "name", "a case")?;
        for (arm, runs) in case["arms"].fields() {
            records.extend(runs.items().iter().map(|found| run(found, &task, arm)));
        }
    }
    let reason =
        result["partialReason"].label().map(|reason| format!(" (`{reason}`)")).unwrap_or_default();
    let batch = Batch { usual_arms: &[("with", ON), ("without", OFF)], ..Batch::of(records) };
    Ok(batch.remark(
        result["partial"] == true,
        format!("The evaluation was cut short{reason}, so cases may be missing."),
    ))
}

fn run(run: &Value, task: &str, arm: &str) -> Record {
    let score = run["score"].number();
    let error = Some(&run["error"])
        .filter(|error| !error.is_null())
        .map(|error| error.to_string().to_lowercase());
    let is_outage = |error: String| {
        error.contains("api error") || !LIMITS.iter().any(|limit| error.contains(limit))
    };
    // A run that ends on an API error is scored 0 without being graded, and would read as a failure.
    let grade = if run["endedOnApiError"] == true
        || (error.is_some_and(is_outage) && score.is_none_or(|score| score == 0.0))
    {
        Grade::Void
    } else if run["skippedPaidGraders"] == true {
        Grade::Ungraded
    } else {
        Grade::of(run["passed"].as_bool())
    };
    let scored = run["graders"].items().iter().filter(|grader| grader["scored"] != false);
    let checks = scored
        .filter_map(|grader| grader["name"].label().zip(grader["passed"].as_bool()))
        .collect();
    Record { checks, ..Record::new(None, task, None, arm, grade) }.measured([
        (metric::SCORE, score),
        (metric::TURNS, run["turns"].number()),
        (metric::COST_USD, run["costUsd"].number()),
        (metric::DURATION_S, run["durationSeconds"].number()),
    ])
}
