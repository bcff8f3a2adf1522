//! A study as it is published.

use std::collections::HashSet;

use super::{Label, Marks, TaskOwner};
use crate::base::text::count;
use crate::format::policy::{Policy, Refusal};
use crate::format::study::{Lock, StudyName};
use crate::receipt::verdict::Verdict;
use crate::receipt::verify::{Promise, Receipt, Standing};
use crate::rule::decision::{Decision, Reason};

pub struct StudyStanding {
    pub receipt: Receipt,
    pub label: Label,
    /// What it says of the bytes that it tested, whatever has changed since.
    pub tested_label: Label,
    pub tasks: TaskOwner,
    pub marks: Marks,
    /// Why its admission no longer holds, though nothing that it tested has changed.
    pub lapse: Option<Lapse>,
    /// Why the policy refuses its admission.
    pub refusals: Vec<Refusal>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Lapse {
    /// Later studies of the same claim speak against it.
    Overtaken,
    /// Its skill has left the collection.
    Removed,
}

impl StudyStanding {
    /// `published` are the marks on its page, which a shallow clone takes on trust.
    pub(super) fn new(
        receipt: Receipt,
        policy: &Policy,
        tasks: TaskOwner,
        published: Marks,
    ) -> Self {
        let tasks = match &receipt.lock {
            Some(lock) if published.has_merged_tasks => TaskOwner::of(lock, true),
            _ => tasks,
        };
        let marks = Marks {
            fails_verify: published.fails_verify
                || (receipt.standing != Standing::Unfinished && receipt.verdict.is_none()),
            fails_recount: published.fails_recount || receipt.fails_as_attempt.is_some(),
            skill_changed: published.skill_changed
                || receipt.stale.iter().any(|change| change.promise == Promise::Receipt),
            has_merged_tasks: tasks.is_independent(),
            is_removed: published.is_removed,
        };
        let tested_label = match receipt.standing {
            Standing::Withdrawn => Label::Withdrawn,
            _ if marks.fails_verify => Label::Invalid,
            Standing::Unfinished => Label::Unfinished,
            _ if marks.fails_recount => Label::NotShown,
            _ => Label::of_tested_bytes(&receipt, policy, tasks),
        };
        let has_changed = marks.skill_changed || receipt.standing == Standing::Stale;
        let label =
            if has_changed && tested_label.is_evidence() { Label::Stale } else { tested_label };
        let refusals = if receipt.was_admitted() { receipt.refusals(policy) } else { Vec::new() };
        Self { receipt, label, tested_label, tasks, marks, lapse: None, refusals }
    }

    pub(super) fn lapse(&mut self, lapse: Lapse) {
        if self.admits_its_bytes() {
            self.lapse = Some(lapse);
            self.label = Label::Stale;
        }
    }

    /// Whether it would let in a skill with the bytes that it tested.
    pub fn admits_its_bytes(&self) -> bool {
        self.tested_label.lets_in() && self.has_its_tasks() && self.lapse.is_none()
    }

    /// Whether it admitted the skill on its own models, though the policy may name others.
    pub(super) fn admits_on_its_models(&self) -> bool {
        let is_for_models = |refusal: &Refusal| refusal.key == Some("require.models");
        self.tested_label.is_evidence()
            && self.held()
            && !self.is_audit()
            && self.refusals.iter().all(is_for_models)
    }

    /// Whether all that it rests on, apart from its skill, is as it was registered.
    pub fn has_its_tasks(&self) -> bool {
        self.receipt.stale.iter().all(|change| change.promise == Promise::Receipt)
    }

    /// Whether its claim held at its true attempt number, whatever the policy makes of that.
    pub fn held(&self) -> bool {
        self.verdict().is_some_and(|verdict| verdict.decision == Decision::Admit)
            && !self.marks.fails_recount
    }

    pub fn name(&self) -> &StudyName {
        &self.receipt.study
    }

    pub fn lock(&self) -> Option<&Lock> {
        self.receipt.lock.as_ref()
    }

    fn verdict(&self) -> Option<&Verdict> {
        self.receipt.verdict.as_ref().filter(|_| !self.marks.fails_verify)
    }

    /// The numbers, where there are any and they can be trusted.
    pub fn results(&self) -> Option<&Verdict> {
        self.verdict().filter(|verdict| verdict.runs.graded > 0)
    }

