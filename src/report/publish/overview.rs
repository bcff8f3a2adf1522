//! Every study at a glance: a row for each model, and a column for each arm.

use super::document::{Cell, Table, Tone, plain, small, strong};
use super::page_path;
use super::study::Study;
use crate::study::rule::{Among, Direction};
use crate::text::count;
use crate::trial::{MATCHED, OFF, ON, SHUFFLED, metric};
use crate::verdict::{ArmResult, Comparison, Purpose, Verdict, figures};

pub const LEGEND: &str = "Under each arm: the runs that passed, and their 95% interval. In bold: how far the skill differs from that arm, and the interval that decides. A skill is admitted only if it beats no skill and every placebo, on a claim committed before any run.";

const ARMS: [(&str, &str); 4] = [
    (ON, "Skill (`on`)"),
    (OFF, "No skill (`off`)"),
    (MATCHED, "Placebo (`matched`)"),
    (SHUFFLED, "Placebo (`shuffled`)"),
];

struct Row<'a> {
    study: &'a Study,
    /// `None` where the study has no numbers.
    results: Option<(&'a Verdict, &'a str)>,
    is_first: bool,
}

/// The first two columns are the study and its verdict.
pub fn table(studies: &[Study]) -> Table {
    let rows: Vec<Row> = studies.iter().flat_map(rows).collect();
    let mut columns = Table::of(&rows).cells("Study", Row::study).cells("Verdict", Row::verdict);
    for (name, heading) in ARMS {
        let cell = |row: &Row| {
            row.arms().filter(|arm| arm.arm == name).flat_map(|arm| row.arm(arm)).collect()
        };
        columns = columns.cells(heading, cell);
    }
    columns.cells("Other arms", Row::other_arms).done()
}

fn rows(study: &Study) -> Vec<Row<'_>> {
    let Some(verdict) = study.results() else {
        return vec![Row { study, results: None, is_first: true }];
    };
    let row = |(index, model)| Row { study, results: Some((verdict, model)), is_first: index == 0 };
    verdict.models().into_iter().enumerate().map(row).collect()
}

impl Row<'_> {
    fn study(&self) -> Cell {
        let mut cell = Cell::new();
        if self.is_first {
            cell.push(strong(self.study.name()).linked(page_path(self.study.name())));
            cell.extend(self.study.lock().map(|lock| plain(&lock.terms.claim)));
        }
        cell.extend(match self.results {
            Some((_, model)) => {
                let runs = count(self.arms().map(|arm| arm.runs).sum(), "run");
                let costs = self.arms().filter(|arm| arm.runs > 0).map(|arm| arm.cost_usd);
                let cost = figures::dollars(costs.sum());
                Some(small(format!("{model} · {runs} · cost {cost}")))
            }
            None => self.study.lock().map(|lock| small(lock.terms.agent.models.join(", "))),
        });
        cell
    }

    fn verdict(&self) -> Cell {
        let mut cell = Cell::new();
        if self.is_first {
            cell.push(strong(self.study.headline()).toned(self.study.label.tone()));
            cell.extend(self.study.qualifier().map(small));
            cell.extend(self.study.receipt.retirement().map(|retired| small(&retired.reason)));
            let attempt = self.study.lock().map(|lock| lock.attempt).filter(|attempt| *attempt > 1);
            cell.extend(attempt.map(|attempt| small(format!("attempt {attempt}"))));
        }
        cell.extend(self.primaries().map(|primary| small(format!("needs {}", demand(primary)))));
        // Even a drop that the margin allows is published.
        let drops = self.comparisons().filter(|found| {
            is_accuracy_guard(found) && found.effect.estimate.is_some_and(|change| change < 0.0)
        });
        cell.extend(
            drops.map(|drop| {
                small(format!("accuracy {}", figures::effect(drop))).toned(Tone::Caution)
            }),
        );
        cell
    }

    fn arm(&self, arm: &ArmResult) -> Cell {
        let mut cell = vec![plain(unbroken(format!("{}/{} passed", arm.passed, arm.runs)))];
        cell.extend(pass_interval(arm).map(|interval| small(unbroken(interval))));
        let has_several = self.primaries().count() > 1;
        for Comparison { metric, scale, .. } in self.primaries() {
            let is_pass = metric == metric::PASS;
            let mean = arm.means.get(metric).filter(|_| !is_pass);
            cell.extend(
                mean.map(|mean| {
                    plain(format!("{metric} {}", figures::value(metric, *scale, *mean)))
                }),
            );
            let is_this = |found: &&Comparison| {
                (&found.metric, found.arm.as_str(), &found.control) == (metric, ON, &arm.arm)
            };
            if let Some(found) = self.comparisons().find(is_this) {
                let name = if has_several && is_pass { "pass " } else { "" };
                cell.push(strong(unbroken(format!(
                    "{name}{}",
                    figures::estimate(*scale, &found.effect)
                ))));
                cell.extend(
                    found
                        .effect
                        .interval
                        .map(|_| small(unbroken(figures::interval(*scale, &found.effect)))),
                );
            }
        }
        cell
    }

    fn other_arms(&self) -> Cell {
        let others = self.arms().filter(|arm| ARMS.iter().all(|(name, _)| arm.arm != *name));
        others
            .flat_map(|arm| [vec![plain(format!("`{}`", arm.arm))], self.arm(arm)].concat())
            .collect()
    }

    fn arms(&self) -> impl Iterator<Item = &ArmResult> {
        self.results
            .iter()
            .flat_map(|(verdict, model)| verdict.arms.iter().filter(|arm| arm.model == *model))
    }

    fn comparisons(&self) -> impl Iterator<Item = &Comparison> {
        self.results.iter().flat_map(|(verdict, model)| {
            verdict.comparisons.iter().filter(|found| found.model == *model)
        })
    }

    /// One comparison for each primary metric.
    fn primaries(&self) -> impl Iterator<Item = &Comparison> {
        self.comparisons().filter(|found| found.role == Purpose::Primary && found.control == OFF)
    }
}

pub fn is_accuracy_guard(comparison: &Comparison) -> bool {
    comparison.role == Purpose::Guard
        && comparison.metric == metric::PASS
        && comparison.control == OFF
}

pub fn pass_interval(arm: &ArmResult) -> Option<String> {
    arm.pass_interval.map(|ends| ends.map(figures::percent).join(" to "))
}

/// `` `lines_added` -10%, where both runs passed ``.
pub fn demand(primary: &Comparison) -> String {
    format!(
        "`{}` {}{}{}",
        primary.metric,
        if primary.direction == Some(Direction::Decrease) { "-" } else { "+" },
        primary.minimum_effect.map(|minimum| minimum.to_string()).unwrap_or_default(),
        if primary.among == Among::Passed { ", where both runs passed" } else { "" },
    )
}

/// Keeps a figure on one line in a narrow column.
fn unbroken(figure: String) -> String {
    figure.replace(' ', "\u{a0}")
}
