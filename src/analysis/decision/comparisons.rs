//! The rule at one look: every comparison that decides, and why each one fails.

use super::contrast::{Contrast, Measure, sign};
use super::sample::{ModelSample, Sample};
use super::{Decision, Estimate, Reason, Scale};
use crate::analysis::stats::NOISE;
use crate::format::study::rule::{Direction, Primary, Rule, Unit};
use crate::format::trial::Role;

/// The level of every guard. A lower one would widen its interval, and so let more harm through.
pub const GUARD_LEVEL: f64 = 0.05;
/// Keeps an estimate that is exactly at a minimum or a margin from failing by a rounding error.
pub const SLACK: f64 = 1e-9;
/// The fewest blocks on which a study may stop early.
pub const FEWEST_BLOCKS_TO_STOP: usize = 20;

/// What is demanded of `on`. The numbers are indices of [`Rule::primary`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Demand {
    Beat(usize),
    KeepAccuracy,
    KeepUp(usize),
}

/// `on` against one control.
pub struct Test {
    pub model: usize,
    pub control: usize,
    pub demand: Demand,
    pub unit: Unit,
    pub level: f64,
    pub contrast: Contrast,
    /// Signed so that better is positive.
    pub gain: Option<f64>,
    pub failure: Option<Reason>,
    /// A placebo's failure is not a reason where `off` already gives one.
    pub is_reason: bool,
}

pub struct LookResult {
    pub tests: Vec<Test>,
}

impl LookResult {
    /// Applies the rule to the trials up to `through`.
    pub fn new(rule: &Rule, sample: &Sample, through: u32, level: f64) -> Self {
        let mut tests = Vec::new();
        for model in 0..sample.models.len() {
            ModelTests { rule, sample, model, through, level }.test_all(&mut tests);
        }
        Self { tests }
    }

    pub fn decision(&self) -> Decision {
        if self.tests.iter().any(|test| test.contrast.misses_too_much()) {
            Decision::Incomplete
        } else if self.tests.iter().any(|test| test.failure.is_some()) {
            Decision::Reject
        } else {
            Decision::Admit
        }
    }

    /// A primary comparison that has shown no gain at all, on enough blocks to give up.
    pub fn futile(&self) -> Option<&Test> {
        self.tests.iter().find(|test| {
            matches!(test.demand, Demand::Beat(_))
                && test.contrast.blocks() >= FEWEST_BLOCKS_TO_STOP
                && test.gain.is_some_and(|gain| gain < NOISE)
        })
    }

    pub fn reasons(&self) -> Vec<Reason> {
        let counted = self.tests.iter().filter(|test| test.is_reason);
        let mut reasons: Vec<Reason> = counted.filter_map(|test| test.failure).collect();
        reasons.sort();
        reasons.dedup();
        reasons
    }
}

impl ModelSample {
    /// Whether the trials up to `through` repeat the first one, and so add nothing to it.
    pub fn has_only_copies(&self, through: u32) -> bool {
        (2..=self.copies_through).contains(&through)
    }

    pub fn unit(&self, rule: &Rule, through: u32) -> Unit {
        if self.has_only_copies(through) { Unit::Task } else { rule.unit }
    }
}

/// Tests one model.
struct ModelTests<'a> {
    rule: &'a Rule,
    sample: &'a Sample,
    model: usize,
    through: u32,
    level: f64,
}

