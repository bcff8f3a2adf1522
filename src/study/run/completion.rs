//! How far each run of a study has come, and what is left of those that are due.

use std::collections::{HashMap, HashSet};

use crate::format::log::journal::Entry;
use crate::format::log::{Logs, Run};
use crate::format::study::Lock;
use crate::format::study::schedule::Planned;
use crate::format::trial::{Block, Role};
use crate::rule::decision::Due;

pub struct Completion<'a> {
    lock: &'a Lock,
    latest: HashMap<(&'a Block, &'a str), &'a Run>,
    ranked: HashSet<&'a Block>,
    started: HashSet<&'a str>,
    seeds: HashMap<&'a Block, u64>,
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
        let seeds = logs.journal.seeds().chain(logs.runs.iter().map(|run| (&run.block, run.seed)));
        Self { lock, latest, ranked, started: started.collect(), seeds: seeds.collect() }
    }

    pub(super) fn latest(&self, block: &Block, arm: &str) -> Option<Run> {
        self.latest.get(&(block, arm)).map(|run| (*run).clone())
    }

    /// Whether the journal has the start of this attempt.
    pub(super) fn has_started(&self, id: &str) -> bool {
        self.started.contains(id)
    }

    /// The seed that a block already has.
    pub(super) fn seed(&self, block: &Block) -> Option<u64> {
        self.seeds.get(block).copied()
    }

    pub(super) fn needs_ranking(&self, block: &Block) -> bool {
        self.lock.terms.judge.as_ref().is_some_and(|judge| judge.preference.is_some())
            && !self.ranked.contains(block)
    }

    /// The graded runs of these blocks.
    pub(super) fn graded(&self, blocks: &[&Planned]) -> usize {
        let blocks: HashSet<&Block> = blocks.iter().map(|planned| &planned.block).collect();
        self.latest
            .values()
            .filter(|run| run.passed().is_some() && blocks.contains(&run.block))
            .count()
    }

    /// The runs that these blocks still lack.
    pub(super) fn missing<'p>(&self, blocks: impl IntoIterator<Item = &'p Planned>) -> usize {
        let missing = |planned: &Planned| {
            let latest = |arm: usize| {
                self.latest.get(&(&planned.block, self.lock.arms[arm].name.as_str())).copied()
            };
            planned.arms.iter().filter(|arm| latest(**arm).and_then(Run::passed).is_none()).count()
        };
        blocks.into_iter().map(missing).sum()
    }

    /// Those of these blocks that are due and not finished, with only the arms that are due.
    pub fn unfinished<'p>(
        &self,
        blocks: impl IntoIterator<Item = &'p Planned>,
        due: &Due,
    ) -> Vec<Planned> {
        let only_due = |planned: &Planned| {
            let is_due = |arm: &usize| planned.place < due.by_arm[planned.model][*arm];
            let or_second_text = |arm: &usize| match self.lock.arms[*arm].role {
                Role::Off if !is_due(arm) => planned.second_text,
                _ => Some(*arm),
            };
            let arms = planned.arms.iter().filter_map(or_second_text).filter(is_due).collect();
            Planned { arms, ..planned.clone() }
        };
        let blocks = blocks.into_iter().filter(|planned| planned.place < due.blocks).map(only_due);
        blocks
            .filter(|planned| !planned.arms.is_empty())
            .filter(|planned| self.missing([planned]) > 0 || self.needs_ranking(&planned.block))
            .collect()
    }
}
