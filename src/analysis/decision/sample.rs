//! The bare numbers that the rule works on.

use super::observation::{Arm, ArmRuns, Observations, Slot};
use crate::error::{Error, Result};
use crate::format::study::rule::{Primary, Rule};
use crate::format::trial::Role;

/// Sums of squares of anything larger could overflow.
const LARGEST_VALUE: f64 = 1e100;

pub struct Sample {
    /// The arms, of which one is `on` and one is `off`.
    pub arms: Vec<Arm>,
    pub models: Vec<ModelSample>,
}

#[derive(Clone)]
pub struct ModelSample {
    /// Every block that should be there, in order.
    pub slots: Vec<Slot>,
    /// One for each arm. `None` where the arm is not part of this model's experiment.
    pub series: Vec<Option<Series>>,
    /// The last trial up to which each task's trials are copies of each other in every deciding arm.
    pub copies_through: u32,
}

/// The runs of one arm of one model. Each list has an item for each run.
#[derive(Clone)]
pub struct Series {
    pub slots: Vec<Slot>,
    pub passed: Vec<bool>,
    /// The primary metrics in order, then the secondary ones.
    pub columns: Vec<Vec<Option<f64>>>,
}

impl Sample {
    pub fn arm(&self, role: Role) -> usize {
        self.arms.iter().position(|arm| arm.role == role).expect("a sample has `on` and `off`")
    }
}

impl Series {
    pub fn of(rule: &Rule, runs: &ArmRuns) -> Self {
        let names = rule.primary.iter().map(|primary| &primary.metric).chain(&rule.secondary);
        let column = |name: &String| {
            runs.iter().map(|(_, seen)| seen.value(name).filter(is_usable)).collect()
        };
        Self {
            slots: runs.iter().map(|(slot, _)| *slot).collect(),
            passed: runs.iter().map(|(_, seen)| seen.passed).collect(),
            columns: names.map(column).collect(),
        }
    }
}

pub fn is_usable(value: &f64) -> bool {
    value.abs() <= LARGEST_VALUE
}

/// Refuses a value that a primary metric cannot have.
pub fn check_value(primary: &Primary, value: f64) -> Result<()> {
    let name = &primary.metric;
    let (fault, fix) = if !is_usable(&value) {
        (format!("`{name}` is {value:e}"), "a value must be a number between -1e100 and 1e100")
    } else if primary.is_rate() && !(0.0..=1.0).contains(&value) {
        (
            format!("`{name}` is {value}, but a rate lies between 0 and 1"),
            "give the rate as a share, or the minimum effect as a bare number in the metric's own unit",
        )
    } else if primary.minimum_effect.is_relative() && value < 0.0 {
        (
            format!(
                "`{name}` is {value}, and a relative change of a negative value has no meaning"
            ),
            "give the minimum effect as a bare number in the metric's own unit",
        )
    } else {
        return Ok(());
    };
    Err(Error::new(fault).help(fix))
}

pub fn check_values(rule: &Rule, observations: &Observations) -> Result<()> {
    for seen in observations.all() {
        for primary in &rule.primary {
            if let Some(Err(mut error)) =
                seen.value(&primary.metric).map(|value| check_value(primary, value))
            {
                error.message = format!("in {}, {}", seen.name(), error.message);
                return Err(error);
            }
        }
    }
    Ok(())
}
