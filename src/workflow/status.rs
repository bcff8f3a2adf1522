//! What the evidence says of each skill today, and what to do next.

use std::collections::{HashMap, HashSet};
use std::path::PathBuf;

use serde::Serialize;

use crate::analysis::decision::{Decision, Reason};
use crate::analysis::verdict::{Comparison, Purpose, figures};
use crate::base::files::Digest;
use crate::base::git::Repo;
use crate::base::text::{self, keywords, shell_word};
use crate::error::Result;
use crate::format::collection::{Collection, SKILLS};
use crate::format::policy::Policy;
use crate::format::skill::Skill;
use crate::format::study::{Lock, StudyName};
use crate::format::trial::{OFF, ON};
use crate::materials::suite::free_name;
use crate::workflow::survey::{SkillStanding, StudyStatus, Survey, SurveyedSkill, SurveyedStudy};

keywords! {
    /// Most urgent first.
    pub enum SkillState {
        /// The skill cannot be read, or its study fails `verify`.
        Invalid = "invalid",
        /// It was admitted, and in a later study no longer beat `off`.
        Retire = "retire",
        Rejected = "rejected",
        NoReceipt = "no_receipt",
        Stale = "stale",
        /// Its receipts leave out a model that the policy names.
        OtherModels = "other_models",
        Unfinished = "unfinished",
        Waived = "waived",
        Untested = "untested",
        /// Admitted, and edited since within the policy's `minor_edits`.
        Edited = "edited",
        /// Admitted, and not yet in `skills/`.
        Ready = "ready",
        Admitted = "admitted",
    }
}

#[derive(Debug, Serialize)]
pub struct SkillStatus {
    /// Its path below `skills/`, or else `path`.
    pub skill: String,
    /// Its path from the top of the repository.
    pub path: String,
    /// The digest that a waiver for this version must give.
    pub digest: Digest,
    pub state: SkillState,
    /// The study that the state rests on.
    pub study: Option<StudyName>,
    pub detail: String,
    pub next: Option<String>,
}

/// A study with its lock.
type Registered<'a> = (&'a SurveyedStudy, &'a Lock);

/// Every gated skill, and each admitted one that is not there yet, most urgent first.
pub fn assess(collection: &Collection, survey: &Survey) -> Result<Vec<SkillStatus>> {
    let policy = Policy::read(collection)?;
    let repo = Repo::open(collection.root())?;
    let mut studies: Vec<Registered> = (survey.studies.iter())
        .filter(|study| !study.is_audit() && study.label != StudyStatus::Withdrawn)
        .filter_map(|study| Some((study, study.lock()?)))
        .collect();
    // Oldest first. In a shallow clone all share one commit, so the attempt number decides.
    studies.sort_by_key(|(study, lock)| (study.receipt.commits.registered, lock.attempt));
    let mut evidence = Evidence {
        collection,
        repo: &repo,
        policy: &policy,
        taken: collection.studies()?.into_iter().map(|study| study.to_string()).collect(),
        by_bytes: HashMap::new(),
        last_admission: HashMap::new(),
    };
    for &(study, lock) in &studies {
        evidence.by_bytes.entry(lock.skill.identity).or_default().push((study, lock));
        if study.receipt.was_admitted() {
            evidence.last_admission.insert(&lock.skill.name, (study, lock));
        }
    }
    let mut statuses: Vec<SkillStatus> =
        survey.skills.iter().map(|skill| evidence.of(skill)).collect();
    let gated_digests: HashSet<Digest> =
        survey.skills.iter().map(|skill| skill.tested_as).collect();
    let waiting = evidence
        .last_admission
        .values()
        .filter(|(_, lock)| !gated_digests.contains(&lock.skill.identity));
    statuses.extend(waiting.filter_map(|admission| evidence.ready(*admission)));
    statuses.sort_by(|a, b| (a.state, &a.skill).cmp(&(b.state, &b.skill)));
    Ok(statuses)
}

struct Evidence<'a> {
    collection: &'a Collection,
    repo: &'a Repo,
    policy: &'a Policy,
    /// The names that studies have.
    taken: HashSet<String>,
    by_bytes: HashMap<Digest, Vec<Registered<'a>>>,
    /// By the skill's name.
    last_admission: HashMap<&'a str, Registered<'a>>,
}

