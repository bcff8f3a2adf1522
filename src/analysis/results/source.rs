//! Telling from a file or a folder which tool wrote it.

use std::path::{Path, PathBuf};
use std::rc::Rc;

use walkdir::WalkDir;

use super::record::Batch;
use super::tools::{harbor, inspect, plugin_eval, promptfoo, skill_creator, skill_receipts};
use super::{Wanted, json, table};
use crate::base::files;
use crate::error::{Error, Result};
use crate::format::study::lock::MAX_RUNS;

const FORMATS: &str = "give a table with the columns task, arm, trial and pass, or the results of skill-creator, `claude plugin eval`, Harbor, promptfoo, Inspect or skill-receipts";
/// As deep as skill-creator's `eval-1/with_skill/run-1/grading.json`.
const FOLDER_DEPTH: usize = 4;

pub fn read(path: &Path, wanted: Wanted) -> Result<Batch> {
    let batch = if path.is_dir() { folder(path, wanted) } else { file(path, wanted) };
    let fault = match &batch {
        Ok(batch) if batch.records.is_empty() => Error::new("holds no runs").help(FORMATS),
        Ok(batch) if batch.records.len() > MAX_RUNS => {
            Error::new("holds more than the limit of 1,000,000 runs").help("split it by model")
        }
        _ => return batch.map_err(|error| error.at(path)),
    };
    Err(fault.at(path))
}

fn file(path: &Path, wanted: Wanted) -> Result<Batch> {
    let mut batch = parse(&files::read(path)?, path, wanted).map_err(|error| error.at(path))?;
    let shared: Rc<Path> = path.into();
    batch.records.iter_mut().for_each(|record| record.file = Some(shared.clone()));
    Ok(batch)
}

fn parse(bytes: &[u8], path: &Path, wanted: Wanted) -> Result<Batch> {
    if bytes.starts_with(b"PK\x03\x04") {
        return Err(Error::new("is a zip archive, such as a spreadsheet or an Inspect `.eval` log")
            .help("save a spreadsheet as CSV; for a log, run `inspect log convert --to json --output-dir DIR LOG`"));
    }
    let text = files::decode(bytes)?;
    if !text.trim_start().starts_with(['{', '[']) {
        return table::read(&text, wanted);
    }
    let mut documents = json::parse(&text)?;
    if let [serde_json::Value::Array(items)] = &mut documents[..] {
        documents = std::mem::take(items);
    }
    let has = |key: &str| documents.first().is_some_and(|first| first.get(key).is_some());
    match &documents[..] {
        runs if has("skillId") || has("taskId") && has("accepted") => skill_receipts::read(runs),
        [one] if has("cases") => plugin_eval::read(one),
        [one] if has("runs") && !one["runs"][0]["configuration"].is_null() => {
            skill_creator::benchmark(one)
        }
        [one] if has("results") && !has("eval") => {
            promptfoo::read(promptfoo::rows(one), wanted.request)
        }
        rows if has("testIdx") => promptfoo::read(rows, wanted.request),
        [one] if has("eval") => inspect::read(one),
        trials if has("trial_name") => harbor::read(trials),
        [_] if has("n_total_trials") => {
            Err(Error::new("is the summary of a Harbor job").help("give the job's folder"))
        }
        [one] if path.ends_with(skill_creator::GRADING) => skill_creator::grading(one, path),
        [one] if has("runs") => table::from_json(json::Loose::items(&one["runs"]), wanted),
        rows => table::from_json(rows, wanted).map_err(|error| match rows {
            [_] => Error::new("is JSON of no known format").help(FORMATS),
            _ => error,
        }),
    }
}

