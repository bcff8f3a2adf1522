//! What `analyze` read: the arms, tasks and runs, what it left out, and what was unequal.

mod remarks;
mod unequal;

use std::collections::BTreeSet;

use rustc_hash::FxHashSet;
use serde::Serialize;

use super::batch::{Batch, Summary};
use super::groups::ArmRuns;
use super::record::Grade;
use super::tools::Tool;
use crate::base::text::shortened;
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
#[derive(Debug, Default, Serialize)]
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

impl Inventory {
    pub(super) fn of(batch: &Batch, arms: &[ArmRuns]) -> Self {
        let records = &batch.records;

        let trials = || arms.iter().flat_map(|arm| arm.tasks.values()).map(Vec::len);
        let files =
            records.chunk_by(|a, b| a.file == b.file).filter_map(|runs| runs[0].file.as_ref());
        Self {
            tools: batch.tools.clone(),
            files: BTreeSet::from_iter(files).len(),
            runs: records.len(),
            tasks: FxHashSet::from_iter(arms.iter().flat_map(|arm| arm.tasks.keys())).len(),
            trials: [trials().min(), trials().max()].map(Option::unwrap_or_default),
            arms: arms.iter().map(ArmRuns::count).collect(),
            summaries: batch.summaries.clone(),
            left_out: [batch.left_out.clone(), remarks::on_gaps(batch)].concat(),
            unequal: unequal::find(arms),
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

impl ArmRuns<'_> {
    fn count(&self) -> ArmCount {
        let mut count = ArmCount {
            model: self.model.to_owned(),
            arm: self.arm.to_owned(),
            tasks: self.tasks.len(),
            ..ArmCount::default()
        };
        let mut scores = Vec::new();
        for run in self.tasks.values().flatten() {
            count.runs += 1;
            match run.grade {
                Grade::Passed => count.passed += 1,
                Grade::Failed => count.failed += 1,
                Grade::Void => count.void += 1,
                Grade::Ungraded => count.ungraded += 1,
            }
            scores.extend(run.score().filter(|_| run.grade.counts()));
        }
        // The tasks come in no fixed order, and a sum's last digits depend on its order.
        scores.sort_by(f64::total_cmp);
        ArmCount { mean_score: stats::mean(scores).map(stats::rounded), ..count }
    }
}

/// The first line of a tool's own text, cut to a length that fits in a sentence.
fn excerpt(text: &str) -> String {
    const MAX_CHARS: usize = 100;
    shortened(text.trim().lines().next().unwrap_or_default(), MAX_CHARS)
}
