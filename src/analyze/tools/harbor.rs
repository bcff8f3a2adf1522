//! Harbor's `<job>/<trial>/result.json`. A trial does not say which arm it is in.

use std::collections::{BTreeSet, HashMap};
use std::path::{Path, PathBuf};

use jiff::civil::DateTime;
use serde_json::Value;

use super::Tool;
use crate::analyze::batch::{Batch, Summary};
use crate::analyze::record::{Condition, Grade, Record};
use crate::analyze::{Selection, arms, json, plain_name};
use crate::base::json::Loose;
use crate::base::text::count;
use crate::error::{Result, shown};
use crate::format::trial::metric;
use crate::rule::figures;

pub const RESULT: &str = "result.json";

/// Parts of the names of the exceptions after which Harbor does not trust a reward.
/// Its newer versions also say so in `reward_valid`.
const OUTAGES: [&str; 23] = [
    "Api",
    "API",
    "RateLimit",
    "Connection",
    "InternalServer",
    "ServiceUnavailable",
    "BadRequest",
    "BudgetExceeded",
    "Unsupported",
    "Authentication",
    "PermissionDenied",
    "ModelNotFound",
    "Cancelled",
    "Environment",
    "Setup",
    "Sandbox",
    "Healthcheck",
    "MemoryLimit",
    "GKE",
    "SSH",
    "AddTestsDir",
    "Verifier",
    "RewardFile",
];
const TIMEOUT: &str = "AgentTimeout";
/// Parts of the names of the exceptions by which an agent fails its task.
const FAILURES: [&str; 7] = [
    TIMEOUT,
    "NonZeroAgentExitCode",
    "ContextLength",
    "ContextWindow",
    "OutputLength",
    "OutputToken",
    "SafetyRefusal",
];
/// Harbor's agents that only check a task: one runs the solution, and one does nothing.
const CHECKING_AGENTS: [&str; 2] = ["oracle", "nop"];

/// Reads the trials of one file, or a job's summary.
pub fn read(documents: &[Value], path: &Path, selection: &Selection) -> Result<Batch> {
    let arm = arms::own_name(path, selection);
    match documents {
        [job] if is_job(job) && job["trial_results"].items().is_empty() => Ok(summary(job)),
        [job] if is_job(job) => trials(job["trial_results"].items(), &arm, selection),
        _ => trials(documents, &arm, selection),
    }
}

/// Reads the trials and the jobs' summaries in `files`, which all lie below `root`.
pub fn read_all(root: &Path, files: &[PathBuf], selection: &Selection) -> Result<Batch> {
    let mut all = Batch::default();
    let mut found = Vec::new();
    let mut jobs = Vec::new();
    for path in files {
        match json::read(path)? {
            job if is_job(&job) => jobs.push((path, job)),
            trial => found.push((path, trial)),
        }
    }
    if found.is_empty() {
        for (path, job) in &jobs {
            all.append(read(std::slice::from_ref(job), path, selection)?.found_in(path));
        }
        return Ok(all);
    }
    let mut by_job: HashMap<Option<&Path>, usize> = HashMap::new();
    found.iter().for_each(|(path, _)| *by_job.entry(path.ancestors().nth(2)).or_default() += 1);
    for (path, job) in &jobs {
        let folder = path.parent().unwrap_or(root);
        let finished = by_job.get(&Some(folder)).copied().unwrap_or_default();
        let planned = job.count("/n_total_trials") as usize;
        all.left_out.extend((finished < planned).then(|| {
            let job = shown(folder).display();
            let planned = count(planned, "trial");
            format!("The job {job} planned {planned}, and has a result for {finished}.")
        }));
    }
    let is_check = |trial: &Value| CHECKING_AGENTS.contains(&trial.text("/agent_info/name"));
    let checks = found.iter().filter(|(_, trial)| is_check(trial)).count();
    if (1..found.len()).contains(&checks) {
        found.retain(|(_, trial)| !is_check(trial));
        let trials = count(checks, "trial");
        all.left_out.push(format!("{trials} of `oracle` or `nop`, which only check the tasks."));
    }
    let skills = |trial: &Value| trial["config"]["agent"]["skills"].items().to_vec();
    let skill_lists: BTreeSet<String> =
        found.iter().map(|(_, trial)| Value::from(skills(trial)).to_string()).collect();
    let differ_by_skills = skill_lists.len() == 2 && skill_lists.contains("[]");
    for (path, trial) in &found {
        // The trial's own folder is named for its task, and so never names an arm.
        let job = path.ancestors().nth(2).unwrap_or(root);
        let by_skills = match skills(trial).is_empty() {
            true => "without_skills",
            false => "with_skills",
        };
        let arm = arms::named_by_folder(root, job, selection)
            .or(differ_by_skills.then(|| by_skills.to_owned()))
            .unwrap_or_else(|| arms::own_name(arms::top_folder(root, job), selection));
        let batch = trials(std::slice::from_ref(trial), &arm, selection);
        all.append(batch.map_err(|error| error.at(path))?.found_in(path));
    }
    Ok(all)
}

pub fn is_job(document: &Value) -> bool {
    document.get("n_total_trials").is_some()
}

fn summary(job: &Value) -> Batch {
    let mut batch = Batch::of(Tool::Harbor, Vec::new());
    for (name, eval) in job["stats"]["evals"].fields() {
        for (metric, value) in eval["metrics"].items().iter().flat_map(Loose::fields) {
            let summary = |value| Summary { arm: name.into(), metric: metric.into(), value };
            batch.summaries.extend(value.number().map(summary));
        }
    }
    batch
}

