//! Two ways in which the skill could get an edge over its controls: second tries, and unloaded placebos.

use super::comparisons::{Demand, ModelLook, SLACK};
use super::contrast::sign;
use super::sample::Series;
use crate::format::log::{Outcome, Run};
use crate::format::study::rule::Direction;
use crate::format::transcript::Outage;
use crate::format::trial::{Role, metric};

/// Whether an attempt was void, and the agent may have begun its work.
///
/// A provider's refusal shows that it had not, if the model wrote nothing. An exit code or a kill does not.
pub fn is_void_after_work(run: &Run) -> bool {
    let Outcome::Void { cause, .. } = run.outcome else { return false };
    matches!(cause, Outage::Infrastructure | Outage::Setup | Outage::Interrupted)
        || run.tokens.is_some_and(|tokens| tokens.output > 0)
}

/// The runs of `on`, where those that had more than their share of second tries count as the worst.
pub struct Charged {
    /// The number of such runs.
    pub excess: usize,
    primaries: Series,
    accuracy: Series,
}

impl Charged {
    pub fn runs_for(&self, demand: Demand) -> &Series {
        if demand == Demand::KeepAccuracy { &self.accuracy } else { &self.primaries }
    }
}

/// Charges `on` for its second tries beyond its controls' average. `None` if it has no more than they do.
pub fn charge_voids(model: &ModelLook) -> Option<Charged> {
    let on = model.on();
    let mut retried = on.retried.clone();
    retried.retain(|slot| slot.place < model.look.blocks);
    let running = |place| model.controls().filter(|(arm, _)| place < model.due[*arm]).count();
    let mut usual = 0.0;
    for (arm, series) in model.controls() {
        for slot in series.retried.iter().filter(|slot| slot.place < model.due[arm]) {
            // A block's two texts count as the mean of their voids.
            let runs = series.runs_in(*slot).len().max(1);
            usual += 1.0 / (running(slot.place) * runs) as f64;
        }
    }
    // Only whole runs are charged.
    let excess = (retried.len() as f64 - usual + SLACK).floor() as usize;
    if excess == 0 {
        return None;
    }
    retried.sort_by_key(|slot| slot.place);
    let mut primaries = on.clone();
    let mut accuracy = on.clone();
    for slot in &retried[..excess] {
        let Ok(run) = on.slots.binary_search(slot) else { continue };
        // A saving counts only among passes, so the run fails for the accuracy guard alone.
        accuracy.passed[run] = false;
        for column in 0..model.rule.primary.len() {
            primaries.columns[column][run] = worst(model, column, slot.task());
        }
    }
    Some(Charged { excess, primaries, accuracy })
}

/// The worst value of a primary metric on a task: a failure, or else the worst that any arm gave.
fn worst(model: &ModelLook, column: usize, task: usize) -> Option<f64> {
    let primary = &model.rule.primary[column];
    if primary.metric == metric::PASS {
        return Some(f64::from(primary.direction == Direction::Decrease));
    }
    let arms = model.runs().series.iter().zip(model.due);
    let values = arms.filter_map(|(series, due)| series.as_ref().zip(Some(*due))).flat_map(
        |(series, due)| {
            let runs = series.slots.iter().zip(&series.columns[column]);
            runs.filter(move |(slot, _)| slot.task() == task && slot.place < due)
                .filter_map(|(_, value)| *value)
        },
    );
    let better = sign(primary.direction);
    values.min_by(|a, b| (better * a).total_cmp(&(better * b)))
}

/// The blocks in which the skill was loaded and a control was not.
pub fn loaded_alone(model: &ModelLook, control: &Series) -> usize {
    let unloaded = control.unloaded.iter().filter(|slot| slot.place < model.look.blocks);
    unloaded.filter(|slot| model.on().loaded(**slot)).count()
}

/// The further demands against a placebo that was only a second `off` in some block.
pub fn load_demands(
    model: &ModelLook,
    (arm, runs): (usize, &Series),
) -> impl Iterator<Item = Demand> + use<> {
    let applies = model.sample.arms[arm].role == Role::Placebo && loaded_alone(model, runs) > 0;
    (0..if applies { model.rule.primary.len() } else { 0 }).map(Demand::BeatWhereLoaded)
}