impl Evidence<'_> {
    fn of(&self, surveyed: &SurveyedSkill) -> SkillStatus {
        let (gated_skill, name) = (&surveyed.gated, surveyed.gated.name.as_str());
        let status = |state, study: Option<&SurveyedStudy>, detail: String, next| SkillStatus {
            skill: name.to_owned(),
            path: gated_skill.path.clone(),
            digest: gated_skill.digest,
            state,
            study: study.map(|study| study.name().clone()),
            detail,
            next,
        };
        let path = shell_word(&self.repo.path_from_collection(&gated_skill.path));
        let (new, remove) = (
            format!(
                "sugarpill new {} --skill {path}",
                self.free_name(if name == gated_skill.path {
                    gated_skill.folder_name()
                } else {
                    name
                })
            ),
            format!("git rm -r {path}"),
        );
        let studies = self.by_bytes.get(&surveyed.tested_as).map_or(&[][..], Vec::as_slice);
        let latest = |label| {
            studies.iter().rfind(|(study, _)| study.label == label).map(|(study, _)| *study)
        };

        if let Some((study, loss)) = lapse(studies) {
            let detail = format!(
                "`{}` no longer beats no skill on {}: {}",
                loss.metric,
                loss.model,
                figures::effect(loss)
            );
            return status(SkillState::Retire, Some(study), detail, Some(remove));
        }
        let is_receipt = |study: &SurveyedStudy| match &surveyed.standing {
            SkillStanding::Admitted { study: name } | SkillStanding::Edited { study: name, .. } => {
                study.name() == name || study.label == StudyStatus::Admitted
            }
            _ => false,
        };
        let valid = studies.iter().filter(|(study, _)| is_receipt(study));
        let closest = valid.rev().map(|(study, lock)| (*study, &lock.terms.agent.models));
        let closest =
            closest.min_by_key(|(_, models)| self.policy.require.missing_models(models).len());
        if let Some((study, models)) =
            closest.filter(|(_, models)| self.policy.require.missing_models(models).is_empty())
        {
            let since = studies.iter().rev().take_while(|(later, _)| !later.receipt.was_admitted());
            let doubts = since.filter(|(later, _)| later.label == StudyStatus::Rejected).map(
                |(later, _)| {
                    format!(
                        "; `{}` later rejected it: {}",
                        later.name(),
                        later.qualifier().unwrap_or_default()
                    )
                },
            );
            let detail = format!("on {}{}", models.join(", "), doubts.collect::<String>());
            if let SkillStanding::Edited { edit, .. } = &surveyed.standing {
                let detail = format!("{detail}; {} changed since", text::count(edit.words, "word"));
                return status(
                    SkillState::Edited,
                    Some(study),
                    detail,
                    Some(format!("sugarpill verify {}", study.name())),
                );
            }
            return status(SkillState::Admitted, Some(study), detail, None);
        }
        if let Some(study) = latest(StudyStatus::Unfinished) {
            let next = format!("sugarpill run {}", study.name());
            return status(
                SkillState::Unfinished,
                Some(study),
                study.qualifier().unwrap_or_default(),
                Some(next),
            );
        }
        if let Some((study, models)) = closest {
            let named = &self.policy.require.models;
            let flags: String =
                named.iter().map(|model| format!(" --model {}", shell_word(model))).collect();
            let detail =
                format!("tested on {}; the policy names {}", models.join(", "), named.join(", "));
            return status(SkillState::OtherModels, Some(study), detail, Some(new + &flags));
        }
        if let Some(study) = latest(StudyStatus::Invalid) {
            let next = format!("sugarpill verify {}", study.name());
            return status(
                SkillState::Invalid,
                Some(study),
                "its study fails verification".into(),
                Some(next),
            );
        }
        if let Some((study, _)) = studies.iter().rfind(|(study, _)| study.receipt.was_admitted()) {
            return status(
                SkillState::Stale,
                Some(study),
                "its tasks have changed since".into(),
                Some(new),
            );
        }
        if let Some((study, _)) = studies.last() {
            let next = if losses(study).next().is_some() { remove } else { new };
            return status(
                SkillState::Rejected,
                Some(study),
                study.qualifier().unwrap_or_default(),
                Some(next),
            );
        }
        let earlier =
            gated_skill.skill.as_ref().ok().and_then(|it| self.last_admission.get(it.name()));
        let (state, detail) = match (&surveyed.standing, &gated_skill.skill) {
            (SkillStanding::Waived { reason }, _) => (SkillState::Waived, reason.clone()),
            (SkillStanding::Untested, _) => (SkillState::Untested, "it predates the gate".into()),
            (_, Err(error)) => {
                let why = gated_skill.unreadable.first().map_or(&error.message, |(_, why)| why);
                return status(
                    SkillState::Invalid,
                    None,
                    why.clone(),
                    Some("sugarpill gate --base HEAD".into()),
                );
            }
            (SkillStanding::Stale { .. }, _) => {
                (SkillState::Stale, "these are not the bytes that were admitted".into())
            }
            _ => (SkillState::NoReceipt, "no study has tested these bytes".into()),
        };
        status(state, earlier.map(|(study, _)| *study), detail, Some(new))
    }

    /// An admitted skill that could be added, unless it has lapsed since.
    fn ready(&self, (study, lock): Registered) -> Option<SkillStatus> {
        if study.label != StudyStatus::Admitted
            || lapse(&self.by_bytes[&lock.skill.identity]).is_some()
        {
            return None;
        }
        let mut detail = format!("on {}", lock.terms.agent.models.join(", "));
        let to = shell_word(&format!("{SKILLS}/{}", lock.skill.name));
        let next = self.whole_copy(lock).map(|from| {
            format!("mkdir -p {to} && cp -R {} {to}", shell_word(&format!("{from}/.")))
        });
        if next.is_none() {
            detail += &format!(
                "; restore the skill as it was registered, with what the study left out: {}",
                lock.skill.left_out.join(", ")
            );
        }
        Some(SkillStatus {
            skill: lock.skill.name.clone(),
            path: self.repo.path_from_top(&format!("{SKILLS}/{}", lock.skill.name)),
            digest: lock.skill.identity,
            state: SkillState::Ready,
            study: Some(study.name().clone()),
            detail,
            next,
        })
    }

    /// A folder with every byte that the gate wants. The study's own copy may lack some.
    fn whole_copy<'l>(&self, lock: &'l Lock) -> Option<&'l str> {
        let copy = lock.arm(ON)?.folder.as_ref()?.path.as_str();
        let source = lock.terms.skill.folder()?;
        let is_whole = |path: &&str| {
            let read = |path: PathBuf| Skill::read_in(self.repo, &path);
            let found = self.collection.path_in_repository(path).and_then(read);
            found.is_ok_and(|(skill, _)| skill.identity() == lock.skill.identity)
        };
        if lock.skill.left_out.is_empty() {
            return Some(copy);
        }
        [copy, source].into_iter().find(is_whole)
    }

    fn free_name(&self, skill: &str) -> String {
        let slug = text::slug(skill);
        let stem = if slug.is_empty() { "skill" } else { &slug[..slug.len().min(70)] };
        free_name(stem, |name| self.taken.contains(name))
    }
}

