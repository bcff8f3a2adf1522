//! Everything that decides a verdict, apart from the words that describe it.

pub mod comparisons;
pub mod contrast;
pub mod fairness;
pub mod observation;
mod outcome;
pub mod rule1;
pub mod rule2;
pub mod sample;
mod study;
pub mod update;

pub use outcome::{Decision, Estimate, Reason, Ruling, Scale, State, Tally};
pub use study::{Due, Replay, counts_as_zero, due, is_as_derived, lock_schedule, with_zeros};

use crate::format::study::looks::Schedule;
use crate::format::study::rule::Rule;
use crate::format::versions::Version;
use sample::Sample;

/// Applies a version's rule: takes the looks in order, as far as the graded runs allow.
pub fn decide(version: Version, rule: &Rule, sample: &Sample, schedule: &Schedule) -> Ruling {
    match version {
        Version::V1 => rule1::decide(rule, sample, schedule),
        Version::V2 => rule2::decide(rule, sample, schedule),
    }
}

/// The looks of a study of this size, at the level of its attempt.
pub fn schedule(
    version: Version,
    rule: &Rule,
    tasks: usize,
    trials: u32,
    attempt: u32,
) -> Schedule {
    let level = attempt_level(rule.alpha, attempt);
    match version {
        Version::V1 => rule1::schedule(rule.looks, tasks, trials, level),
        Version::V2 => rule2::schedule(rule.looks, tasks, trials, level),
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
