//! skill-creator's `benchmark.json`, and the `grading.json` files from which it is made.

use std::path::Path;

use serde_json::Value;

use crate::analysis::results::json::{self, Loose, TaskNames};
use crate::analysis::results::record::{Batch, Grade, Record};
use crate::base::files;
use crate::error::{Error, Result};
use crate::format::trial::{OFF, ON, metric};

pub const GRADING: &str = "grading.json";

const ARMS: &[(&str, &str)] =
    &[("new_skill", ON), ("with_skill", ON), ("without_skill", OFF), ("old_skill", OFF)];

/// Only `runs` is read: the summary's sign follows the order of folders, and its count of runs is fixed.
pub fn benchmark(benchmark: &Value) -> Result<Batch> {
    // What nobody filled in stays as a placeholder such as `<model-name>`.
    let filled =
        |key: &str| benchmark["metadata"][key].label().filter(|text| !text.starts_with('<'));
    let (study, model) = (filled("skill_name"), filled("executor_model"));
    let mut names = TaskNames::default();
    let mut records = Vec::new();
    for (index, run) in benchmark["runs"].items().iter().enumerate() {
        let id =
            run["eval_id"].label().map_or_else(|| json::required(run, "eval_name", "a run"), Ok)?;
        let title = run["eval_name"].label().unwrap_or_else(|| format!("eval-{id}"));
        let (arm, result) = (json::required(run, "configuration", "a run")?, &run["result"]);
        if !result.is_object() {
            return Err(Error::new(format!("`runs[{index}]` has no `result`"))
                .help("put each run's `pass_rate`, `passed` and `total` inside `result`, as skill-creator does"));
        }
        let record = Record::new(
            model.as_deref(),
            names.of(id, title),
            json::trial(&run["run_number"]),
            &arm,
            Grade::Ungraded,
        );
        let place = format!("runs[{index}].result");
        let record = graded(record, result, &place, &run["expectations"])?;
        records.push(Record { study: study.clone(), ..record }.measured([
            (metric::DURATION_S, above_zero(&result["time_seconds"])),
            ("tokens", above_zero(&result["tokens"])),
            ("tool_calls", result["tool_calls"].number()),
            ("errors", result["errors"].number()),
        ]));
    }
    Ok(Batch { usual_arms: ARMS, ..Batch::of(records) }
        .remark(true, "A pass is a run that met every expectation. skill-creator's own pass rate is `--metric score`."))
}

/// `path` is `<eval>/<configuration>/grading.json`, perhaps with a `run-N` folder before the file.
pub fn grading(grading: &Value, path: &Path) -> Result<Batch> {
    let absolute = std::path::absolute(path).unwrap_or_else(|_| path.to_owned());
    let mut folders =
        absolute.ancestors().skip(1).filter_map(|folder| folder.file_name()?.to_str()).peekable();
    let trial = folders.peek().and_then(|name| name.strip_prefix("run-")?.parse().ok());
    let (Some(arm), Some(task)) = (folders.nth(usize::from(trial.is_some())), folders.next())
    else {
        return Err(Error::new("is not in a folder that names its task and arm")
            .help("give the iteration's folder"));
    };
    let beside = path.with_file_name("timing.json");
    let timing = match beside.is_file() {
        true => json::parse(&files::read_text(&beside)?)
            .map_err(|error| error.at(&beside))?
            .pop()
            .unwrap_or_default(),
        false => grading["timing"].clone(),
    };
    let milliseconds = above_zero(&timing["duration_ms"]).map(|milliseconds| milliseconds / 1000.0);
    let expectations =
        ["expectations", "assertion_results", "assertions"].iter().find_map(|key| grading.get(key));
    let record = Record::new(None, task, trial.or(Some(1)), arm, Grade::Ungraded);
    let record =
        graded(record, &grading["summary"], "summary", expectations.unwrap_or(&Value::Null))?
            .measured([
                (
                    metric::DURATION_S,
                    milliseconds.or(above_zero(&timing["total_duration_seconds"])),
                ),
                ("tokens", above_zero(&timing["total_tokens"])),
            ]);
    Ok(Batch { usual_arms: ARMS, ..Batch::of(vec![record]) })
}

/// `place` is where `summary` lies in its file.
fn graded(record: Record, summary: &Value, place: &str, expectations: &Value) -> Result<Record> {
    let rate = &summary["pass_rate"];
    if !rate.is_null() && !rate.number().is_some_and(|rate| (0.0..=1.0).contains(&rate)) {
        return Err(Error::new(format!(
            "`{place}.pass_rate` is {rate}, and a rate lies between 0 and 1"
        ))
        .help("write 85% as 0.85"));
    }
    let judged: Vec<(&Value, bool)> = expectations
        .items()
        .iter()
        .filter_map(|item| Some((item, item["passed"].as_bool()?)))
        .collect();
    let counted = (judged.iter().filter(|(_, held)| *held).count() as f64, judged.len() as f64);
    let (passed, total) =
        summary["passed"].number().zip(summary["total"].number()).unwrap_or(counted);
    if !(0.0..=total).contains(&passed) {
        return Err(Error::new(format!("`{place}.passed` is {passed}, of a `total` of {total}"))
            .help("give the number of expectations that were met"));
    }
    let score = match total > 0.0 {
        true => Some(rate.number().unwrap_or(passed / total)),
        false => rate.number().filter(|_| summary["total"].is_null()),
    };
    let grade =
        Grade::of(score.map(|score| if total > 0.0 { passed == total } else { score >= 1.0 }));
    let checks =
        judged.iter().filter_map(|(item, held)| Some((item["text"].label()?, *held))).collect();
    Ok(Record { grade, checks, ..record }.measured([(metric::SCORE, score)]))
}

/// skill-creator writes 0 for what it did not measure.
fn above_zero(value: &Value) -> Option<f64> {
    value.number().filter(|number| *number > 0.0)
}
