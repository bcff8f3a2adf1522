//! Remarks on where a study stopped, and on what so few runs cannot show.

use super::Remarks;
use crate::base::text::count;
use crate::format::study::rule::Direction;
use crate::format::trial::{OFF, metric};
use crate::format::versions::Version;
use crate::receipt::verdict::assemble::Assembly;
use crate::receipt::verdict::explain::about;
use crate::receipt::verdict::figures;
use crate::receipt::verdict::record::{Comparison, Purpose, Verdict};
use crate::rule::decision::comparisons::as_gain;
use crate::rule::decision::{Decision, State};

pub fn remarks(assembly: &Assembly, verdict: &Verdict) -> Remarks {
    let mut remarks = Remarks::default();
    let (is_early, admits) = (verdict.look.stopped_early, verdict.decision == Decision::Admit);
    match assembly.version {
        Version::V1 if is_early => {
            remarks.caution([under_rule_1(assembly, verdict)]);
            let claims_passes =
                assembly.rule.primary.iter().any(|primary| primary.metric == metric::PASS);
            // Not among the remarks, which stored receipts hold as they were released.
            remarks.cautions.extend((admits && !claims_passes).then(|| WEAK_GUARD.to_owned()));
        }
        Version::V1 => {}
        Version::V2 if admits => {
            let several = assembly.sample.models.len() > 1;
            let against_off =
                verdict.comparisons_for(Purpose::Primary).filter(|found| found.control == OFF);
            let total = assembly.ruling.looks[assembly.ruling.looks.len() - 1].blocks;
            for found in against_off {
                let sentence = |text: String| about(&found.model, several, &text);
                remarks.caution(
                    at_least(found).filter(|_| found.at_blocks < Some(total)).map(sentence),
                );
                remarks.note(unseen_blowups(found).map(sentence));
            }
        }
        Version::V2 => remarks.note(is_early.then(|| {
            "An early rejection has wide intervals. To measure a small effect, or to rule one out, \
             register a study with `looks: 1`."
                .to_owned()
        })),
    }
    remarks
}

const WEAK_GUARD: &str = "An early look of rule 1 can miss a loss of accuracy: with three looks, it admits \
    a skill that falls from 100% to 85% about 31% of the time. A `version: 2` claim has a stricter guard.";

fn under_rule_1(assembly: &Assembly, verdict: &Verdict) -> String {
    let (look, saved) = (&verdict.look, count(verdict.runs.planned - verdict.runs.due, "run"));
    let futile = assembly.ruling.tests.iter().find(|test| test.state == State::Futile);
    let why = match futile.map(|test| assembly.deciding(test)) {
        Some(futile) => {
            format!("for futility: `{}` showed no gain over `{}`", futile.metric, futile.control)
        }
        None => "because the whole rule already held".to_owned(),
    };
    format!(
        "The study stopped at look {} of {}, after trial {}, {why}. That saved {saved}. An estimate \
         that stops a study tends to be too extreme.",
        look.number, look.of, look.trial
    )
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
