//! Does each lock count the attempts before it?
//!
//! An honest rebase can put another study of the skill among a registration's ancestors, so a low
//! count is no fault. The receipt is judged again at the higher number.

use std::collections::HashMap;

use super::{Promise, Receipt};
use crate::base::files::Tree;
use crate::base::git::Repo;
use crate::error::Result;
use crate::format::collection::Collection;
use crate::format::skill::Skill;
use crate::format::study::{Lock, StudyName};
use crate::format::trial::ON;
use crate::provenance::attempts::count::{Attempt, revoke_failed_admissions, since_last_admission};
use crate::provenance::attempts::still_admits;
use crate::provenance::history::{Graph, History};

/// Goes by the skills' names alone: comparing every pair of texts would take quadratic time.
pub fn recount(receipts: &mut [Receipt], collection: &Collection, history: &History) -> Result<()> {
    let name = |lock: &Lock| lock.skill.name.to_lowercase();
    let mut by_skill: HashMap<String, Vec<(Attempt, &Lock)>> = HashMap::new();
    for (attempt, lock) in
        receipts.iter().filter_map(|receipt| receipt.as_attempt(history).zip(receipt.lock.as_ref()))
    {
        by_skill.entry(name(lock)).or_default().push((attempt, lock));
    }
    let mut counts = HashMap::new();
    for (skill, found) in by_skill {
        counts.insert(skill, Count::of(found, collection, &history.graph)?);
    }
    for receipt in receipts {
        if let Some(count) = receipt.lock.as_ref().and_then(|lock| counts.get(&name(lock))) {
            count.compare(receipt, &history.graph);
        }
    }
    Ok(())
}

/// Goes by the skill's text too.
pub fn recount_one(
    receipt: &mut Receipt,
    collection: &Collection,
    repo: &Repo,
    history: &History,
) -> Result<()> {
    if let Some(skill) = registered_skill(receipt, collection) {
        let found = history.attempts_at(collection, repo, &skill)?;
        let found = found.iter().map(|(attempt, lock)| (attempt.clone(), lock)).collect();
        Count::of(found, collection, &history.graph)?.compare(receipt, &history.graph);
    }
    Ok(())
}

/// The study's copy of its skill, where it has one.
pub fn registered_skill(receipt: &Receipt, collection: &Collection) -> Option<Skill> {
    let lock = receipt.lock.as_ref()?;
    let folder = collection.path_inside(&lock.arm(ON)?.folder.as_ref()?.path).ok()?;
    Skill::from_tree(Tree::read(&folder).ok()?, &lock.skill.name).ok()
}

/// One skill's attempts.
struct Count {
    attempts: Vec<Attempt>,
    /// The admissions that were taken back, each with the number at which it failed.
    failed: HashMap<StudyName, u32>,
}

impl Count {
    fn of(found: Vec<(Attempt, &Lock)>, collection: &Collection, graph: &Graph) -> Result<Self> {
        let (mut attempts, locks): (Vec<_>, Vec<_>) = found.into_iter().unzip();
        let mut failed = HashMap::new();
        revoke_failed_admissions(&mut attempts, graph, |index, number| {
            let admits = still_admits(collection, locks[index], number);
            failed.extend((!admits).then(|| (locks[index].study.clone(), number)));
            Ok(admits)
        })?;
        Ok(Self { attempts, failed })
    }

    fn compare(&self, receipt: &mut Receipt, graph: &Graph) {
        receipt.fails_as_attempt = self.failed.get(&receipt.study).copied();
        let Some((lock, registered)) = receipt.lock.as_ref().zip(receipt.commits.registered) else {
            return;
        };
        let before = |attempt: &&Attempt| {
            attempt.study != lock.study
                && attempt.first_run.is_some_and(|run| graph.reaches(registered, run))
        };
        let earlier =
            since_last_admission(self.attempts.iter().filter(before), Some(registered), graph);
        if earlier.len() >= lock.attempt as usize {
            let names: Vec<_> = earlier.iter().map(|study| format!("`{study}`")).collect();
            let warning = format!(
                "the lock counts this as attempt {}, but the history before it now makes it attempt {}, after {}",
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
}
