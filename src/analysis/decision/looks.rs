//! When a study may stop, and at what level it is tested there.

use super::comparisons::{FEWEST_BLOCKS_TO_STOP, LookResult};
use super::sample::Sample;
use super::{Decision, Reason};
use crate::format::study::Version;
use crate::format::study::rule::Rule;

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Look {
    /// The round of trials that it follows, across all tasks and models.
    pub trial: u32,
    pub level: f64,
}

/// Each attempt gets half the level of the one before, so that endless retries stay under alpha.
pub fn attempt_level(alpha: f64, attempt: u32) -> f64 {
    alpha / 2.0_f64.powi(attempt.saturating_sub(1).min(200) as i32)
}

/// The looks that have enough blocks to stop a study. Never empty, and their levels add up to `level`.
pub fn schedule(version: Version, looks: u32, tasks: usize, trials: u32, level: f64) -> Vec<Look> {
    let (Version::V1 | Version::V2) = version;
    let early: Vec<u32> = (1..looks.min(trials))
        .map(|look| (look * trials).div_ceil(looks.min(trials)))
        .filter(|&trial| tasks * trial as usize >= FEWEST_BLOCKS_TO_STOP)
        .collect();
    let share = level / 5.0 / early.len().max(1) as f64;
    let last =
        Look { trial: trials, level: if early.is_empty() { level } else { level * 4.0 / 5.0 } };
    early.into_iter().map(|trial| Look { trial, level: share }).chain([last]).collect()
}

/// What the rule concludes, and at which look.
pub struct Ruling {
    pub schedule: Vec<Look>,
    /// The index of the look at which the study stopped, or that it is working towards.
    pub look: usize,
    pub result: LookResult,
    /// Whether every run up to that look is graded.
    pub is_over: bool,
    pub decision: Decision,
    pub reasons: Vec<Reason>,
}

/// Applies a version's rule: takes the looks in order, as far as the trials up to `graded` allow.
pub fn decide(
    version: Version,
    rule: &Rule,
    sample: &Sample,
    schedule: Vec<Look>,
    graded: u32,
) -> Ruling {
    let mut look = 0;
    loop {
        let Look { trial, level } = schedule[look];
        let result = match version {
            Version::V1 | Version::V2 => LookResult::new(rule, sample, trial, level),
        };
        let is_over = trial <= graded;
        let decision = if is_over { result.decision() } else { Decision::Incomplete };
        let stops = match decision {
            Decision::Admit => true,
            Decision::Reject => result.futile().is_some(),
            Decision::Incomplete => !is_over,
        };
        if stops || look + 1 == schedule.len() {
            let reasons = if decision == Decision::Reject { result.reasons() } else { Vec::new() };
            return Ruling { schedule, look, result, is_over, decision, reasons };
        }
        look += 1;
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn looks(looks: u32, tasks: usize, trials: u32) -> Vec<(u32, f64)> {
        let rounded = |look: Look| (look.trial, crate::analysis::stats::rounded(look.level));
        schedule(Version::V1, looks, tasks, trials, 0.05).into_iter().map(rounded).collect()
    }

    #[test]
    fn early_looks_share_a_fifth_of_the_level() {
        assert_eq!(looks(3, 12, 6), [(2, 0.005), (4, 0.005), (6, 0.04)]);
        assert_eq!(looks(3, 12, 5), [(2, 0.005), (4, 0.005), (5, 0.04)]);
    }

    #[test]
    fn a_look_at_under_twenty_blocks_is_struck_out() {
        assert_eq!(looks(3, 5, 6), [(4, 0.01), (6, 0.04)]);
        assert_eq!(looks(3, 4, 6), [(6, 0.05)]);
    }

    #[test]
    fn each_attempt_halves_the_level_and_none_reaches_zero() {
        assert_eq!([1, 2, 3].map(|attempt| attempt_level(0.05, attempt)), [0.05, 0.025, 0.0125]);
        assert!(attempt_level(0.05, u32::MAX) > 0.0);
    }
}
