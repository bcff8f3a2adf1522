//! Everything that decides a verdict, apart from the words that describe it.

pub mod comparisons;
pub mod contrast;
pub mod looks;
pub mod observation;
mod outcome;
pub mod sample;
mod study;

pub use looks::{Ruling, decide};
pub use outcome::{Decision, Estimate, Reason, Scale, Tally};
pub use study::{Due, Replay, counts_as_zero, due, with_zeros};
