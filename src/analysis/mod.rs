//! What the runs show: the rule, the verdict and the plan. Nothing here starts an agent.

pub mod calibrate;
pub mod decision;
pub mod plan;
pub mod results;
pub mod stats;
#[cfg(test)]
mod tests;
pub mod verdict;
