//! One model's numbers, as tables.

use super::document::{Cell, Line, Part, Table, Tone, plain};
use crate::base::text::count;
use crate::format::study::rule::{Among, Direction};
use crate::format::trial::{OFF, PLACEBO, PREVIOUS, Role, metric};
use crate::receipt::standing::{StudyStanding, in_words};
use crate::receipt::verdict::{
    ArmResult, CheckResult, Comparison, Purpose, TaskResult, Verdict, Wording, figures,
};
use crate::rule::decision::Decision;

pub struct Results<'a> {
    study: &'a StudyStanding,
    verdict: &'a Verdict,
    pub model: &'a str,
    pub arms: Vec<&'a ArmResult>,
}

impl<'a> Results<'a> {
    pub fn of(study: &'a StudyStanding) -> Vec<Self> {
        let Some(verdict) = study.results() else { return Vec::new() };
        let of_model = |model: &'a str| Self {
            study,
            verdict,
            model,
            arms: verdict.arms.iter().filter(|arm| arm.model == model).collect(),
        };
        verdict.models().into_iter().map(of_model).collect()
    }

    pub fn comparisons(&self) -> impl Iterator<Item = &'a Comparison> {
        self.verdict.comparisons.iter().filter(|found| found.model == self.model)
    }

    /// One comparison for each primary metric.
    pub fn primaries(&self) -> Vec<&'a Comparison> {
        self.comparisons()
            .filter(|found| found.role == Purpose::Primary && found.control == OFF)
            .collect()
    }

    /// The primaries other than `pass`, which is always shown.
    fn measured(&self) -> impl Iterator<Item = &'a Comparison> {
        self.primaries().into_iter().filter(|found| found.metric != metric::PASS)
    }

    pub fn numbers(&self) -> Vec<Part> {
        let (aside, deciding): (Vec<_>, Vec<_>) =
            self.comparisons().partition(|found| found.role == Purpose::Secondary);
        let sections = [
            ("What decided", self.comparison_table(&deciding)),
            ("Arms", self.arm_table()),
            ("Each placebo text", self.texts()),
            ("Each wording of the placebo", self.wordings()),
            ("Measured, but never deciding", self.comparison_table(&aside)),
            ("Checks that failed", self.checks()),
        ];
        let sections = sections.into_iter().filter(|(_, table)| !table.rows.is_empty());
        sections.flat_map(|(title, table)| [self.heading(title), Part::Table(table)]).collect()
    }

    /// The runs that passed with the skill and with each control, in a sentence.
    pub fn passes(&self) -> String {
        let controls = self.arms.iter().filter(|arm| arm.role.is_control());
        let arms = self.arms.iter().filter(|arm| arm.role == Role::On).chain(controls);
        let share = |arm: &&ArmResult| {
            let given = match arm.role {
                Role::On => role_in_words(arm.role).into(),
                _ => control_in_words(&arm.arm),
            };
            format!("{} of {} with {given}", arm.passed, arm.runs)
        };
        let shares: Vec<String> = arms.map(share).collect();
        format!("{}: {}.", self.on_its_model("Runs that passed"), figures::list(&shares))
    }

    /// A title, with the model if the study has several.
    pub fn on_its_model(&self, title: &str) -> String {
        match self.verdict.models().len() {
            1 => title.into(),
            _ => format!("{title}, on {}", self.study.model_in_words(self.model)),
        }
    }

    pub fn heading(&self, title: &str) -> Part {
        Part::Heading(self.on_its_model(title))
    }

    fn comparison_table(&self, comparisons: &[&Comparison]) -> Table {
        let demanded = |found: &&Comparison| match found.role {
            Purpose::Primary => demand(found),
            Purpose::BothLoaded => format!("{}, where both were loaded", demand(found)),
            Purpose::Guard if is_accuracy_guard(found) => {
                format!("guard: `pass` -{}", self.verdict.accuracy_margin)
            }
            Purpose::Guard => format!("guard: `{}`", found.metric),
            Purpose::Secondary => format!("`{}`", found.metric),
        };
        let confidence = figures::confidence(self.verdict.level);
        let interval = |found: &&Comparison| {
            let ends = figures::interval(found.scale, &found.effect);
            match figures::confidence(found.level) {
                own if own != confidence && found.effect.interval.is_some() => {
                    format!("{ends} ({own})")
                }
                _ => ends,
            }
        };
        Table::of(comparisons)
            .text("Metric", demanded)
            .text("Arms", |found| format!("`{}` vs `{}`", found.arm, found.control))
            .text("Change", |found| figures::estimate(found.scale, &found.effect))
            .text(format!("{confidence} interval"), interval)
            .text("p", |found| figures::p_value(found.effect.p, found.level))
            .text("From", |found| count(found.effect.n, found.unit.as_str()))
            .cells("Result", |found| self.outcome(found).into_iter().collect())
            .done()
    }

    fn outcome(&self, comparison: &Comparison) -> Option<Line> {
        comparison.met.map(|met| match comparison.reason {
            _ if self.verdict.decision == Decision::Incomplete => plain("not yet decided"),
            _ if met => plain("met").toned(Tone::Good),
            None if comparison.state.is_some() => plain("undecided"),
            reason => plain(reason.map_or("not met", in_words)).toned(Tone::Bad),
        })
    }

    fn arm_table(&self) -> Table {
        let rate = |arm: &&ArmResult| {
            (arm.runs > 0).then(|| figures::percent(arm.passed as f64 / arm.runs as f64))
        };
        let mut columns = Table::of(&self.arms)
            .text("Arm", |arm| format!("`{}` ({})", arm.arm, role_in_words(arm.role)))
            .text("Passed", |arm| format!("{}/{}", arm.passed, arm.runs))
            .maybe("Rate", rate)
            .maybe("95% interval", |arm| pass_interval(arm));
        for Comparison { metric, scale, .. } in self.measured() {
            columns = columns.maybe(format!("Mean `{metric}`"), |arm| {
                Some(figures::value(metric, *scale, *arm.means.get(metric)?))
            });
        }
        columns
            .maybe("Loaded", |arm| {
                arm.activation.map(|seen| format!("{}/{}", seen.loaded, seen.of))
            })
            .maybe("Void tries", |arm| {
                (self.verdict.runs.void > 0).then(|| arm.voids.attempts.to_string())
            })
            .text("Cost", |arm| figures::dollars(arm.cost_usd))
            .maybe("Per pass", |arm| {
                arm.cost_per_pass_usd
                    .filter(|cost| *cost > 0.0)
                    .map(|cost| figures::dollars(Some(cost)))
            })
            .maybe("Time a run", |arm| arm.duration_s.map(figures::duration))
            .done()
    }

    fn texts(&self) -> Table {
        let ranges = self.verdict.text_ranges.iter().filter(|range| range.model == self.model);
        let texts: Vec<_> =
            ranges.flat_map(|range| range.texts.iter().map(move |text| (range, text))).collect();
        Table::of(&texts)
            .text("Text", |(_, text)| format!("`{}`", text.arm))
            .text("Passed", |(_, text)| format!("{}/{}", text.passed, text.runs))
            .text("Metric", |(range, _)| format!("`{}`", range.metric))
            .text("Against their average", |(range, text)| {
                figures::change(range.scale, text.change)
            })
            .done()
    }

    fn wordings(&self) -> Table {
        let own: Vec<&Wording> =
            self.verdict.wordings.iter().filter(|it| it.comparison.model == self.model).collect();
        Table::of(&own)
            .text("Wording", |it| format!("`{}` {}", it.comparison.arm, it.wording))
            .text("Metric", |it| format!("`{}`", it.comparison.metric))
            .text("Against `off`", |it| figures::effect(&it.comparison))
            .text("From", |it| count(it.comparison.effect.n, it.comparison.unit.as_str()))
            .done()
    }

    fn checks(&self) -> Table {
        let checks: Vec<&CheckResult> =
            self.verdict.checks.iter().filter(|check| check.model == self.model).collect();
        let mut columns = Table::of(&checks).text("Check", |check| check.check.clone());
        for ArmResult { arm, .. } in &self.arms {
            columns = columns.maybe(format!("`{arm}`"), |check| {
                let found = check.arms.iter().find(|found| found.arm == *arm)?;
                Some(format!("{} of {} failed", found.failed, found.runs))
            });
        }
        columns.done()
    }

    pub fn tasks(&self) -> Vec<&'a TaskResult> {
        self.verdict.tasks.iter().filter(|task| task.model == self.model).collect()
    }

    /// The mean of each primary metric other than `pass`, for one arm on one task.
    pub fn means(&self, task: &TaskResult, arm: &str) -> Vec<String> {
        let found = task.arms.iter().find(|found| found.arm == arm);
        let mean = |Comparison { metric, scale, .. }: &Comparison| {
            Some(format!("{metric} {}", figures::value(metric, *scale, *found?.means.get(metric)?)))
        };
        self.measured().filter_map(mean).collect()
    }

    pub fn task_table(&self) -> Vec<Part> {
        let tasks = self.tasks();
        let mut columns = Table::of(&tasks).text("Task", |task| task.task.clone());
        for ArmResult { arm, .. } in &self.arms {
            columns = columns.cells(format!("`{arm}`"), |task| -> Cell {
                let found = task.arms.iter().find(|found| found.arm == *arm);
                let passed = found.map(|found| format!("{}/{}", found.passed, found.runs));
                passed.into_iter().chain(self.means(task, arm)).map(plain).collect()
            });
        }
        vec![self.heading("Passes by task"), Part::Table(columns.done())]
    }
}

