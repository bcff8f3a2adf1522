//! Which attempt at its skill a study is. `register`, `verify`, the survey and the gate all ask here.
//!
//! An honest rebase can put another study of the skill before a registration, so a lock whose count is
//! too low is not at fault. Its runs are judged again at the higher number.

use std::collections::HashMap;
use std::collections::hash_map::Entry;

use rayon::prelude::*;
use serde::Serialize;

use super::update::rests_on_nothing;
use super::{Finding, Options, Promise, Receipt, Verifier, registered_skill, study};
use crate::error::Result;
use crate::format::collection::Collection;
use crate::format::log::Logs;
use crate::format::study::{Lock, StudyName};
use crate::history::attempts::{Attempt, AttemptIndex, Count, since_last_admission};
use crate::history::order::{Commit, History};
use crate::receipt::verdict::{self, Verdict};
use crate::rule::decision::Decision;

/// A study's place among the studies of its skill.
#[derive(Clone, Debug, Serialize)]
pub struct Attempts {
    /// The higher of the lock's number and the one that the history gives.
    #[serde(rename = "attempt")]
    pub number: u32,
    #[serde(rename = "earlier_attempts")]
    pub earlier: Vec<StudyName>,
    /// The skill's other studies with runs: later ones, and those up to its last admission.
    #[serde(rename = "other_studies")]
    pub others: Vec<StudyName>,
}

impl Attempts {
    pub(super) const FIRST: Self = Self { number: 1, earlier: Vec::new(), others: Vec::new() };
}

/// The branch that studies are on or are about to be merged into, which has a say in their count.
pub trait Destination {
    /// Its first state that held all of a study's runs.
    fn merged_at(&self, receipt: &Receipt, lock: &Lock) -> Result<Option<Commit>>;

    /// Whether its policy takes an admission as attempt `number`.
    fn takes(&self, receipt: &Receipt, lock: &Lock, number: u32) -> Result<bool>;
}

/// Those of a skill's `attempts` that count against a new registration.
pub fn earlier_attempts(
    collection: &Collection,
    history: &History,
    attempts: Vec<Attempt>,
) -> Result<Vec<StudyName>> {
    let quick = Options::default();
    let verifier = Verifier::new(collection, history, &quick);
    let count = Counter::new(&verifier, &verifier.main_line()?, &[]).count(attempts)?;
    Ok(since_last_admission(&count.attempts, None, &history.graph))
}

impl Verifier<'_> {
    /// Every study that has or had runs, read on first use.
    pub fn attempts(&self) -> Result<&AttemptIndex> {
        let read = || AttemptIndex::read(self.collection, self.collection.repo()?, self.history);
        self.attempts.get_or_init(read).as_ref().map_err(Clone::clone)
    }

    /// Makes receipts of checked studies, by counting the attempts before each.
    pub(super) fn counted(
        &self,
        mut checked: Vec<Receipt>,
        destination: &dyn Destination,
    ) -> Result<Vec<Receipt>> {
        let attempts_at = |receipt: &Receipt| {
            let Some(lock) = &receipt.lock else { return Ok(Vec::new()) };
            let skill = registered_skill(receipt, self.collection);
            Ok(self.attempts()?.at_skill_of(lock, skill.as_ref(), lock.version))
        };
        let found: Vec<Vec<Attempt>> =
            checked.par_iter().map(attempts_at).collect::<Result<_>>()?;
        let names =
            |attempts: &[Attempt]| Vec::from_iter(attempts.iter().map(|it| it.study.clone()));
        let mut counter = Counter::new(self, destination, &checked);
        // The studies of one skill share their count.
        let mut counts: HashMap<Vec<StudyName>, Count> = HashMap::new();
        for attempts in &found {
            if let Entry::Vacant(entry) = counts.entry(names(attempts)) {
                entry.insert(counter.count(attempts.clone())?);
            }
        }
        for (receipt, attempts) in checked.iter_mut().zip(&found) {
            if let Some(lock) = receipt.lock.clone() {
                self.enter(&counts[&names(attempts)], &lock, receipt);
            }
        }
        Ok(checked)
    }

    /// Writes a study's place in its skill's `count` into its receipt.
    fn enter(&self, count: &Count, lock: &Lock, receipt: &mut Receipt) {
        let graph = &self.history.graph;
        let mut earlier = match count.attempts.iter().find(|it| it.study == lock.study) {
            Some(own) => own.earlier(&count.attempts, graph),
            None => since_last_admission(&count.attempts, None, graph),
        };
        let mut number = earlier.len() as u32 + 1;
        if number > lock.attempt && !self.is_shallow() {
            let fails = receipt.was_admitted() && !admits_as(self.collection, lock, number);
            receipt.fails_as_attempt = fails.then_some(number);
            receipt.warnings.push(low_count(lock, &earlier));
        } else {
            number = lock.attempt;
            earlier.clone_from(&lock.earlier_attempts);
        }
        let studies = count.attempts.iter().map(|it| it.study.clone());
        let others = studies.filter(|it| *it != lock.study && !earlier.contains(it)).collect();
        receipt.attempts = Attempts { number, earlier, others };
        if let Some(update) = lock.update.as_ref().filter(|it| count.revoked.contains(&it.full)) {
            receipt.stale.push(rests_on_nothing(lock, &update.full));
            receipt.conclude(receipt.runs.logged > 0);
        }
    }

    /// A shallow clone hides which study came first, so each lock's number is taken on trust.
    fn is_shallow(&self) -> bool {
        self.collection.repo().is_ok_and(|repo| repo.git.is_shallow())
    }
}

