//! Checking and drafting tasks.

pub mod check;
pub mod starter;
