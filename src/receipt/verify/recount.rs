//! Does each lock count the attempts before it?
//!
//! An honest rebase can put another study of the skill before a registration, so a count that is too
//! low is not a fault. The receipt is judged again at the higher number.

use std::collections::hash_map::{Entry, HashMap};

use super::update::rests_on_nothing;
use super::{Options, Promise, Receipt, Verifier};
use crate::base::files::Tree;
use crate::error::Result;
use crate::format::collection::Collection;
use crate::format::skill::Skill;
use crate::format::study::{Lock, StudyName};
use crate::format::trial::ON;
use crate::history::attempts::{Attempt, AttemptIndex, Count, admits_as, since_last_admission};
use crate::history::order::Graph;

impl Verifier<'_> {
    /// Counts each study's earlier attempts again, and notes the result in its receipt.
    pub fn recount(&self, receipts: &mut [Receipt]) -> Result<()> {
        let (collection, graph, quick) = (self.collection, &self.history.graph, Options::default());
        let index = AttemptIndex::read(collection, collection.repo()?, self.history)?;
        let others = Verifier::new(collection, self.history, &quick);
        let mut passed: HashMap<StudyName, bool> =
            receipts.iter().map(|it| (it.study.clone(), it.was_admitted())).collect();
        let mut admits = |lock: &Lock, number: u32| match passed.entry(lock.study.clone()) {
            _ if number > lock.attempt => Ok(admits_as(collection, lock, number)),
            Entry::Occupied(known) => Ok(*known.get()),
            Entry::Vacant(unknown) => {
                let receipts = others.receipts(std::slice::from_ref(&lock.study))?;
                Ok(*unknown.insert(receipts.iter().any(Receipt::was_admitted)))
            }
        };
        // The studies of one skill share their count.
        let mut counts: HashMap<Vec<StudyName>, Count> = HashMap::new();
        for receipt in receipts {
            let Some(lock) = &receipt.lock else { continue };
            let attempts = index.at_skill_of(
                lock,
                registered_skill(receipt, collection).as_ref(),
                lock.version,
            );
            let count = match counts.entry(attempts.iter().map(|it| it.study.clone()).collect()) {
                Entry::Occupied(known) => known.into_mut(),
                Entry::Vacant(unknown) => unknown.insert(Count::of(attempts, graph, &mut admits)?),
            };
            receipt.fails_as_attempt = count.revoked.get(&receipt.study).copied();
            if let Some(update) =
                lock.update.as_ref().filter(|it| count.revoked.contains_key(&it.full))
            {
                receipt.stale.push(rests_on_nothing(lock, &update.full));
                receipt.conclude(receipt.runs.logged > 0);
            }
            warn_of_low_count(receipt, &count.attempts, graph);
        }
        Ok(())
    }
}

/// The study's copy of its skill, where it has one.
pub fn registered_skill(receipt: &Receipt, collection: &Collection) -> Option<Skill> {
    tested_skill(receipt.lock.as_ref()?, collection)
}

/// The skill as a study's `on` arm held it.
pub fn tested_skill(lock: &Lock, collection: &Collection) -> Option<Skill> {
    let folder = collection.path_inside(&lock.arm(ON)?.folder.as_ref()?.path).ok()?;
    Skill::from_tree(Tree::read(&folder).ok()?, &lock.skill.name).ok()
}

fn warn_of_low_count(receipt: &mut Receipt, attempts: &[Attempt], graph: &Graph) {
    let Some((lock, registered)) = receipt.lock.as_ref().zip(receipt.commits.registered) else {
        return;
    };
    let before = |attempt: &&Attempt| {
        attempt.study != lock.study
            && attempt.first_run.is_some_and(|run| graph.reaches(registered, run))
    };
    let earlier = since_last_admission(attempts.iter().filter(before), Some(registered), graph);
    if earlier.len() >= lock.attempt as usize {
        let names: Vec<_> = earlier.iter().map(|study| format!("`{study}`")).collect();
        let warning = format!(
            "the lock counts this as attempt {}, but the history before it now makes it \
             attempt {}, after {}",
            lock.attempt,
            earlier.len() + 1,
            names.join(", ")
        );
        let help = "a rebase can do this; `gate` judges a new receipt at the higher number";
        receipt
            .warnings
            .push(Promise::Attempts.finding(warning).at(lock.study.lock_file()).help(help));
    }
}
