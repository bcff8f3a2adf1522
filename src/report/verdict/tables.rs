//! The tables of one model's results.

use super::{figures, section, text_range};
use crate::base::text::{count, one_line, shortened};
use crate::format::study::lock::Exposure;
use crate::format::study::rule::{Among, Direction};
use crate::format::trial::metric;
use crate::receipt::verdict::{
    ArmResult, CheckResult, Comparison, Purpose, TaskResult, TextRange, Verdict, Wording,
};
use crate::report::terminal::{BAD, FAINT, GOOD, Table, paint};
use crate::rule::decision::{Decision, Estimate, State, Tally};

const LONGEST_NAME: usize = 48;

pub fn of_model(verdict: &Verdict, model: &str, most_rows: usize) -> Vec<String> {
    let with = |role| {
        verdict.comparisons_for(role).filter(|found| found.model == model).collect::<Vec<_>>()
    };
    let primaries = with(Purpose::Primary);
    let by_metric: Vec<&[&Comparison]> = primaries.chunk_by(|a, b| a.metric == b.metric).collect();
    let view = View {
        verdict,
        model,
        arms: verdict.arms.iter().filter(|arm| arm.model == model).collect(),
        measured: by_metric
            .iter()
            .map(|group| group[0])
            .filter(|first| first.metric != metric::PASS)
            .collect(),
        most_rows,
    };
    let mut tables: Vec<String> = by_metric.iter().map(|group| view.primary(group)).collect();
    tables.extend(verdict.text_ranges.iter().filter(|found| found.model == model).map(texts));
    tables.push(view.guards(&with(Purpose::Guard)));
    tables.push(view.arms());
    tables.extend(aside(&with(Purpose::Secondary)));
    tables.extend(view.wordings());
    tables.extend(view.exposure());
    tables.push(view.tasks());
    tables.extend(view.checks());
    tables
}

struct View<'a> {
    verdict: &'a Verdict,
    model: &'a str,
    arms: Vec<&'a ArmResult>,
    /// One comparison for each primary metric other than `pass`.
    measured: Vec<&'a Comparison>,
    most_rows: usize,
}