impl ModelTests<'_> {
    fn test_all(&self, tests: &mut Vec<Test>) {
        let off = self.sample.arm(Role::Off);
        for index in 0..self.rule.primary.len() {
            let Some(against_off) = self.test(off, Demand::Beat(index), None) else { continue };
            let gain_if_met = against_off.gain.filter(|_| against_off.failure.is_none());
            tests.push(against_off);
            let placebos = self.arms(Role::Placebo);
            tests.extend(
                placebos.filter_map(|arm| self.test(arm, Demand::Beat(index), gain_if_met)),
            );
        }
        tests.extend(self.test(off, Demand::KeepAccuracy, None));
        for previous in self.arms(Role::Previous) {
            let demands = (0..self.rule.primary.len()).map(Demand::KeepUp);
            tests.extend(demands.filter_map(|demand| self.test(previous, demand, None)));
        }
    }

    fn arms(&self, role: Role) -> impl Iterator<Item = usize> {
        (0..self.sample.arms.len()).filter(move |&arm| self.sample.arms[arm].role == role)
    }

    /// Tests `on` against a control. `gain_over_off` is given for a placebo, if `off` was met.
    fn test(&self, control: usize, demand: Demand, gain_over_off: Option<f64>) -> Option<Test> {
        let model = &self.sample.models[self.model];
        let on = model.series[self.sample.arm(Role::On)].as_ref()?;
        let (measure, direction, unit) = match demand {
            Demand::KeepAccuracy => (Measure::ACCURACY, Direction::Increase, Unit::Block),
            Demand::Beat(index) | Demand::KeepUp(index) => {
                let primary = &self.rule.primary[index];
                let unit = model.unit(self.rule, self.through);
                (Measure::primary(index, primary), primary.direction, unit)
            }
        };
        let level = if matches!(demand, Demand::Beat(_)) { self.level } else { GUARD_LEVEL };
        let arms = [on, model.series[control].as_ref()?];
        let contrast = Contrast::new(model, arms, measure, |slot| slot.trial <= self.through);
        let Estimate { estimate: gain, interval, .. } =
            as_gain(contrast.effect(unit, level), direction);
        let clearly_worse = interval.is_some_and(|[_, best]| best < 0.0);
        let failure = match (demand, gain.zip(interval)) {
            (Demand::Beat(_), None) => Some(Reason::Underpowered),
            (Demand::Beat(index), Some(gain)) => {
                shortfall(&self.rule.primary[index], &contrast, gain, gain_over_off)
            }
            (Demand::KeepAccuracy, _) => {
                let floor = -self.rule.accuracy_margin.size() - SLACK;
                let dropped = clearly_worse || gain.is_some_and(|gain| gain < floor);
                dropped.then_some(Reason::AccuracyDrop)
            }
            (Demand::KeepUp(_), _) => clearly_worse.then_some(Reason::Regression),
        };
        let is_reason = self.sample.arms[control].role != Role::Placebo || gain_over_off.is_some();
        let model = self.model;
        Some(Test { model, control, demand, unit, level, contrast, gain, failure, is_reason })
    }
}

/// The effect signed so that better is positive, with the worse end of the interval first.
pub fn as_gain(effect: Estimate, direction: Direction) -> Estimate {
    match direction {
        Direction::Increase => effect,
        Direction::Decrease => Estimate {
            estimate: effect.estimate.map(|estimate| -estimate),
            interval: effect.interval.map(|[low, high]| [-high, -low]),
            ..effect
        },
    }
}

/// Why a primary comparison is not met, if it is not.
fn shortfall(
    primary: &Primary,
    contrast: &Contrast,
    (gain, [worst, best]): (f64, [f64; 2]),
    gain_over_off: Option<f64>,
) -> Option<Reason> {
    let minimum = primary.minimum_effect.size() - SLACK;
    let [on, control] = contrast.means.unwrap_or_default();
    let means_agree = sign(primary.direction) * (on - control) > NOISE * control.abs();
    if worst > 0.0 && gain >= minimum && means_agree {
        return None;
    }
    Some(if gain_over_off.is_some_and(|over_off| gain < over_off / 2.0 - NOISE) {
        Reason::PlaceboExplains
    } else if best < 0.0 {
        Reason::Harm
    } else if leaves_no_room(primary, control) {
        Reason::Ceiling
    } else if worst > 0.0 {
        Reason::BelowMinimum
    } else if best < minimum {
        Reason::NoEffect
    } else {
        Reason::Underpowered
    })
}

/// Whether a control with this mean cannot be beaten by the minimum effect.
pub fn leaves_no_room(primary: &Primary, control_mean: f64) -> bool {
    let minimum = primary.minimum_effect.size() - SLACK;
    match (Scale::of(primary), primary.direction) {
        (Scale::Points, Direction::Increase) => 1.0 - control_mean < minimum,
        (Scale::Points, Direction::Decrease) => control_mean < minimum,
        (Scale::Relative, Direction::Decrease) => control_mean == 0.0,
        _ => false,
    }
}
