//! The results that `waza run -o` writes. With `--baseline` they hold both arms.

use serde_json::Value;

use super::Tool;
use crate::analyze::batch::{Batch, Summary};
use crate::analyze::json;
use crate::analyze::record::{Condition, Grade, Record};
use crate::base::json::Loose;
use crate::error::Result;
use crate::format::trial::{OFF, ON, metric};
use crate::rule::stats;

pub fn wrote(document: &Value) -> bool {
    document.get("eval_id").is_some() && document["tasks"][0].get("test_id").is_some()
}

/// `own_arm` names the runs of a file without a baseline.
pub fn read(results: &Value, own_arm: &str) -> Result<Batch> {
    let baseline = &results["baseline_outcome"];
    let arms = match baseline.is_object() {
        true => vec![(ON, results), (OFF, baseline)],
        false => vec![(own_arm, results)],
    };
    let mut batch = Batch::of(Tool::Waza, Vec::new());
    for (arm, outcome) in arms {
        let config = &outcome["config"];
        for task in outcome["tasks"].items() {
            let name = json::required(task, "test_id", "a task")?;
            batch.records.extend(
                task["runs"]
                    .items()
                    .iter()
                    .map(|one| run(one, config, &name, arm).of_study(results["skill"].label())),
            );
        }
        let summary = |value| Summary { arm: arm.into(), metric: metric::PASS.into(), value };
        batch.summaries.extend(outcome["summary"]["success_rate"].number().map(summary));
    }
    // Its own pass rate counts a task once, however many runs it has.
    if !batch.records.is_empty() {
        batch.summaries.clear();
    }
    let retried = results["tasks"].items().iter().flat_map(|task| task["runs"].items());
    let has_retries = retried.into_iter().any(|run| run.count("/attempts") > 1);
    Ok(batch.remark(has_retries, "waza tried some failed runs again, and kept only the last try."))
}

fn run(run: &Value, config: &Value, task: &str, arm: &str) -> Record {
    let status = run.text("/status").to_lowercase();
    let error = run["error_msg"].label();
    let says = |words: &str| error.as_ref().is_some_and(|text| text.to_lowercase().contains(words));
    let (grade, cause) = match status.as_str() {
        "passed" => (Grade::Passed, None),
        "failed" => (Grade::Failed, None),
        // An agent that runs out of time has failed, as in a study.
        "error" if says("deadline exceeded") => (Grade::Failed, None),
        "error" => (Grade::Void, error.clone()),
        _ => (Grade::Ungraded, Some(status)),
    };
    let graders = || run["validations"].fields();
    let checks =
        graders().filter_map(|(name, it)| Some((name.to_owned(), it["passed"].as_bool()?)));
    let score =
        stats::mean(graders().filter_map(|(_, it)| it["score"].number()).collect::<Vec<_>>());
    let digest = &run["session_digest"];
    let used = |key: &str, older: &str| digest["usage"][key].number().or(digest[older].number());
    let model = config["model_id"].label();
    let record = Record::new(model.as_deref(), task, json::trial(&run["run_number"]), arm, grade);
    record
        .with_cause(cause)
        .with_checks(checks.collect())
        .under([
            (Condition::Agent, config["engine_type"].label()),
            (Condition::TimeLimit, config["timeout_sec"].number().map(|limit| limit.to_string())),
        ])
        .measured([
            (metric::SCORE, score),
            (metric::DURATION_S, run["duration_ms"].number().map(|ms| ms / 1000.0)),
            (metric::TURNS, used("turns", "total_turns")),
            (metric::OUTPUT_TOKENS, used("output_tokens", "tokens_out")),
            ("tool_calls", digest["tool_call_count"].number()),
        ])
}
