//! Writes up the look at which a study stopped.

use std::collections::BTreeSet;

use super::record::{Comparison, ExposureGroup, LookTaken, Note, Purpose, RunCounts, Verdict};
use super::{breakdown, explain, remarks};
use crate::analysis::decision::comparisons::{Demand, Test};
use crate::analysis::decision::contrast::{Contrast, Measure};
use crate::analysis::decision::observation::{Observations, Slot};
use crate::analysis::decision::sample::Sample;
use crate::analysis::decision::{Ruling, Scale};
use crate::analysis::stats;
use crate::format::study::lock::Exposure;
use crate::format::study::rule::{Among, Direction, Rule, Unit};
use crate::format::trial::{Role, metric};

pub struct Assembly<'a> {
    pub rule: &'a Rule,
    /// Only the runs that count.
    pub observations: &'a Observations<'a>,
    pub sample: &'a Sample,
    pub ruling: &'a Ruling,
}

impl Assembly<'_> {
    pub fn verdict(&self, study: &str, runs: RunCounts) -> Verdict {
        let Ruling { schedule, look, is_over, decision, reasons, .. } = self.ruling;
        let arms = breakdown::arms(self.rule, self.observations, self.sample);
        let mut verdict = Verdict {
            study: study.to_owned(),
            decision: *decision,
            reasons: reasons.clone(),
            explanations: explain::decision(self, &runs),
            exploratory: false,
            notes: self.notes(),
            remarks: Vec::new(),
            registration: None,
            level: stats::rounded(self.level()),
            look: LookTaken {
                number: look + 1,
                of: schedule.len(),
                trial: self.through(),
                stopped_early: *is_over && look + 1 < schedule.len(),
            },
            accuracy_margin: self.rule.accuracy_margin,
            runs,
            cheapest_model: breakdown::cheapest_model(&arms),
            arms,
            comparisons: (0..self.sample.models.len())
                .flat_map(|model| self.comparisons(model))
                .collect(),
            exposure: Vec::new(),
            tasks: breakdown::tasks(self.rule, self.observations),
            checks: breakdown::checks(self.observations),
            single_trials: breakdown::single_trials(self.rule, self.observations),
            withdrawn: None,
        };
        verdict.remarks = remarks::on_numbers(self, &verdict);
        verdict
    }

    /// The primaries against `off`, by exposure. `exposures` has an item for each task.
    pub fn exposure_groups(&self, exposures: &[Option<Exposure>]) -> Vec<ExposureGroup> {
        let arms = [self.sample.arm(Role::On), self.sample.arm(Role::Off)];
        let present: BTreeSet<Exposure> = exposures.iter().flatten().copied().collect();
        let mut groups = Vec::new();
        for model in 0..self.sample.models.len() {
            for column in 0..self.rule.primary.len() {
                groups.extend(present.iter().filter_map(|&exposure| {
                    let within = |slot: Slot| exposures[slot.task] == Some(exposure);
                    Some(ExposureGroup {
                        exposure,
                        comparison: self.aside(model, arms, column, within)?,
                    })
                }));
            }
        }
        groups
    }

    pub fn through(&self) -> u32 {
        self.ruling.schedule[self.ruling.look].trial
    }

    pub fn level(&self) -> f64 {
        self.ruling.schedule[self.ruling.look].level
    }

    /// The models that were judged without a placebo.
    pub fn without_placebo(&self) -> Vec<&str> {
        self.models_where(|model| {
            let mut arms = self.sample.arms.iter().zip(&self.sample.models[model].series);
            !arms.any(|(arm, series)| arm.role == Role::Placebo && series.is_some())
        })
    }

    pub fn with_only_copies(&self) -> Vec<&str> {
        self.models_where(|model| self.sample.models[model].has_only_copies(self.through()))
    }

    fn models_where(&self, holds: impl Fn(usize) -> bool) -> Vec<&str> {
        let models = self.observations.models.iter().enumerate();
        models.filter(|(model, _)| holds(*model)).map(|(_, name)| *name).collect()
    }

    fn notes(&self) -> Vec<Note> {
        let notes =
            [(Note::NoPlacebo, self.without_placebo()), (Note::Copies, self.with_only_copies())];
        notes.into_iter().filter(|(_, models)| !models.is_empty()).map(|(note, _)| note).collect()
    }

    fn comparisons(&self, model: usize) -> Vec<Comparison> {
        let tests = self.ruling.result.tests.iter().filter(|test| test.model == model);
        let mut comparisons: Vec<Comparison> = tests.map(|test| self.deciding(test)).collect();
        let (on, off) = (self.sample.arm(Role::On), self.sample.arm(Role::Off));
        let arms = || self.sample.arms.iter().enumerate().filter(|(arm, _)| *arm != on);
        let mut add = |pair, column| comparisons.extend(self.aside(model, pair, column, |_| true));
        let primaries = self.rule.primary.len();
        for column in 0..primaries {
            arms().filter(|(arm, _)| *arm != off).for_each(|(arm, _)| add([arm, off], column));
            let rivals = arms().filter(|(_, arm)| arm.role == Role::Comparison);
            rivals.for_each(|(rival, _)| add([on, rival], column));
        }
        for column in primaries..primaries + self.rule.secondary.len() {
            arms().for_each(|(control, _)| add([on, control], column));
        }
        comparisons
    }

    pub fn deciding(&self, test: &Test) -> Comparison {
        let arms = [self.sample.arm(Role::On), test.control];
        let described = self.describe(test.model, arms, &test.contrast, test.unit, test.level);
        let (role, minimum_effect) = match test.demand {
            Demand::Beat(index) => {
                (Purpose::Primary, Some(self.rule.primary[index].minimum_effect))
            }
            Demand::KeepAccuracy | Demand::KeepUp(_) => (Purpose::Guard, None),
        };
        Comparison {
            role,
            minimum_effect,
            met: Some(test.failure.is_none()),
            reason: test.failure,
            ..described
        }
    }

    /// A comparison that never decides, on those blocks up to the look that `wants` picks.
    fn aside(
        &self,
        model: usize,
        arms: [usize; 2],
        column: usize,
        wants: impl Fn(Slot) -> bool,
    ) -> Option<Comparison> {
        let measure = match self.rule.primary.get(column) {
            Some(primary) => Measure::primary(column, primary),
            None => {
                let is_rate = metric::is_rate(self.metric(column));
                let scale = if is_rate { Scale::Points } else { Scale::Amount };
                Measure { column: Some(column), scale, among: Among::All }
            }
        };
        let (sample, through) = (&self.sample.models[model], self.through());
        let series = [sample.series[arms[0]].as_ref()?, sample.series[arms[1]].as_ref()?];
        let contrast =
            Contrast::new(sample, series, measure, |slot| slot.trial <= through && wants(slot));
        Some(self.describe(model, arms, &contrast, sample.unit(self.rule, through), self.level()))
    }

    fn metric(&self, column: usize) -> &str {
        match self.rule.primary.get(column) {
            Some(primary) => &primary.metric,
            None => &self.rule.secondary[column - self.rule.primary.len()],
        }
    }

    fn describe(
        &self,
        model: usize,
        arms: [usize; 2],
        contrast: &Contrast,
        unit: Unit,
        level: f64,
    ) -> Comparison {
        let Measure { column, scale, among } = contrast.measure;
        let direction = column.map_or(Some(Direction::Increase), |column| {
            self.rule.primary.get(column).map(|primary| primary.direction)
        });
        let tally = |unit| contrast.tally(unit, direction.unwrap_or(Direction::Increase));
        Comparison {
            model: self.observations.models[model].to_owned(),
            metric: column.map_or(metric::PASS, |column| self.metric(column)).to_owned(),
            role: Purpose::Secondary,
            arm: self.sample.arms[arms[0]].name.clone(),
            control: self.sample.arms[arms[1]].name.clone(),
            effect: contrast.published(unit, level),
            met: None,
            reason: None,
            scale,
            direction,
            minimum_effect: None,
            level: stats::rounded(level),
            unit,
            among,
            missing: contrast.missing,
            on_mean: contrast.means.map(|[arm, _]| stats::rounded(arm)),
            control_mean: contrast.means.map(|[_, control]| stats::rounded(control)),
            tasks: tally(Unit::Task),
            blocks: tally(Unit::Block),
            across_tasks: contrast.published(Unit::Task, level),
        }
    }
}
