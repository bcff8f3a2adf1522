//! The claim of a skill's first study.

use std::path::PathBuf;

use super::Subject;
use crate::base::{files, text};
use crate::error::Result;
use crate::format::collection::{Collection, HOLDOUT};
use crate::format::study::rule::Primary;
use crate::format::task::Suite;
use crate::study::scaffold::Claim;

/// Supplies what a first claim lacks, or fails with the flag that would.
pub trait Missing {
    fn primary(&self) -> Result<Primary>;
    fn tasks(&self) -> Result<PathBuf>;
}

pub(super) fn claim(subject: &Subject, chosen: &Claim, missing: &dyn Missing) -> Result<Claim> {
    let home = subject.home;
    let mut chosen = chosen.clone();
    if !chosen.has("primary") {
        chosen.set_primary(&missing.primary()?);
    }
    let mut claim = chosen.first(&home.policy)?;
    claim.set("skill", Some(subject.path.as_str()));
    if !claim.has("tasks") {
        match evident_suite(&home.collection, subject.skill.name()) {
            Some(suite) => claim.set("tasks", Some(suite)),
            None => home.set_tasks(&mut claim, &missing.tasks()?)?,
        }
    }
    claim.fill_in_trials(&home.collection);
    Ok(claim)
}

/// The suite that is plainly meant for a skill: the one of its name, or the only one there is.
fn evident_suite(collection: &Collection, skill: &str) -> Option<String> {
    let named = format!("{HOLDOUT}/{}", text::slug(skill));
    let is_suite = |path: &String| Suite::read(&collection.path(path)).is_ok();
    if is_suite(&named) {
        return Some(named);
    }
    let held = files::names_in(&collection.path(HOLDOUT)).ok()?;
    let held = held.iter().map(|name| format!("{HOLDOUT}/{name}"));
    let mut suites = held.chain(["tasks".into()]).filter(is_suite);
    suites.next().filter(|_| suites.next().is_none())
}
