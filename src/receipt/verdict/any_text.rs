//! How much of the skill's gain any text of its length would have brought.

use std::collections::BTreeSet;

use super::assemble::Assembly;
use super::figures;
use super::record::{AnyText, Comparison, Verdict, Wording};
use crate::format::study::Lock;
use crate::format::trial::{MATCHED, Role};
use crate::rule::decision::Decision;
use crate::rule::decision::comparisons::{ModelLook, SLACK, as_gain};
use crate::rule::decision::observation::Slot;
use crate::rule::figures::about;
use crate::rule::stats;

/// Adds the share of each gain that the placebo got too, and the figures of a stored study's wordings.
pub fn add(assembly: &Assembly, lock: &Lock, verdict: &mut Verdict) {
    let Some(matched) = assembly.observations.arm(MATCHED) else { return };
    let dealt: Vec<_> =
        assembly.observations.tasks.iter().map(|task| lock.wording(MATCHED, task)).collect();
    let wordings = BTreeSet::from_iter(dealt.iter().flatten());
    let arms = [matched, assembly.sample.arm(Role::Off)];
    for model in assembly.models() {
        for column in 0..assembly.rule.primary.len() {
            verdict.wordings.extend(wordings.iter().filter_map(|&&wording| {
                let has_it = |slot: Slot| dealt[slot.task()] == Some(wording);
                Some(Wording { wording, comparison: assembly.aside(&model, arms, column, has_it)? })
            }));
            if let Some((found, sentence)) = share(assembly, &model, matched, column)
                && verdict.decision != Decision::Incomplete
            {
                // After a leak no gain can be trusted, so none is put into words.
                if !assembly.ruling.has_leak {
                    let several = assembly.sample.models.len() > 1;
                    verdict.explanations.push(about(&found.model, several, &sentence));
                }
                verdict.any_text.push(found);
            }
        }
    }
}

/// `None` unless the skill's estimate against `off` reaches the minimum, since there is no gain to share.
fn share(
    assembly: &Assembly,
    model: &ModelLook,
    matched: usize,
    column: usize,
) -> Option<(AnyText, String)> {
    let on = assembly.sample.arm(Role::On);
    let off = assembly.sample.arm(Role::Off);
    let primary = &assembly.rule.primary[column];
    let shared = |slot: Slot| slot.place < model.due[matched];
    let [skill, placebo] =
        [on, matched].map(|arm| assembly.aside(model, [arm, off], column, shared));
    let skill = skill?;
    let placebo = placebo?;
    let gain = |found: &Comparison| {
        as_gain(found.effect, primary.direction).estimate.filter(|gain| gain.is_finite())
    };
    let whole = gain(&skill).filter(|gain| *gain >= primary.minimum_effect.size() - SLACK)?;
    let share = stats::rounded(gain(&placebo)? / whole);
    let part = match share {
        ..0.01 => "none".to_owned(),
        0.99.. => "all".to_owned(),
        _ => format!("about {}", figures::percent(share)),
    };
    let name =
        if assembly.sample.is_pool(matched) { "average placebo text" } else { "`matched` placebo" };
    let sentence = format!(
        "any text of this length would have brought {part} of the gain: against no skill, the \
         {name} changed `{}` by {}, and the skill by {}.",
        primary.metric,
        figures::effect(&placebo),
        figures::estimate(skill.scale, &skill.effect),
    );
    Some((AnyText { model: skill.model, metric: skill.metric, share }, sentence))
}
