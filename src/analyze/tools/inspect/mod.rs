//! Inspect's logs, as `.eval` files or in JSON. A log is one arm, and does not say which.

pub mod archive;
mod sample;

use std::collections::{BTreeSet, HashMap};
use std::path::{Path, PathBuf};

use serde_json::Value;

use self::sample::Scoring;
use super::Tool;
use crate::analyze::batch::{Batch, Summary};
use crate::analyze::names::Name;
use crate::analyze::record::Condition;
use crate::analyze::{Selection, arms, json};
use crate::base::files;
use crate::base::json::Loose;
use crate::base::text::count;
use crate::error::{Result, shown};

struct Log<'a> {
    path: &'a Path,
    document: Value,
}

/// Whether it is a `logs.json`, which lists the headers of a folder's logs by their file names.
pub fn is_listing(document: &Value) -> bool {
    let first = document.fields().next();
    first.is_some_and(|(name, header)| name.contains('.') && header["eval"].is_object())
}

/// Reads one log, or a listing of logs.
pub fn read(document: &Value, path: &Path, selection: &Selection) -> Result<Batch> {
    if is_listing(document) {
        let summaries = document.fields().flat_map(|(_, header)| summaries(header)).collect();
        return Ok(Batch { summaries, ..Batch::of(Tool::Inspect, Vec::new()) });
    }
    let arm = arms::own_name(path, selection);
    read_log(document, path, &arm, selection)
}

/// Reads the logs in `files`, which all lie below `root`.
pub fn read_all(root: &Path, files: &[PathBuf], selection: &Selection) -> Result<Batch> {
    let mut logs = Vec::new();
    let mut all = Batch::default();
    for path in files {
        let document = match path.extension().is_some_and(|ending| ending == "eval") {
            true => archive::unpack(&files::read(path)?).map_err(|error| error.at(path))?,
            false => json::read(path)?,
        };
        logs.push(Log { path, document });
    }
    let (logs, empty): (Vec<Log>, Vec<Log>) =
        logs.into_iter().partition(|log| !log.document["samples"].items().is_empty());
    for Log { path, document } in empty {
        if logs.is_empty() {
            all.append(read(&document, path, selection)?);
        } else if !is_listing(&document) {
            all.left_out.push(format!("{} has no samples.", shown(path).display()));
        }
    }
    let logs = without_retried(logs, &mut all.left_out);
    let labels = arm_names(root, &logs, selection);
    let mut batches = Vec::new();
    for (Log { path, document }, arm) in logs.iter().zip(&labels) {
        let batch = read_log(document, path, arm, selection).map_err(|error| error.at(path))?;
        batches.push((document.text("/eval/task"), batch.found_in(path)));
    }
    keep_apart(&mut batches);
    batches.into_iter().for_each(|(_, batch)| all.append(batch));
    Ok(all)
}

/// Keeps the last log of each `task_id`. A retry, or a log's other format, repeats its samples.
fn without_retried<'a>(mut logs: Vec<Log<'a>>, left_out: &mut Vec<String>) -> Vec<Log<'a>> {
    logs.sort_by(|a, b| a.document.text("/eval/created").cmp(b.document.text("/eval/created")));
    let mut kept: Vec<Log> = Vec::new();
    for log in logs {
        let id = log.document.text("/eval/task_id");
        let is_same = |other: &Log| !id.is_empty() && other.document.text("/eval/task_id") == id;
        if let Some(earlier) = kept.iter().position(is_same) {
            let earlier = shown(kept.remove(earlier).path);
            let later = shown(log.path);
            left_out.push(format!("{}, since {} repeats it.", earlier.display(), later.display()));
        }
        kept.push(log);
    }
    kept
}

/// Names each log's arm: by its folder, or else by its task and the arguments that differ.
fn arm_names(root: &Path, logs: &[Log], selection: &Selection) -> Vec<String> {
    let described = |log: &Log| {
        let eval = &log.document["eval"];
        let varies = |(key, value): &(&str, &Value)| {
            logs.iter().any(|other| other.document["eval"]["task_args"][key] != **value)
        };
        let arguments = eval["task_args"].fields().filter(varies).map(|(key, value)| {
            format!("{key}={}", value.label().unwrap_or_else(|| value.to_string()))
        });
        let words = eval["task"].label().into_iter().chain(arguments).chain(eval["solver"].label());
        words.collect::<Vec<_>>().join(" ")
    };
    let descriptions: Vec<String> = logs.iter().map(described).collect();
    let models = logs.iter().map(|log| log.document.text("/eval/model"));
    let tell_apart = BTreeSet::from_iter(descriptions.iter().zip(models)).len() == logs.len();
    let name = |(log, description): (&Log, &String)| {
        let is_described = tell_apart && !description.is_empty() && !selection.is_by_arm();
        arms::named_by_folder(root, &log.path.with_extension(""), selection)
            .or(is_described.then(|| description.clone()))
            .unwrap_or_else(|| arms::own_name(arms::top_folder(root, log.path), selection))
    };
    logs.iter().zip(&descriptions).map(name).collect()
}

