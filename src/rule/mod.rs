//! Statistics, the decision rules, `plan` and `calibrate`. Nothing here reads or writes anything.

pub mod calibrate;
pub mod decision;
pub mod figures;
pub mod plan;
pub mod stats;
#[cfg(test)]
pub mod tests;
