//! What the rules share at a look: the comparisons that decide, and why one falls short.

use super::contrast::{Contrast, Measure, sign};
use super::observation::Slot;
use super::rule3::TextRange;
use super::sample::{ModelSample, Sample, Series};
use super::{Estimate, Reason, Scale, State};
use crate::format::study::looks::Look;
use crate::format::study::rule::{Direction, Primary, Rule, Unit};
use crate::format::trial::Role;
use crate::rule::stats::NOISE;

/// The level of what never decides, and of the guards of rules 1 and 2.
pub const GUARD_LEVEL: f64 = 0.05;
/// Keeps an estimate that is exactly at a minimum or a margin from failing by a rounding error.
pub const SLACK: f64 = 1e-9;

/// What is demanded of `on`. The numbers are indices of [`Rule::primary`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Demand {
    Beat(usize),
    KeepAccuracy,
    KeepUp(usize),
    /// To beat a placebo on the blocks where both were loaded.
    BeatWhereLoaded(usize),
}

impl Demand {
    /// The primary metric on which a control must be beaten. `None` for a guard.
    pub fn to_beat(self) -> Option<usize> {
        match self {
            Self::Beat(index) | Self::BeatWhereLoaded(index) => Some(index),
            Self::KeepAccuracy | Self::KeepUp(_) => None,
        }
    }
}

/// `on` against one control, at one look.
pub struct Test {
    pub model: usize,
    pub control: usize,
    pub demand: Demand,
    pub unit: Unit,
    pub direction: Direction,
    /// The blocks of the look, and the level of this test's interval.
    pub look: Look,
    pub contrast: Contrast,
    /// Against `placebo`, if enough of its texts have a score.
    pub range: Option<TextRange>,
    pub is_met: bool,
    pub state: State,
    /// Why it is not met. Where controls close, only a test that ended the study has one.
    pub failure: Option<Reason>,
    /// A placebo's failure is not a reason where `off` already gives one.
    pub is_reason: bool,
}

impl Test {
    /// The effect as it is reported, but signed so that better is positive.
    pub fn gain(&self) -> Estimate {
        as_gain(self.contrast.effect(self.unit, self.look.level), self.direction)
    }

    /// Whether the plain means differ in the claimed direction.
    pub fn means_agree(&self) -> bool {
        let [on, control] = self.contrast.means.unwrap_or_default();
        sign(self.direction) * (on - control) > NOISE * control.abs()
    }

    /// Why it did not beat its control. `gain_over_off` is given for a placebo, if `off` was met.
    pub fn shortfall(&self, primary: &Primary, gain_over_off: Option<f64>) -> Reason {
        let Estimate { estimate: Some(gain), interval: Some([worst, best]), .. } = self.gain()
        else {
            return Reason::Underpowered;
        };
        let [_, control] = self.contrast.means.unwrap_or_default();
        if gain_over_off.is_some_and(|over_off| gain < over_off / 2.0 - NOISE) {
            Reason::PlaceboExplains
        } else if best < 0.0 {
            Reason::Harm
        } else if leaves_no_room(primary, control) {
            Reason::Ceiling
        } else if worst > 0.0 {
            Reason::BelowMinimum
        } else if best < primary.minimum_effect.size() - SLACK {
            Reason::NoEffect
        } else {
            Reason::Underpowered
        }
    }
}

/// One model at one look.
#[derive(Clone, Copy)]
pub struct ModelLook<'a> {
    pub rule: &'a Rule,
    pub sample: &'a Sample,
    pub model: usize,
    pub look: Look,
    /// For each arm, how many of the first blocks count.
    pub due: &'a [usize],
}

