//! A verdict: the decision, written up with its numbers, explanations and remarks.
//!
//! Studies and `analyze` both ask `decision`, and `assemble` writes up the look at which it stopped.

mod any_text;
mod assemble;
mod breakdown;
mod claims;
mod explain;
mod explore;
pub mod figures;
mod record;
mod remarks;
mod study;
#[cfg(test)]
mod tests;
mod text_range;

pub use claims::Claims;
pub use explore::{Gap, of_results};
pub use record::*;
pub use study::{of_study, read};
