//! The `aggregate-result.json` of `claude plugin eval`.

use serde_json::Value;

use super::{Tool, tells_of_outage};
use crate::analyze::batch::{Batch, Summary};
use crate::analyze::json::{self, TaskNames};
use crate::analyze::names::Name;
use crate::analyze::record::{Caveat, Grade, Record};
use crate::base::json::Loose;
use crate::error::Result;
use crate::format::trial::metric;
use crate::rule::stats;

const TIMEOUTS: [&str; 2] = ["timed out", "timeout"];
/// Words of the other errors by which an agent fails its task.
const LIMITS: [&str; 5] = ["max turns", "max_turns", "number of turns", "turn cap", "overflow"];
/// How the explanation of a grader starts if the grader itself failed.
const GRADER_ERRORS: [&str; 2] = ["grader threw", "judge call failed"];
/// The problems of a plugin with which the `with` arm runs without it.
const NOT_LOADED: [&str; 3] = ["manifest_invalid", "disabled_by_default", "will_not_load"];

pub fn wrote(document: &Value) -> bool {
    let is_case = |case: &Value| case.get("arms").is_some() || case.get("aggregates").is_some();
    document["cases"].as_array().is_some_and(|cases| cases.first().is_none_or(is_case))
}

pub fn read(result: &Value) -> Result<Batch> {
    let mut batch = Batch::of(Tool::PluginEval, Vec::new());
    let cases = result["cases"].items();
    let mut names = TaskNames::default();
    for (index, case) in cases.iter().enumerate() {
        let name = json::required(case, "name", "a case")?;
        // Cases in two folders may have one name.
        let is_shared = cases.iter().filter(|other| other["name"] == case["name"]).count() > 1;
        let title = case["dir"].label().filter(|_| is_shared).unwrap_or(name);
        let task = names.of(index.to_string(), title);
        for (arm, runs) in case["arms"].fields() {
            batch.records.extend(runs.items().iter().map(|found| run(found, case, task, arm)));
        }
    }
    for (arm, key) in [("with", "score"), ("without", "scoreWithout")] {
        let scores: Option<Vec<f64>> =
            cases.iter().map(|case| case["aggregates"][key].number()).collect();
        let summary = |value| Summary { arm: arm.into(), metric: metric::SCORE.into(), value };
        batch.summaries.extend(scores.and_then(stats::mean).map(summary));
    }
    let suite = &result["suite"];
    if let Some(model) = suite["modelOverride"].label().map(Name::new) {
        batch.records.iter_mut().for_each(|record| record.block.model.clone_from(&model));
    }
    let problems = suite["plugins"].items().iter().map(|plugin| plugin.text("/problem"));
    for problem in problems.filter(|problem| NOT_LOADED.contains(problem)) {
        batch.remarks.push(format!("The arm `with` ran without its plugin (`{problem}`)."));
    }
    let reason =
        result["partialReason"].label().map(|reason| format!(" (`{reason}`)")).unwrap_or_default();
    Ok(batch.remark(
        result["partial"] == true,
        format!("The evaluation was cut short{reason}, so cases may be missing."),
    ))
}

fn run(run: &Value, case: &Value, task: &str, arm: &str) -> Record {
    let error = Some(&run["error"]).filter(|error| !error.is_null());
    let error = error.map(|error| error.label().unwrap_or_else(|| error.to_string()));
    let says = |words: &[&str]| {
        let error = error.as_deref().unwrap_or_default().to_lowercase();
        words.iter().any(|word| error.contains(word))
    };
    let turns = run["turns"].number();
    let used_all_turns =
        turns.zip(case["maxTurns"].number()).is_some_and(|(used, all)| used >= all);
    let hit_limit = says(&TIMEOUTS) || says(&LIMITS) || used_all_turns;
    let outage = error.clone().filter(|error| tells_of_outage(error) || !hit_limit);
    let (scored, unscored): (Vec<&Value>, Vec<&Value>) =
        run["graders"].items().iter().partition(|grader| grader["scored"] != false);
    // A judge's outage is written as a failed grader, and leaves the run's `error` null.
    let mut explanations = scored.iter().map(|grader| grader.text("/explanation"));
    let grader_error =
        explanations.find(|text| GRADER_ERRORS.iter().any(|start| text.starts_with(start)));
    let (grade, cause) = if outage.is_some() || run["endedOnApiError"] == true {
        (Grade::Void, outage)
    } else if let Some(explanation) = grader_error {
        (Grade::Void, Some(explanation.to_owned()))
    } else if run["skippedPaidGraders"] == true {
        (Grade::Ungraded, Some("graders skipped at the cost ceiling".to_owned()))
    } else {
        (Grade::of(run["passed"].as_bool()), None)
    };
    let checks = scored
        .iter()
        .filter_map(|grader| grader["name"].label().zip(grader["passed"].as_bool()))
        .collect();
    let checks_load = |grader: &Value| {
        let mut defined = case["graders"].items().iter();
        defined.any(|one| one["name"] == grader["name"] && one["config"]["tool"] == "Skill")
    };
    let not_loaded = unscored.iter().any(|grader| grader["passed"] == false && checks_load(grader));
    let caveat = not_loaded.then_some(Caveat::SkillNotLoaded);
    let mut record =
        Record::new(None, task, None, arm, grade).with_cause(cause).with_checks(checks);
    record.caveat = caveat;
    if error.is_some() {
        record.cut_short(says(&TIMEOUTS));
    }
    record.measured([
        (metric::SCORE, run["score"].number()),
        (metric::TURNS, turns),
        (metric::COST_USD, run["costUsd"].number()),
        (metric::DURATION_S, run["durationSeconds"].number()),
    ])
}
