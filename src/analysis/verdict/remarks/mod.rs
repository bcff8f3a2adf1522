//! Sentences on what a reader should know beside the decision.

mod activation;
mod numbers;
mod study;

pub use numbers::on_numbers;
pub use study::on_study;
