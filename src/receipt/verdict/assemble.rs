//! Writes up the look at which a study stopped.

use std::collections::BTreeSet;

use super::record::{
    Closed, Comparison, ExposureGroup, LookTaken, Note, Purpose, RunCounts, Verdict,
};
use super::{breakdown, explain, remarks, text_range};
use crate::format::study::lock::Exposure;
use crate::format::study::rule::{Direction, Rule, Unit};
use crate::format::trial::{Role, metric};
use crate::format::versions::RuleVersion;
use crate::rule::decision::comparisons::{Demand, GUARD_LEVEL, ModelLook, Test};
use crate::rule::decision::contrast::{Contrast, Measure};
use crate::rule::decision::observation::{Observations, Slot};
use crate::rule::decision::sample::Sample;
use crate::rule::decision::{Ruling, Scale, State};
use crate::rule::stats;

pub struct Assembly<'a> {
    pub rule_version: RuleVersion,
    /// The results come from elsewhere, and nothing was registered.
    pub exploratory: bool,
    pub rule: &'a Rule,
    /// Only the runs that count.
    pub observations: &'a Observations<'a>,
    pub sample: &'a Sample,
    pub ruling: &'a Ruling,
}

impl Assembly<'_> {
    pub fn verdict(&self, study: &str, runs: RunCounts) -> Verdict {
        let ruling = self.ruling;
        let look = self.ruling.current_look();
        let arms = breakdown::arms(self);
        let mut verdict = Verdict {
            study: study.to_owned(),
            decision: ruling.decision,
            reasons: ruling.reasons(),
            explanations: explain::decision(self, &runs),
            exploratory: self.exploratory,
            rule: self.rule_version,
            notes: self.notes(),
            remarks: Vec::new(),
            cautions: Vec::new(),
            objections: Vec::new(),
            registration: None,
            level: stats::rounded(look.level),
            look: LookTaken {
                number: ruling.look + 1,
                of: ruling.looks.len(),
                trial: look.blocks.div_ceil(self.sample.tasks.max(1)) as u32,
                blocks: look.blocks,
                stopped_early: ruling.is_over && !ruling.is_at_last_look(),
            },
            closed: self.closed(),
            accuracy_margin: self.rule.accuracy_margin,
            runs,
            cheapest_model: breakdown::cheapest_model(&arms),
            arms,
            comparisons: self.models().flat_map(|model| self.comparisons(&model)).collect(),
            exposure: Vec::new(),
            text_ranges: text_range::all(self),
            any_text: Vec::new(),
            wordings: Vec::new(),
            tasks: breakdown::tasks(self.rule, self.observations),
            checks: breakdown::checks(self.observations),
            single_trials: breakdown::single_trials(self),
            crash: None,
            withdrawn: None,
        };
        remarks::on_numbers(self, &verdict).add_to(&mut verdict);
        verdict
    }

    pub fn models(&self) -> impl Iterator<Item = ModelLook<'_>> {
        self.ruling.models(self.rule, self.sample)
    }

    fn closed(&self) -> Vec<Closed> {
        let tests = self.ruling.tests.iter().filter(|test| test.state == State::Closed);
        let closed: BTreeSet<_> =
            tests.map(|test| (test.model, test.look.blocks, test.control)).collect();
        let named = |(model, blocks, control): (usize, usize, usize)| Closed {
            model: self.observations.models[model].to_owned(),
            control: self.sample.arms[control].name.clone(),
            blocks,
        };
        closed.into_iter().map(named).collect()
    }

    /// The primaries against `off`, by exposure. `exposures` has an item for each task.
    pub fn exposure_groups(&self, exposures: &[Option<Exposure>]) -> Vec<ExposureGroup> {
        let arms = [self.sample.arm(Role::On), self.sample.arm(Role::Off)];
        let present: BTreeSet<Exposure> = exposures.iter().flatten().copied().collect();
        let mut groups = Vec::new();
        for model in self.models() {
            for column in 0..self.rule.primary.len() {
                groups.extend(present.iter().filter_map(|&exposure| {
                    let within = |slot: Slot| exposures[slot.task()] == Some(exposure);
                    Some(ExposureGroup {
                        exposure,
                        comparison: self.aside(&model, arms, column, within)?,
                    })
                }));
            }
        }
        groups
    }

    /// The models that were judged without a placebo. A registered update rests on its full study's.
    pub fn without_placebo(&self) -> Vec<&str> {
        self.models_where(|model| {
            self.exploratory
                && model.controls().all(|(arm, _)| self.sample.arms[arm].role != Role::Placebo)
        })
    }

    /// The models of results from elsewhere that have placebos, but too few texts for a bar.
    pub fn without_bar(&self) -> Vec<&str> {
        let without_placebo = self.without_placebo();
        let mut models = self.models_where(|_| self.exploratory && self.sample.pool.is_none());
        models.retain(|model| !without_placebo.contains(model));
        models
    }

    pub fn with_only_copies(&self) -> Vec<&str> {
        self.models_where(|model| model.has_only_copies())
    }

    fn models_where(&self, holds: impl Fn(&ModelLook) -> bool) -> Vec<&str> {
        self.models().filter(holds).map(|model| self.observations.models[model.model]).collect()
    }

    fn notes(&self) -> Vec<Note> {
        let notes = [
            (Note::NoPlacebo, self.without_placebo()),
            (Note::NoBar, self.without_bar()),
            (Note::Copies, self.with_only_copies()),
        ];
        notes.into_iter().filter(|(_, models)| !models.is_empty()).map(|(note, _)| note).collect()
    }

    fn comparisons(&self, model: &ModelLook) -> Vec<Comparison> {
        let tests = self.ruling.tests.iter().filter(|test| test.model == model.model);
        let mut comparisons: Vec<Comparison> = tests.map(|test| self.deciding(test)).collect();
        let on = self.sample.arm(Role::On);
        let off = self.sample.arm(Role::Off);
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
        let described = self.describe(test.model, arms, &test.contrast, test.unit, test.look.level);
        let role = match test.demand {
            Demand::Beat(_) => Purpose::Primary,
            Demand::BeatWhereLoaded(_) => Purpose::BothLoaded,
            Demand::KeepAccuracy | Demand::KeepUp(_) => Purpose::Guard,
        };
        let closes = self.rule_version.closes_controls();
        Comparison {
            role,
            minimum_effect: test
                .demand
                .to_beat()
                .map(|index| self.rule.primary[index].minimum_effect),
            state: closes.then_some(test.state),
            at_blocks: closes.then_some(test.look.blocks),
            met: Some(test.is_met),
            reason: test.failure,
            ..described
        }
    }

    /// A comparison that never decides, on those of the two arms' shared blocks that `wants` picks.
    pub fn aside(
        &self,
        model: &ModelLook,
        arms: [usize; 2],
        column: usize,
        wants: impl Fn(Slot) -> bool,
    ) -> Option<Comparison> {
        let measure = match self.rule.primary.get(column) {
            Some(primary) => Measure::primary(column, primary),
            None => {
                let is_rate = metric::is_rate(self.metric(column));
                let scale = if is_rate { Scale::Points } else { Scale::Amount };
                Measure { column: Some(column), scale, ..Measure::ACCURACY }
            }
        };
        let is_corrected = !self.rule_version.closes_controls() || self.ruling.looks.len() == 1;
        let level = if is_corrected { model.look.level } else { GUARD_LEVEL };
        Some(self.describe(
            model.model,
            arms,
            &model.contrast(arms, measure, wants)?,
            model.unit(),
            level,
        ))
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
        let Measure { column, scale, among, .. } = contrast.measure;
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
            state: None,
            at_blocks: None,
            blowups: contrast.blowups,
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