fn folder(root: &Path, wanted: Wanted) -> Result<Batch> {
    let summaries = ["benchmark.json", "aggregate-result.json"].map(|name| root.join(name));
    if let Some(summary) = summaries.iter().find(|path| path.is_file()) {
        return file(summary, wanted);
    }
    let found = json_files(root)?;
    let named = |name: &str, depths: &[usize]| -> Vec<&PathBuf> {
        found
            .iter()
            .filter(|(path, depth)| path.ends_with(name) && depths.contains(depth))
            .map(|(path, _)| path)
            .collect()
    };
    let within = |folder: &Path| -> Vec<&PathBuf> {
        found.iter().map(|(path, _)| path).filter(|path| path.parent() == Some(folder)).collect()
    };
    let kinds = [
        named(harbor::RESULT, &[2]),
        named(skill_creator::GRADING, &[3, 4]),
        within(&root.join("runs")),
        within(root),
    ];
    let mut all = Batch::default();
    for path in kinds.into_iter().find(|paths| !paths.is_empty()).unwrap_or_default() {
        all.append(file(path, wanted)?);
    }
    Ok(all)
}

/// In the order of their names, each with its depth.
fn json_files(root: &Path) -> Result<Vec<(PathBuf, usize)>> {
    let walk =
        WalkDir::new(root).min_depth(1).max_depth(FOLDER_DEPTH).sort_by_file_name().into_iter();
    let mut found = Vec::new();
    for entry in walk.filter_entry(|entry| !entry.file_name().as_encoded_bytes().starts_with(b"."))
    {
        match entry {
            Ok(entry)
                if entry.path().extension().is_some_and(|end| end == "json")
                    && entry.path().is_file() =>
            {
                found.push((entry.path().to_owned(), entry.depth()));
            }
            // What a container left deeper in a trial's folder is often not ours to read.
            Err(cause) if cause.depth() < 2 => {
                return Err(
                    Error::new(format!("cannot list: {cause}")).help("check the permissions")
                );
            }
            _ => {}
        }
    }
    Ok(found)
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;
    use serde_json::Value;

    use super::*;
    use crate::analysis::results::Request;

    const KEYS: &[&str] = &[
        "cases",
        "arms",
        "with",
        "name",
        "runs",
        "configuration",
        "result",
        "results",
        "eval",
        "samples",
        "scores",
        "value",
        "trial_name",
        "task_name",
        "skillId",
        "taskId",
        "condition",
        "task",
        "arm",
        "trial",
        "pass",
        "vars",
        "error",
        "id",
    ];

    fn json() -> impl Strategy<Value = Value> {
        let leaf = prop_oneof![
            any::<bool>().prop_map(Value::from),
            any::<f64>().prop_map(Value::from),
            "\\PC{0,4}".prop_map(Value::from)
        ];
        leaf.prop_recursive(5, 60, 6, |inner| {
            let fields = prop::collection::vec((prop::sample::select(KEYS), inner.clone()), 0..6);
            prop_oneof![
                prop::collection::vec(inner, 0..3).prop_map(Value::from),
                fields.prop_map(Value::from_iter)
            ]
        })
    }

    /// Whatever is read has only finite numbers, and whatever is refused comes with a way out.
    fn check(bytes: &[u8]) {
        let wanted = Wanted { metrics: &["x"], request: &Request::default() };
        match parse(bytes, Path::new("results"), wanted) {
            Ok(batch) => {
                let mut values =
                    batch.records.iter().flat_map(|record| record.metrics.values().flatten());
                assert!(values.all(|value| !value.is_nan()));
            }
            Err(error) => assert!(error.help.is_some(), "{error}"),
        }
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

        #[test]
        fn no_json_panics(document in json()) {
            check(document.to_string().as_bytes());
        }

        #[test]
        fn no_table_panics(rows in "([a1],(on|off),[0-2],[01],[-0-9.,e%$é\"; ]{0,7}\n|\\PC{0,9}\n){0,4}") {
            check(format!("task,arm,trial,pass,x\n{rows}").as_bytes());
            check(format!("task;arm;trial;pass;x\n{}", rows.replacen(',', ";", 4)).as_bytes());
        }

        #[test]
        fn no_bytes_panic(bytes in any::<Vec<u8>>()) {
            check(&bytes);
        }
    }
}
