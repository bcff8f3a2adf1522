//! What a study has spent, added up from its journals and the records of its runs.

use std::collections::{HashMap, HashSet};

use crate::format::log::journal::{Entry, Purpose};
use crate::format::log::{Journal, Run};
use crate::format::pricing;
use crate::format::transcript::{Ending, Outage};
use crate::format::trial::metric;

/// A pilot's runs have the same ids as the study's.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Phase {
    Pilot,
    Study,
}

#[derive(Default)]
pub struct Ledger {
    /// `None` while no call has told its cost.
    pub known_usd: Option<f64>,
    /// How many calls were cut off before they could say what they cost.
    cut_off: HashMap<Purpose, usize>,
    /// Runs with a start and no record, which are cut off until their record comes.
    unrecorded: HashSet<(Phase, String)>,
    /// The most that a call of each kind has cost, once one has ended.
    dearest_usd: HashMap<Purpose, f64>,
    /// The calls that are counted. A probe is in two journals.
    counted: HashSet<String>,
}

impl Ledger {
    /// Counts a journal, and the records of the runs that it started.
    pub fn add_journal(&mut self, phase: Phase, journal: &Journal, runs: &[Run]) {
        let recorded: HashSet<&str> = runs.iter().map(|run| run.id.as_str()).collect();
        let mut open = HashMap::new();
        let mut has_judges = false;
        for entry in journal.entries() {
            match entry {
                Entry::Start { run, .. } if !recorded.contains(run.as_str()) => {
                    self.unrecorded.insert((phase, run.clone()));
                }
                Entry::Call { call, on } if self.counted.insert(call.clone()) => {
                    has_judges |= matches!(on, Purpose::Judge | Purpose::Ranking);
                    open.insert(call, *on);
                }
                Entry::Settled { call, usd } => {
                    if let Some(purpose) = open.remove(call) {
                        self.add_call(purpose, *usd);
                    }
                }
                Entry::Spent { usd, .. } => self.spend(Some(*usd)),
                _ => {}
            }
        }
        open.into_values().for_each(|purpose| self.add_cut_off(purpose));
        for run in runs {
            self.add_cost_of(run);
            // Earlier releases kept the judges' cost in the records alone.
            self.spend(run.judge_cost_usd.filter(|_| !has_judges));
        }
    }

    pub fn add_call(&mut self, purpose: Purpose, usd: Option<f64>) {
        self.spend(usd);
        self.expect(purpose, usd.unwrap_or(0.0));
    }

    pub fn add_cut_off(&mut self, purpose: Purpose) {
        *self.cut_off.entry(purpose).or_default() += 1;
    }

    /// Counts a run that was just recorded. Its judges are calls of their own.
    pub fn add_run(&mut self, run: &Run) {
        let phase = if run.skill.is_some() { Phase::Pilot } else { Phase::Study };
        self.unrecorded.remove(&(phase, run.id.clone()));
        self.add_cost_of(run);
        self.learn(run);
    }

    fn add_cost_of(&mut self, run: &Run) {
        let usd = run.metric(metric::COST_USD).filter(|_| run.regrade_of.is_none());
        self.spend(usd);
        let was_refused =
            matches!(run.ending, Ending::Void { cause, .. } if cause != Outage::Interrupted);
        if usd.is_none() && run.regrade_of.is_none() && !was_refused {
            self.add_cut_off(Purpose::Run);
        }
    }

    /// Takes a run, with its judges, as a sign of what the next may cost.
    pub fn learn(&mut self, run: &Run) {
        let usd = run.spent_usd().unwrap_or(0.0);
        if usd > 0.0 || !matches!(run.ending, Ending::Void { .. }) {
            self.expect(Purpose::Run, usd);
        }
    }

    fn spend(&mut self, usd: Option<f64>) {
        self.known_usd = pricing::total([self.known_usd, usd]);
    }

    fn expect(&mut self, purpose: Purpose, usd: f64) {
        let dearest = self.dearest_usd.entry(purpose).or_default();
        *dearest = dearest.max(usd);
    }

    /// Whether a call of this kind has ended, and so shown what one costs.
    pub fn knows(&self, purpose: Purpose) -> bool {
        self.dearest_usd.contains_key(&purpose)
    }

    /// The dearest call of this kind. Before the first, the dearest of any other kind but a draft,
    /// whose long answer says nothing about the rest.
    pub fn dearest_usd(&self, purpose: Purpose) -> f64 {
        let others = self.dearest_usd.iter().filter(|(other, _)| **other != Purpose::Draft);
        let of_others = || others.map(|(_, usd)| *usd).fold(0.0, f64::max);
        self.dearest_usd.get(&purpose).copied().unwrap_or_else(of_others)
    }

    /// All that is spent, with each call that was cut off as the dearest of its kind.
    pub fn total_usd(&self) -> f64 {
        let cut_off =
            self.cut_off.iter().map(|(kind, calls)| *calls as f64 * self.dearest_usd(*kind));
        let unrecorded = self.unrecorded.len() as f64 * self.dearest_usd(Purpose::Run);
        cut_off.fold(self.known_usd.unwrap_or(0.0) + unrecorded, |sum, usd| sum + usd)
    }
}