pub fn role_in_words(role: Role) -> &'static str {
    match role {
        Role::Off => "no skill",
        Role::On => "the skill",
        Role::Previous => "the previous version",
        Role::Placebo | Role::Comparison => role.as_str(),
    }
}

pub fn control_in_words(control: &str) -> String {
    match control {
        OFF => "no skill".into(),
        PLACEBO => "the placebos".into(),
        PREVIOUS => role_in_words(Role::Previous).into(),
        name => format!("the `{name}` placebo"),
    }
}

pub fn is_accuracy_guard(comparison: &Comparison) -> bool {
    comparison.role == Purpose::Guard
        && comparison.metric == metric::PASS
        && comparison.control == OFF
}

/// Which way a metric had to go. A claim that the policy refuses may be of a harm.
pub fn better_way(study: &StudyStanding, direction: Direction) -> &'static str {
    match (direction, study.refusals.is_empty()) {
        (Direction::Increase, true) => "higher is better",
        (Direction::Decrease, true) => "lower is better",
        (Direction::Increase, false) => "the claim is for higher",
        (Direction::Decrease, false) => "the claim is for lower",
    }
}

/// 1 where more is better, and -1 where less is.
pub fn sign(comparison: &Comparison) -> f64 {
    if comparison.direction == Some(Direction::Decrease) { -1.0 } else { 1.0 }
}

fn pass_interval(arm: &ArmResult) -> Option<String> {
    arm.pass_interval.map(|ends| ends.map(figures::percent).join(" to "))
}

/// `` `lines_added` -10% where both passed ``.
pub fn demand(primary: &Comparison) -> String {
    format!(
        "`{}` {}{}{}",
        primary.metric,
        if primary.direction == Some(Direction::Decrease) { "-" } else { "+" },
        primary.minimum_effect.map(|minimum| minimum.to_string()).unwrap_or_default(),
        if primary.among == Among::Passed { " where both passed" } else { "" },
    )
}
