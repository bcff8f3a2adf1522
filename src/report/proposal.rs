//! The screens on which `test` and `audit` ask. They use no word that they have not explained.

use super::registration;
use super::terminal::{STRONG, labelled, paint, wrap};
use crate::base::files;
use crate::base::text::{count, dollars, one_line};
use crate::error::shown;
use crate::format::collection::Collection;
use crate::format::study::rule::{Direction, Primary};
use crate::format::study::terms::{AgentKind, Delivery};
use crate::format::study::{Lock, Terms};
use crate::format::task::DraftFrom;
use crate::format::trial::{Role, metric};
use crate::receipt::verdict::figures;
use crate::runner::budget::Spending;
use crate::study::prepare::{DRAFTED_TASKS, Outline, TooWeak};
use crate::tasks::import::Imported;

const NOTES_SHOWN: usize = 3;

/// What will be paid for before there is a study to show.
pub fn outline(outline: &Outline, collection: &Collection, budget_usd: Option<f64>) -> String {
    let terms = &outline.terms;
    let mut rows = vec![("agent", agent(terms))];
    let mut steps = Vec::new();
    if outline.proposes_claim {
        steps.push("reads the skill and proposes what to claim for it".to_owned());
    }
    if let Some(from) = outline.drafts_from {
        let number = count(DRAFTED_TASKS.saturating_sub(outline.tasks), "task");
        let source = match from {
            DraftFrom::Skill => "its text",
            DraftFrom::Description => "its description alone",
        };
        steps.push(format!("writes up to {number} from {source}"));
    }
    steps.push("tries tasks without the skill, to learn what a run costs".to_owned());
    rows.push(("first", format!("the agent {}", figures::list(&steps))));
    rows.push(("then", "you see the claim and its cost, and are asked again".into()));
    let tasks = match (outline.tasks, outline.drafts_from) {
        (0, _) => format!("drafted into {}", terms.tasks),
        (some, Some(_)) => format!("{some} so far in {}, and the drafted ones", terms.tasks),
        (all, None) => format!("{all} in {}", terms.tasks),
    };
    rows.push(("tasks", tasks));
    rows.push(("spends", cap(terms, budget_usd, ", for all of it and the study")));
    rows.push(("files", written(collection)));
    format!("{} {}\n{}", paint(STRONG, "To test"), outline.skill, labelled(&rows))
}

/// What `try` is about to do.
pub fn trying(skill: &str, terms: &Terms, cap_usd: Option<f64>) -> String {
    let money = match cap_usd {
        _ if terms.agent.kind().is_free() => "which is free".to_owned(),
        None => "whose price is unknown, so no cap applies".to_owned(),
        Some(_) => format!("for {} at most", dollars(cap_usd)),
    };
    format!("Trying {skill} on {}, {money}.", agent(terms))
}

/// The study that would be registered. It gives no power, which before the pilot would be a guess.
pub fn study(
    lock: &Lock,
    collection: &Collection,
    pilot_runs: usize,
    spending: &Spending,
) -> String {
    let terms = &lock.terms;
    let goals: Vec<String> = terms.rule.primary.iter().map(goal).collect();
    let tasks = count(lock.suite.tasks.len(), "task");
    let times = match terms.trials {
        1 => "once each".to_owned(),
        trials => format!("up to {trials} times each"),
    };
    let mut rows = vec![
        ("claim", terms.claim.clone()),
        ("holds if", figures::list(&goals)),
        ("against", controls(lock)),
        ("agent", agent(terms)),
        (
            "tasks",
            format!(
                "{tasks} in {}, {times}: {} at most",
                terms.tasks,
                count(lock.planned_runs(), "run")
            ),
        ),
    ];
    rows.extend(terms.judge.as_ref().map(|judge| {
        ("judge", format!("{} grades what no script can", judge.agent.models.join(", ")))
    }));
    rows.extend(registration::particulars(lock));
    if pilot_runs > 0 {
        let runs = count(pilot_runs, "run");
        rows.push((
            "pilot",
            format!("{runs} without the skill come first, to learn what a run costs"),
        ));
    }
    let so_far = match spending.total_usd {
        spent if spent > 0.0 => format!(" in all, of which {} is spent", dollars(Some(spent))),
        _ => " in all".to_owned(),
    };
    rows.push(("spends", cap(terms, spending.cap_usd, &so_far)));
    rows.push(("files", written(collection)));
    format!("{} {}\n{}", paint(STRONG, "The study"), lock.study, labelled(&rows))
}

