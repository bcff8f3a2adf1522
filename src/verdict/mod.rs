//! The decision rule, and everything that a verdict says beside its decision.
//!
//! Runs become a [`sample::Sample`]. `looks` replays `rule` on it, and `assemble` writes up the
//! look at which it stopped. Studies, `analyze` and the calibration all take this one path.

mod assemble;
mod breakdown;
pub mod calibrate;
mod claims;
mod contrast;
mod explain;
mod explore;
pub mod figures;
mod looks;
mod observation;
pub mod plan;
mod record;
mod remarks;
mod rule;
mod sample;
mod study;
#[cfg(test)]
mod tests;

pub use claims::Claims;
pub use explore::{Gap, of_results};
pub use observation::{Arm, Observation};
pub use record::*;
pub use sample::check_value;
pub use study::{Due, due, of_study};
