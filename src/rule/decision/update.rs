//! What an update study takes over from the full study that it rests on.

use super::comparisons::{Demand, ModelLook};
use super::contrast::{Measure, sign};
use super::rule2::bounds;
use super::{Replay, with_zeros};
use crate::error::Result;
use crate::format::log::Run;
use crate::format::study::Lock;
use crate::format::study::looks::PreviousMargins;
use crate::format::trial::Role;
use crate::rule::stats;

/// The margins of `previous`: half of the full study's smallest gain over a control.
pub fn margins(full: &Lock, runs: &[Run]) -> Result<PreviousMargins> {
    let rule = &full.terms.rule;
    let runs = with_zeros(full, runs);
    let mut margins = PreviousMargins::new();
    for test in Replay::new(full, rule, &runs)?.ruling.tests {
        let (Demand::Beat(index), Some(mean)) = (test.demand, test.contrast.test(test.unit)) else {
            continue;
        };
        let half = stats::rounded((sign(test.direction) * mean.mean).max(0.0) / 2.0);
        let of_model = margins.entry(full.terms.agent.models[test.model].clone()).or_default();
        let margin = of_model.entry(rule.primary[index].metric.clone()).or_insert(half);
        *margin = margin.min(half);
    }
    Ok(margins)
}

/// The placebos whose estimate against `off` reached the minimum effect, on any model and primary.
pub fn helpful_placebos(full: &Lock, runs: &[Run]) -> Result<Vec<String>> {
    let rule = &full.terms.rule;
    let runs = with_zeros(full, runs);
    let Replay { sample, ruling, .. } = Replay::new(full, rule, &runs)?;
    let off = sample.arm(Role::Off);
    let helps = |model: &ModelLook, arm: usize| {
        rule.primary.iter().enumerate().any(|(column, primary)| {
            let contrast = model.contrast([arm, off], Measure::primary(column, primary), |_| true);
            let mean = contrast.and_then(|contrast| contrast.test(model.unit()));
            mean.is_some_and(|mean| sign(primary.direction) * mean.mean >= bounds::minimum(primary))
        })
    };
    let helpful = full.arms.iter().enumerate().filter(|(index, arm)| {
        arm.role == Role::Placebo && ruling.models(rule, &sample).any(|model| helps(&model, *index))
    });
    Ok(helpful.map(|(_, arm)| arm.name.clone()).collect())
}
