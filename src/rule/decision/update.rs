//! What an update study takes over from the full study that it rests on.

use std::collections::BTreeMap;

use super::comparisons::{Demand, ModelLook};
use super::contrast::{Measure, sign};
use super::sequential::minimum;
use super::{Replay, Ruling, with_zeros};
use crate::error::Result;
use crate::format::log::Run;
use crate::format::study::Lock;
use crate::format::study::looks::PreviousMargins;
use crate::format::study::rule::Rule;
use crate::format::trial::Role;
use crate::format::versions::RuleVersion;
use crate::rule::stats;

/// The margins of `previous`: a share of the full study's smallest gain over a control.
pub fn margins(full: &Lock, runs: &[Run]) -> Result<PreviousMargins> {
    let rule = &full.terms.rule;
    let runs = with_zeros(full, runs);
    let ruling = Replay::new(full, rule, &runs)?.ruling;
    let models = full.terms.agent.models.iter().enumerate();
    let margins = models
        .map(|(model, name)| (name.clone(), margins_on(full.version.rule, rule, &ruling, model)));
    Ok(margins.filter(|(_, margins)| !margins.is_empty()).collect())
}

/// The margins on one model, by metric.
pub fn margins_on(
    version: RuleVersion,
    rule: &Rule,
    full: &Ruling,
    model: usize,
) -> BTreeMap<String, f64> {
    let mut margins = BTreeMap::new();
    for test in full.tests.iter().filter(|test| test.model == model) {
        let (Demand::Beat(index), Some(mean)) = (test.demand, test.contrast.test(test.unit)) else {
            continue;
        };
        let gain = (sign(test.direction) * mean.mean).max(0.0);
        let allowed = stats::rounded(version.previous_margin(gain));
        let margin = margins.entry(rule.primary[index].metric.clone()).or_insert(allowed);
        *margin = margin.min(allowed);
    }
    margins
}

/// The placebos that a stored update had to run again: those whose estimate against `off` reached the
/// minimum effect, on any model and primary.
pub fn helpful_placebos(full: &Lock, runs: &[Run]) -> Result<Vec<String>> {
    let rule = &full.terms.rule;
    let runs = with_zeros(full, runs);
    let Replay { sample, ruling, .. } = Replay::new(full, rule, &runs)?;
    let off = sample.arm(Role::Off);
    let helps = |model: &ModelLook, arm: usize| {
        rule.primary.iter().enumerate().any(|(column, primary)| {
            let contrast = model.contrast([arm, off], Measure::primary(column, primary), |_| true);
            let mean = contrast.and_then(|contrast| contrast.test(model.unit()));
            mean.is_some_and(|mean| sign(primary.direction) * mean.mean >= minimum(primary))
        })
    };
    let helpful = sample.arms.iter().enumerate().filter(|(index, arm)| {
        arm.role == Role::Placebo && ruling.models(rule, &sample).any(|model| helps(&model, *index))
    });
    Ok(helpful.map(|(_, arm)| arm.name.clone()).collect())
}
