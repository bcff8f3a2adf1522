//! Remarks on where a study stopped, and on what so few runs cannot show.

use super::Remarks;
use crate::base::text::count;
use crate::format::study::rule::Direction;
use crate::format::trial::OFF;
use crate::receipt::verdict::assemble::Assembly;
use crate::receipt::verdict::figures;
use crate::receipt::verdict::record::{Comparison, Purpose, Verdict};
use crate::rule::decision::Decision;
use crate::rule::decision::comparisons::as_gain;
use crate::rule::figures::about;

pub fn remarks(assembly: &Assembly, verdict: &Verdict) -> Remarks {
    let mut remarks = Remarks::default();
    if verdict.decision != Decision::Admit {
        remarks.note(verdict.look.stopped_early.then(|| {
            "An early rejection has wide intervals. To measure a small effect, or to rule one out, \
             register a study with `looks: 1`."
                .to_owned()
        }));
        return remarks;
    }
    let several = assembly.sample.models.len() > 1;
    let most_blocks = assembly.ruling.looks[assembly.ruling.looks.len() - 1].blocks;
    for found in verdict.comparisons_for(Purpose::Primary).filter(|found| found.control == OFF) {
        let sentence = |text: String| about(&found.model, several, &text);
        let is_early = found.at_blocks.unwrap_or(verdict.look.blocks) < most_blocks;
        remarks.caution(at_least(found).filter(|_| is_early).map(sentence));
        remarks.note(unseen_blowups(found).map(sentence));
    }
    remarks
}

fn at_least(found: &Comparison) -> Option<String> {
    let direction = found.direction?;
    let [worst, _] = as_gain(found.effect, direction).interval?;
    Some(format!(
        "the comparison stopped early: the estimate may be too high. Against no skill, `{}` {} by at least {}.",
        found.metric,
        if direction == Direction::Increase { "rose" } else { "fell" },
        figures::size(found.scale, worst),
    ))
}

/// By the rule of three: n runs without an event rule out only a rate above 3/n.
fn unseen_blowups(found: &Comparison) -> Option<String> {
    let ([0, _], runs) = (found.blowups?, found.blocks.total()) else { return None };
    Some(format!(
        "{} with the skill had no blowup in `{}`, which rules out only a rate of blowups above {}.",
        count(runs, "run"),
        found.metric,
        figures::percent(3.0 / runs as f64),
    ))
}
