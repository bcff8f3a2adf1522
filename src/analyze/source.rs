//! Reads a file with the reader of the tool that wrote it.

use std::path::Path;

use super::batch::Batch;
use super::tools::{
    Tool, harbor, inspect, plugin_eval, promptfoo, skill_creator, skill_receipts, waza,
};
use super::{Wanted, arms, folder, json, table};
use crate::base::files;
use crate::base::json::Loose;
use crate::error::{Error, IoContext, Result};
use crate::format::study::lock::MAX_RUNS;

const FORMATS: &str = "give a table with the columns task, arm, trial and pass, or the results of \
                       skill-creator, `claude plugin eval`, Harbor, promptfoo, Inspect, waza or skill-receipts";

/// Reads a file or a folder. It has runs, or else summaries.
pub fn read(path: &Path, wanted: Wanted) -> Result<Batch> {
    let batch = if path.is_dir() {
        folder::read(path, wanted)
    } else if let Some(folder) = folder::with_runs_beside(path) {
        let remark = "The file is a summary, so the runs in its folder were read with it.";
        folder::read(folder, wanted).map(|batch| batch.remark(true, remark))
    } else {
        file(path, wanted)
    };
    let fault = match &batch {
        Ok(batch) if batch.records.is_empty() && batch.summaries.is_empty() => {
            Error::new("holds no runs").help(FORMATS)
        }
        Ok(batch) if batch.records.len() > MAX_RUNS => {
            Error::new("holds more than the limit of 1,000,000 runs").help("split it by model")
        }
        _ => return batch.map_err(|error| error.at(path)),
    };
    Err(fault.at(path))
}

pub fn file(path: &Path, wanted: Wanted) -> Result<Batch> {
    let batch = parse(&files::read(path)?, path, wanted).map_err(|error| error.at(path))?;
    Ok(batch.found_in(path))
}

fn parse(bytes: &[u8], path: &Path, wanted: Wanted) -> Result<Batch> {
    let selection = wanted.selection;
    if bytes.starts_with(inspect::archive::SIGNATURE) {
        return inspect::read(&inspect::archive::unpack(bytes)?, path, selection);
    }
    if skill_creator::is_grading(path) {
        return skill_creator::read_all(&[std::path::absolute(path).cannot("read", path)?]);
    }
    let text = files::decode(bytes)?;
    if !text.trim_start().starts_with(['{', '[']) {
        // A `.json` file that is not a table either is broken JSON, so that is the error to give.
        let is_json = path.extension().is_some_and(|ending| ending == "json" || ending == "jsonl");
        let as_json = || json::parse(&text).err().filter(|_| is_json);
        return table::read(&text, wanted).map_err(|error| as_json().unwrap_or(error));
    }
    let mut documents = json::parse(&text)?;
    if let [serde_json::Value::Array(items)] = &mut documents[..] {
        documents = std::mem::take(items);
    }
    let is_mapped = selection.column("task").or(selection.column("arm")).is_some();
    let tool = documents.first().filter(|_| !is_mapped).map_or(Tool::Table, Tool::of);
    match (tool, &documents[..]) {
        (Tool::SkillReceipts, runs) => skill_receipts::read(runs),
        (Tool::Harbor, trials) => harbor::read(trials, path, selection),
        (Tool::Promptfoo, documents) => promptfoo::read(documents, selection),
        (Tool::PluginEval, [one]) => plugin_eval::read(one),
        (Tool::Waza, [one]) => waza::read(one, &arms::own_name(path, selection)),
        (Tool::Inspect, [one]) => inspect::read(one, path, selection),
        (Tool::SkillCreator, [one]) => skill_creator::benchmark(one),
        (_, [one]) => match ["runs", "results"].iter().find_map(|key| one.get(key)) {
            Some(rows) => table::from_json(rows.items(), wanted),
            None => table::from_json(&documents, wanted)
                .map_err(|_| Error::new("is JSON of no known format").help(FORMATS)),
        },
        (_, rows) => table::from_json(rows, wanted),
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;
    use serde_json::Value;

    use super::*;
    use crate::analyze::Selection;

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
        "with_skill",
        "evals",
        "eval_id",
        "pass_rate",
        "passed",
        "total",
        "run_summary",
        "testIdx",
        "n_total_trials",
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
        let wanted = Wanted { metrics: &["x"], selection: &Selection::default() };
        match parse(bytes, Path::new("results"), wanted) {
            Ok(batch) => {
                let mut values = batch.records.iter().flat_map(|record| &record.metrics);
                assert!(values.all(|(_, value)| !value.is_nan()));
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
            check(&[inspect::archive::SIGNATURE, &bytes].concat());
        }
    }
}
