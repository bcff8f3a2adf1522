//! The one word by which a study, and through it a skill, is published.

use super::TaskOwner;
use crate::base::text::keywords;
use crate::format::policy::Policy;
use crate::receipt::verdict::{Comparison, Verdict};
use crate::receipt::verify::{Receipt, Standing};
use crate::rule::decision::{Decision, Reason};

keywords! {
    /// What the evidence says, in the order in which skills and studies are listed.
    pub enum Label {
        /// The claim held on the collection's tasks, or on ones drafted from the description alone,
        /// and a listed runner signed every run.
        Admitted = "admitted",
        /// The same, on its author's tasks or on ones drafted from its text.
        Followed = "followed",
        /// Either of those, on runs that no listed runner signed.
        SelfReported = "self_reported",
        /// The claim held in an audit of someone else's skill, which admits nothing.
        Upheld = "upheld",
        /// The runs speak against the claim.
        Rejected = "rejected",
        /// They leave it open, or the policy refuses the study.
        NotShown = "not_shown",
        /// The skill or a task has changed since.
        Stale = "stale",
        Unfinished = "unfinished",
        /// Only of a skill.
        Untested = "untested",
        /// Only of a study.
        Withdrawn = "withdrawn",
        Invalid = "invalid",
    }
}

impl Label {
    /// Labels one receipt under a policy.
    pub fn of(receipt: &Receipt, policy: &Policy, tasks: TaskOwner) -> Self {
        match receipt.standing {
            Standing::Withdrawn => Self::Withdrawn,
            Standing::Invalid => Self::Invalid,
            Standing::Unfinished => Self::Unfinished,
            Standing::Stale => Self::Stale,
            Standing::Valid => Self::of_tested_bytes(receipt, policy, tasks),
        }
    }

    /// What a finished study says of the bytes that it tested, whatever has changed since.
    pub fn of_tested_bytes(receipt: &Receipt, policy: &Policy, tasks: TaskOwner) -> Self {
        let Some(verdict) = &receipt.verdict else { return Self::Invalid };
        match verdict.decision {
            Decision::Incomplete => Self::Unfinished,
            Decision::Reject => Self::of_rejection(verdict),
            Decision::Admit if receipt.fails_as_attempt.is_some() => Self::NotShown,
            Decision::Admit if receipt.is_audit() => Self::Upheld,
            Decision::Admit if !receipt.refusals(policy).is_empty() => Self::NotShown,
            Decision::Admit if !receipt.signatures.are_all_by(&policy.runners) => {
                Self::SelfReported
            }
            Decision::Admit if tasks.is_independent() => Self::Admitted,
            Decision::Admit => Self::Followed,
        }
    }

    /// Tells a verdict that speaks against the claim from one that leaves it open.
    pub fn of_rejection(verdict: &Verdict) -> Self {
        let is_certain_drop = |found: &Comparison| {
            found.reason == Some(Reason::AccuracyDrop)
                && found.effect.interval.is_some_and(|[_, high]| high < 0.0)
        };
        let speaks_against = |reason: &Reason| match reason {
            Reason::Harm
            | Reason::NoEffect
            | Reason::BelowMinimum
            | Reason::PlaceboExplains
            | Reason::Regression => true,
            Reason::AccuracyDrop => verdict.comparisons.iter().any(is_certain_drop),
            _ => false,
        };
        if verdict.reasons.iter().any(speaks_against) { Self::Rejected } else { Self::NotShown }
    }

    /// Whether the gate takes it, unless the policy's `runners` demand signatures.
    pub fn lets_in(self) -> bool {
        matches!(self, Self::Admitted | Self::Followed | Self::SelfReported)
    }

    /// Whether it is a finished study's verdict, whose numbers speak of the skill.
    pub fn is_evidence(self) -> bool {
        self.lets_in() || matches!(self, Self::Upheld | Self::Rejected | Self::NotShown)
    }

    /// The label as people read it. JSON has `as_str`.
    pub fn words(self) -> &'static str {
        match self {
            Self::SelfReported => "self-reported",
            Self::NotShown => "not shown",
            _ => self.as_str(),
        }
    }
}
