//! What `analyze` read: the arms, tasks and runs, what it left out, and what was unequal.

mod remarks;
mod unequal;

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::rc::Rc;

use serde::Serialize;

use super::arms;
use super::record::{Batch, Grade, Record, Summary};
use super::tools::Tool;
use crate::rule::stats;

#[derive(Debug, Serialize)]
pub struct Inventory {
    pub tools: BTreeSet<Tool>,
    /// The files that held runs.
    pub files: usize,
    pub runs: usize,
    pub tasks: usize,
    /// The fewest and the most runs that an arm has on a task.
    pub trials: [usize; 2],
    pub arms: Vec<ArmCount>,
    /// The figures that the results themselves give for whole arms.
    pub summaries: Vec<Summary>,
    pub left_out: Vec<String>,
    /// What differs between the arms, apart from the skill.
    pub unequal: Vec<String>,
    /// How the results were understood.
    pub remarks: Vec<String>,
}

/// The runs of one arm of one model.
#[derive(Debug, Serialize)]
pub struct ArmCount {
    pub model: String,
    pub arm: String,
    pub tasks: usize,
    pub runs: usize,
    pub passed: usize,
    pub failed: usize,
    pub void: usize,
    pub ungraded: usize,
    /// Over the graded runs that have a score.
    pub mean_score: Option<f64>,
}

/// The runs of one arm of one model, by task.
struct ArmRuns<'a> {
    model: &'a str,
    arm: &'a str,
    tasks: HashMap<&'a str, Vec<&'a Record>>,
}

impl Inventory {
    pub(super) fn of(batch: &Batch) -> Self {
        let records = &batch.records;
        let arms = by_arm(records);
        let trials = || arms.iter().flat_map(|arm| arm.tasks.values()).map(Vec::len);
        let mut files: Vec<_> = records.iter().filter_map(|record| record.file.as_ref()).collect();
        files.dedup_by(|a, b| Rc::ptr_eq(a, b));
        Self {
            tools: batch.tools.clone(),
            files: BTreeSet::from_iter(files).len(),
            runs: records.len(),
            tasks: BTreeSet::from_iter(arms.iter().flat_map(|arm| arm.tasks.keys())).len(),
            trials: [trials().min(), trials().max()].map(Option::unwrap_or_default),
            arms: arms.iter().map(ArmRuns::count).collect(),
            summaries: batch.summaries.clone(),
            left_out: [batch.left_out.clone(), remarks::on_gaps(batch)].concat(),
            unequal: unequal::find(&arms),
            remarks: [
                batch.remarks.clone(),
                remarks::on_grades(records),
                remarks::on_summaries(batch),
            ]
            .concat(),
        }
    }

    pub fn has_arm(&self, name: &str) -> bool {
        self.arms.iter().any(|arm| arm.arm == name)
    }

    /// All that it has to say, as sentences that stand alone.
    pub fn sentences(&self) -> impl Iterator<Item = String> {
        let left_out = self.left_out.iter().map(|what| format!("Left out: {what}"));
        left_out.chain(self.unequal.iter().chain(&self.remarks).cloned())
    }
}

/// Sorts the runs by model, and then by arm in the verdict's order.
fn by_arm(records: &[Record]) -> Vec<ArmRuns<'_>> {
    let mut groups: BTreeMap<(&str, &str), HashMap<&str, Vec<&Record>>> = BTreeMap::new();
    for record in records {
        let tasks = groups.entry((&record.block.model, &record.arm)).or_default();
        tasks.entry(&record.block.task).or_default().push(record);
    }
    let mut arms: Vec<ArmRuns> =
        groups.into_iter().map(|((model, arm), tasks)| ArmRuns { model, arm, tasks }).collect();
    arms.sort_by_key(|runs| (runs.model, arms::role(runs.arm)));
    arms
}

impl ArmRuns<'_> {
    fn count(&self) -> ArmCount {
        let runs: Vec<&Record> = self.tasks.values().flatten().copied().collect();
        let with = |grade| runs.iter().filter(|run| run.grade == grade).count();
        let scores = runs.iter().filter(|run| run.grade.counts()).filter_map(|run| run.score());
        let mut scores: Vec<f64> = scores.collect();
        // The tasks come in no fixed order, and a sum's last digits depend on its order.
        scores.sort_by(f64::total_cmp);
        ArmCount {
            model: self.model.to_owned(),
            arm: self.arm.to_owned(),
            tasks: self.tasks.len(),
            runs: runs.len(),
            passed: with(Grade::Passed),
            failed: with(Grade::Failed),
            void: with(Grade::Void),
            ungraded: with(Grade::Ungraded),
            mean_score: stats::mean(scores).map(stats::rounded),
        }
    }
}

/// The first line of a tool's own text, cut to a length that fits in a sentence.
fn excerpt(text: &str) -> String {
    const MAX_CHARS: usize = 100;
    let line = text.trim().lines().next().unwrap_or_default();
    match line.char_indices().nth(MAX_CHARS) {
        Some((end, _)) => format!("{}…", &line[..end]),
        None => line.to_owned(),
    }
}
