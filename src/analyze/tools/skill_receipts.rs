//! skill-receipts' `runs/*.json`: a file for each run, and several skills to a folder.

use serde_json::Value;

use super::Tool;
use crate::analyze::batch::Batch;
use crate::analyze::json;
use crate::analyze::record::{Grade, Record};
use crate::base::json::Loose;
use crate::error::Result;
use crate::format::trial::metric;

/// Our names for its fields. Each number can also be asked for by its own name.
const METRICS: [(&str, &str); 8] = [
    (metric::LINES_ADDED, "locAddedSrc"),
    ("test_lines_added", "locAddedTest"),
    (metric::FILES_CREATED, "filesCreated"),
    (metric::TURNS, "numTurns"),
    (metric::COST_USD, "totalCostUsd"),
    ("repro_verified", "reproVerified"),
    ("task_scalar", "taskScalar"),
    ("kill_rate", "taskScalar"),
];

pub fn read(runs: &[Value]) -> Result<Batch> {
    Ok(Batch::of(Tool::SkillReceipts, runs.iter().map(run).collect::<Result<_>>()?))
}

fn run(run: &Value) -> Result<Record> {
    let task = json::required(run, "taskId", "the run")?;
    let arm = json::required(run, "condition", "the run")?;
    let grade = Grade::of(run["accepted"].as_bool());
    let record = Record::new(
        run["model"].label().as_deref(),
        &task,
        json::trial(&run["trial"]),
        &arm,
        grade,
    );
    let numbers = run
        .fields()
        .filter(|(name, value)| !value.is_string() && !["trial", "accepted"].contains(name));
    Ok(record
        .of_study(run["skillId"].label())
        .measured(numbers.map(|(name, value)| (name, value.number())))
        .measured(METRICS.map(|(ours, theirs)| (ours, run[theirs].number())))
        .measured([(
            metric::DURATION_S,
            run["durationMs"].number().map(|milliseconds| milliseconds / 1000.0),
        )]))
}
