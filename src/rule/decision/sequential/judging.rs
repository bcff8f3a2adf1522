//! What rules 2 and 3 share in judging the comparisons of one model at one look.

use super::schedule::FIRST_LOOK;
use crate::format::study::looks::Schedule;
use crate::format::study::rule::Primary;
use crate::rule::decision::comparisons::{Demand, ModelLook, SLACK, Test};
use crate::rule::decision::contrast::{sign, tested};
use crate::rule::decision::fairness;
use crate::rule::decision::sample::Series;

/// A rule's judgement of one demand on the runs of `on`, against the control with this index.
pub type Judge = fn(&ModelLook, Stage, &Series, (usize, &Series), Demand) -> Judgement;

/// How far a study has come at a look.
#[derive(Clone, Copy)]
pub struct Stage {
    /// The level of the attempt.
    pub level: f64,
    /// The boundary at the last look, in standard errors.
    pub c: f64,
    /// The share of the study's blocks that the look covers.
    pub share: f64,
}

impl Stage {
    pub fn at(schedule: &Schedule, look: usize) -> Self {
        let total = schedule.looks[schedule.looks.len() - 1].blocks;
        let share = schedule.looks[look].blocks as f64 / total as f64;
        Self { level: schedule.level, c: schedule.c, share }
    }
}

/// From best to worst.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Status {
    Met,
    Undecided,
    Futile,
}

impl Status {
    pub fn of(is_met: bool, is_futile: bool) -> Self {
        match (is_met, is_futile) {
            (true, _) => Self::Met,
            (false, true) => Self::Futile,
            (false, false) => Self::Undecided,
        }
    }
}

/// A comparison on the scale of its differences, signed so that better is positive.
#[derive(Clone, Copy, Debug)]
pub struct Figures {
    pub gain: f64,
    pub standard_error: f64,
    /// Half of the interval.
    pub reach: f64,
}

impl Figures {
    /// `None` if the test has too few units or too many missing blocks to say anything.
    pub fn of(test: &Test) -> Option<Self> {
        let mean = test.contrast.test(test.unit).filter(|_| !test.contrast.misses_too_much())?;
        Some(Self {
            gain: sign(test.direction) * mean.mean,
            standard_error: mean.standard_error,
            reach: mean.reach(test.look.level)?,
        })
    }

    /// Whether the gain is clear, and reaches the minimum.
    pub fn beat(&self, minimum: f64) -> bool {
        self.gain > self.reach && self.gain >= minimum
    }
}

/// A primary's minimum effect on the scale of the differences.
pub fn minimum(primary: &Primary) -> f64 {
    tested(primary, primary.minimum_effect.size()) - SLACK
}

/// Why a test counts against the skill, if it does.
#[derive(Clone, Copy, PartialEq)]
pub enum Blame {
    /// Its own figures.
    Figures,
    /// The further demand on a comparison in which `on` has more blowups.
    Blowups,
    /// Only the bar that the spread of the placebo texts sets.
    Wording,
    /// It was not shown to hold, nor to fail.
    Unproven,
    /// Only the charge for second tries.
    Voids,
}

pub struct Judgement {
    pub test: Test,
    pub status: Status,
    pub blame: Blame,
}

impl Judgement {
    /// For a test that has no figures.
    pub fn without_figures(model: &ModelLook, test: Test, control: &Series) -> Self {
        // A placebo that never loads would otherwise be paid for up to the last look.
        let never_loads = matches!(test.demand, Demand::BeatWhereLoaded(_))
            && test.contrast.wanted == 0
            && fairness::loaded_alone(model, control) >= FIRST_LOOK;
        Self { test, status: Status::of(false, never_loads), blame: Blame::Figures }
    }
}

/// A judgement once `on` is charged for its second tries.
pub(super) struct Judged {
    pub test: Test,
    pub status: Status,
    /// What the status would be without the charge.
    uncharged: Status,
    blame: Blame,
}

impl Judged {
    /// Whether it is a guard that was shown neither to hold nor to fail.
    pub fn is_unproven_guard(&self) -> bool {
        self.blame == Blame::Unproven && self.test.demand.to_beat().is_none()
    }

    /// Why it counts against the skill, if the study ends here. `None` if it does not.
    pub fn blame(&self, is_last: bool) -> Option<Blame> {
        let fails = |status| status == Status::Futile || (is_last && status != Status::Met);
        fails(self.status).then_some(if fails(self.uncharged) { self.blame } else { Blame::Voids })
    }
}

/// Every test against the controls that are open.
pub(super) fn judge_open(
    model: &ModelLook,
    stage: Stage,
    judge: Judge,
    is_open: impl Fn(usize) -> bool,
) -> Vec<Judged> {
    let charged = fairness::charge_voids(model);
    let mut all = Vec::new();
    for control in model.controls().filter(|(arm, _)| is_open(*arm)) {
        for demand in model.demands(control.0).chain(fairness::load_demands(model, control)) {
            let plain = judge(model, stage, model.on(), control, demand);
            let uncharged = plain.status;
            let Judgement { test, status, blame } = match &charged {
                Some(charged) => judge(model, stage, charged.runs_for(demand), control, demand),
                None => plain,
            };
            let test = Test { is_met: status == Status::Met, ..test };
            all.push(Judged { test, status, uncharged, blame });
        }
    }
    all
}
