//! Lists the parts of a study that rest on trust in the contributor. None of them is a fault.

use std::collections::BTreeSet;

use super::Context;
use super::merging::Merged;
use crate::base::text::count;
use crate::error::Result;
use crate::format::policy;
use crate::format::study::Lock;
use crate::format::study::lock::{Exposure, Origin};
use crate::format::study::rule::{Among, Direction};
use crate::format::study::terms::Delivery;
use crate::format::trial::{Role, metric};
use crate::protocol::verify::Receipt;

pub fn list(
    context: &Context,
    receipt: &Receipt,
    lock: &Lock,
    merged: &Merged,
) -> Result<Vec<String>> {
    let (terms, runs, tasks) = (&lock.terms, &receipt.runs, &lock.suite.tasks);
    let mut list = Vec::new();
    match &lock.suite.path {
        None => list
            .push("a private suite, whose tasks and transcripts nobody else can read".to_owned()),
        Some(path) if !context.base_had_suite(lock)? => {
            list.push(format!("own tasks: `{path}` is not a suite of the base"))
        }
        Some(_) => {}
    }
    if runs.logged > 0 && merged.all_runs.is_none() {
        list.push(match merged.lock {
            Some(_) => "own runs: they come with this change, on a registration that was merged first".to_owned(),
            None => "own runs: they come with their registration, so the study could have been tried in private first".to_owned(),
        });
    }
    list.extend(terms.commands().map(|line| format!("a `command` agent: {line}")));
    let addresses = runs.endpoints.iter().map(String::as_str).chain(terms.base_urls());
    let hosts: BTreeSet<&str> = addresses.map(policy::host).collect();
    list.extend(hosts.iter().map(|host| format!("another endpoint: {host}")));
    list.extend(
        runs.served_models
            .iter()
            .map(|model| format!("a model other than the registered name answered: {model}")),
    );
    list.extend(terms.trigger.iter().map(|trigger| format!("the placebos' `trigger`: {trigger}")));
    list.extend(
        (terms.delivery == Delivery::Forced)
            .then(|| "forced delivery: the prompt told the agent to use the skill".to_owned()),
    );

    let primaries = || terms.rule.primary.iter();
    let counts_failures = primaries().filter(|primary| {
        primary.direction == Direction::Decrease
            && !primary.is_rate()
            && primary.among == Among::All
    });
    let named: [(&str, Vec<&str>); 7] = [
        (
            "files of the skill that were not tested",
            lock.skill.left_out.iter().map(String::as_str).collect(),
        ),
        (
            "metrics that the grader defines",
            primaries()
                .map(|primary| primary.metric.as_str())
                .filter(|name| !metric::BUILT_IN.contains(name))
                .collect(),
        ),
        ("metrics that count only chosen files", terms.scopes.keys().map(String::as_str).collect()),
        (
            "savings that count failed runs too",
            counts_failures.map(|primary| primary.metric.as_str()).collect(),
        ),
        (
            "background skills in every arm",
            lock.background.iter().map(|skill| skill.name.as_str()).collect(),
        ),
        (
            "own placebos",
            lock.arms
                .iter()
                .filter(|arm| arm.role == Role::Placebo && arm.origin == Origin::Author)
                .map(|arm| arm.name.as_str())
                .collect(),
        ),
        (
            "judges",
            terms.judge.iter().flat_map(|judge| &judge.agent.models).map(String::as_str).collect(),
        ),
    ];
    list.extend(
        named
            .iter()
            .filter(|(_, names)| !names.is_empty())
            .map(|(what, names)| format!("{what}: {}", names.join(", "))),
    );

    let exposed = tasks
        .iter()
        .filter(|task| matches!(task.exposure, Some(Exposure::Fitted | Exposure::Selected)));
    let counted = [
        (exposed.count(), "task", "whose earlier results could have shaped the skill"),
        (runs.unconfined, "run", "with no sandbox"),
        (runs.void, "attempt", "called void and run again"),
        (receipt.withdrawal.as_ref().map_or(0, |record| record.blanked.len()), "file", "blanked"),
    ];
    list.extend(
        counted
            .iter()
            .filter(|(number, ..)| *number > 0)
            .map(|(number, noun, what)| format!("{} {what}", count(*number, noun))),
    );
    Ok(list)
}