impl<'a> ModelLook<'a> {
    pub fn runs(&self) -> &'a ModelSample {
        &self.sample.models[self.model]
    }

    pub fn on(&self) -> &'a Series {
        self.runs().series[self.sample.arm(Role::On)].as_ref().expect("every model has `on`")
    }

    /// The controls that this model has, as indices of the arms.
    pub fn controls(&self) -> impl Iterator<Item = (usize, &'a Series)> + use<'a> {
        let arms = self.sample.arms.iter().zip(&self.runs().series).enumerate();
        arms.filter(|(_, (arm, _))| arm.role.is_control())
            .filter_map(|(index, (_, series))| Some((index, series.as_ref()?)))
    }

    /// What every rule demands against a control.
    pub fn demands(&self, control: usize) -> impl Iterator<Item = Demand> + use<> {
        let role = self.sample.arms[control].role;
        let demand = if role == Role::Previous { Demand::KeepUp } else { Demand::Beat };
        let accuracy = (role == Role::Off).then_some(Demand::KeepAccuracy);
        (0..self.rule.primary.len()).map(demand).chain(accuracy)
    }

    /// Whether the later trials repeat the first one in every deciding arm, and so add nothing to it.
    pub fn has_only_copies(&self) -> bool {
        let mut arms = self.sample.arms.iter().zip(&self.runs().series).zip(self.due);
        self.runs().repeats.contains(&self.look.blocks)
            && arms.all(|((arm, series), due)| {
                let change = series.as_ref().and_then(|runs| runs.first_change);
                !arm.role.decides() || change.is_none_or(|place| place >= *due)
            })
    }

    pub fn unit(&self) -> Unit {
        if self.has_only_copies() { Unit::Task } else { self.rule.unit }
    }

    /// Compares two arms on those of their shared blocks that `wants` picks. `None` if one has no runs.
    pub fn contrast(
        &self,
        arms: [usize; 2],
        measure: Measure,
        wants: impl Fn(Slot) -> bool,
    ) -> Option<Contrast> {
        let [ours, theirs] = arms.map(|arm| self.runs().series[arm].as_ref());
        let shared = self.due[arms[0]].min(self.due[arms[1]]);
        Some(Contrast::new(&self.runs().slots, [ours?, theirs?], measure, |slot| {
            slot.place < shared && wants(slot)
        }))
    }

    /// Measures `on` against a control. The rule then says whether the test is met.
    pub fn test(
        &self,
        on: &Series,
        (control, theirs): (usize, &Series),
        demand: Demand,
        measure: fn(usize, &Primary) -> Measure,
    ) -> Test {
        let (measure, direction, unit) = match demand {
            Demand::KeepAccuracy => (Measure::ACCURACY, Direction::Increase, Unit::Block),
            Demand::Beat(index) | Demand::KeepUp(index) | Demand::BeatWhereLoaded(index) => {
                let primary = &self.rule.primary[index];
                (measure(index, primary), primary.direction, self.unit())
            }
        };
        let any_load = !matches!(demand, Demand::BeatWhereLoaded(_));
        let wants = |slot: Slot| {
            slot.place < self.look.blocks && (any_load || (on.loaded(slot) && theirs.loaded(slot)))
        };
        let level = if demand.to_beat().is_some() { self.look.level } else { GUARD_LEVEL };
        Test {
            model: self.model,
            control,
            demand,
            unit,
            direction,
            look: Look { level, ..self.look },
            contrast: Contrast::new(&self.runs().slots, [on, theirs], measure, wants),
            range: None,
            is_met: false,
            state: State::Open,
            failure: None,
            is_reason: false,
        }
    }
}

/// Sorts tests as they are published: by model, then by demand, with `off` before the placebos.
pub fn sort(tests: &mut [Test], sample: &Sample) {
    let off = sample.arm(Role::Off);
    tests.sort_by_key(|test| (test.model, test.demand, test.control != off, test.control));
}

/// The test against `off` on the same model and metric as this test against a placebo.
pub fn against_off<'a>(tests: &'a [Test], sample: &Sample, test: &Test) -> Option<&'a Test> {
    let wanted = (test.model, sample.arm(Role::Off), Demand::Beat(test.demand.to_beat()?));
    let off = tests.iter().find(|other| (other.model, other.control, other.demand) == wanted);
    off.filter(|off| off.control != test.control)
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
