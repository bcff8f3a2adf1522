//! How far a text gets by the luck of its wording, from how the placebo texts differ among themselves.

use super::bounds;
use crate::format::trial::Role;
use crate::rule::decision::Scale;
use crate::rule::decision::comparisons::ModelLook;
use crate::rule::decision::contrast::{Contrast, Measure};
use crate::rule::decision::pool::FEWEST_TEXTS;
use crate::rule::decision::sample::Series;
use crate::rule::decision::sequential::Stage;
use crate::rule::stats;

/// The range of the placebo texts, on the scale of the test.
#[derive(Clone, Debug)]
pub struct TextRange {
    /// For each text that has a score: its mean score, less the mean of those.
    pub deviations: Vec<Option<f64>>,
    /// Their standard deviation.
    pub spread: f64,
    /// The gain that one more text could have by luck.
    pub bar: f64,
}

impl TextRange {
    /// The range on the measure of `contrast`. `None` if too few texts have a score.
    pub fn of(
        model: &ModelLook,
        stage: Stage,
        on: &Series,
        texts: &[Series],
        contrast: &Contrast,
    ) -> Option<Self> {
        let scores = scores(model, on, texts, contrast.measure);
        let means: Vec<Option<f64>> =
            scores.iter().map(|scores| stats::mean(scores.iter().copied())).collect();
        let scored = means.iter().flatten().count();
        let centre =
            stats::mean(means.iter().flatten().copied()).filter(|_| scored >= FEWEST_TEXTS)?;
        let deviations: Vec<Option<f64>> =
            means.iter().map(|mean| mean.map(|mean| mean - centre)).collect();
        let squares = deviations.iter().flatten().map(|deviation| deviation * deviation).sum();
        let runs = scores.iter().map(Vec::len).sum();
        let spread = bounds::spread(squares, scored, runs, contrast.is_binary());
        Some(Self { deviations, spread, bar: bounds::bar(stage, scored, spread) })
    }
}

/// For each text, how far each of its runs lies from the other runs of its task.
fn scores(model: &ModelLook, on: &Series, texts: &[Series], measure: Measure) -> Vec<Vec<f64>> {
    let off = model.sample.arm(Role::Off);
    let off_runs = model.runs().series[off].iter().map(|runs| (runs, model.due[off]));
    let other_runs = [on].into_iter().chain(texts).map(|runs| (runs, model.look.blocks));
    // For each task, the sum and the number of its values.
    let mut totals = vec![(0.0, 0.0); model.sample.tasks];
    for (runs, blocks) in off_runs.chain(other_runs) {
        for (task, value) in counted(runs, blocks, measure) {
            totals[task].0 += value;
            totals[task].1 += 1.0;
        }
    }
    let score = |(task, value): (usize, f64)| {
        let (sum, number) = totals[task];
        let others = (number > 1.0).then(|| (sum - value) / (number - 1.0))?;
        Some(match measure.scale {
            Scale::Relative if value + others <= 0.0 => 0.0,
            Scale::Relative => (value - others) / (value + others),
            _ => value - others,
        })
    };
    let of_text = |runs| counted(runs, model.look.blocks, measure).filter_map(score).collect();
    texts.iter().map(of_text).collect()
}

/// The task and the value of each run that counts, in so many of the first blocks.
fn counted(runs: &Series, blocks: usize, measure: Measure) -> impl Iterator<Item = (usize, f64)> {
    let slots = runs.slots.iter().enumerate();
    slots
        .filter(move |(run, slot)| slot.place < blocks && measure.counts(runs, *run))
        .filter_map(move |(run, slot)| Some((slot.task(), measure.value(runs, run)?)))
}
