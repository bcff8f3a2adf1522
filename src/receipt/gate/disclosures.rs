//! Lists the parts of a study that rest on trust in the contributor. None of them is a fault.

use std::collections::BTreeSet;

use serde_json::{Value, json};

use super::Review;
use super::merging::Merged;
use crate::base::text::count;
use crate::error::Result;
use crate::format::policy;
use crate::format::pricing::Price;
use crate::format::study::lock::{Exposure, Origin};
use crate::format::study::rule::{Among, Direction, Primary};
use crate::format::study::terms::Delivery;
use crate::format::study::{Lock, Preregistration, Terms};
use crate::format::trial::{Role, metric};
use crate::receipt::verify::{self, Receipt};

pub fn list(
    review: &Review,
    receipt: &Receipt,
    lock: &Lock,
    merged: &Merged,
) -> Result<Vec<String>> {
    let mut list = Vec::from_iter(own_tasks(review, lock)?);
    list.extend(own_runs(review, receipt, merged).map(String::from));
    list.extend(of_the_agent(receipt, lock));
    list.extend(of_the_skill(review, lock));
    list.extend(of_the_metrics(&lock.terms));
    list.extend(of_the_arms(lock));
    list.extend(irregular_counts(receipt, lock));
    Ok(list)
}

fn own_tasks(review: &Review, lock: &Lock) -> Result<Option<String>> {
    Ok(match &lock.suite.path {
        None => Some("a private suite, whose tasks and transcripts nobody else can read".into()),
        Some(_) if review.base_had_suite(lock)? => None,
        Some(path) => Some(format!("own tasks: `{path}` is not a suite of the base")),
    })
}

fn own_runs(review: &Review, receipt: &Receipt, merged: &Merged) -> Option<&'static str> {
    let by_runners = receipt.signatures.are_all_by(&review.policy.runners);
    let are_own = receipt.runs.logged > 0 && merged.all_runs.is_none() && !by_runners;
    are_own.then_some(match merged.lock {
        Some(_) => "own runs: they come with this change, on a registration that was merged first",
        None => {
            "own runs: they come with their registration, so the study could have been tried \
             in private first"
        }
    })
}

fn of_the_agent(receipt: &Receipt, lock: &Lock) -> Vec<String> {
    let terms = &lock.terms;
    let commands: BTreeSet<&str> = terms.commands().collect();
    let mut list: Vec<_> =
        commands.iter().map(|line| format!("a `command` agent: {line}")).collect();
    let addresses = receipt.runs.endpoints.iter().map(String::as_str).chain(terms.base_urls());
    let hosts: BTreeSet<&str> = addresses.map(policy::host).collect();
    list.extend(hosts.iter().map(|host| format!("another endpoint: {host}")));
    let networks =
        || lock.suite.tasks.iter().map(|task| terms.agent.network.on_task(&task.network));
    let public = networks().filter(|network| network.is_public()).count();
    list.extend((public > 0).then(|| format!("the whole network, on {}", count(public, "task"))));
    let open: BTreeSet<String> =
        networks().flat_map(|network| network.hosts).map(|host| host.to_string()).collect();
    list.extend(named("hosts that the agent could reach", &open));
    for model in &receipt.runs.served_models {
        list.push(format!("a model other than the registered name answered: {model}"));
    }
    for (model, Price { input, output, .. }) in &terms.prices {
        list.push(format!(
            "own prices for {model}: ${input} in, ${output} out, per million tokens"
        ));
    }
    list.extend(named("judges", terms.judge.iter().flat_map(|judge| &judge.agent.models)));
    list
}

fn of_the_skill(review: &Review, lock: &Lock) -> Vec<String> {
    let mut list: Vec<_> =
        lock.skill.plugin.iter().flat_map(|it| it.cautions(&lock.terms)).collect();
    let tested = verify::tested_skill(lock, review.collection);
    let outside = tested.map(|skill| skill.outside_references()).unwrap_or_default();
    list.extend(named(
        "paths outside the skill that its text names, and that no run had",
        &outside,
    ));
    list.extend(named("files of the skill that were not tested", &lock.skill.left_out));
    list
}

fn of_the_metrics(terms: &Terms) -> Vec<String> {
    let primaries = |holds: fn(&Primary) -> bool| {
        terms.rule.primary.iter().filter(move |it| holds(it)).map(|it| &it.metric)
    };
    let custom = primaries(|it| !metric::BUILT_IN.contains(&it.metric.as_str()));
    let counting_failures = primaries(|it| {
        it.direction == Direction::Decrease && !it.is_rate() && it.among == Among::All
    });
    let mut list = Vec::from_iter(named("metrics that the grader defines", custom));
    list.extend(named("metrics that count only chosen files", terms.scopes.keys()));
    list.extend(named("savings that count failed runs too", counting_failures));
    list
}

fn of_the_arms(lock: &Lock) -> Vec<String> {
    let trigger = lock.terms.trigger.as_ref();
    let mut list = Vec::from_iter(trigger.map(|it| format!("the placebos' `trigger`: {it}")));
    if lock.terms.delivery == Delivery::Forced {
        list.push("forced delivery: the prompt told the agent to use the skill".into());
    }
    list.extend(named("background skills in every arm", lock.background.iter().map(|it| &it.name)));
    let own = lock.arms.iter().filter(|it| it.role == Role::Placebo && it.origin == Origin::Author);
    list.extend(named("own placebos", own.map(|arm| &arm.name)));
    list
}

fn irregular_counts(receipt: &Receipt, lock: &Lock) -> Vec<String> {
    let exposed = lock
        .suite
        .tasks
        .iter()
        .filter(|task| matches!(task.exposure, Some(Exposure::Fitted | Exposure::Selected)));
    let counts = [
        (exposed.count(), "task", "whose earlier results could have shaped the skill"),
        (receipt.runs.unconfined, "run", "with no sandbox"),
        (receipt.runs.void, "attempt", "called void and run again"),
        (receipt.withdrawal.as_ref().map_or(0, |record| record.blanked.len()), "file", "blanked"),
    ];
    let counts = counts.into_iter().filter(|(number, ..)| *number > 0);
    counts.map(|(number, noun, what)| format!("{} {what}", count(number, noun))).collect()
}

/// `what: a, b`, if there is any name.
fn named<'a>(what: &str, names: impl IntoIterator<Item = &'a String>) -> Option<String> {
    let names: Vec<&str> = names.into_iter().map(String::as_str).collect();
    (!names.is_empty()).then(|| format!("{what}: {}", names.join(", ")))
}

/// Each term that departs from its default, as `key: value`. The defaults are those that a claim
/// gets if it gives only what it must.
pub fn chosen_terms(terms: &Terms) -> Vec<String> {
    let primary = |Primary { metric, direction, minimum_effect, .. }: &Primary| json!({"metric": metric, "direction": direction, "minimum_effect": minimum_effect});
    let chosen = json!(terms);
    let mut agent = chosen["agent"].as_object().cloned().unwrap_or_default();
    agent.retain(|key, _| ["kind", "models", "run"].contains(&key.as_str()));
    let least = json!({
        "version": terms.version, "claim": "Any.", "skill": "any", "tasks": terms.tasks,
        "agent": agent, "trials": terms.trials,
        "primary": terms.rule.primary.iter().map(primary).collect::<Vec<_>>(),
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
