//! Lists the parts of a study that rest on trust in the contributor. None of them is a fault.

use std::collections::BTreeSet;

use super::Context;
use serde_json::{Value, json};

use super::merging::Merged;
use crate::base::text::count;
use crate::error::Result;
use crate::format::policy;
use crate::format::pricing::Price;
use crate::format::study::lock::{Exposure, Origin};
use crate::format::study::rule::{Among, Direction};
use crate::format::study::terms::Delivery;
use crate::format::study::{Lock, Preregistration, Terms};
use crate::format::trial::{Role, metric};
use crate::receipt::verify::{self, Receipt};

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
    let by_runners = receipt.signatures.are_all_by(&context.policy.runners);
    if runs.logged > 0 && merged.all_runs.is_none() && !by_runners {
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
    list.extend(lock.skill.plugin.iter().flat_map(|plugin| plugin.cautions(terms)));
    list.extend(terms.trigger.iter().map(|trigger| format!("the placebos' `trigger`: {trigger}")));
    list.extend(
        (terms.delivery == Delivery::Forced)
            .then(|| "forced delivery: the prompt told the agent to use the skill".to_owned()),
    );

    let price = |(model, price): (&String, &Price)| {
        format!(
            "own prices for {model}: ${} in, ${} out, per million tokens",
            price.input, price.output
        )
    };
    list.extend(terms.prices.iter().map(price));
    let outside = verify::tested_skill(lock, context.collection)
        .map(|skill| skill.outside_references())
        .unwrap_or_default();

    let primaries = || terms.rule.primary.iter();
    let counts_failures = primaries().filter(|primary| {
        primary.direction == Direction::Decrease
            && !primary.is_rate()
            && primary.among == Among::All
    });
    let named: [(&str, Vec<&str>); 8] = [
        (
            "paths outside the skill that its text names, and that no run had",
            outside.iter().map(String::as_str).collect(),
        ),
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

/// Each term that departs from its default, as `key: value`. The defaults are those that a claim
/// gets if it gives only what it must.
pub fn chosen_terms(terms: &Terms) -> Vec<String> {
    let primary = |it: &crate::format::study::rule::Primary| json!({"metric": it.metric, "direction": it.direction, "minimum_effect": it.minimum_effect});
    let chosen = json!(terms);
    let mut agent = chosen["agent"].as_object().cloned().unwrap_or_default();
    agent.retain(|key, _| ["kind", "models", "run"].contains(&key.as_str()));
    let least = json!({
        "version": terms.version, "claim": "Any.", "skill": "any", "tasks": terms.tasks, "agent": agent,
        "primary": terms.rule.primary.iter().map(primary).collect::<Vec<_>>(), "trials": terms.trials,
    });
    let usual = Preregistration::parse("".as_ref(), least.to_string().as_bytes());
    let mut usual = usual.map_or(Value::Null, |claim| json!(claim.terms));
    for key in ["claim", "skill", "readings"] {
        usual[key] = chosen[key].clone();
    }
    let mut list = Vec::new();
    differences("", &chosen, &usual, &mut list);
    list
}

fn differences(key: &str, chosen: &Value, usual: &Value, list: &mut Vec<String>) {
    // A claim has the keys of a lock's `rule` at its top.
    let below = |name: &str| {
        format!("{key}.{name}").trim_start_matches('.').trim_start_matches("rule.").to_owned()
    };
    match (chosen, usual) {
        _ if chosen == usual => {}
        (Value::Object(keys), Value::Object(_)) => keys
            .iter()
            .for_each(|(name, value)| differences(&below(name), value, &usual[name], list)),
        (Value::Array(ours), Value::Array(theirs)) if key == "primary" => {
            ours.iter().zip(theirs).for_each(|(ours, theirs)| differences(key, ours, theirs, list));
        }
        (Value::String(text), _) => list.push(format!("{key}: {text}")),
        _ => list.push(format!("{key}: {chosen}")),
    }
}
