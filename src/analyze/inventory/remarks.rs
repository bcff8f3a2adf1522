//! Sentences on the runs that do not count, and on why our means may differ from the tool's own.

use std::collections::BTreeMap;

use super::excerpt;
use crate::analyze::batch::{Batch, Summary};
use crate::analyze::record::{Caveat, Condition, Grade, Record};
use crate::analyze::tools::Tool;
use crate::analyze::tools::skill_creator::ROUNDING;
use crate::base::text::count;
use crate::rule::figures;
use crate::rule::stats;

/// How many causes of void or ungraded runs are named.
const CAUSES_SHOWN: usize = 3;

/// Names the void and the ungraded runs, by arm and by cause.
pub fn on_gaps(batch: &Batch) -> Vec<String> {
    let counts_as_zero = [Tool::Harbor, Tool::PluginEval, Tool::Promptfoo];
    let tool = counts_as_zero.iter().find(|tool| batch.tools.contains(tool));
    let sentence = |(grade, noun): (Grade, &str)| {
        let runs: Vec<&Record> = batch.records.iter().filter(|run| run.grade == grade).collect();
        let causes =
            tally(runs.iter().filter_map(|run| run.details().cause.as_deref().map(excerpt)));
        let mut causes = Vec::from_iter(causes);
        causes.sort_by_key(|(_, number)| std::cmp::Reverse(*number));
        let mut named: Vec<String> = (causes.iter().take(CAUSES_SHOWN))
            .map(|(cause, number)| format!("{cause} ({number})"))
            .collect();
        named.extend((causes.len() > CAUSES_SHOWN).then(|| "others".to_owned()));
        let named =
            if named.is_empty() { String::new() } else { format!(": {}", named.join("; ")) };
        let own = tool.map(|tool| format!(" In {tool}'s own means, such runs count."));
        (!runs.is_empty())
            .then(|| format!("{}{named}.{}", by_arm(&runs, noun), own.unwrap_or_default()))
    };
    let kinds = [(Grade::Void, "void run"), (Grade::Ungraded, "ungraded run")];
    kinds.into_iter().filter_map(sentence).collect()
}

/// Names the graded runs on which a reader had to decide.
pub fn on_grades(records: &[Record]) -> Vec<String> {
    let mut marked: BTreeMap<Caveat, Vec<&Record>> = BTreeMap::new();
    for run in records {
        if let Some(caveat) = run.caveat.filter(|_| run.grade.counts()) {
            marked.entry(caveat).or_default().push(run);
        }
    }
    let sentence = |(caveat, runs): (Caveat, Vec<&Record>)| {
        let what = match caveat {
            Caveat::PassedAfterTimeout => {
                "the agent timed out and the checks still passed. As in a study, that is a \
                 failure; `score` stays the tool's own"
            }
            Caveat::PassedThoughCutShort => {
                "the agent crashed or hit a limit and the checks still passed. That counts as a pass"
            }
            Caveat::ScoredAfterError => "the sample was scored after an error. That score counts",
            Caveat::SummaryOverruled => {
                "the grader's summary contradicts its own list or counts. Those were read instead"
            }
            Caveat::BenchmarkOverruled => {
                "benchmark.json gives another score than the run's own grading. The grading was read"
            }
            Caveat::ListIncomplete => {
                "the grader's summary counts more expectations than it lists. The summary was read"
            }
            Caveat::SkillNotLoaded => "the skill was not loaded. Such runs still count",
        };
        format!("In {}, {what}.", by_arm(&runs, "run"))
    };
    let mut sentences: Vec<String> = marked.into_iter().map(sentence).collect();
    let highest = records.iter().filter_map(Record::score).fold(0.0, f64::max);
    sentences.extend((highest > 1.0).then(|| {
        format!(
            "The scores reach {highest}, so they are not rates, and a pass says little. \
             Choose what decides with `--metric`."
        )
    }));
    sentences
}

/// Says where an arm's summary is not the mean of its runs, and why if the runs show it.
pub fn on_summaries(batch: &Batch) -> Vec<String> {
    let sentence = |Summary { arm, value, .. }: &Summary| {
        let all: Vec<&Record> = batch.records.iter().filter(|run| *run.arm == **arm).collect();
        let graded = || all.iter().filter(|run| run.grade.counts());
        let ours = stats::mean(graded().filter_map(|run| run.score()))?;
        let agrees =
            |mean: Option<f64>| mean.is_some_and(|mean| (mean - value).abs() < ROUNDING / 2.0);
        if agrees(Some(ours)) {
            return None;
        }
        let checks = |run: &&Record| {
            let (_, number) =
                run.details().conditions.iter().find(|(kind, _)| *kind == Condition::Checks)?;
            Some((run.score()?, number.parse::<f64>().ok()?))
        };
        let (met, asked) =
            graded().filter_map(checks).fold((0.0, 0.0), |(met, asked), (score, number)| {
                (met + score * number, asked + number)
            });
        let why = if agrees(stats::mean(all.iter().map(|run| run.score().unwrap_or(0.0)))) {
            "The summary counts the runs that were left out"
        } else if agrees(Some(met / asked)) {
            "The summary pools all expectations, where each run counts once here"
        } else if graded().any(|run| run.caveat == Some(Caveat::BenchmarkOverruled)) {
            "The benchmark contradicts the gradings"
        } else if graded().any(|run| run.caveat == Some(Caveat::SummaryOverruled)) {
            "Some gradings contradict their own summaries"
        } else {
            "The summary was made from other runs or grades, or is miscounted"
        };
        let theirs = value * 100.0;
        let ours = ours * 100.0;
        Some(format!(
            "The summary gives `{arm}` {theirs:.1}%, and its runs give {ours:.1}%. {why}."
        ))
    };
    let is_only_one = |summary: &&Summary| {
        batch.summaries.iter().filter(|other| other.arm == summary.arm).count() == 1
    };
    batch.summaries.iter().filter(is_only_one).filter_map(sentence).collect()
}

/// Counts the runs in words, with how many each arm has.
fn by_arm(runs: &[&Record], noun: &str) -> String {
    let arms = tally(runs.iter().map(|run| &*run.arm));
    let each = Vec::from_iter(arms.iter().map(|(arm, number)| format!("{number} of `{arm}`")));
    match arms.first_key_value() {
        Some((arm, _)) if arms.len() == 1 => format!("{} of `{arm}`", count(runs.len(), noun)),
        _ => format!("{} ({})", count(runs.len(), noun), figures::list(&each)),
    }
}

fn tally<T: Ord>(items: impl Iterator<Item = T>) -> BTreeMap<T, usize> {
    let mut counts = BTreeMap::new();
    items.for_each(|item| *counts.entry(item).or_default() += 1);
    counts
}