struct Counter<'a> {
    verifier: &'a Verifier<'a>,
    destination: &'a dyn Destination,
    /// The studies that were asked for.
    asked: HashMap<&'a StudyName, &'a Receipt>,
    /// Those that were checked only because they are attempts at the same skills.
    others: HashMap<StudyName, Receipt>,
}

impl<'a> Counter<'a> {
    fn new(
        verifier: &'a Verifier<'a>,
        destination: &'a dyn Destination,
        checked: &'a [Receipt],
    ) -> Self {
        Self {
            verifier,
            destination,
            asked: checked.iter().map(|receipt| (&receipt.study, receipt)).collect(),
            others: HashMap::new(),
        }
    }

    /// Settles which of one skill's attempts are admissions, and so start the count again.
    fn count(&mut self, mut attempts: Vec<Attempt>) -> Result<Count> {
        let quick = Options::default();
        let verifier = self.verifier.with_options(&quick);
        for attempt in &mut attempts {
            let study = &attempt.study;
            if self.checked(study).is_none() {
                let receipt = study::check(&verifier, verifier.collection.repo()?, study)?;
                self.others.insert(study.clone(), receipt);
            }
            let sound = self.checked(study).filter(|receipt| receipt.faults.is_empty());
            if let Some(receipt) = sound {
                attempt.merged = self.destination.merged_at(receipt, &attempt.lock)?;
            }
        }
        attempts.retain(|it| !self.checked(&it.study).is_some_and(Receipt::had_broken_agent));
        Count::of(attempts, &verifier.history.graph, |lock, number| self.admits(lock, number))
    }

    fn checked(&self, study: &StudyName) -> Option<&Receipt> {
        self.asked.get(study).copied().or_else(|| self.others.get(study))
    }

    fn admits(&self, lock: &Lock, number: u32) -> Result<bool> {
        let Some(receipt) = self.checked(&lock.study).filter(|it| it.was_admitted()) else {
            return Ok(false);
        };
        let is_as_locked = number == lock.attempt || self.verifier.is_shallow();
        if !is_as_locked && !admits_as(self.verifier.collection, lock, number) {
            return Ok(false);
        }
        // A sham on easy terms must not start the count again.
        self.destination.takes(receipt, lock, number)
    }
}

/// The verdict that a study's logs give if it is attempt `number`.
pub fn verdict_as(collection: &Collection, lock: &Lock, number: u32) -> Result<Verdict> {
    let judged = Lock { attempt: number, ..lock.clone() };
    verdict::of_study(&judged, &Logs::read(collection, lock)?.runs)
}

/// Whether a study's logs admit its skill as attempt `number`. An audit admits nothing, and neither
/// do logs that are damaged or not in this working tree.
pub fn admits_as(collection: &Collection, lock: &Lock, number: u32) -> bool {
    !lock.terms.is_audit()
        && verdict_as(collection, lock, number).is_ok_and(|it| it.decision == Decision::Admit)
}

fn low_count(lock: &Lock, earlier: &[StudyName]) -> Finding {
    let names: Vec<_> = earlier.iter().map(|study| format!("`{study}`")).collect();
    let warning = format!(
        "the lock counts this as attempt {}, but the history now makes it attempt {}, after {}",
        lock.attempt,
        earlier.len() + 1,
        names.join(", ")
    );
    let help = "a rebase can do this; the study is judged at the higher number";
    Promise::Attempts.finding(warning).at(lock.study.lock_file()).help(help)
}
