//! The labels under which the change's skills and studies will be published.

use std::collections::BTreeSet;

use super::changes::Change;
use super::{Review, Ruling};
use crate::error::Result;
use crate::format::study::StudyName;
use crate::format::versions::Version;
use crate::receipt::standing::{Label, StudyStanding, Survey};
use crate::receipt::verify::{Options, Receipt};

/// A survey of only the skills that the change concerns.
pub struct Labels(Option<Survey>);

impl Review<'_> {
    /// Surveys `receipts` with the other studies of their skills and of the changed ones, on which a
    /// label also depends. `known` are the studies that HEAD has, sorted.
    pub(super) fn labels(
        &self,
        receipts: &[Receipt],
        changes: &[Change],
        known: &[StudyName],
    ) -> Result<Labels> {
        // A broken policy is a fault already, and hides which skills the working tree gates.
        if known.is_empty() || self.collection.policy().is_err() {
            return Ok(Labels(None));
        }
        let mut related = BTreeSet::new();
        for Receipt { attempts, .. } in receipts {
            related.extend(attempts.earlier.iter().chain(&attempts.others).cloned());
        }
        for skill in changes.iter().flat_map(|change| &change.now.skill) {
            let attempts = self.verifier.attempts()?.at(skill, Version::CURRENT);
            related.extend(attempts.into_iter().map(|attempt| attempt.study));
        }
        for receipt in receipts {
            related.remove(&receipt.study);
        }
        let related: Vec<_> =
            related.into_iter().filter(|it| known.binary_search(it).is_ok()).collect();
        let quick = Options::default();
        let mut all = self.verifier.with_options(&quick).receipts_for(self, &related)?;
        all.extend_from_slice(receipts);
        if all.is_empty() {
            return Ok(Labels(None));
        }
        let base = Some(self.base.tip);
        let survey = Survey::of_receipts(self.collection, self.policy, self.history, base, all)?;
        Ok(Labels(Some(survey)))
    }
}

impl Labels {
    pub fn of_study(&self, study: &StudyName) -> Option<&StudyStanding> {
        self.0.as_ref()?.studies.iter().map(AsRef::as_ref).find(|it| it.name() == study)
    }

    /// The survey knows only the working tree's version. Another has the label of the study that lets it in.
    pub fn of_skill(&self, change: &Change, ruling: &Ruling) -> Label {
        let surveyed = self.0.as_ref().and_then(|survey| survey.skill_at(&change.now.path));
        match (surveyed, ruling) {
            (Some(skill), _)
                if skill.gated.as_ref().is_some_and(|it| it.digest == change.now.digest) =>
            {
                skill.label
            }
            (_, Ruling::Admitted { study } | Ruling::Edited { study, .. }) => {
                self.of_study(study).map_or(Label::SelfReported, |study| study.tested_label)
            }
            _ => Label::Untested,
        }
    }
}