    pub fn is_audit(&self) -> bool {
        self.receipt.is_audit()
    }

    /// Whether its agent is a shell line, whose "models" are only what its author calls them.
    pub fn has_command_agent(&self) -> bool {
        self.lock().is_some_and(|lock| lock.terms.agent.kind().is_shell_line())
    }

    /// What it ran on: its models, or else a shell command.
    pub fn ran_on(&self) -> Option<String> {
        let models = &self.lock()?.terms.agent.models;
        Some(if self.has_command_agent() { "a shell command".into() } else { models.join(", ") })
    }

    /// One of its models, in words.
    pub fn model_in_words(&self, model: &str) -> String {
        super::models::name(model, self.has_command_agent())
    }

    /// What a reader of its admission should know of the rule that made it.
    pub fn caution(&self) -> Option<&'static str> {
        let is_admission = self.tested_label.lets_in() || self.tested_label == Label::Upheld;
        self.lock().filter(|_| is_admission)?.version.caution
    }

    /// Why it did not admit the bytes that it tested.
    pub fn reasons(&self) -> Option<String> {
        if self.marks.fails_recount {
            return Some("fails once every earlier attempt is counted".into());
        }
        if let Some(refusal) = self.refusals.first() {
            return Some(match refusal.key {
                Some(key) => format!("its claim held, but does not meet the policy's `{key}`"),
                None => format!("its claim held, but {refusal}"),
            });
        }
        let reasons: Vec<&str> = self.results()?.reasons.iter().copied().map(in_words).collect();
        (!reasons.is_empty()).then(|| reasons.join("; "))
    }

    /// The few words that go under its label.
    pub fn detail(&self) -> Option<String> {
        let earlier = self.reasons().map(|reasons| format!("was not admitted: {reasons}"));
        match self.label {
            Label::Stale => {
                let since = match self.lapse {
                    Some(Lapse::Overtaken) => "a later study overtook it",
                    Some(Lapse::Removed) => "the skill was removed since",
                    None if self.marks.skill_changed => "the skill changed since",
                    None => "its tasks changed since",
                };
                Some(format!("{}; {since}", earlier.as_deref().unwrap_or("its claim held")))
            }
            Label::Withdrawn => earlier,
            Label::Unfinished => Some(self.results().map_or("no results yet".into(), |verdict| {
                format!("{} of {} so far", verdict.runs.graded, count(verdict.runs.planned, "run"))
            })),
            Label::Invalid => Some("fails `sugarpill verify`".into()),
            label if label.lets_in() && self.receipt.edited.is_some() => {
                Some("edited since".into())
            }
            _ => self.reasons(),
        }
    }
}

/// Gives an update no better label than the full study that beat the placebos for it could have.
pub(super) fn cap_updates(studies: &mut [StudyStanding], policy: &Policy) {
    let signed = studies.iter().filter(|it| it.receipt.signatures.are_all_by(&policy.runners));
    let signed: HashSet<StudyName> = signed.map(|study| study.name().clone()).collect();
    for study in studies {
        let update = study.lock().and_then(|lock| lock.update.as_ref());
        if update.is_some_and(|update| !signed.contains(&update.full)) {
            for label in [&mut study.label, &mut study.tested_label] {
                if label.lets_in() {
                    *label = Label::SelfReported;
                }
            }
        }
    }
}

pub fn in_words(reason: Reason) -> &'static str {
    match reason {
        Reason::HoldoutText => "hidden tests seen",
        Reason::Harm => "makes things worse",
        Reason::AccuracyDrop => "costs accuracy",
        Reason::Regression => "worse than the previous version",
        Reason::Ceiling => "no room to improve",
        Reason::PlaceboExplains => "a placebo explains it",
        Reason::UnevenVoids => "rests on second tries",
        Reason::PlaceboNotLoaded => "a placebo was not loaded",
        Reason::Blowups => "too many blowups",
        Reason::WithinWording => "within the luck of wording",
        Reason::Futile => "stopped as unlikely to be admitted",
        Reason::BelowMinimum => "effect too small",
        Reason::NoEffect => "no effect",
        Reason::Underpowered => "too little evidence",
    }
}
