//! A skill's earlier attempts, each of which halves alpha.

pub mod count;
mod find;

pub use find::{earlier_attempts, still_admits};