/// The study, after the last admission of these bytes, in which the admitted claim failed on every model.
fn lapse<'a>(studies: &[Registered<'a>]) -> Option<(&'a SurveyedStudy, &'a Comparison)> {
    let admission = studies.iter().rposition(|(study, _)| study.receipt.was_admitted())?;
    let claimed = &studies[admission].1.terms.rule.primary;
    studies[admission + 1..].iter().rev().find_map(|(study, lock)| {
        let lost = || {
            losses(study).filter(|loss| claimed.iter().any(|primary| primary.metric == loss.metric))
        };
        let everywhere =
            lock.terms.agent.models.iter().all(|model| lost().any(|loss| loss.model == *model));
        lost().next().filter(|_| everywhere).map(|loss| (*study, loss))
    })
}

/// The primaries on which the skill did not beat `off`. An underpowered test does not count.
fn losses(study: &SurveyedStudy) -> impl Iterator<Item = &Comparison> {
    let rejection = study.results().filter(|verdict| verdict.decision == Decision::Reject);
    let primaries =
        rejection.into_iter().flat_map(|verdict| verdict.comparisons_for(Purpose::Primary));
    primaries.filter(|found| {
        found.control == OFF && found.reason.is_some_and(|reason| reason != Reason::Underpowered)
    })
}
