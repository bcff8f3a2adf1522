//! How far each run of a study has come.

use std::collections::{HashMap, HashSet};

use crate::execution::schedule::Planned;
use crate::format::log::journal::Entry;
use crate::format::log::{Logs, Run};
use crate::format::study::Lock;
use crate::format::trial::Block;

pub struct Completion<'a> {
    lock: &'a Lock,
    latest: HashMap<(&'a Block, &'a str), &'a Run>,
    ranked: HashSet<&'a Block>,
    started: HashSet<&'a str>,
}

impl<'a> Completion<'a> {
    pub fn of(lock: &'a Lock, logs: &'a Logs) -> Self {
        let mut runs: Vec<&Run> = logs.runs.iter().collect();
        runs.sort_by_key(|run| run.try_number);
        let latest = runs.into_iter().map(|run| ((&run.block, run.arm.as_str()), run)).collect();
        let ranked = logs.journal.ranked().map(|ranked| &ranked.block).collect();
        let started = logs.journal.entries().filter_map(|entry| {
            if let Entry::Start { run, .. } = entry { Some(run.as_str()) } else { None }
        });
        Self { lock, latest, ranked, started: started.collect() }
    }

    pub(super) fn latest(&self, block: &Block, arm: &str) -> Option<Run> {
        self.latest.get(&(block, arm)).map(|run| (*run).clone())
    }

    /// Whether the journal has the start of this attempt.
    pub(super) fn has_started(&self, id: &str) -> bool {
        self.started.contains(id)
    }

    /// The runs that these blocks still lack, up to a trial.
    pub(super) fn missing<'p>(
        &self,
        blocks: impl IntoIterator<Item = &'p Planned>,
        through: u32,
    ) -> usize {
        let due = blocks.into_iter().filter(|planned| planned.block.trial <= through);
        due.map(|planned| self.missing_runs(&planned.block)).sum()
    }

    fn missing_runs(&self, block: &Block) -> usize {
        let graded =
            |arm: &str| self.latest.get(&(block, arm)).is_some_and(|run| run.passed().is_some());
        self.lock.arms.iter().filter(|arm| !graded(&arm.name)).count()
    }

    pub(super) fn needs_ranking(&self, block: &Block) -> bool {
        self.lock.terms.judge.as_ref().is_some_and(|judge| judge.preference.is_some())
            && !self.ranked.contains(block)
    }

    pub fn is_finished(&self, block: &Block) -> bool {
        self.missing_runs(block) == 0 && !self.needs_ranking(block)
    }

    pub(super) fn unfinished<'p>(&self, blocks: &[&'p Planned], through: u32) -> Vec<&'p Planned> {
        blocks
            .iter()
            .copied()
            .filter(|planned| planned.block.trial <= through && !self.is_finished(&planned.block))
            .collect()
    }
}