impl View<'_> {
    fn primary(&self, comparisons: &[&Comparison]) -> String {
        let first = comparisons[0];
        let title = format!(
            "Primary: {} must {} by {}{}",
            one_line(&first.metric),
            if first.direction == Some(Direction::Decrease) { "fall" } else { "rise" },
            first.minimum_effect.map(|minimum| minimum.to_string()).unwrap_or_default(),
            if first.among == Among::Passed { ", where both runs passed" } else { "" },
        );
        let is_one_level = comparisons.iter().all(|found| found.level == first.level);
        let heading = if is_one_level { interval_heading(first) } else { "interval".into() };
        let mut table = Table::new(["on against", ">change", &heading, ">p", ">n", "result"]);
        for found in comparisons {
            let cells = |label: String, effect: &Estimate, result: String| {
                let level =
                    (!is_one_level).then(|| format!(" ({})", figures::confidence(found.level)));
                [
                    label,
                    figures::estimate(found.scale, effect),
                    figures::interval(found.scale, effect) + &level.unwrap_or_default(),
                    figures::p_value(effect.p, found.level),
                    effect.n.to_string(),
                    result,
                ]
            };
            table.row(cells(name(&found.control), &found.effect, outcome(self.verdict, found)));
            table.row(
                cells("  across tasks".into(), &found.across_tasks, tally(found.tasks))
                    .map(|cell| paint(FAINT, cell)),
            );
            let mut loaded = self.verdict.comparisons_for(Purpose::BothLoaded);
            let same = |other: &&Comparison| {
                (&other.model, &other.metric, &other.control)
                    == (&found.model, &found.metric, &found.control)
            };
            if let Some(loaded) = loaded.find(same) {
                table.row(cells(
                    "  both loaded".into(),
                    &loaded.effect,
                    outcome(self.verdict, loaded),
                ));
            }
        }
        section(&title, table)
    }

    fn guards(&self, guards: &[&Comparison]) -> String {
        let mut table = Table::new(["metric", "on against", ">change", "interval", "result"]);
        for guard in guards {
            table.row(
                [name(&guard.metric), name(&guard.control)]
                    .into_iter()
                    .chain([
                        figures::estimate(guard.scale, &guard.effect),
                        figures::interval_at_level(guard),
                    ])
                    .chain([outcome(self.verdict, guard)]),
            );
        }
        let margin = self.verdict.accuracy_margin;
        let previous = if guards.len() > 1 { "; no real loss to the previous version" } else { "" };
        let accuracy = match self.verdict.rule.must_rule_out_losses() {
            true => format!("a fall in passes of {margin} must be ruled out"),
            false => format!("no clear fall in passes, and none over {margin}"),
        };
        section(&format!("Guard: {accuracy}{previous}"), table)
    }

    fn arms(&self) -> String {
        let mut columns: Vec<(String, Vec<String>)> = Vec::new();
        let mut add = |heading: &str, cell: &dyn Fn(&ArmResult) -> Option<String>| {
            let cells: Vec<Option<String>> = self.arms.iter().map(|arm| cell(arm)).collect();
            if cells.iter().any(Option::is_some) {
                let cells = cells.into_iter().map(|cell| cell.unwrap_or("-".into()));
                columns.push((heading.to_owned(), cells.collect()));
            }
        };
        add("arm", &|arm| Some(name(&arm.arm)));
        add(">passed", &|arm| Some(format!("{}/{}", arm.passed, arm.runs)));
        add(">rate", &|arm| {
            (arm.runs > 0).then(|| figures::percent(arm.passed as f64 / arm.runs as f64))
        });
        add("95% interval", &|arm| {
            arm.pass_interval.map(|ends| ends.map(figures::percent).join(" to "))
        });
        add(">loaded", &|arm| arm.activation.map(|seen| format!("{}/{}", seen.loaded, seen.of)));
        if self.arms.iter().any(|arm| arm.voids.attempts > 0) {
            add(">void", &|arm| Some(arm.voids.attempts.to_string()));
        }
        for Comparison { metric, scale, .. } in &self.measured {
            add(&format!(">{}", name(metric)), &|arm| {
                Some(figures::value(metric, *scale, *arm.means.get(metric)?))
            });
        }
        add(">cost", &|arm| Some(figures::dollars(arm.cost_usd)));
        add(">per pass", &|arm| arm.cost_per_pass_usd.map(|cost| figures::dollars(Some(cost))));
        if self.arms.iter().any(|arm| arm.reported_cost_usd != arm.cost_usd) {
            add(">agent says", &|arm| {
                arm.reported_cost_usd.map(|cost| figures::dollars(Some(cost)))
            });
        }
        add(">time/run", &|arm| arm.duration_s.map(figures::duration));
        if self.arms.iter().any(|arm| arm.permission_denials > 0) {
            add(">denied", &|arm| Some(arm.permission_denials.to_string()));
        }
        let mut table = Table::new(columns.iter().map(|(heading, _)| heading));
        for row in 0..self.arms.len() {
            table.row(columns.iter().map(|(_, cells)| &cells[row]));
        }
        section("Arms", table)
    }

    fn wordings(&self) -> Option<String> {
        let wordings = self.verdict.wordings.iter();
        let mut wordings = wordings.filter(|found| found.comparison.model == self.model).peekable();
        let heading = interval_heading(&wordings.peek()?.comparison);
        let mut table = Table::new(["metric", "wording", ">tasks", ">against off", &heading]);
        for Wording { wording, comparison: found } in wordings {
            let labels = [
                name(&found.metric),
                format!("{} {wording}", found.arm),
                found.tasks.total().to_string(),
            ];
            table.row(labels.into_iter().chain(numbers(found)));
        }
        Some(section("The placebo's wordings, each on its own tasks", table))
    }

    fn exposure(&self) -> Option<String> {
        let groups: Vec<_> = self
            .verdict
            .exposure
            .iter()
            .filter(|group| group.comparison.model == self.model)
            .collect();
        let exposed = groups.iter().find(|group| group.exposure != Exposure::Clean)?;
        let mut table = Table::new([
            "metric",
            "exposure",
            ">tasks",
            ">on against off",
            &interval_heading(&exposed.comparison),
        ]);
        for group in &groups {
            let found = &group.comparison;
            let labels =
                [name(&found.metric), group.exposure.to_string(), found.tasks.total().to_string()];
            table.row(labels.into_iter().chain(numbers(found)));
        }
        Some(section("By whether the task could have shaped the skill", table))
    }

    fn tasks(&self) -> String {
        let tasks: Vec<&TaskResult> =
            self.verdict.tasks.iter().filter(|task| task.model == self.model).collect();
        let shows_bounds =
            self.measured.is_empty() && tasks.iter().any(|task| task.bound.is_some());
        let mut table = self.by_arm("task", shows_bounds.then_some("stuck at"));
        for task in tasks.iter().take(self.most_rows) {
            let cell = |arm: &&ArmResult| {
                let Some(found) = task.arms.iter().find(|found| found.arm == arm.arm) else {
                    return "-".into();
                };
                let means = self.measured.iter().map(|Comparison { metric, scale, .. }| {
                    found
                        .means
                        .get(metric)
                        .map_or("-".into(), |mean| figures::value(metric, *scale, *mean))
                        + " "
                });
                let passed = format!("{}/{}", found.passed, found.runs);
                if self.measured.is_empty() {
                    passed
                } else {
                    means.collect::<String>() + &paint(FAINT, format!("({passed})"))
                }
            };
            let bound = task.bound.filter(|_| shows_bounds).map(|bound| paint(FAINT, bound));
            table
                .row([name(&task.task)].into_iter().chain(self.arms.iter().map(cell)).chain(bound));
        }
        let metrics: Vec<String> = self.measured.iter().map(|found| name(&found.metric)).collect();
        let shown = if metrics.is_empty() {
            "passed".into()
        } else {
            format!("mean {} (passed)", metrics.join(", "))
        };
        section(&format!("Tasks: {shown}"), format!("{table}{}", self.left_off(tasks.len())))
    }

    fn checks(&self) -> Option<String> {
        let mut checks: Vec<&CheckResult> =
            self.verdict.checks.iter().filter(|check| check.model == self.model).collect();
        checks.sort_by_cached_key(|check| {
            std::cmp::Reverse(check.arms.iter().map(|arm| arm.failed).sum::<usize>())
        });
        let mut table = self.by_arm("check", None);
        for check in checks.iter().take(self.most_rows) {
            let cell = |arm: &&ArmResult| {
                let found = check.arms.iter().find(|found| found.arm == arm.arm);
                found.map_or("-".into(), |found| format!("{}/{}", found.failed, found.runs))
            };
            table.row([name(&check.check)].into_iter().chain(self.arms.iter().map(cell)));
        }
        (!checks.is_empty())
            .then(|| section("Checks: failed", format!("{table}{}", self.left_off(checks.len()))))
    }

    fn by_arm(&self, first: &str, last: Option<&str>) -> Table {
        let arms = self.arms.iter().map(|arm| format!(">{}", name(&arm.arm)));
        Table::new([first.to_owned()].into_iter().chain(arms).chain(last.map(str::to_owned)))
    }

    fn left_off(&self, rows: usize) -> String {
        match rows.saturating_sub(self.most_rows) {
            0 => String::new(),
            more => paint(FAINT, format!("  and {more} more, which `--all` shows")),
        }
    }
}

