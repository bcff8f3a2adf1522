//! Power, runs and cost, before the money is spent.

use crate::log::Run;
use crate::stats::FEWEST_UNITS;
use crate::study::Lock;

/// What `register` should say of a study that is unlikely to reach a verdict worth having.
pub fn warnings(lock: &Lock, _pilots: &[Run]) -> Vec<String> {
    let blocks = lock.suite.tasks.len() * lock.terms.trials as usize;
    Vec::from_iter((blocks < FEWEST_UNITS).then(|| format!("this study could never admit: it has {blocks} blocks, and an interval needs {FEWEST_UNITS}")))
}
