//! The runs by model, arm and task, and what is wrong with them as a whole.

use std::collections::BTreeSet;

use rustc_hash::FxHashMap;

use super::arms;
use super::record::Record;
use crate::error::{Error, Result};

const MAX_MODELS: usize = 100;

/// The runs of one arm of one model, by task. A task's runs are in the order in which they were read.
pub struct ArmRuns<'a> {
    pub model: &'a str,
    pub arm: &'a str,
    pub tasks: FxHashMap<&'a str, Vec<&'a Record>>,
}

/// Sorts the runs by model, and then by arm in the verdict's order.
pub fn by_arm(records: &[Record]) -> Vec<ArmRuns<'_>> {
    let mut groups: FxHashMap<(&str, &str), FxHashMap<&str, Vec<&Record>>> = FxHashMap::default();
    for record in records {
        let tasks = groups.entry((&record.block.model, &record.arm)).or_default();
        tasks.entry(&record.block.task).or_default().push(record);
    }
    let mut arms: Vec<ArmRuns> =
        groups.into_iter().map(|((model, arm), tasks)| ArmRuns { model, arm, tasks }).collect();
    arms.sort_by_cached_key(|runs| (runs.model, arms::role(runs.arm), runs.arm));
    arms
}

/// Refuses too many models, and a trial that is there twice.
pub fn check(groups: &[ArmRuns]) -> Result<()> {
    let models = BTreeSet::from_iter(groups.iter().map(|runs| runs.model)).len();
    if models > MAX_MODELS {
        return Err(Error::new(format!("names {models} models, and the limit is {MAX_MODELS}"))
            .help("check that `model` holds the models' names"));
    }
    let tasks = groups.iter().flat_map(|runs| runs.tasks.values());
    // The records lie in one list, so the lowest address is the repeat that was read first.
    let repeats = tasks.filter_map(|runs| first_repeat(runs));
    let Some([first, record]) = repeats.min_by_key(|[_, repeat]| std::ptr::from_ref(*repeat))
    else {
        return Ok(());
    };
    let Record { block, arm, .. } = record;
    let fault = format!(
        "trial {} of the task `{}` in the arm `{arm}` is repeated{}",
        block.trial,
        block.task,
        first.place_beside(record)
    );
    Err(record.blame(Error::new(fault).help(
        "give each repeat its own number in `trial`, and each model its name in `model`; \
         `--column trial=HEADING` names another column",
    )))
}

/// The first of a task's runs that repeats a trial, after the run that it repeats.
fn first_repeat<'a>(runs: &[&'a Record]) -> Option<[&'a Record; 2]> {
    if runs.is_sorted_by(|earlier, later| earlier.block.trial < later.block.trial) {
        return None;
    }
    let mut seen = FxHashMap::default();
    // A void run may be followed by its retry, so only two graded runs are a repeat.
    let mut graded = runs.iter().copied().filter(|run| run.grade.counts());
    graded.find_map(|run| Some([seen.insert(run.block.trial, run)?, run]))
}
