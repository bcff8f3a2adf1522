//! Everything that decides a verdict, apart from the words that describe it.

pub mod comparisons;
pub mod contrast;
pub mod looks;
pub mod observation;
mod outcome;
pub mod sample;

pub use outcome::{Decision, Estimate, Reason, Scale, Tally};
