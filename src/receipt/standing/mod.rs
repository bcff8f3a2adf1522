//! Where each study and each skill stands.
//!
//! The README, the badges, the site, `status` and the gate all show one [`Survey`], so they agree.

mod label;
mod lineage;
mod marks;
mod models;
mod next;
mod removals;
mod skill;
mod study;
mod tasks;
mod verification;

pub use label::Label;
pub use marks::Marks;
pub use models::{ModelStanding, ModelState};
pub use next::NextSteps;
pub use skill::{SkillStanding, SkillState};
pub use study::{Lapse, StudyStanding, in_words};
pub use tasks::{TaskOwner, TaskOwners};
pub use verification::Verification;

use std::collections::{BTreeMap, HashSet};
use std::sync::Arc;

use self::lineage::Lineage;
use self::removals::Removals;
use crate::base::text;
use crate::error::Result;
use crate::format::collection::Collection;
use crate::format::policy::Policy;
use crate::format::study::{Lock, StudyName};
use crate::history::order::{Commit, History};
use crate::receipt::verify::{Options, Receipt, Verifier};

/// Where a collection usually keeps its plugins.
const PLUGINS: &str = "plugins";

/// Every study and every skill of a collection, each with its label.
pub struct Survey {
    /// Oldest first, as far as this clone's history tells.
    pub studies: Vec<Arc<StudyStanding>>,
    /// Each skill that is in the collection or was studied, by name.
    pub skills: Vec<SkillStanding>,
    /// The history is cut off, so what only it can show was taken from the receipt pages.
    pub is_shallow: bool,
}

impl Survey {
    /// Verifies every study, and labels it under the collection's policy.
    pub fn of(collection: &Collection) -> Result<Self> {
        let repo = collection.repo()?;
        let history = History::read(repo)?;
        let options = Options::default();
        let verifier = Verifier::new(collection, &history, &options);
        let is_shallow = repo.git.is_shallow();
        let published = if is_shallow { Marks::of_pages(collection)? } else { BTreeMap::new() };
        let mut names = verifier.studies()?;
        // A deleted study leaves no other trace in a shallow clone.
        let unsound = published.iter().filter(|(_, marks)| marks.fails_verify);
        names.extend(unsound.map(|(name, _)| name.clone()));
        names.sort();
        names.dedup();
        let policy = collection.policy()?;
        let receipts = verifier.receipts(&names)?;
        let survey = Self::label(collection, policy, &history, None, receipts, &published)?;
        Ok(Self { is_shallow, ..survey })
    }

    /// Labels verified receipts as they will be published once HEAD is merged into `base`.
    pub fn of_receipts(
        collection: &Collection,
        policy: &Policy,
        history: &History,
        base: Option<Commit>,
        receipts: Vec<Receipt>,
    ) -> Result<Self> {
        Self::label(collection, policy, history, base, receipts, &BTreeMap::new())
    }

    fn label(
        collection: &Collection,
        policy: &Policy,
        history: &History,
        base: Option<Commit>,
        receipts: Vec<Receipt>,
        published: &BTreeMap<StudyName, Marks>,
    ) -> Result<Self> {
        let repo = collection.repo()?;
        let mut owners = TaskOwners::new(repo, history, base, &receipts)?;
        let mut studies = Vec::new();
        for receipt in receipts {
            let marks = published.get(&receipt.study).copied().unwrap_or_default();
            let tasks = owners.of(&receipt)?;
            studies.push(StudyStanding::new(receipt, policy, tasks, marks));
        }
        // In a shallow clone all share one commit, so the attempt and the name decide.
        studies.sort_by_cached_key(|study| {
            let registered = study.receipt.commits.registered;
            let attempt = study.lock().map_or(0, |lock| lock.attempt);
            (registered.is_none(), registered, attempt, text::natural(study.name().as_str()))
        });
        study::cap_updates(&mut studies, policy);

        let mut lineages = lineage::trace(collection, policy, &studies)?;
        let mut removals = Removals::new(repo, history, policy)?;
        for lineage in &mut lineages {
            if let Some(last) = lineage.all.last().filter(|_| lineage.gated.is_none()) {
                lineage.is_removed = removals.was_removed(&studies[*last])?;
            }
            mark_lapses(lineage, policy, &mut studies);
        }
        let studies: Vec<Arc<StudyStanding>> = studies.into_iter().map(Arc::new).collect();
        let mut skills: Vec<SkillStanding> =
            lineages.into_iter().map(|it| SkillStanding::new(it, &studies, policy)).collect();
        skills.sort_by_cached_key(|skill| (text::natural(&skill.name), skill.is_audit));
        Ok(Self { studies, skills, is_shallow: false })
    }

    /// The gated skill at a path from the top of the repository.
    pub fn skill_at(&self, path: &str) -> Option<&SkillStanding> {
        self.skills.iter().find(|skill| skill.gated.as_ref().is_some_and(|it| it.path == path))
    }

    /// The studies that speak of the collection's own skills: no audit, and none that is withdrawn.
    pub fn oldest_first(&self) -> Vec<(&StudyStanding, &Lock)> {
        let own = self.studies.iter().filter(|it| !it.is_audit() && it.label != Label::Withdrawn);
        own.filter_map(|study| Some((&**study, study.lock()?))).collect()
    }

    /// Each study once, with its skill. Copies of one skill share their studies.
    pub fn by_study(&self) -> Vec<(&StudyStanding, &SkillStanding)> {
        let mut seen = HashSet::new();
        let pairs = (self.skills.iter())
            .flat_map(|skill| skill.studies.iter().map(move |study| (&**study, skill)));
        pairs.filter(|(study, _)| seen.insert(study.name())).collect()
    }
}

/// Makes stale the admissions of a skill that was removed, or that later studies overtook.
fn mark_lapses(lineage: &Lineage, policy: &Policy, studies: &mut [StudyStanding]) {
    let models = ModelStanding::latest(lineage.current.iter().map(|index| &studies[*index]));
    let can_be_retired = models::can_be_retired(&models, policy);
    for index in &lineage.current {
        let study = &mut studies[*index];
        study.marks.is_removed = lineage.is_removed;
        let still_works = models.iter().any(|it| it.state == ModelState::Works && it.is_of(study));
        if lineage.is_removed {
            study.lapse(Lapse::Removed);
        } else if can_be_retired || !still_works {
            study.lapse(Lapse::Overtaken);
        }
    }
}