/// What became of a comparison that decides.
pub fn outcome_in_short(verdict: &Verdict, comparison: &Comparison) -> String {
    match (comparison.state, comparison.reason) {
        (Some(State::Closed), _) if verdict.look.of > 1 => paint(GOOD, "met"),
        _ if verdict.decision == Decision::Incomplete => paint(FAINT, "so far"),
        (_, Some(reason)) => paint(BAD, reason),
        _ if comparison.met == Some(true) => paint(GOOD, "met"),
        _ => paint(FAINT, "undecided"),
    }
}

/// The same, with when it was settled and how many blocks it lacks.
fn outcome(verdict: &Verdict, comparison: &Comparison) -> String {
    let missing = match comparison.missing {
        0 => String::new(),
        missing => paint(FAINT, format!(" ({} missing)", count(missing, "block"))),
    };
    let when = match comparison.state.zip(comparison.at_blocks) {
        Some((State::Closed, blocks)) if verdict.look.of > 1 => format!(" at block {blocks}"),
        _ => String::new(),
    };
    outcome_in_short(verdict, comparison) + &when + &missing
}

fn texts(found: &TextRange) -> String {
    let mut table = Table::new(["text", ">passed", ">against their average"]);
    for text in &found.texts {
        table.row([
            name(&text.arm),
            format!("{}/{}", text.passed, text.runs),
            figures::change(found.scale, text.change),
        ]);
    }
    let title = format!("The placebo texts: {}", one_line(&found.metric));
    section(&title, format!("{table}\n{}", text_range::render(found)))
}

fn aside(comparisons: &[&Comparison]) -> Option<String> {
    let mut table = Table::new([
        "metric",
        "arm",
        "against",
        ">change",
        &interval_heading(comparisons.first()?),
        "means",
    ]);
    for found in comparisons {
        let mean = |mean: Option<f64>| Some(figures::value(&found.metric, found.scale, mean?));
        let means = mean(found.on_mean).zip(mean(found.control_mean));
        let means = means
            .map_or("not measured".into(), |(arm, control)| format!("{arm} against {control}"));
        let labels = [&found.metric, &found.arm, &found.control].map(|label| name(label));
        table.row(labels.into_iter().chain(numbers(found)).chain([means]));
    }
    Some(section("Measured, but never deciding", table))
}

fn numbers(comparison: &Comparison) -> [String; 2] {
    let scale = comparison.scale;
    [figures::estimate(scale, &comparison.effect), figures::interval(scale, &comparison.effect)]
}

fn interval_heading(comparison: &Comparison) -> String {
    format!("{} interval", figures::confidence(comparison.level))
}

fn tally(tasks: Tally) -> String {
    format!("{} better, {} tied, {} worse", tasks.better, tasks.tied, tasks.worse)
}

/// A user's name for something, short enough for a cell.
pub fn name(text: &str) -> String {
    shortened(&one_line(text), LONGEST_NAME)
}
