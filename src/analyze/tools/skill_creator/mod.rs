//! skill-creator's results: a `grading.json` for each run, and the `benchmark.json` made from them.

mod benchmark;
mod grade;
mod gradings;
mod place;

pub use grade::ROUNDING;
pub use place::{Place, is_grading};

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use serde_json::Value;

use self::benchmark::Benchmark;
use super::Tool;
use crate::analyze::batch::Batch;
use crate::analyze::names::Name;
use crate::analyze::record::{Caveat, Record};
use crate::analyze::{arms, json};
use crate::base::text::count;
use crate::error::{Error, Result, shown};
use crate::format::trial::metric;

pub const GRADING: &str = "grading.json";
pub const BENCHMARK: &str = "benchmark.json";

const WHAT_PASSES: &str = "A pass is a run that met every expectation. skill-creator's own pass rate is `--metric score`.";

/// Whether a key or a folder has one of the names that tools give their arms.
pub fn is_arm(name: &str) -> bool {
    arms::is_usual(name)
}

/// Whether a document is a benchmark: it has runs or summaries of named arms, or faulty ones.
pub fn wrote(document: &Value) -> bool {
    let has_any = |found: Benchmark| !found.runs.is_empty() || !found.summaries.is_empty();
    let first_run = &document["runs"][0];
    let is_table = first_run.get("configuration").is_none() && first_run.get("pass").is_some();
    !is_table && Benchmark::read(document).map_or(true, has_any)
}

pub fn benchmark(document: &Value) -> Result<Batch> {
    let batch = Benchmark::read(document)?.into_batch();
    let has_runs = !batch.records.is_empty();
    Ok(batch.remark(has_runs, WHAT_PASSES))
}

/// Reads an iteration's gradings, and its benchmark if `files` has one. The gradings decide.
pub fn read_all(files: &[PathBuf]) -> Result<Batch> {
    let (graded, others): (Vec<PathBuf>, Vec<PathBuf>) =
        files.iter().cloned().partition(|path| is_grading(path));
    let summary = others.iter().find(|path| path.ends_with(BENCHMARK)).or(others.first());
    let mut batch = Batch::of(Tool::SkillCreator, Vec::new());
    let unread = others.iter().filter(|path| Some(*path) != summary);
    batch
        .left_out
        .extend(unread.map(|path| format!("{}, a second summary.", shown(path).display())));
    let gradings = gradings::read(&graded, &mut batch.left_out);
    let read = |path: &PathBuf| Benchmark::read(&json::read(path)?).map_err(|error| error.at(path));
    let benchmark = summary.map(read).transpose();
    let is_sound = benchmark.is_ok();
    let benchmark = match benchmark {
        Ok(benchmark) => benchmark.unwrap_or_default(),
        Err(error) if gradings.is_empty() => return Err(error),
        Err(error) => {
            batch.left_out.push(format!("{error}."));
            Benchmark::default()
        }
    };
    if let ([], None, Some(path)) = (&gradings[..], summary, graded.first()) {
        return Err(Error::new("is not in a folder that names its task and arm")
            .at(path)
            .help("give the iteration's folder"));
    }
    if let Some(path) =
        summary.filter(|_| is_sound && benchmark.runs.is_empty() && benchmark.summaries.is_empty())
    {
        batch
            .left_out
            .push(format!("{}, which has no figures in a known form.", shown(path).display()));
    }
    let runs = gradings.iter().map(|grading| Ok((grading.task_keys(), grading.record()?)));
    let summary = summary.map_or(Path::new(BENCHMARK), PathBuf::as_path);
    batch.append(merge(runs.collect::<Result<_>>()?, benchmark, summary));
    let has_runs = !batch.records.is_empty();
    Ok(batch.remark(has_runs, WHAT_PASSES))
}

/// Joins the gradings with what the benchmark adds: names, metrics, and runs without a grading.
/// It adds them only if it has every graded run, since otherwise one might be counted twice.
fn merge(mut graded: Vec<(Vec<String>, Record)>, mut benchmark: Benchmark, path: &Path) -> Batch {
    for (_, record) in &mut graded {
        record.details_mut().study.clone_from(&benchmark.study);
        if let Some(model) = &benchmark.model {
            record.block.model = Name::new(model);
        }
    }
    let arms = BTreeSet::from_iter(benchmark.runs.iter().map(|(_, record)| &record.arm));
    let mut unmatched: Vec<usize> = (0..benchmark.runs.len()).collect();
    let matches: Option<Vec<usize>> = (graded.iter())
        .map(|(keys, record)| {
            let found = unmatched.iter().position(|index| {
                let (other_keys, other) = &benchmark.runs[*index];
                // A benchmark may add to an arm's name, as in `with_skill (v2)`.
                let is_renamed = !arms.contains(&record.arm)
                    && other.arm.starts_with(&*record.arm)
                    && !scores_differ(other, record);
                (other.arm == record.arm || is_renamed)
                    && (other.block.trial == record.block.trial || !other.is_numbered)
                    && keys.iter().any(|key| other_keys.contains(key))
            });
            Some(unmatched.remove(found?))
        })
        .collect();
    let listed = benchmark.runs.len();
    let name = shown(path).display();
    let Some(matches) = matches else {
        let runs = count(listed, "run");
        let gradings = count(graded.len(), "grading.json file");
        benchmark.runs = graded;
        let mut batch = benchmark.into_batch();
        batch.left_out.extend((listed > 0).then(|| {
            format!("The {runs} in {name}, which cannot be matched with the {gradings}.")
        }));
        return batch;
    };
    let added = (!graded.is_empty() && !unmatched.is_empty())
        .then(|| format!("{name} adds {} without a grading.json.", count(unmatched.len(), "run")));
    benchmark.runs.iter_mut().for_each(|(_, record)| record.file = Some(path.to_owned().into()));
    for (index, (_, record)) in matches.into_iter().zip(graded) {
        let (_, listed) = &mut benchmark.runs[index];
        let metrics = listed.metrics.iter().map(|(name, value)| (&**name, Some(*value)));
        let mut record = record.also_measured(metrics.filter(|(name, _)| *name != metric::SCORE));
        if scores_differ(listed, &record) {
            record.caveat.get_or_insert(Caveat::BenchmarkOverruled);
        }
        let block = listed.block.clone();
        let arm = listed.arm.clone();
        *listed = Record { block, arm, is_numbered: listed.is_numbered, ..record };
    }
    let mut batch = benchmark.into_batch();
    batch.remarks.extend(added);
    batch
}

fn scores_differ(one: &Record, other: &Record) -> bool {
    one.score().zip(other.score()).is_some_and(|(one, other)| (one - other).abs() >= ROUNDING)
}
