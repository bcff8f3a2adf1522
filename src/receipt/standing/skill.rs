//! A skill as it is published, and the one function that gives it its label.

use std::sync::Arc;

use super::lineage::Lineage;
use super::models::{self, ModelStanding, ModelState};
use super::{Label, Lapse, StudyStanding};
use crate::base::files::Digest;
use crate::base::text::{self, count, keywords};
use crate::format::policy::{Exemption, Mode, Policy};
use crate::format::skill::edit::Edit;
use crate::history::gated_skills::GatedSkill;

const MAX_SLUG_BYTES: usize = 60;

keywords! {
    /// The detail of a label that tells a maintainer what to do. The most urgent comes first.
    pub enum SkillState {
        /// The skill cannot be read, or its study fails `verify`.
        Invalid = "invalid",
        /// It was admitted, and is now of no use on any model that matters.
        Retire = "retire",
        /// It was tested as it is, and nothing admits it.
        Rejected = "rejected",
        /// The policy demands a receipt, and no study has tested these bytes.
        NoReceipt = "no_receipt",
        Stale = "stale",
        /// Its receipts leave out a model that the policy names.
        OtherModels = "other_models",
        /// It is of no use on some model, and may still be needed on another.
        RetireOnModel = "retire_on_model",
        /// It is admitted, and a study on another model did not show that it works there.
        NotShown = "not_shown",
        Unfinished = "unfinished",
        Waived = "waived",
        Untested = "untested",
        /// Admitted, and edited since within the policy's `minor_edits`.
        Edited = "edited",
        /// Admitted, and not yet in the collection.
        Ready = "ready",
        Admitted = "admitted",
    }
}

pub struct SkillStanding {
    /// Its path below `skills/` or from the top of the repository, or else the name that was studied.
    pub name: String,
    pub is_audit: bool,
    /// `None` for a skill that was studied, and is not in the collection.
    pub gated: Option<GatedSkill>,
    pub is_removed: bool,
    pub label: Label,
    pub state: SkillState,
    /// The few words that go under the label. They may be none.
    pub detail: String,
    /// The study that gives the label.
    pub study: Option<Arc<StudyStanding>>,
    /// The studies of any version of it, oldest first.
    pub studies: Vec<Arc<StudyStanding>>,
    /// Those that speak of it as it is now.
    pub current: Vec<Arc<StudyStanding>>,
    /// The minor edit that it has had since `study`.
    pub edit: Option<Edit>,
    /// Where it stands on each model, once it has been admitted as it is.
    pub models: Vec<ModelStanding>,
    /// The reason for which the policy lets it in without a receipt.
    pub waiver: Option<String>,
}

/// A label with its details, and the study that gives it.
struct Grounds<'a> {
    label: Label,
    state: SkillState,
    study: Option<&'a Arc<StudyStanding>>,
    detail: String,
}

impl<'a> Grounds<'a> {
    fn of(study: &'a Arc<StudyStanding>, label: Label, state: SkillState) -> Self {
        Self { label, state, study: Some(study), detail: study.detail().unwrap_or_default() }
    }
}

impl SkillStanding {
    pub(super) fn new(lineage: Lineage, studies: &[Arc<StudyStanding>], policy: &Policy) -> Self {
        let study = |place: &usize| Arc::clone(&studies[*place]);
        let current: Vec<_> = lineage.current.iter().map(study).collect();
        let mut skill = Self {
            name: lineage.name,
            is_audit: lineage.is_audit,
            gated: lineage.gated,
            is_removed: lineage.is_removed,
            label: Label::Untested,
            state: SkillState::Untested,
            detail: String::new(),
            study: None,
            studies: lineage.all.iter().map(study).collect(),
            models: ModelStanding::latest(current.iter().map(Arc::as_ref)),
            current,
            edit: None,
            waiver: None,
        };
        let Grounds { label, state, study, detail } = skill.grounds(policy);
        let study = study.cloned();
        let tested = study.as_ref().and_then(|study| study.lock()).map(|it| it.skill.identity);
        let edit =
            lineage.edits.into_iter().find(|(before, _)| Some(*before) == tested).map(|it| it.1);
        if let Some(Exemption::Waived(waiver)) = skill.exemption(policy) {
            skill.waiver = (!label.lets_in()).then(|| waiver.reason.clone());
        }
        let details = [
            Some(detail).filter(|detail| !detail.is_empty()),
            edit.as_ref().map(|edit| format!("{} changed since", count(edit.words, "word"))),
            skill.waiver.as_ref().map(|reason| format!("waived: {reason}")),
            (skill.is_removed && label != Label::Stale).then(|| "removed".to_owned()),
        ];
        let detail = details.into_iter().flatten().collect::<Vec<_>>().join("; ");
        let state = match state {
            SkillState::Admitted if skill.gated.is_none() => SkillState::Ready,
            SkillState::Admitted if edit.is_some() => SkillState::Edited,
            state => state,
        };
        Self { label, state, study, detail, edit, ..skill }
    }