/// Settles the sample ids that two logs of one arm share. In logs of two Inspect tasks they are
/// different tasks, and in logs of the same one they are further trials.
fn keep_apart(batches: &mut [(&str, Batch)]) {
    let mut seen = HashMap::new();
    let mut tasks_clash = false;
    let mut trials_clash = false;
    for (task, batch) in batches.iter() {
        for record in &batch.records {
            if let Some(other) = seen.insert((&record.arm, &record.block), task) {
                *(if other == task { &mut trials_clash } else { &mut tasks_clash }) = true;
            }
        }
    }
    for (task, batch) in batches {
        for record in &mut batch.records {
            if tasks_clash {
                record.block.task = Name::new(format!("{task}/{}", record.block.task));
            }
            if tasks_clash || trials_clash {
                (record.is_numbered, record.block.trial) = (false, 0);
            }
        }
        let remark = "Some logs ran the same samples again, and count as further trials.";
        batch.remarks.extend(trials_clash.then(|| remark.to_owned()));
    }
}

fn read_log(log: &Value, path: &Path, arm: &str, selection: &Selection) -> Result<Batch> {
    let samples = log["samples"].items();
    let eval = &log["eval"];
    let mut batch = Batch::of(Tool::Inspect, Vec::new());
    if samples.is_empty() {
        return Ok(Batch { summaries: summaries(log), ..batch });
    }
    let scoring = Scoring::of(samples, selection.chosen_score())?;
    let settings =
        ["temperature", "reasoning_effort", "reasoning_tokens", "max_tokens"].map(|key| {
            let config = [&log["plan"]["config"], &eval["model_generate_config"]];
            config.iter().find_map(|config| Some(format!("{key} {}", config[key].label()?)))
        });
    let settings = listed(settings);
    let limits = ["time_limit", "working_limit", "message_limit", "token_limit"]
        .map(|key| Some(format!("{key} {}", eval["config"][key].label()?)));
    let conditions = [
        (Condition::TaskVersion, eval["task_version"].label()),
        (Condition::ModelSettings, Some(settings)),
        (Condition::TimeLimit, Some(listed(limits))),
        (Condition::Scorer, Some(scoring.name().to_owned())),
    ];
    for found in samples {
        let record = sample::read(found, eval["model"].label().as_deref(), arm, &scoring)?;
        batch.records.push(record.under(conditions.clone()));
    }
    let planned = log.count("/results/total_samples") as usize;
    batch.left_out.extend((samples.len() < planned).then(|| {
        let path = shown(path).display();
        let planned = count(planned, "sample");
        format!("{path} planned {planned}, and holds {}.", samples.len())
    }));
    batch.remarks.extend(scoring.remark());
    let status = log["status"].as_str().unwrap_or("success");
    Ok(batch.remark(
        status != "success",
        format!("An Inspect log has the status `{status}`, so it may lack samples."),
    ))
}

/// The settings that were given, in one line.
fn listed(settings: [Option<String>; 4]) -> String {
    let given: Vec<String> = settings.into_iter().flatten().collect();
    if given.is_empty() { "default".to_owned() } else { given.join(", ") }
}

/// The figures in a log's header.
fn summaries(log: &Value) -> Vec<Summary> {
    let arm = format!("{} on {}", log.text("/eval/task"), log.text("/eval/model"));
    let mut summaries = Vec::new();
    for score in log["results"]["scores"].items() {
        for (name, figure) in score["metrics"].fields().filter(|(name, _)| *name != "stderr") {
            let metric = format!("{} ({name})", score.text("/name"));
            let summary = |value| Summary { arm: arm.clone(), metric, value };
            summaries.extend(figure["value"].number().map(summary));
        }
    }
    summaries
}
