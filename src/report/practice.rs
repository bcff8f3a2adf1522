//! What `try` shows.

use std::path::Path;

use serde_json::{Value, json};

use super::run::list::mark;
use super::terminal::{FAINT, STRONG, Table, paint, wrap};
use crate::base::files;
use crate::base::text::{count, dollars, one_line, visible};
use crate::format::log::{Judgement, Logged};
use crate::format::trial::metric;
use crate::receipt::failures::{self, Cause};
use crate::runner::judge;
use crate::study::practice::{Pair, Practice, PracticeTasks};

/// The page has all of a longer reply.
const REPLY_LINES: usize = 12;

pub fn render(practice: &Practice, page: &Path) -> String {
    let mut parts = match practice.tasks {
        PracticeTasks::Prompt => practice.pairs.iter().flat_map(replies).collect(),
        _ => results(practice),
    };
    let kept = 2 * practice.pairs.len() - practice.new_runs;
    let runs = count(practice.new_runs, "new run");
    let mut cost = match practice.spent_usd.or((practice.new_runs == 0).then_some(0.0)) {
        None => format!("{runs}, at an unknown cost."),
        spent => format!("{runs}: {}.", dollars(spent)),
    };
    if kept > 0 {
        cost += &format!(" {kept} kept from before.");
    }
    parts.push(format!("{cost}\nSide by side: {}", one_line(&files::from_home(page))));
    let caution = "This is no verdict: one run of each can go either way by luck. \
        `sugarpill test` gives one.";
    parts.push(paint(FAINT, wrap("", caution)));
    parts.join("\n\n")
}

fn results(practice: &Practice) -> Vec<String> {
    let mut table = Table::new(["task", "without", "with the skill", "skill loaded"]);
    for Pair { without, with } in &practice.pairs {
        let task = one_line(&with.run.block.task);
        table.row([task, mark(&without.run), mark(&with.run), loaded(with).into()]);
    }
    let failed = practice.pairs.iter().filter(|pair| pair.with.run.passed() == Some(false));
    let table = table.to_string().trim_end().to_owned();
    [table].into_iter().chain(failed.map(|pair| why(&pair.with))).collect()
}

fn loaded(with: &Logged) -> &'static str {
    match with.run.metric(metric::ACTIVATED) {
        Some(0.0) => "no",
        Some(_) => "yes",
        None => "-",
    }
}

fn why(with: &Logged) -> String {
    let mut causes = failures::causes(&with.run, with.grading.as_ref());
    let judgements = with.judged.iter().flat_map(|judged| &judged.judgements);
    let mut objections: Vec<&Judgement> = judgements.filter(|it| !it.holds).collect();
    // Without the skill's text, a failed check says nothing of how it is written.
    if causes.contains(&Cause::NotLoaded) {
        causes.retain(|cause| *cause == Cause::NotLoaded);
        objections.clear();
    }
    let is_judged = |name: &str| objections.iter().any(|it| name.ends_with(&it.assertion));
    causes.retain(|cause| !matches!(cause, Cause::Check(name) if is_judged(name)));
    let objections = objections.iter().map(|it| {
        format!("the judge found \"{}\" untrue. {}", it.assertion, judge::reason(&it.reply))
    });
    let reasons = causes.iter().map(super::failures::in_words).chain(objections);
    let lines = reasons.map(|reason| wrap("  - ", &one_line(&reason)));
    let heading = format!("{} failed with the skill", one_line(&with.run.block.task));
    [paint(STRONG, heading)].into_iter().chain(lines).collect::<Vec<_>>().join("\n")
}

fn replies(Pair { without, with }: &Pair) -> [String; 2] {
    let heading = match loaded(with) {
        "no" => "With the skill, which the agent never loaded",
        _ => "With the skill",
    };
    [reply("Without the skill", without), reply(heading, with)]
}

fn reply(heading: &str, logged: &Logged) -> String {
    let text = logged.transcript.as_ref().map_or("", |transcript| &transcript.summary.reply);
    let text = visible(text);
    let mut lines: Vec<String> =
        text.lines().take(REPLY_LINES).map(|line| wrap("  ", line)).collect();
    let more = text.lines().count().saturating_sub(REPLY_LINES);
    lines.extend(
        (more > 0).then(|| paint(FAINT, format!("  ... and {}", count(more, "more line")))),
    );
    let causes = failures::causes(&logged.run, None).into_iter();
    let troubles = causes.filter(|cause| *cause != Cause::NotLoaded);
    lines.extend(troubles.map(|cause| wrap("  - ", &super::failures::in_words(&cause))));
    format!("{}\n{}", paint(STRONG, heading), lines.join("\n"))
}

pub fn to_json(practice: &Practice, page: &Path) -> Value {
    let pair = |Pair { without, with }: &Pair| json!({"task": with.run.block.task, "without": without.to_json(), "with": with.to_json()});
    json!({
        "skill": practice.lock.skill.name,
        "tasks_from": practice.tasks,
        "new_runs": practice.new_runs,
        "spent_usd": practice.spent_usd,
        "page": page,
        "tasks": practice.pairs.iter().map(pair).collect::<Vec<_>>(),
    })
}
