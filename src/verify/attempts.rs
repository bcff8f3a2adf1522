//! Does each lock count the attempts before it?
//!
//! An honest rebase can put another study of the skill among a registration's ancestors, so a low
//! count is only a warning here. It is `gate` that judges the receipt at the higher number.

use std::collections::HashMap;

use super::{Promise, Receipt};
use crate::collection::Collection;
use crate::error::Result;
use crate::files::Tree;
use crate::git::Repo;
use crate::history::attempts::{Attempt, since_last_admission};
use crate::history::{Graph, History};
use crate::skill::Skill;
use crate::trial::ON;

/// Goes by the skills' names alone: comparing every pair of texts would take quadratic time.
pub fn recount(receipts: &mut [Receipt], graph: &Graph) {
    let name = |receipt: &Receipt| Some(receipt.lock.as_ref()?.skill.name.to_lowercase());
    let mut by_skill: HashMap<String, Vec<Attempt>> = HashMap::new();
    for (skill, attempt) in
        receipts.iter().filter_map(|receipt| name(receipt).zip(receipt.as_attempt()))
    {
        by_skill.entry(skill).or_default().push(attempt);
    }
    for receipt in receipts {
        if let Some(attempts) = name(receipt).and_then(|skill| by_skill.get(&skill)) {
            compare(receipt, attempts, graph);
        }
    }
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
        compare(
            receipt,
            &found.into_iter().map(|(attempt, _)| attempt).collect::<Vec<_>>(),
            &history.graph,
        );
    }
    Ok(())
}

/// The study's copy of its skill, where it has one.
pub fn registered_skill(receipt: &Receipt, collection: &Collection) -> Option<Skill> {
    let lock = receipt.lock.as_ref()?;
    let folder = collection.path_inside(&lock.arm(ON)?.folder.as_ref()?.path).ok()?;
    Skill::from_tree(Tree::read(&folder).ok()?, &lock.skill.name).ok()
}

fn compare(receipt: &mut Receipt, attempts: &[Attempt], graph: &Graph) {
    let Some((lock, registered)) = receipt.lock.as_ref().zip(receipt.commits.registered) else {
        return;
    };
    let before = |attempt: &&Attempt| {
        attempt.study != lock.study
            && attempt.first_run.is_some_and(|run| graph.reaches(registered, run))
    };
    let earlier = since_last_admission(&attempts.iter().filter(before).collect::<Vec<_>>(), graph);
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
