//! Harbor's `<job>/<trial>/result.json`. A job is one arm.

use jiff::Timestamp;
use serde_json::Value;

use crate::analysis::results::json::{self, Loose};
use crate::analysis::results::record::{Batch, Grade, Record};
use crate::error::Result;
use crate::format::trial::metric;

pub const RESULT: &str = "result.json";

/// Parts of the names of exceptions that no agent brings on itself.
const OUTAGES: [&str; 6] =
    ["Api", "RateLimit", "Authentication", "Cancelled", "Environment", "Setup"];
/// Parts of the names of exceptions by which an agent fails its task.
const FAILURES: [&str; 4] =
    ["AgentTimeout", "NonZeroAgentExitCode", "ContextLength", "OutputLength"];

pub fn read(trials: &[Value]) -> Result<Batch> {
    let records = trials.iter().map(trial).collect::<Result<_>>()?;
    Ok(Batch::of(records).remark(true, "Harbor numbers no trials, so the runs of a task are paired in the order of their folders' names."))
}

fn trial(result: &Value) -> Result<Record> {
    let rewards = &result["verifier_result"]["rewards"];
    let only = rewards.fields().next().filter(|_| rewards.fields().count() == 1);
    let reward = rewards["reward"].number().or_else(|| only?.1.number());
    let exception = result["exception_info"]["exception_type"].as_str();
    let is_among =
        |parts: &[&str]| exception.is_some_and(|name| parts.iter().any(|part| name.contains(part)));
    let grade = match reward {
        Some(reward) if reward >= 1.0 => Grade::Passed,
        _ if is_among(&OUTAGES) => Grade::Void,
        _ if reward.is_some() || is_among(&FAILURES) => Grade::Failed,
        _ if exception.is_some() => Grade::Void,
        _ => Grade::Ungraded,
    };
    let moment = |key: &str| result["agent_execution"][key].as_str()?.parse::<Timestamp>().ok();
    let duration = moment("started_at")
        .zip(moment("finished_at"))
        .map(|(start, end)| end.duration_since(start).as_secs_f64());
    let (usage, model) =
        (&result["agent_result"], result["agent_info"]["model_info"]["name"].label());
    let task = json::required(result, "task_name", "the trial")?;
    Ok(Record::new(model.as_deref(), &task, None, "", grade)
        .measured(rewards.fields().map(|(name, value)| (name, value.number())))
        .measured([
            (metric::SCORE, reward.or((grade == Grade::Failed).then_some(0.0))),
            (metric::COST_USD, usage["cost_usd"].number()),
            (metric::INPUT_TOKENS, usage["n_input_tokens"].number()),
            (metric::OUTPUT_TOKENS, usage["n_output_tokens"].number()),
            (metric::DURATION_S, duration),
        ]))
}
