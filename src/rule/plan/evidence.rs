//! What a pilot, or the logs of an earlier study, show of spread and cost.

use std::collections::{BTreeMap, HashMap};

use crate::error::{Error, Result};
use crate::format::log::{PATCH, Run};
use crate::format::study::StudyName;
use crate::format::study::rule::{Among, Primary, Unit};
use crate::format::trial::{OFF, ON, Role, metric};
use crate::rule::decision::contrast::{Contrast, Measure};
use crate::rule::decision::observation::{Arm, Observation, Observations, observed};
use crate::rule::decision::sample::{self, Series};
use crate::rule::decision::usual_rule;
use crate::rule::figures;
use crate::rule::stats::{self, FEWEST_UNITS};

/// The fewest repeats from which a spread is estimated.
const FEWEST_REPEATS: usize = 4;

#[derive(Default)]
pub struct Evidence<'a> {
    /// Where the runs come from, as it is printed after a figure.
    pub source: String,
    graded: Vec<Observation<'a>>,
}

/// The standard deviation of one unit's difference between `on` and `off`.
#[derive(Clone, Copy)]
pub struct Paired {
    pub of_blocks: f64,
    /// Of task means over `trials` blocks each, if there were enough tasks.
    pub of_tasks: Option<f64>,
    pub trials: f64,
}

impl<'a> Evidence<'a> {
    pub fn pilot(runs: &'a [Run]) -> Self {
        Self { source: "from the pilot".into(), graded: runs.iter().filter_map(observed).collect() }
    }

    /// An earlier study's runs. It is an error if none is on one of these models.
    pub fn logs(study: &StudyName, runs: &'a [Run], models: &[String]) -> Result<Self> {
        let logs = Self { source: format!("from the logs of {study}"), ..Self::pilot(runs) };
        if models.iter().any(|model| logs.control(model).next().is_some()) {
            return Ok(logs);
        }
        Err(Error::new(format!(
            "the study `{study}` has no graded run on {}",
            figures::names(models)
        ))
        .help("name a study that was run on the same models"))
    }

    fn control(&self, model: &str) -> impl Iterator<Item = &Observation<'a>> {
        self.graded.iter().filter(move |seen| seen.block().model == model && seen.arm() == OFF)
    }

    pub(super) fn cost_per_run(&self, model: &str) -> Option<f64> {
        let runs = self.graded.iter().filter(|seen| seen.block().model == model);
        let cost = |seen: &Observation| {
            Some(seen.value(metric::COST_USD)? + seen.logged()?.judge_cost_usd.unwrap_or(0.0))
        };
        stats::mean(runs.filter_map(cost))
    }

    /// A metric's mean with no skill.
    pub fn baseline(&self, model: &str, name: &str) -> Option<f64> {
        stats::mean(
            self.control(model).filter_map(|seen| seen.value(name)).filter(sample::is_usable),
        )
    }

    /// Whether runs were made, and none of them measured the metric.
    pub(super) fn lacks(&self, model: &str, name: &str) -> bool {
        // Only a whole block can be ranked, and a pilot has one arm.
        name != metric::PREFERENCE
            && self.control(model).next().is_some()
            && self.baseline(model, name).is_none()
    }

    /// Whether tasks were repeated, and always with the same patch and reply.
    pub(super) fn shows_copies(&self) -> bool {
        let mut first = HashMap::new();
        let mut repeats = 0;
        for run in self.graded.iter().filter_map(|seen| seen.logged()) {
            let work = (run.files.get(PATCH), run.reply);
            match first.insert((&run.block.model, &run.block.task, &run.arm), work) {
                Some(earlier) if earlier != work => return false,
                Some(_) => repeats += 1,
                None => {}
            }
        }
        repeats >= FEWEST_REPEATS
    }

    /// The standard deviation of a task's `off` runs: as a share of their mean, if the minimum is relative.
    pub(super) fn within_tasks(&self, model: &str, primary: &Primary) -> Option<f64> {
        let mut tasks: BTreeMap<&str, Vec<f64>> = BTreeMap::new();
        for seen in self.control(model).filter(|seen| seen.is_pass() || primary.among == Among::All)
        {
            tasks
                .entry(seen.block().task)
                .or_default()
                .extend(seen.value(&primary.metric).filter(sample::is_usable));
        }
        let mut squares = 0.0;
        let mut repeats = 0;
        for values in tasks.values() {
            let Some(mean) = stats::mean(values.iter().copied()) else { continue };
            let size = if primary.minimum_effect.is_relative() && mean > 0.0 { mean } else { 1.0 };
            squares += values.iter().map(|value| ((value - mean) / size).powi(2)).sum::<f64>();
            repeats += values.len() - 1;
        }
        (repeats >= FEWEST_REPEATS && squares > 0.0).then(|| (squares / repeats as f64).sqrt())
    }

    /// The spread that the rule's own test found, where both arms were run.
    pub(super) fn paired(&self, model: &str, primary: &Primary) -> Option<Paired> {
        let runs = || {
            self.graded
                .iter()
                .filter(|seen| seen.block().model == model && [ON, OFF].contains(&seen.arm()))
        };
        let arms =
            [(ON, Role::On), (OFF, Role::Off)].map(|(name, role)| Arm { name: name.into(), role });
        let tasks = runs().map(|seen| seen.block().task).collect();
        let sorted = Observations::sort(vec![model], arms.into(), tasks, runs().copied()).ok()?;
        let rule = usual_rule(vec![primary.clone()]);
        sample::check_values(&rule, &sorted).ok()?;
        let [on, off] = [0, 1].map(|arm| Series::of(&rule, &sorted.runs[0][arm]));
        let contrast =
            Contrast::new(&off.slots, [&on, &off], Measure::primary(0, primary), |_| true);
        let spread = |unit| {
            let test = contrast
                .test(unit)
                .filter(|test| test.units >= FEWEST_UNITS && test.standard_error > 0.0)?;
            Some(test.standard_error * (test.units as f64).sqrt())
        };
        let trials = contrast.blocks() as f64 / contrast.test(Unit::Task)?.units as f64;
        Some(Paired { of_blocks: spread(Unit::Block)?, of_tasks: spread(Unit::Task), trials })
    }
}
