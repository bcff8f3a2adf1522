//! What a study's receipt page says.

use super::document::{Cell, Line, Part, Table, Tone, plain};
use super::overview::{demand, is_accuracy_guard, pass_interval};
use super::study::{Study, in_words};
use crate::study::Lock;
use crate::study::terms::SkillSource;
use crate::text::count;
use crate::trial::{OFF, ON, Role, metric};
use crate::verdict::{
    ArmResult, CheckResult, Comparison, Decision, Purpose, TaskResult, Verdict, figures,
};

/// The verdict in sentences, with its plot.
pub fn opening(study: &Study) -> Vec<Part> {
    let mut parts: Vec<Part> = study.caveats().into_iter().map(Part::Warning).collect();
    if let Some(verdict) = study.results() {
        parts.extend(verdict.explanations.iter().cloned().map(Part::Paragraph));
        parts.push(Part::Plot);
        let readings = verdict.registration.iter().flat_map(|study| &study.readings);
        parts.extend(readings.map(|reading| {
            Part::Paragraph(format!(
                "Registered reading of `{}`: {}",
                reading.outcome, reading.text
            ))
        }));
    }
    parts
}

/// One model's numbers.
pub struct Results<'a> {
    verdict: &'a Verdict,
    pub model: &'a str,
    pub arms: Vec<&'a ArmResult>,
    /// One comparison for each primary metric other than `pass`.
    measured: Vec<&'a Comparison>,
}