fn goal(primary: &Primary) -> String {
    let verb = if primary.direction == Direction::Increase { "rises" } else { "falls" };
    let what = match primary.metric.as_str() {
        metric::PASS => "the share of runs that pass".to_owned(),
        name => format!("`{name}`"),
    };
    format!("{what} {verb} by at least {}", primary.minimum_effect)
}

fn controls(lock: &Lock) -> String {
    let has = |role| lock.arms.iter().any(|arm| arm.role == role);
    let controls = [
        (true, "no skill"),
        (has(Role::Previous), "the version that was admitted"),
        (has(Role::Placebo), "placebos (texts of the skill's length that hold none of its advice)"),
    ];
    let controls = controls.into_iter().filter(|(is_run, _)| *is_run);
    figures::list(&controls.map(|(_, words)| words.to_owned()).collect::<Vec<_>>())
}

pub fn agent(terms: &Terms) -> String {
    let agent = match terms.agent.kind() {
        AgentKind::Command => "your shell command".to_owned(),
        kind => format!("{kind} with {}", terms.agent.models.join(", ")),
    };
    match terms.delivery {
        Delivery::Skill => agent,
        Delivery::Forced => format!("{agent}, told to use the skill"),
        Delivery::Rules => format!("{agent}, with the skill's text always before it"),
    }
}

fn cap(terms: &Terms, budget_usd: Option<f64>, covering: &str) -> String {
    match budget_usd {
        _ if terms.agent.kind().is_free() => "nothing: the model runs here".into(),
        None => "no cap: `--budget USD` sets one, if the model's price is known".into(),
        Some(_) => format!("{} at most{covering}", dollars(budget_usd)),
    }
}

fn written(collection: &Collection) -> String {
    if collection.is_personal() {
        return format!(
            "only in your personal collection, {}",
            files::from_home(collection.root())
        );
    }
    let root = shown(collection.root()).display().to_string();
    let place = if ["", "."].contains(&root.as_str()) { "this collection" } else { &root };
    format!(
        "commits the claim, the tasks, the runs and the receipt to {place}, in preregistrations/, \
         placebos/, holdout/, pilots/, logs/ and receipts/"
    )
}

pub fn too_weak(found: &TooWeak) -> String {
    let chance = format!("a {} chance to admit a skill that works", figures::percent(found.power));
    let problem = match found.budget_usd {
        Some(_) if found.power == 0.0 => {
            format!("{} does not pay for a study of these tasks", dollars(found.budget_usd))
        }
        Some(_) if found.budget_needed_usd > found.budget_usd => {
            format!("within {}, this study has only {chance}", dollars(found.budget_usd))
        }
        _ => format!("this study has only {chance}"),
    };
    let remedy = match (found.budget_needed_usd, found.trials_needed) {
        (Some(usd), _) => {
            format!("`--budget {usd}` would give 80%, and so may a cheaper `--model`")
        }
        (None, Some(trials)) => format!("`--trials {trials}` would give 80%"),
        (None, None) => "It needs more tasks, or harder ones".to_owned(),
    };
    format!("{problem}. {remedy}.")
}

/// How many evals became tasks, and the first things that they lost.
pub fn imported(imported: &Imported) -> Vec<String> {
    let own = imported
        .tasks
        .iter()
        .flat_map(|task| task.notes.iter().map(move |note| format!("{}: {note}", task.name)));
    let notes: Vec<String> = imported.notes.iter().cloned().chain(own).collect();
    let mut lines =
        vec![format!("Made {} from the evals.", count(imported.kept().count(), "task"))];
    lines.extend(notes.iter().take(NOTES_SHOWN).map(|note| wrap("note: ", &one_line(note))));
    if notes.len() > NOTES_SHOWN {
        let more = count(notes.len() - NOTES_SHOWN, "more note");
        lines.push(format!("`sugarpill tasks import` lists {more}."));
    }
    lines
}
