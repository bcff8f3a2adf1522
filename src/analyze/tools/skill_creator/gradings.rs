//! The gradings of an iteration, without the copies that people make of them.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use serde_json::Value;

use super::{Place, grade, is_arm};
use crate::analyze::json;
use crate::analyze::record::{Grade, Record};
use crate::base::json::Loose;
use crate::base::text::count;
use crate::error::{Result, shown};

pub struct Grading<'a> {
    path: &'a Path,
    place: Place<'a>,
    /// A file that cannot be parsed is a run without a grade.
    document: Result<Value>,
    /// The task's `eval_metadata.json`, or null.
    metadata: Value,
}

/// Reads each grading once, however many copies of it there are.
pub fn read<'a>(files: &'a [PathBuf], left_out: &mut Vec<String>) -> Vec<Grading<'a>> {
    let mut gradings = Vec::new();
    for (path, place) in files.iter().filter_map(|path| Some((path, Place::of(path)?))) {
        let metadata =
            json::read(&place.task_folder.join("eval_metadata.json")).unwrap_or_default();
        match json::read(path) {
            Ok(all) if place.arm.is_empty() => {
                gradings.extend(all.fields().filter(|(key, _)| is_arm(key)).map(|(arm, own)| {
                    Grading {
                        path,
                        place: Place { arm: arm.to_owned(), ..place.clone() },
                        document: Ok(own.clone()),
                        metadata: metadata.clone(),
                    }
                }));
            }
            document => gradings.push(Grading { path, place, document, metadata }),
        }
    }
    let copies = [drop_copied_runs(&mut gradings), drop_copied_tasks(&mut gradings)].concat();
    if let Some(first) = copies.first() {
        let copies = count(copies.len(), "second grading");
        let first = shown(first).display();
        left_out.push(format!("{copies} of runs that were already read, such as {first}."));
    }
    gradings
}

/// Drops the second grading of a run, and gives its path.
///
/// skill-creator's script needs `run-1/grading.json`, so people copy the grading down into it.
fn drop_copied_runs<'a>(gradings: &mut Vec<Grading<'a>>) -> Vec<&'a Path> {
    // Of the files for one run, the one in a run's folder and outside `outputs` comes first.
    let rank = |one: &Grading| (one.place.trial.is_none(), one.path.components().count());
    gradings.sort_by_cached_key(|one| {
        (one.place.task, one.place.arm.clone(), rank(one), one.place.trial)
    });
    let mut kept: BTreeMap<(&str, String), Vec<u32>> = BTreeMap::new();
    let copies = gradings.extract_if(.., |Grading { place, .. }| {
        let trials = kept.entry((place.task, place.arm.clone())).or_default();
        let is_copy = match place.trial {
            Some(trial) => trials.contains(&trial),
            None => trials.iter().any(|trial| *trial <= 1),
        };
        trials.push(place.trial.unwrap_or(1));
        is_copy
    });
    copies.map(|copy| copy.path).collect()
}

/// Drops the tasks that are copies of others, and gives their gradings' paths.
///
/// The script also needs folders named `eval-N`, so people copy whole tasks. A copy has the same
/// lists in every arm, and its run folders or its metadata show that this is not a coincidence.
fn drop_copied_tasks<'a>(gradings: &mut Vec<Grading<'a>>) -> Vec<&'a Path> {
    let mut tasks: BTreeMap<&str, Vec<&Grading>> = BTreeMap::new();
    gradings.iter().for_each(|one| tasks.entry(one.place.task).or_default().push(one));
    let mut tasks = Vec::from_iter(tasks);
    tasks.sort_by_key(|(_, runs)| runs[0].place.trial.is_none());
    let (mut originals, mut copied): (BTreeMap<String, Vec<&Grading>>, Vec<&str>) =
        Default::default();
    for (task, runs) in tasks {
        let Some(lists) = runs.iter().map(|run| run.list()).collect::<Option<String>>() else {
            continue;
        };
        let alike = originals.entry(lists).or_default();
        let first = runs[0];
        let is_original = |other: &&Grading| {
            other.place.trial.is_some() != first.place.trial.is_some()
                || first.metadata["prompt"].is_string() && other.metadata == first.metadata
        };
        match alike.iter().position(is_original) {
            Some(original) => {
                alike.remove(original);
                copied.push(task);
            }
            None => alike.push(first),
        }
    }
    gradings.extract_if(.., |one| copied.contains(&one.place.task)).map(|copy| copy.path).collect()
}

impl Grading<'_> {
    /// Its arm and its judged expectations, with their evidence, as text to compare.
    fn list(&self) -> Option<String> {
        let judged = grade::judged(self.document.as_ref().ok()?);
        let items: String = judged.iter().map(|(item, _)| item.to_string()).collect();
        (!items.is_empty()).then(|| format!("{}{items}", self.place.arm))
    }

    /// The ids and names by which a `benchmark.json` may know its task.
    pub fn task_keys(&self) -> Vec<String> {
        let sources = [self.document.as_ref().unwrap_or(&Value::Null), &self.metadata];
        let stated =
            sources.into_iter().flat_map(|one| [one["eval_id"].label(), one["eval_name"].label()]);
        let numbered =
            self.place.task.strip_prefix("eval-").and_then(|rest| rest.split('-').next());
        let keys: Vec<String> = stated.flatten().collect();
        let by_folder = numbered.filter(|_| keys.is_empty()).into_iter().chain([self.place.task]);
        keys.iter().cloned().chain(by_folder.map(str::to_owned)).collect()
    }

    pub fn record(&self) -> Result<Record> {
        let Place { task, ref arm, trial, .. } = self.place;
        let mut record = Record::new(None, task, trial.or(Some(1)), arm, Grade::Ungraded);
        record.file = Some(self.path.to_owned().into());
        // `timing.json` lies beside the grading, or in the arm's folder for the first run.
        let folders = self.path.ancestors().skip(1).take(if trial == Some(1) { 2 } else { 1 });
        let is_in_arm =
            |folder: &&Path| folder.iter().any(|name| name.to_string_lossy().ends_with(arm));
        let folders = folders.filter(is_in_arm);
        for timing in folders.filter_map(|folder| json::read(&folder.join("timing.json")).ok()) {
            record = grade::with_metrics(record, &timing);
        }
        match &self.document {
            Ok(document) => grade::apply(record, document, "").map_err(|error| error.at(self.path)),
            Err(error) => Ok(record.with_cause(Some(error.to_string()))),
        }
    }
}
