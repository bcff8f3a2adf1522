//! A verdict's numbers in words: those of [`crate::rule::figures`], and whole comparisons.

pub use crate::rule::figures::*;

use super::record::Comparison;

/// `+23.6 to +53.1 (99.2%)`, or `n/a`.
pub fn interval_at_level(comparison: &Comparison) -> String {
    let Comparison { scale, effect, level, .. } = comparison;
    let level = effect.interval.map(|_| format!(" ({})", confidence(*level)));
    interval(*scale, effect) + &level.unwrap_or_default()
}

/// `+38.3 points (95% interval +23.6 to +53.1)`.
pub fn effect(comparison: &Comparison) -> String {
    let Comparison { scale, effect, level, .. } = comparison;
    let estimate = estimate(*scale, effect);
    match effect.interval {
        Some(_) => {
            format!("{estimate} ({} interval {})", confidence(*level), interval(*scale, effect))
        }
        None => estimate,
    }
}
