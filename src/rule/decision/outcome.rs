//! What the rule concludes: a decision, its reasons, and the estimates behind it.

use serde::Serialize;

use super::comparisons::{ModelLook, Test};
use super::sample::Sample;
use crate::base::text::keywords;
use crate::format::study::looks::{Look, Schedule};
use crate::format::study::rule::Rule;
use crate::format::trial::metric;

/// What the rule concludes, and at which look.
pub struct Ruling {
    pub decision: Decision,
    pub looks: Vec<Look>,
    /// The index of the look at which the study stopped, or that it is working towards.
    pub look: usize,
    /// Whether every run up to that look is graded.
    pub is_over: bool,
    /// Each test as it stood when its control closed, or else at that look.
    pub tests: Vec<Test>,
    /// For each model and arm, how many of the first blocks count.
    pub due: Vec<Vec<usize>>,
    /// Whether some run holds text of the hidden tests.
    pub has_leak: bool,
}

impl Ruling {
    /// Where a study stands before its first look.
    pub(super) fn new(sample: &Sample, schedule: &Schedule) -> Self {
        Self {
            decision: Decision::Incomplete,
            looks: schedule.looks.clone(),
            look: 0,
            is_over: false,
            tests: Vec::new(),
            due: vec![vec![0; sample.arms.len()]; sample.models.len()],
            has_leak: false,
        }
    }

    /// The look at which the study stopped, or that it is working towards.
    pub fn current_look(&self) -> Look {
        self.looks[self.look]
    }

    pub fn is_at_last_look(&self) -> bool {
        self.look + 1 == self.looks.len()
    }

    pub fn is_closed(&self, model: usize, arm: usize) -> bool {
        let mut tests = self.tests.iter();
        tests.any(|test| (test.model, test.control, test.state) == (model, arm, State::Closed))
    }

    /// Whether an arm gets more runs if the study goes on.
    pub fn is_running(&self, rule: &Rule, sample: &Sample, model: usize, arm: usize) -> bool {
        let is_open = |control: usize| {
            sample.arms[control].role.is_control() && !self.is_closed(model, control)
        };
        // A ranking among fewer arms would have another scale.
        let needs_all = rule.primary.iter().any(|primary| primary.metric == metric::PREFERENCE);
        (0..sample.arms.len()).any(is_open) && (needs_all || !self.is_closed(model, arm))
    }

    /// The runs that are due in all models and arms.
    pub fn runs_due(&self, sample: &Sample) -> usize {
        self.due.iter().map(|blocks| sample.runs_in(blocks)).sum()
    }

    /// Each model at the last look that it took part in.
    pub fn models<'a>(
        &'a self,
        rule: &'a Rule,
        sample: &'a Sample,
    ) -> impl Iterator<Item = ModelLook<'a>> {
        self.due.iter().enumerate().map(move |(model, due)| {
            let blocks = due.iter().copied().max().unwrap_or(0);
            ModelLook { rule, sample, model, look: Look { blocks, ..self.current_look() }, due }
        })
    }

    /// Why the skill is rejected. Empty if it is not.
    pub fn reasons(&self) -> Vec<Reason> {
        let counted =
            self.tests.iter().filter(|test| test.is_reason).filter_map(|test| test.failure);
        let all = counted.chain(self.has_leak.then_some(Reason::HoldoutText));
        let mut reasons: Vec<Reason> = all.filter(|_| self.decision == Decision::Reject).collect();
        reasons.sort();
        reasons.dedup();
        reasons
    }
}

keywords! {
    pub enum Decision {
        Admit = "admit",
        Reject = "reject",
        Incomplete = "incomplete",
    }
}

keywords! {
    /// Why a skill was rejected, in the order in which reasons are listed.
    pub enum Reason {
        /// A run holds text that only the hidden tests have.
        HoldoutText = "holdout_text",
        Harm = "harm",
        AccuracyDrop = "accuracy_drop",
        /// Too far behind the admitted version.
        Regression = "regression",
        Ceiling = "ceiling",
        /// The skill had more second tries than its controls, and fails once it is charged for them.
        UnevenVoids = "uneven_voids",
        /// It did not beat a placebo on the blocks where both were loaded.
        PlaceboNotLoaded = "placebo_not_loaded",
        PlaceboExplains = "placebo_explains",
        /// It has more very large values than a control, and its saving is not certain enough for that.
        Blowups = "blowups",
        BelowMinimum = "below_minimum",
        NoEffect = "no_effect",
        /// It beat the mean placebo text, but by no more than one more text could by luck.
        WithinWording = "within_wording",
        /// An admission had become unlikely, so the study stopped early.
        Futile = "futile",
        Underpowered = "underpowered",
    }
}

keywords! {
    /// Where a comparison stood when the study ended.
    pub enum State {
        /// Its control was beaten, and got no more runs.
        Closed = "closed",
        /// It had become unlikely ever to be met.
        Futile = "futile",
        Open = "open",
    }
}

keywords! {
    /// What an estimate measures.
    pub enum Scale {
        /// A difference of rates: 0.15 is 15 points.
        Points = "points",
        /// A change relative to the control: -0.1 is 10% less.
        Relative = "relative",
        /// A difference in the metric's own unit.
        Amount = "amount",
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub struct Estimate {
    pub estimate: Option<f64>,
    pub interval: Option<[f64; 2]>,
    pub p: Option<f64>,
    /// The number of units.
    pub n: usize,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize)]
pub struct Tally {
    pub better: usize,
    pub tied: usize,
    pub worse: usize,
}

impl Tally {
    pub fn total(self) -> usize {
        self.better + self.tied + self.worse
    }
}
