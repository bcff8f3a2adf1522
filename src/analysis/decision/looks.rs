//! When a study may stop, and at what level it is tested there.

use super::Decision;
use super::comparisons::{FEWEST_BLOCKS_TO_STOP, LookResult};
use super::sample::Sample;
use crate::format::study::rule::Rule;

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Look {
    /// It follows this round of trials, across all tasks and models.
    pub trial: u32,
    pub level: f64,
}

/// Each attempt gets half the level of the one before, so that endless retries stay under alpha.
pub fn attempt_level(alpha: f64, attempt: u32) -> f64 {
    alpha / 2.0_f64.powi(attempt.saturating_sub(1).min(200) as i32)
}

/// The looks that are not struck out. Never empty, and their levels add up to `level`.
pub fn schedule(looks: u32, tasks: usize, trials: u32, level: f64) -> Vec<Look> {
    let early: Vec<u32> = (1..looks.min(trials))
        .map(|look| (look * trials).div_ceil(looks.min(trials)))
        .filter(|&trial| tasks * trial as usize >= FEWEST_BLOCKS_TO_STOP)
        .collect();
    let share = level / 5.0 / early.len().max(1) as f64;
    let last =
        Look { trial: trials, level: if early.is_empty() { level } else { level * 4.0 / 5.0 } };
    early.into_iter().map(|trial| Look { trial, level: share }).chain([last]).collect()
}

/// Where a study stands. The numbers are indices of its schedule.
pub enum LookState {
    /// Runs that this look needs are not graded yet.
    Before(usize),
    Stopped(usize, LookResult),
}

/// Takes the looks in order, as far as the trials up to `graded_through` allow.
pub fn replay(rule: &Rule, sample: &Sample, schedule: &[Look], graded_through: u32) -> LookState {
    let mut index = 0;
    loop {
        let look = schedule[index];
        if look.trial > graded_through {
            return LookState::Before(index);
        }
        let result = LookResult::new(rule, sample, look.trial, look.level);
        let stops = match result.decision() {
            Decision::Admit => true,
            Decision::Reject => result.futile().is_some(),
            Decision::Incomplete => false,
        };
        if stops || index + 1 == schedule.len() {
            return LookState::Stopped(index, result);
        }
        index += 1;
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn looks(looks: u32, tasks: usize, trials: u32) -> Vec<(u32, f64)> {
        let rounded = |look: Look| (look.trial, crate::analysis::stats::rounded(look.level));
        schedule(looks, tasks, trials, 0.05).into_iter().map(rounded).collect()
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