impl<'a> Results<'a> {
    pub fn of(study: &'a Study) -> Vec<Self> {
        let Some(verdict) = study.results() else { return Vec::new() };
        let of_model = |model: &'a str| Self {
            verdict,
            model,
            arms: verdict.arms.iter().filter(|arm| arm.model == model).collect(),
            measured: (verdict.comparisons_for(Purpose::Primary))
                .filter(|found| {
                    found.model == model && found.control == OFF && found.metric != metric::PASS
                })
                .collect(),
        };
        verdict.models().into_iter().map(of_model).collect()
    }

    pub fn numbers(&self) -> Vec<Part> {
        let of_model = self.verdict.comparisons.iter().filter(|found| found.model == self.model);
        let (aside, deciding): (Vec<_>, Vec<_>) =
            of_model.partition(|found| found.role == Purpose::Secondary);
        let sections = [
            ("What decided", self.comparisons(&deciding)),
            ("Arms", self.arm_table()),
            ("Measured, but never deciding", self.comparisons(&aside)),
            ("Checks that failed", self.checks()),
        ];
        let sections = sections.into_iter().filter(|(_, table)| !table.rows.is_empty());
        sections.flat_map(|(title, table)| [self.heading(title), Part::Table(table)]).collect()
    }

    pub fn heading(&self, title: &str) -> Part {
        let among_several = self.verdict.models().len() > 1;
        Part::Heading(if among_several { format!("{title}: {}", self.model) } else { title.into() })
    }

    fn comparisons(&self, comparisons: &[&Comparison]) -> Table {
        let demanded = |found: &&Comparison| match found.role {
            Purpose::Primary => demand(found),
            Purpose::Guard if is_accuracy_guard(found) => {
                format!("guard: `pass` falls at most {}", self.verdict.accuracy_margin)
            }
            Purpose::Guard => format!("guard: `{}` is not clearly worse", found.metric),
            Purpose::Secondary => format!("`{}`", found.metric),
        };
        let interval = |found: &&Comparison| {
            let confidence = figures::confidence(found.level);
            let ends = figures::interval(found.scale, &found.effect);
            if found.effect.interval.is_some() { format!("{ends} ({confidence})") } else { ends }
        };
        Table::of(comparisons)
            .text("Metric", demanded)
            .text("Arms", |found| format!("`{}` against `{}`", found.arm, found.control))
            .text("Change", |found| figures::estimate(found.scale, &found.effect))
            .text("Interval", interval)
            .text("p", |found| figures::p_value(found.effect.p, found.level))
            .text("From", |found| count(found.effect.n, found.unit.as_str()))
            .cells("Result", |found| self.outcome(found).into_iter().collect())
            .done()
    }

    fn outcome(&self, comparison: &Comparison) -> Option<Line> {
        comparison.met.map(|met| match comparison.reason {
            _ if self.verdict.decision == Decision::Incomplete => plain("not yet decided"),
            _ if met => plain("met").toned(Tone::Good),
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
        for Comparison { metric, scale, .. } in &self.measured {
            columns = columns.maybe(format!("Mean `{metric}`"), |arm| {
                Some(figures::value(metric, *scale, *arm.means.get(metric)?))
            });
        }
        columns
            .maybe("Loaded", |arm| {
                arm.activation.map(|seen| format!("{}/{}", seen.loaded, seen.of))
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

    fn checks(&self) -> Table {
        let checks: Vec<&CheckResult> =
            self.verdict.checks.iter().filter(|check| check.model == self.model).collect();
        let mut columns = Table::of(&checks).text("Check", |check| check.check.clone());
        for ArmResult { arm, .. } in &self.arms {
            columns = columns.maybe(format!("`{arm}`"), |check| {
                let found = check.arms.iter().find(|found| found.arm == *arm)?;
                Some(format!("{}/{}", found.failed, found.runs))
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
        let mean = |Comparison { metric, scale, .. }: &&Comparison| {
            Some(format!("{metric} {}", figures::value(metric, *scale, *found?.means.get(metric)?)))
        };
        self.measured.iter().filter_map(mean).collect()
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

fn role_in_words(role: Role) -> &'static str {
    match role {
        Role::Off => "no skill",
        Role::On => "the skill",
        Role::Previous => "the previous version",
        Role::Placebo | Role::Comparison => role.as_str(),
    }
}

/// What else a reader should know, and how to check it all.
pub fn closing(study: &Study) -> Vec<Part> {
    let mut parts = Vec::new();
    let mut remarks = study.results().map(|verdict| verdict.remarks.clone()).unwrap_or_default();
    let blanked = study.receipt.withdrawal.iter().flat_map(|withdrawal| &withdrawal.blanked);
    remarks
        .extend(blanked.map(|(path, blanked)| format!("`{path}` was blanked: {}", blanked.reason)));
    if !remarks.is_empty() {
        parts.extend([Part::Heading("Worth knowing".into()), Part::List(remarks)]);
    }
    if let Some(lock) = study.lock() {
        parts.extend([Part::Heading("The study".into()), Part::Facts(facts(lock, study))]);
    }
    parts.push(Part::Paragraph(format!(
        "To check this receipt, run `sugarpill verify {}` in a clone. It needs no key and no network.",
        study.name()
    )));
    parts
}

fn facts(lock: &Lock, study: &Study) -> Vec<(&'static str, Line)> {
    let (terms, name) = (&lock.terms, &lock.study);
    let copy = lock.arm(ON).and_then(|arm| arm.folder.as_ref()).filter(|folder| !folder.withheld);
    let skill = plain(format!("{}, SHA-256 `{}`", lock.skill.name, lock.skill.identity.short()));
    let size = format!(
        "{}, {}",
        count(lock.suite.tasks.len(), "task"),
        count(terms.trials as usize, "trial")
    );
    let mut facts = vec![
        ("Claim", plain(name.claim_file()).linked(name.claim_file())),
        ("Lock", plain(format!("SHA-256 `{}`", lock.digest.short())).linked(name.lock_file())),
        ("Skill", Line { link: copy.map(|folder| folder.path.clone()), ..skill }),
    ];
    if let SkillSource::Audit(upstream) = &terms.skill {
        facts.push(("Licence", plain(upstream.licence.as_deref().unwrap_or("none recognised"))));
    }
    facts.extend([
        ("Placebos", plain(name.placebos_folder()).linked(name.placebos_folder())),
        (
            "Tasks",
            match &lock.suite.path {
                Some(suite) => plain(format!("{suite} ({size})")).linked(suite),
                None => plain(format!("a private suite ({size})")),
            },
        ),
        ("Agent", plain(format!("`{}`, with `{}` delivery", terms.agent.kind(), terms.delivery))),
        ("Models", plain(terms.agent.models.join(", "))),
        (
            "Test",
            plain(format!(
                "alpha {}, attempt {}, each {} one unit",
                terms.rule.alpha, lock.attempt, terms.rule.unit
            )),
        ),
    ]);
    facts.retain(|(fact, _)| *fact != "Placebos" || copy.is_some());
    if let Some(Verdict { runs, look, registration, .. }) = study.results() {
        let mut counts = format!("{} of {} graded, {} void", runs.graded, runs.planned, runs.void);
        if look.stopped_early {
            counts += &format!(", stopped at look {} of {}", look.number, look.of);
        }
        let spent = figures::dollars(registration.as_ref().and_then(|study| study.spent_usd));
        facts.extend([
            ("Runs", plain(counts).linked(name.logs_folder())),
            ("Cost of all attempts", plain(spent)),
        ]);
    }
    facts
}
