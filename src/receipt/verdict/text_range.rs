//! The skill beside the placebo texts, and whether it stands outside their range.

use super::assemble::Assembly;
use super::figures;
use super::record::{TextEffect, TextRange};
use crate::format::study::rule::Direction;
use crate::rule::decision::comparisons::{Demand, Test};
use crate::rule::decision::contrast::sign;
use crate::rule::figures::about;
use crate::rule::stats;

/// One for each model and primary metric that has a bar.
pub fn all(assembly: &Assembly) -> Vec<TextRange> {
    let primaries =
        assembly.ruling.tests.iter().filter(|test| matches!(test.demand, Demand::Beat(_)));
    primaries.filter_map(|test| of(assembly, test)).collect()
}

pub fn of(assembly: &Assembly, test: &Test) -> Option<TextRange> {
    let range = test.range.as_ref()?;
    let difference = test.contrast.test(test.unit)?.mean;
    let reported = |difference| stats::rounded(test.contrast.reported(difference));
    let each = assembly.observations.texts(test.model).zip(&range.deviations);
    let texts = each.filter_map(|((arm, runs), deviation)| {
        Some(TextEffect {
            arm: arm.to_owned(),
            runs: runs.len(),
            passed: runs.iter().filter(|(_, seen)| seen.is_pass()).count(),
            change: reported((*deviation)?),
        })
    });
    let gain = sign(test.direction) * difference;
    let mut found = TextRange {
        model: assembly.observations.models[test.model].to_owned(),
        metric: assembly.rule.primary[test.demand.to_beat()?].metric.clone(),
        scale: test.contrast.measure.scale,
        direction: test.direction,
        texts: texts.collect(),
        range: [-range.bar, range.bar].map(reported),
        change: reported(difference),
        is_beyond: gain > range.bar,
        sentence: String::new(),
    };
    let place = match gain {
        _ if found.is_beyond => "stands outside",
        _ if gain < -range.bar => "is worse than the whole of",
        _ => "does not stand outside",
    };
    let sentence = format!(
        "the skill {place} the range of the {} placebo texts: against their average it changed `{}` by \
         {}, and the luck of wording can reach {}.",
        found.texts.len(),
        found.metric,
        figures::change(found.scale, found.change),
        found.reach_in_words(),
    );
    found.sentence = about(&found.model, assembly.sample.models.len() > 1, &sentence);
    Some(found)
}

impl TextRange {
    /// The end of the range that the skill must pass.
    pub fn bar(&self) -> f64 {
        self.range[usize::from(self.direction == Direction::Increase)]
    }

    pub(super) fn reach_in_words(&self) -> String {
        if self.bar().is_finite() {
            figures::change(self.scale, self.bar())
        } else {
            "any size".into()
        }
    }
}
