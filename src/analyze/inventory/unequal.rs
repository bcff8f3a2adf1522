//! Finds what differs between `on` and its controls, and so may explain a difference in results.

use std::collections::{BTreeMap, BTreeSet};

use super::excerpt;
use crate::analyze::arms;
use crate::analyze::groups::ArmRuns;
use crate::analyze::record::{Condition, Record};
use crate::base::text::count;
use crate::format::trial::{ON, Role};
use crate::rule::figures;

pub(super) fn find(arms: &[ArmRuns]) -> Vec<String> {
    let mut sentences = Vec::new();
    let has_models = arms.iter().any(|other| other.model != arms[0].model);
    for on in arms.iter().filter(|runs| runs.arm == ON) {
        let is_control = |runs: &&ArmRuns| {
            runs.model == on.model && matches!(arms::role(runs.arm), Role::Off | Role::Placebo)
        };
        let model = if has_models { format!("With `{}`: ", on.model) } else { String::new() };
        for control in arms.iter().filter(is_control) {
            let found = [only_in(on, control), only_in(control, on), trials(on, control)];
            let found = found.into_iter().flatten().chain(conditions(on, control));
            sentences.extend(found.map(|sentence| format!("{model}{sentence}")));
        }
    }
    sentences
}

fn only_in(one: &ArmRuns, other: &ArmRuns) -> Option<String> {
    let mut tasks: Vec<&str> =
        one.tasks.keys().copied().filter(|task| !other.tasks.contains_key(task)).collect();
    tasks.sort_unstable();
    (!tasks.is_empty()).then(|| {
        let number = count(tasks.len(), "task");
        let names = figures::names(&tasks);
        format!("`{}` has no run on {number} of `{}`: {names}.", other.arm, one.arm)
    })
}

fn trials(on: &ArmRuns, control: &ArmRuns) -> Option<String> {
    let numbers = |runs: &[&Record]| {
        let mut trials: Vec<u32> = runs.iter().map(|run| run.block.trial).collect();
        trials.sort_unstable();
        trials.dedup();
        trials
    };
    let mut differing = BTreeMap::new();
    for (task, runs) in &on.tasks {
        let both = control.tasks.get(task).map(|others| [numbers(runs), numbers(others)]);
        differing.extend(both.filter(|[ours, theirs]| ours != theirs).map(|both| (task, both)));
    }
    let (task, [ours, theirs]) = differing.first_key_value()?;
    let (ours, theirs) = match ours.len() == theirs.len() {
        true => ("other trial numbers".to_owned(), "than".to_owned()),
        false => (ours.len().to_string(), format!("and {}", theirs.len())),
    };
    Some(format!(
        "The trials differ on {}: `{task}` has {ours} in `on` {theirs} in `{}`. \
         A run without a partner enters no comparison.",
        count(differing.len(), "task"),
        control.arm
    ))
}

fn conditions(on: &ArmRuns, control: &ArmRuns) -> Vec<String> {
    let mut differing: BTreeMap<Condition, BTreeMap<&str, [String; 2]>> = BTreeMap::new();
    for (task, runs) in &on.tasks {
        let Some(others) = control.tasks.get(task) else { continue };
        let theirs = values(others);
        for (condition, ours) in values(runs) {
            if let Some(theirs) = theirs.get(&condition).filter(|theirs| **theirs != ours) {
                let shown = [&ours, theirs].map(|values| {
                    figures::names(&Vec::from_iter(values.iter().map(|one| condition.shown(one))))
                });
                differing.entry(condition).or_default().insert(task, shown);
            }
        }
    }
    let sentence = |(condition, tasks): (Condition, BTreeMap<&str, [String; 2]>)| {
        let (task, [ours, theirs]) = tasks.first_key_value()?;
        Some(format!(
            "The arms differ in {} on {} of {}: `{task}` has {ours} in `on` and {theirs} in `{}`.",
            condition.name(),
            tasks.len(),
            count(on.tasks.len(), "task"),
            control.arm
        ))
    };
    differing.into_iter().filter_map(sentence).collect()
}

/// The values of each condition among a task's graded runs.
fn values<'a>(runs: &[&'a Record]) -> BTreeMap<Condition, BTreeSet<&'a str>> {
    let mut values: BTreeMap<Condition, BTreeSet<&str>> = BTreeMap::new();
    for run in runs.iter().filter(|run| run.grade.counts()) {
        for (condition, value) in &run.details().conditions {
            values.entry(*condition).or_default().insert(value);
        }
    }
    values
}

impl Condition {
    fn name(self) -> &'static str {
        match self {
            Self::TaskVersion => "the task's version or checksum",
            Self::Agent => "the agent",
            Self::TimeLimit => "the limits",
            Self::ModelSettings => "the model's settings",
            Self::Target => "the expected answer",
            Self::Scorer => "the scorer",
            Self::Checks => "the number of checks",
        }
    }

    fn shown(self, value: &str) -> String {
        let is_digest = value.len() >= 32 && value.bytes().all(|byte| byte.is_ascii_hexdigit());
        excerpt(if self == Self::TaskVersion && is_digest { &value[..12] } else { value })
    }
}
