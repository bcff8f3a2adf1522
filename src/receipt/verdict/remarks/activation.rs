//! Telling a skill that was not loaded from one that does not help.

use crate::format::study::Lock;
use crate::format::study::terms::Delivery;
use crate::format::trial::{OFF, Role};
use crate::receipt::verdict::figures;
use crate::receipt::verdict::record::{Activation, ArmResult, Comparison, Verdict};
use crate::rule::decision::Decision;
use crate::rule::decision::comparisons::{SLACK, as_gain};
use crate::rule::figures::about;

pub fn remarks(lock: &Lock, verdict: &Verdict) -> Vec<String> {
    let several = lock.terms.agent.models.len() > 1;
    let remark = |arm: &ArmResult| Some(about(&arm.model, several, &remark(lock, verdict, arm)?));
    verdict.arms.iter().filter(|arm| arm.role == Role::On).filter_map(remark).collect()
}

fn remark(lock: &Lock, verdict: &Verdict, on: &ArmResult) -> Option<String> {
    if lock.terms.delivery == Delivery::Rules || on.runs == 0 {
        return None;
    }
    let is_rejected = verdict.decision == Decision::Reject;
    let forced = forced_effect(lock, verdict, &on.model);
    let Some(Activation { loaded, of }) = on.activation else {
        let reading = forced.map(|forced| {
            format!(
                " Told to use it, the agent changed `{}` by {}.",
                forced.metric,
                figures::effect(forced)
            )
        });
        return is_rejected.then(|| {
            format!(
                "the logs do not tell whether the skill was loaded.{}",
                reading.unwrap_or_default()
            )
        });
    };
    if loaded == of {
        return is_rejected.then(|| format!("the skill was loaded in {loaded} of {of} runs, so the result is not for want of loading it."));
    }
    if loaded * 2 >= of {
        return is_rejected.then(|| {
            format!(
                "the skill was loaded in {loaded} of {of} runs. The others count too, so the estimate is \
                 only about {} of what the skill does when it is loaded.",
                figures::percent(loaded as f64 / of as f64)
            )
        });
    }
    let reading = match forced {
        Some(forced) => forced_reading(lock, verdict, forced),
        None if lock.terms.delivery == Delivery::Skill => {
            "A comparison arm `forced` would tell \"never loaded\" from \"does not help\"."
                .to_owned()
        }
        None => "The prompt asked for it each time.".to_owned(),
    };
    Some(format!(
        "the skill was seldom loaded: in {loaded} of {of} runs. Every run counts as assigned, so the \
         result says more about the skill's description than about its body. {reading}"
    ))
}

/// The first primary metric, in the arm that is told to use the skill, against `off`.
fn forced_effect<'a>(lock: &Lock, verdict: &'a Verdict, model: &str) -> Option<&'a Comparison> {
    let forced = lock
        .arms
        .iter()
        .find(|arm| arm.role == Role::Comparison && arm.delivery == Some(Delivery::Forced))?;
    let mut comparisons = verdict.comparisons.iter();
    comparisons
        .find(|found| found.model == model && found.arm == forced.name && found.control == OFF)
}

fn forced_reading(lock: &Lock, verdict: &Verdict, forced: &Comparison) -> String {
    let primary = &lock.terms.rule.primary[0];
    let arm = verdict.arms.iter().find(|arm| arm.model == forced.model && arm.arm == forced.arm);
    let ignored = arm.and_then(|arm| arm.activation).is_some_and(|seen| seen.loaded * 2 < seen.of);
    let fits = match as_gain(forced.effect, primary.direction).interval {
        _ if ignored => "it was seldom loaded even then, so its body is still untested",
        Some([worst, _]) if worst > 0.0 => {
            "\"never loaded\" fits, and the description is what to fix"
        }
        Some([_, best]) if best < primary.minimum_effect.size() - SLACK => "\"does not help\" fits",
        _ => "that is too little evidence to tell \"never loaded\" from \"does not help\"",
    };
    format!(
        "Told to use it (`{}`), the agent changed `{}` by {} against no skill: {fits}.",
        forced.arm,
        forced.metric,
        figures::effect(forced)
    )
}
