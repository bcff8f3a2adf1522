//! Whether an admitted skill still works on each model, as its latest study there shows.

use std::collections::BTreeMap;
use std::fmt;

use serde::Serialize;

use crate::base::text::keywords;
use crate::format::study::Lock;
use crate::format::study::rule::{Direction, Primary};
use crate::format::trial::OFF;
use crate::receipt::survey::{SurveyedStudy, in_words};
use crate::receipt::verdict::{Comparison, Purpose, Verdict, figures};
use crate::rule::decision::{Decision, Reason};

keywords! {
    pub enum ModelState {
        Works = "works",
        /// The study did not admit the skill, and did not rule out its effect either.
        NotShown = "not_shown",
        /// The whole interval against no skill lies below the minimum effect.
        RuledOut = "ruled_out",
        /// The model does so well without the skill that the minimum effect has no room.
        NeedsNoHelp = "needs_no_help",
    }
}

#[derive(Clone, Debug, Serialize)]
pub struct ModelStanding {
    pub model: String,
    pub state: ModelState,
    pub study: String,
    /// The figures or the reason behind the state.
    pub detail: String,
}

impl ModelStanding {
    /// What one finished study shows on each of its models.
    pub fn all(verdict: &Verdict) -> Vec<Self> {
        verdict
            .models()
            .into_iter()
            .filter_map(|model| Self::of(verdict, model, |_| true))
            .collect()
    }

    /// The latest standing on each model. `studies` are those of one version of a skill, oldest first.
    /// A rejection counts only after an admission, and only if it tested a metric of the admitted claim.
    pub(super) fn latest(studies: &[(&SurveyedStudy, &Lock)]) -> Vec<Self> {
        let (mut latest, mut claimed) = (BTreeMap::new(), Vec::<&Primary>::new());
        for (SurveyedStudy { receipt, .. }, lock) in studies {
            let Some(verdict) = &receipt.verdict else { continue };
            if receipt.was_admitted() {
                claimed.extend(&lock.terms.rule.primary);
            } else if verdict.decision != Decision::Reject {
                continue;
            }
            let is_claimed = |found: &Comparison| {
                let is_same = |it: &&Primary| {
                    it.metric == found.metric && Some(it.direction) == found.direction
                };
                // To rule out a larger effect than was admitted says nothing against the admission.
                claimed.iter().any(|it| {
                    is_same(it)
                        && found
                            .minimum_effect
                            .is_some_and(|least| least.size() <= it.minimum_effect.size())
                })
            };
            let standings = verdict
                .models()
                .into_iter()
                .filter_map(|model| Self::of(verdict, model, is_claimed));
            for standing in standings {
                // Too little evidence does not undo what an earlier study showed on that model.
                if standing.state != ModelState::NotShown || !latest.contains_key(&standing.model) {
                    latest.insert(standing.model.clone(), standing);
                }
            }
        }
        latest.into_values().collect()
    }

    fn of(verdict: &Verdict, model: &str, counts: impl Fn(&Comparison) -> bool) -> Option<Self> {
        let against_off: Vec<&Comparison> = (verdict.comparisons_for(Purpose::Primary))
            .filter(|found| found.model == model && found.control == OFF && counts(found))
            .collect();
        let effect = |found: &Comparison| {
            format!("`{}` changed by {}", found.metric, figures::effect(found))
        };
        let first = against_off.first()?;
        let at_ceiling = against_off.iter().find(|found| found.reason == Some(Reason::Ceiling));
        let (state, detail) =
            match (verdict.decision, at_ceiling, against_off.iter().find(|found| rules_out(found)))
            {
                (Decision::Incomplete, ..) => return None,
                (Decision::Admit, ..) => (ModelState::Works, effect(first)),
                _ if verdict.reasons.contains(&Reason::HoldoutText) => {
                    (ModelState::NotShown, in_words(Reason::HoldoutText).into())
                }
                (_, Some(found), _) => {
                    let mean = figures::value(&found.metric, found.scale, found.control_mean?);
                    (
                        ModelState::NeedsNoHelp,
                        format!("`{}` is {mean} without the skill", found.metric),
                    )
                }
                (_, _, Some(found)) => (ModelState::RuledOut, effect(found)),
                _ => {
                    let reasons: Vec<&str> =
                        verdict.reasons.iter().copied().map(in_words).collect();
                    (ModelState::NotShown, format!("{}; {}", reasons.join("; "), effect(first)))
                }
            };
        Some(Self { model: model.to_owned(), state, study: verdict.study.clone(), detail })
    }

    pub fn can_be_retired(&self) -> bool {
        matches!(self.state, ModelState::RuledOut | ModelState::NeedsNoHelp)
    }
}

/// Whether even the better end of the interval falls short of the minimum effect.
fn rules_out(found: &Comparison) -> bool {
    let Some(([low, high], minimum)) = found.effect.interval.zip(found.minimum_effect) else {
        return false;
    };
    (if found.direction == Some(Direction::Decrease) { -low } else { high }) < minimum.size()
}

impl fmt::Display for ModelStanding {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let Self { model, detail, .. } = self;
        match self.state {
            ModelState::Works => write!(f, "works on {model}: {detail}"),
            ModelState::NotShown => write!(f, "not shown to work on {model}: {detail}"),
            ModelState::RuledOut => write!(f, "its effect is ruled out on {model}: {detail}"),
            ModelState::NeedsNoHelp => write!(f, "{model} needs no help: {detail}"),
        }
    }
}
