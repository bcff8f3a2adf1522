//! The bare numbers that the rule works on.

use std::collections::BTreeMap;
use std::ops::Range;

use super::observation::{Arm, ArmRuns, Observations, Slot};
use super::pool::Pool;
use super::sequential::minimum;
use crate::error::{Error, Result};
use crate::format::study::rule::{Primary, Rule};
use crate::format::trial::Role;

/// Sums of squares of anything larger could overflow.
const LARGEST_VALUE: f64 = 1e100;

#[derive(Clone)]
pub struct Sample {
    /// The arms, of which one is `on` and one is `off`.
    pub arms: Vec<Arm>,
    pub pool: Option<Pool>,
    pub tasks: usize,
    pub models: Vec<ModelSample>,
}

#[derive(Clone, Default)]
pub struct ModelSample {
    /// Every block that should be there, in order.
    pub slots: Vec<Slot>,
    /// One for each arm. `None` where the arm is not part of this model's experiment.
    pub series: Vec<Option<Series>>,
    /// One for each text of the pool. [`Sample::dealt`] makes the series of `placebo` from them.
    pub texts: Vec<Series>,
    /// The looks, by their blocks, that see some task more than once. Empty if copies cannot be told.
    pub repeats: Range<usize>,
    /// How far `on` may fall behind `previous`, by metric.
    pub previous_margins: BTreeMap<String, f64>,
}

/// The runs of one arm of one model. The first three lists have an item for each run, and only
/// `placebo` can have several runs in a block.
#[derive(Clone, Default)]
pub struct Series {
    pub slots: Vec<Slot>,
    pub passed: Vec<bool>,
    /// The primary metrics in order, then the secondary ones.
    pub columns: Vec<Vec<Option<f64>>>,
    /// The blocks in which the agent is known not to have loaded the arm, sorted.
    pub unloaded: Vec<Slot>,
    /// The blocks in which an attempt was void after work began, sorted.
    pub retried: Vec<Slot>,
    /// The place of the first run that still has to be made or graded.
    pub first_pending: Option<usize>,
    /// The place of the first run whose work differs from that of its task's previous trial.
    pub first_change: Option<usize>,
}

impl Sample {
    pub fn arm(&self, role: Role) -> usize {
        self.arms.iter().position(|arm| arm.role == role).expect("a sample has `on` and `off`")
    }

    /// Whether so many of the first blocks are graded in each model and arm.
    pub fn is_graded(&self, due: &[Vec<usize>]) -> bool {
        let series = self.models.iter().flat_map(|model| &model.series);
        series.zip(due.iter().flatten()).all(|(series, due)| {
            series
                .as_ref()
                .and_then(|series| series.first_pending)
                .is_none_or(|place| place >= *due)
        })
    }
}

impl ModelSample {
    /// The margin of `previous` for a primary metric. With no full study to give one, it is the minimum effect.
    pub fn previous_margin(&self, primary: &Primary) -> f64 {
        let locked = self.previous_margins.get(&primary.metric).copied();
        locked.unwrap_or_else(|| minimum(primary))
    }
}

impl Series {
    /// Whether the arm was loaded in a block, as far as the logs tell.
    pub fn loaded(&self, slot: Slot) -> bool {
        self.unloaded.binary_search(&slot).is_err()
    }

    /// The indices of its runs in a block.
    pub fn runs_in(&self, slot: Slot) -> Range<usize> {
        self.slots.partition_point(|other| *other < slot)
            ..self.slots.partition_point(|other| *other <= slot)
    }

    /// The runs in the blocks that `keeps` picks.
    pub fn only(&self, keeps: impl Fn(Slot) -> bool) -> Self {
        let kept: Vec<usize> =
            (0..self.slots.len()).filter(|run| keeps(self.slots[*run])).collect();
        let column = |values: &Vec<_>| kept.iter().map(|run| values[*run]).collect();
        let blocks = |slots: &[Slot]| slots.iter().copied().filter(|slot| keeps(*slot)).collect();
        Self {
            slots: kept.iter().map(|run| self.slots[*run]).collect(),
            passed: kept.iter().map(|run| self.passed[*run]).collect(),
            columns: self.columns.iter().map(column).collect(),
            unloaded: blocks(&self.unloaded),
            retried: blocks(&self.retried),
            ..Self::default()
        }
    }

    pub fn of(rule: &Rule, runs: &ArmRuns) -> Self {
        let names = rule.primary.iter().map(|primary| &primary.metric).chain(&rule.secondary);
        let column = |name: &String| {
            runs.iter().map(|(_, seen)| seen.value(name).filter(is_usable)).collect()
        };
        Self {
            slots: runs.iter().map(|(slot, _)| *slot).collect(),
            passed: runs.iter().map(|(_, seen)| seen.is_pass()).collect(),
            columns: names.map(column).collect(),
            ..Self::default()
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
