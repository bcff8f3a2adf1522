//! A study at a glance, as the README and the site's front page list it.

use serde::Serialize;

use super::document::{Cell, Line, Table, Tone, plain, small, strong};
use super::results::{Results, demand, is_accuracy_guard, pass_interval};
use crate::analysis::verdict::{ArmResult, Comparison, Purpose, Verdict, figures};
use crate::base::text::count;
use crate::format::trial::{OFF, ON, Role, metric};
use crate::workflow::survey::SurveyedStudy;

pub const LEGEND: &str = "A skill is admitted only if it beats no skill and every placebo, on a claim committed before any run. Small figures are intervals: 95% for passes, and at the study's own level for effects.";

#[derive(Serialize)]
pub struct Overview {
    pub notes: Vec<Line>,
    /// One for each model, with a column for each arm after the rows' names.
    pub tables: Vec<Table>,
}

impl Overview {
    pub fn of(study: &SurveyedStudy) -> Self {
        let mut notes = Vec::new();
        notes.extend(
            study
                .receipt
                .retirement()
                .map(|retired| plain(format!("reason given: {}", retired.reason))),
        );
        match study.results() {
            Some(verdict) => notes.extend(particulars(verdict)),
            None => {
                notes.extend(study.lock().map(|lock| plain(lock.terms.agent.models.join(", "))))
            }
        }
        Self { notes, tables: Results::of(study).iter().map(table).collect() }
    }
}

fn particulars(verdict: &Verdict) -> Vec<Line> {
    let models = verdict.models();
    let primaries = verdict.comparisons_for(Purpose::Primary);
    let primaries = primaries
        .filter(|found| found.control == OFF && Some(&found.model.as_str()) == models.first());
    let mut notes: Vec<Line> =
        primaries.map(|primary| plain(format!("needs {}", demand(primary)))).collect();
    notes.push(plain(count(verdict.runs.graded, "run")));
    if let Some(study) = &verdict.registration {
        notes.push(plain(format!("cost {}", figures::dollars(study.spent_usd))));
        let level = figures::confidence(verdict.level);
        notes.extend((study.attempt > 1).then(|| plain(format!("attempt {}", study.attempt))));
        notes.extend((level != "95%").then(|| plain(format!("{level} intervals"))));
    }
    // Even a drop that the margin allows is published.
    let is_drop = |found: &&Comparison| {
        is_accuracy_guard(found) && found.effect.estimate.is_some_and(|change| change < 0.0)
    };
    notes.extend(verdict.comparisons.iter().filter(is_drop).map(|drop| {
        let model = if models.len() > 1 { format!(" on {}", drop.model) } else { String::new() };
        plain(format!("accuracy drop{model}: {}", figures::effect(drop))).toned(Tone::Caution)
    }));
    notes
}

fn table(results: &Results) -> Table {
    let mut arms = results.arms.clone();
    arms.sort_by_key(|arm| arm.role != Role::On);
    let row = |name: String, cell: &dyn Fn(&ArmResult) -> Cell| {
        [vec![plain(name)]].into_iter().chain(arms.iter().map(|arm| cell(arm))).collect()
    };
    let mut rows = vec![row("Passed".into(), &|arm| {
        [plain(format!("{}/{}", arm.passed, arm.runs))]
            .into_iter()
            .chain(pass_interval(arm).map(small))
            .collect()
    })];
    let primaries = results.primaries();
    for Comparison { metric, scale, .. } in &primaries {
        if metric != metric::PASS {
            rows.push(row(format!("Mean `{metric}`"), &|arm| {
                Vec::from_iter(
                    arm.means.get(metric).map(|mean| plain(figures::value(metric, *scale, *mean))),
                )
            }));
        }
        let name = if primaries.len() > 1 {
            format!("Skill's effect on `{metric}`")
        } else {
            "Skill's effect".into()
        };
        rows.push(row(name, &|arm| {
            let is_this = |found: &&Comparison| {
                (&found.metric, found.arm.as_str(), &found.control) == (metric, ON, &arm.arm)
            };
            let Some(Comparison { effect, .. }) = results.comparisons().find(is_this) else {
                return Cell::new();
            };
            let interval = effect.interval.map(|_| small(figures::interval(*scale, effect)));
            [strong(figures::estimate(*scale, effect))].into_iter().chain(interval).collect()
        }));
    }
    let heading = |arm: &&ArmResult| match arm.role {
        Role::On => "skill (on)".into(),
        Role::Off => "no skill (off)".into(),
        Role::Placebo => format!("{} placebo", arm.arm),
        Role::Previous | Role::Comparison => arm.arm.clone(),
    };
    Table {
        headings: [results.model.to_owned()].into_iter().chain(arms.iter().map(heading)).collect(),
        rows,
    }
}