    /// Gives the skill its label. The first of these that applies decides.
    fn grounds(&self, policy: &Policy) -> Grounds<'_> {
        let latest = |label| self.current.iter().rfind(|study| study.tested_label == label);
        let plain = |label, state| latest(label).map(|study| Grounds::of(study, label, state));
        self.admission()
            .or_else(|| self.lapsed_admission(policy))
            .or_else(|| plain(Label::Unfinished, SkillState::Unfinished))
            .or_else(|| self.admission_on_other_models(policy))
            .or_else(|| plain(Label::Invalid, SkillState::Invalid))
            .or_else(|| self.stale_admission())
            .or_else(|| self.other_verdict())
            .unwrap_or_else(|| self.without_verdict(policy))
    }

    /// The admission with the best label, and of those the latest.
    fn admission(&self) -> Option<Grounds<'_>> {
        let admissions = self.current.iter().rev().filter(|study| study.admits_its_bytes());
        let study = admissions.min_by_key(|study| study.tested_label)?;
        let doubts: Vec<&ModelStanding> =
            self.models.iter().filter(|model| model.state != ModelState::Works).collect();
        let state = match doubts.as_slice() {
            [] => SkillState::Admitted,
            _ if doubts.iter().any(|model| model.can_be_retired()) => SkillState::RetireOnModel,
            _ => SkillState::NotShown,
        };
        let elsewhere =
            self.models.iter().filter(|it| it.state == ModelState::Works && !it.is_of(study));
        let others = doubts.iter().copied().chain(elsewhere);
        let detail = others.map(ToString::to_string).collect::<Vec<_>>().join(". ");
        Some(Grounds { label: study.tested_label, state, study: Some(study), detail })
    }

    /// An admission whose skill was removed, or that a later study overtook. That study then decides.
    fn lapsed_admission(&self, policy: &Policy) -> Option<Grounds<'_>> {
        let lapsed = self.current.iter().rfind(|study| study.lapse.is_some());
        if let Some(removed) = lapsed.filter(|study| study.lapse == Some(Lapse::Removed)) {
            return Some(Grounds::of(removed, Label::Stale, SkillState::Stale));
        }
        let against = self.models.iter().filter(|model| model.state != ModelState::Works);
        let model = against.min_by_key(|model| !model.can_be_retired())?;
        let study = self.current.iter().find(|study| study.name().as_str() == model.study)?;
        let grounds = Grounds::of(study, study.tested_label, SkillState::Rejected);
        if !models::can_be_retired(&self.models, policy) {
            return lapsed.and(Some(grounds));
        }
        let detail = format!("can be retired: {model}");
        Some(Grounds { state: SkillState::Retire, detail, ..grounds })
    }

    fn admission_on_other_models(&self, policy: &Policy) -> Option<Grounds<'_>> {
        let lacks_a_model = |study: &StudyStanding| {
            let models = study.lock().map(|lock| &lock.terms.agent.models);
            models.is_some_and(|models| !policy.require.missing_models(models).is_empty())
        };
        let study = self.current.iter().rfind(|study| study.label.is_evidence())?;
        (study.held() && !self.is_audit && lacks_a_model(study))
            .then(|| Grounds::of(study, Label::NotShown, SkillState::OtherModels))
    }

    /// An admission whose tasks have changed, unless the skill was rejected since.
    fn stale_admission(&self) -> Option<Grounds<'_>> {
        let mut decided = self.current.iter();
        let study = decided.rfind(|it| it.held() || it.tested_label == Label::Rejected)?;
        (study.held() && !study.has_its_tasks())
            .then(|| Grounds::of(study, Label::Stale, SkillState::Stale))
    }

    /// The last verdict that is no admission. One that leaves the claim open undoes no rejection.
    fn other_verdict(&self) -> Option<Grounds<'_>> {
        let mut decided = self.current.iter().filter(|study| study.tested_label.is_evidence());
        let settled = decided.clone().rfind(|study| study.tested_label != Label::NotShown);
        let study = settled.or_else(|| decided.next_back())?;
        let detail = study.reasons().unwrap_or_default();
        Some(Grounds { detail, ..Grounds::of(study, study.tested_label, SkillState::Rejected) })
    }

    fn without_verdict(&self, policy: &Policy) -> Grounds<'_> {
        let untested = |state, detail: &str| Grounds {
            label: Label::Untested,
            state,
            study: None,
            detail: detail.to_owned(),
        };
        let exemption = self.exemption(policy);
        if let Some(Exemption::Waived(_)) = exemption {
            return untested(SkillState::Waived, "");
        }
        let may_stay = exemption.is_some() || policy.mode != Mode::All;
        let state = if may_stay { SkillState::Untested } else { SkillState::NoReceipt };
        if let Some(gated) = self.gated.as_ref().filter(|_| !may_stay)
            && let Err(error) = &gated.skill
        {
            let why = gated.unreadable.first().map_or(&error.message, |(_, why)| why);
            return Grounds { label: Label::Invalid, ..untested(SkillState::Invalid, why) };
        }
        let changed =
            self.studies.iter().rfind(|it| it.marks.skill_changed && it.label == Label::Stale);
        if let Some(study) = changed {
            let state = if study.held() { SkillState::Stale } else { state };
            return Grounds::of(study, Label::Stale, state);
        }
        match self.current.last() {
            Some(withdrawn) => {
                let reasons =
                    withdrawn.detail().map(|it| format!(", and {it}")).unwrap_or_default();
                untested(state, &format!("its study was withdrawn{reasons}"))
            }
            None => untested(state, "no study has tested these bytes"),
        }
    }

    fn exemption<'p>(&self, policy: &'p Policy) -> Option<Exemption<'p>> {
        let gated = self.gated.as_ref()?;
        policy.exemption(&gated.name, gated.digest)
    }

    /// The study whose numbers may stand beside the label.
    pub fn evidence(&self) -> Option<&StudyStanding> {
        self.study.as_deref().filter(|study| self.label.is_evidence() && study.has_its_tasks())
    }

    /// Whether a study tested another version than the present one.
    pub fn has_changed_since(&self, study: &StudyStanding) -> bool {
        self.current.iter().all(|current| current.name() != study.name())
    }

    /// The last study that admits a version which the collection does not have yet.
    pub fn waiting(&self) -> Option<&StudyStanding> {
        let last = match self.gated {
            None => self.study.as_ref(),
            Some(_) => self.studies.iter().rfind(|study| study.held()),
        }?;
        let is_absent = self.gated.is_none() || self.has_changed_since(last);
        (last.label.lets_in() && is_absent).then_some(last)
    }

    /// A file name for it, which no other skill has and which does not change as others come and go.
    pub fn slug(&self) -> String {
        let key = format!("{}{}", if self.is_audit { "audit: " } else { "" }, self.name);
        let slug = text::slug(&key);
        if slug == key && slug.len() <= MAX_SLUG_BYTES {
            return slug;
        }
        format!("{}_{}", &slug[..slug.len().min(MAX_SLUG_BYTES)], &Digest::of(key).short()[..6])
    }
}