fn trials(results: &[Value], arm: &str, selection: &Selection) -> Result<Batch> {
    let records = results.iter().map(|result| trial(result, arm, selection));
    Ok(Batch::of(Tool::Harbor, records.collect::<Result<_>>()?).remark(
        true,
        "Harbor numbers no trials, so the runs of a task are paired in the order of their \
         folders' names.",
    ))
}

fn trial(result: &Value, arm: &str, selection: &Selection) -> Result<Record> {
    let rewards = &result["verifier_result"]["rewards"];
    let reward = deciding_reward(rewards, selection);
    // A task with steps records an exception on the step, and not on the trial.
    let parts = || [result].into_iter().chain(result["step_results"].items());
    let exceptions: Vec<&str> =
        parts().filter_map(|part| part["exception_info"]["exception_type"].as_str()).collect();
    let among = |words: &[&str]| {
        exceptions.iter().copied().find(|name| words.iter().any(|word| name.contains(word)))
    };
    let outage = among(&OUTAGES).or(exceptions.iter().copied().find(|name| *name == "Timeout"));
    let keys: Vec<&str> = rewards.fields().map(|(name, _)| name).collect();
    let (grade, cause) = match (outage, reward, exceptions.first()) {
        (Some(outage), ..) => (Grade::Void, Some(outage.to_owned())),
        (_, Some(_), exception) if result["reward_valid"] == false => {
            (Grade::Void, Some(exception.copied().unwrap_or("reward_valid: false").to_owned()))
        }
        (_, Some(reward), _) => (Grade::of(Some(reward >= 1.0)), None),
        _ if !keys.is_empty() => {
            let keys = figures::names(&keys);
            (Grade::Ungraded, Some(format!("rewards {keys}: choose with `--column score=NAME`")))
        }
        _ if among(&FAILURES).is_some() => (Grade::Failed, None),
        (_, _, Some(exception)) => (Grade::Void, Some((*exception).to_owned())),
        _ => (Grade::Ungraded, Some("no reward".to_owned())),
    };
    // The trial's own figure, or else the sum over its steps.
    let total = |of: &dyn Fn(&Value) -> Option<f64>| {
        of(result).or_else(|| parts().skip(1).map(of).reduce(|a, b| Some(a? + b?))?)
    };
    let used = |key: &str| total(&|part| part["agent_result"][key].number());
    let task = json::required(result, "task_name", "the trial")?;
    let mut record = Record::new(model(result).as_deref(), &task, None, arm, grade)
        .under(conditions(result))
        .measured(rewards.fields().map(|(name, value)| (name, value.number())))
        .measured([
            (metric::SCORE, reward.or((grade == Grade::Failed).then_some(0.0))),
            (metric::COST_USD, used("cost_usd")),
            (metric::INPUT_TOKENS, used("n_input_tokens")),
            (metric::OUTPUT_TOKENS, used("n_output_tokens")),
            (metric::DURATION_S, total(&duration)),
        ]);
    record.details_mut().cause = cause;
    if !exceptions.is_empty() {
        record.cut_short(among(&[TIMEOUT]).is_some());
    }
    Ok(record)
}

/// The reward that the user chose, or else `reward`, `score` or the only one.
fn deciding_reward(rewards: &Value, selection: &Selection) -> Option<f64> {
    let named = |key: &str| rewards.fields().find(|(name, _)| plain_name(name) == plain_name(key));
    let only = rewards.fields().next().filter(|_| rewards.fields().count() == 1);
    let found = match selection.chosen_score() {
        Some(key) => named(key),
        None => named("reward").or_else(|| named(metric::SCORE)).or(only),
    };
    found?.1.number()
}

/// The model without its provider. Some agents leave it out of `agent_info`.
fn model(result: &Value) -> Option<String> {
    result["agent_info"]["model_info"]["name"].label().or_else(|| {
        let configured = result["config"]["agent"]["model_name"].label()?;
        Some(configured.split_once('/').map_or(&*configured, |(_, name)| name).to_owned())
    })
}

/// The agent's time. Older versions write their timestamps without a time zone.
fn duration(part: &Value) -> Option<f64> {
    let moment = |key: &str| {
        part["agent_execution"][key].as_str()?.trim_end_matches('Z').parse::<DateTime>().ok()
    };
    Some(moment("finished_at")?.duration_since(moment("started_at")?).as_secs_f64())
}

fn conditions(result: &Value) -> [(Condition, Option<String>); 4] {
    let agent = &result["agent_info"];
    let config = &result["config"];
    let version = agent["version"].label().unwrap_or_default();
    let factor = config["agent_timeout_multiplier"].number();
    let factor = factor.or(config["timeout_multiplier"].number());
    let seconds = config["agent"]["override_timeout_sec"].number();
    let limit = seconds.map_or("the task's".to_owned(), |seconds| format!("{seconds} s"));
    let effort = config["agent"]["kwargs"]["reasoning_effort"].label();
    [
        (Condition::TaskVersion, result["task_checksum"].label()),
        (Condition::Agent, agent["name"].label().map(|name| format!("{name} {version}"))),
        (Condition::TimeLimit, factor.map(|factor| format!("{limit} x {factor}"))),
        (
            Condition::ModelSettings,
            Some(format!("{} effort", effort.as_deref().unwrap_or("default"))),
        ),
    ]
}
