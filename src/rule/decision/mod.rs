//! Everything that decides a verdict, apart from the words that describe it.

pub mod comparisons;
pub mod contrast;
pub mod fairness;
pub mod observation;
mod outcome;
pub mod pool;
pub(super) mod rule1;
pub(super) mod rule2;
pub(super) mod rule3;
pub mod sample;
pub(super) mod sequential;
mod study;
pub mod update;

pub use outcome::{Decision, Estimate, Reason, Ruling, Scale, State, Tally};
pub use study::{
    Due, Replay, broken_agent, counts_as_zero, due, is_as_derived, lock_schedule, with_zeros,
};

use crate::format::study::looks::Schedule;
use crate::format::study::rule::{DEFAULT_ALPHA, Primary, Rule, Unit};
use crate::format::trial::Role;
use crate::format::versions::{RuleVersion, Version};
use comparisons::Test;
use sample::Sample;

// Other code asks a rule these questions, and never which rule it is.
impl RuleVersion {
    /// Takes the looks in order, as far as the graded runs allow.
    pub fn decide(self, rule: &Rule, sample: &Sample, schedule: &Schedule) -> Ruling {
        match self {
            Self::One => rule1::decide(rule, sample, schedule),
            Self::Two => sequential::decide(rule, sample, schedule, rule2::judge),
            Self::Three => sequential::decide(rule, sample, schedule, rule3::judge),
        }
    }

    /// The looks of a study of this size, at the level of its attempt.
    pub fn schedule(self, rule: &Rule, tasks: usize, trials: u32, attempt: u32) -> Schedule {
        let level = attempt_level(rule.alpha, attempt);
        match self {
            Self::One => rule1::schedule(rule.looks, tasks, trials, level),
            Self::Two | Self::Three => rule2::schedule(rule.looks, tasks, trials, level),
        }
    }

    /// The tests that an admission fails, though the rule that gave it did not make them.
    pub fn objections(self, rule: &Rule, sample: &Sample, ruling: &Ruling) -> Vec<Test> {
        match self {
            Self::One if ruling.decision == Decision::Admit => {
                rule1::objections(rule, sample, ruling)
            }
            Self::One | Self::Two | Self::Three => Vec::new(),
        }
    }

    /// Whether each control is decided at a look of its own, and then gets no more runs.
    pub fn closes_controls(self) -> bool {
        self != Self::One
    }

    /// Whether a guard holds only once its interval rules out a loss of its margin.
    pub fn must_rule_out_losses(self) -> bool {
        self == Self::Three
    }

    /// Whether an update must be an edit, on the full study's models, and keep up with that study's own
    /// version. Under the others it keeps up with the last admitted one, and may have to run placebos.
    pub fn holds_edits_to_full_study(self) -> bool {
        self == Self::Three
    }

    /// How far an edit may fall behind `previous`, if the full study's smallest gain was this.
    fn previous_margin(self, gain: f64) -> f64 {
        match self {
            Self::One | Self::Two => gain / 2.0,
            Self::Three => gain * 2.0 / 3.0,
        }
    }

    /// Whether trials count as copies only if they are so in an arm of this role too.
    fn looks_for_copies_in(self, role: Role) -> bool {
        self != Self::Three || role != Role::Placebo
    }

    /// Whether the skill is charged for having more second tries than its controls.
    pub fn charges_voids(self) -> bool {
        self != Self::One
    }
}

/// A rule with one look, and every other default of a new claim.
pub fn usual_rule(primary: Vec<Primary>) -> Rule {
    Rule {
        primary,
        secondary: Vec::new(),
        alpha: DEFAULT_ALPHA,
        accuracy_margin: Version::CURRENT.default_accuracy_margin,
        looks: 1,
        unit: Unit::Block,
    }
}

/// The level of an attempt: half that of the one before, so that endless retries stay under alpha.
pub fn attempt_level(alpha: f64, attempt: u32) -> f64 {
    alpha / 2.0_f64.powi(attempt.saturating_sub(1).min(200) as i32)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_attempt_halves_the_level_and_none_reaches_zero() {
        assert_eq!([1, 2, 3].map(|attempt| attempt_level(0.05, attempt)), [0.05, 0.025, 0.0125]);
        assert!(attempt_level(0.05, u32::MAX) > 0.0);
    }
}
