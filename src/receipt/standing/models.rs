//! Whether an admitted skill still works on each model, as its latest study there shows.

use std::collections::BTreeMap;
use std::fmt;

use serde::Serialize;

use super::{Label, StudyStanding, in_words};
use crate::base::text::keywords;
use crate::format::policy::Policy;
use crate::format::study::rule::{Direction, Primary};
use crate::format::trial::OFF;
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
    /// Whether `model` is only the label of a `command` agent.
    #[serde(skip)]
    is_command: bool,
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
    pub(super) fn latest<'a>(studies: impl Iterator<Item = &'a StudyStanding>) -> Vec<Self> {
        let mut latest = BTreeMap::new();
        let mut claimed: Vec<&Primary> = Vec::new();
        for study in studies.filter(|it| it.tested_label.is_evidence() && !it.is_audit()) {
            let Some((verdict, lock)) = study.results().zip(study.lock()) else { continue };
            if study.admits_on_its_models() {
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
            let is_command = study.has_command_agent();
            for standing in standings {
                let failed_there =
                    |found: &Comparison| found.model == standing.model && found.reason.is_some();
                let is_rejected = study.tested_label == Label::Rejected
                    && verdict.comparisons.iter().any(failed_there);
                let key = (standing.model.clone(), is_command);
                // Too little evidence does not undo what an earlier study showed on that model.
                if standing.state != ModelState::NotShown
                    || is_rejected
                    || !latest.contains_key(&key)
                {
                    latest.insert(key, Self { is_command, ..standing });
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
        Some(Self {
            model: model.to_owned(),
            state,
            study: verdict.study.clone(),
            detail,
            is_command: false,
        })
    }

    /// Whether a study ran on this model.
    pub(super) fn is_of(&self, study: &StudyStanding) -> bool {
        let has_model = study.lock().is_some_and(|it| it.terms.agent.models.contains(&self.model));
        has_model && study.has_command_agent() == self.is_command
    }

    pub fn can_be_retired(&self) -> bool {
        matches!(self.state, ModelState::RuledOut | ModelState::NeedsNoHelp)
    }
}

/// Whether a skill is of no more use on any model that matters: those that the policy names, or else
/// all that it was tested on.
pub(super) fn can_be_retired(standings: &[ModelStanding], policy: &Policy) -> bool {
    let named = &policy.require.models;
    if named.is_empty() {
        return !standings.is_empty() && standings.iter().all(ModelStanding::can_be_retired);
    }
    named.iter().all(|model| standings.iter().any(|it| it.model == *model && it.can_be_retired()))
}

/// A model in words. Anyone can give a shell line any label, so that is never shown as a model.
pub(super) fn name(model: &str, is_command: bool) -> String {
    if is_command { format!("a shell command labelled `{model}`") } else { model.to_owned() }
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
        let model = name(&self.model, self.is_command);
        let detail = &self.detail;
        match self.state {
            ModelState::Works => write!(f, "works on {model}: {detail}"),
            ModelState::NotShown => write!(f, "not shown to work on {model}: {detail}"),
            ModelState::RuledOut => write!(f, "its effect is ruled out on {model}: {detail}"),
            ModelState::NeedsNoHelp => write!(f, "{model} needs no help: {detail}"),
        }
    }
}
