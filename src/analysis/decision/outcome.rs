//! What the rule concludes: a decision, its reasons, and the estimates behind it.

use serde::Serialize;

use crate::base::text::keywords;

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
        /// Clearly worse than the admitted version.
        Regression = "regression",
        Ceiling = "ceiling",
        PlaceboExplains = "placebo_explains",
        BelowMinimum = "below_minimum",
        NoEffect = "no_effect",
        Underpowered = "underpowered",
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
