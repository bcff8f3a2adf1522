//! What the evidence says of each skill today, and what to do next.

mod models;

pub use models::{ModelStanding, ModelState};

use std::collections::{HashMap, HashSet};
use std::path::PathBuf;

use serde::Serialize;

use crate::base::files::Digest;
use crate::base::git::Repo;
use crate::base::text::{self, keywords, shell_word};
use crate::error::Result;
use crate::format::collection::{Collection, SKILLS};
use crate::format::policy::Policy;
use crate::format::skill::plugin::SKILLS_FOLDER;
use crate::format::skill::stored::STORED_MAIN_FILE;
use crate::format::skill::{MAIN_FILE, Skill};
use crate::format::study::{Lock, StudyName};
use crate::format::trial::ON;
use crate::format::versions::Version;
use crate::receipt::survey::{SkillStanding, StudyStatus, Survey, SurveyedSkill, SurveyedStudy};
use crate::study::scaffold::free_study_name;

keywords! {
    /// Most urgent first.
    pub enum SkillState {
        /// The skill cannot be read, or its study fails `verify`.
        Invalid = "invalid",
        /// It was admitted, and is now of no use on any model that matters.
        Retire = "retire",
        Rejected = "rejected",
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
    /// Where it stands on each model, once these bytes have been admitted.
    pub models: Vec<ModelStanding>,
}

/// A study with its lock.
type Registered<'a> = (&'a SurveyedStudy, &'a Lock);

/// Every gated skill, and each admitted one that is not there yet, most urgent first.
pub fn assess(collection: &Collection, survey: &Survey) -> Result<Vec<SkillStatus>> {
    let policy = collection.policy()?;
    let repo = collection.repo()?;
    let studies = survey.oldest_first();
    let mut evidence = Evidence {
        collection,
        repo: &repo,
        policy: &policy,
        taken: collection.studies()?,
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
    taken: Vec<StudyName>,
    by_bytes: HashMap<Digest, Vec<Registered<'a>>>,
    /// By the skill's name.
    last_admission: HashMap<&'a str, Registered<'a>>,
}

impl Evidence<'_> {
    fn of(&self, surveyed: &SurveyedSkill) -> SkillStatus {
        let (gated_skill, name) = (&surveyed.gated, surveyed.gated.name.as_str());
        let studies = self.by_bytes.get(&surveyed.tested_as).map_or(&[][..], Vec::as_slice);
        let standings = ModelStanding::latest(studies);
        let status = |state, study: Option<&SurveyedStudy>, detail: String, next| SkillStatus {
            skill: name.to_owned(),
            path: gated_skill.path.clone(),
            digest: gated_skill.digest,
            state,
            study: study.map(|study| study.name().clone()),
            detail,
            next,
            models: standings.clone(),
        };
        let path = shell_word(&self.repo.path_from_collection(&gated_skill.path));
        let new = match self.policy.version {
            Version::V1 => {
                let stem = if name == gated_skill.path { gated_skill.folder_name() } else { name };
                format!("sugarpill new {} --skill {path}", free_study_name(stem, &self.taken))
            }
            Version::V2 => format!("sugarpill test {path}"),
        };
        let remove = format!("git rm -r {path}");
        let latest = |label| {
            studies.iter().rfind(|(study, _)| study.label == label).map(|(study, _)| *study)
        };
        // The models that speak against the skill come first.
        let by_model = |state, first: &ModelStanding, next| {
            let study = studies.iter().find(|(study, _)| study.name().as_str() == first.study);
            let others = standings.iter().filter(|other| other.model != first.model);
            let all: Vec<String> =
                [first].into_iter().chain(others).map(ToString::to_string).collect();
            status(state, study.map(|(study, _)| *study), all.join(". "), next)
        };

        let lapsed = standings.iter().find(|standing| standing.can_be_retired());
        if let Some(first) = lapsed.filter(|_| self.can_be_retired(&standings)) {
            return by_model(SkillState::Retire, first, Some(remove));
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
        if let Some((study, _)) =
            closest.filter(|(_, models)| self.policy.require.missing_models(models).is_empty())
        {
            if let Some(first) = lapsed {
                return by_model(SkillState::RetireOnModel, first, None);
            }
            if let Some(first) = standings.iter().find(|it| it.state == ModelState::NotShown) {
                let next = format!("sugarpill verdict {}", first.study);
                return by_model(SkillState::NotShown, first, Some(next));
            }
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
            let models: Vec<&str> = standings.iter().map(|it| it.model.as_str()).collect();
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
            let shown = study.results().map(ModelStanding::all).unwrap_or_default();
            let next = match self.policy.version {
                _ if shown.iter().any(ModelStanding::can_be_retired) => remove,
                Version::V1 => new,
                // `test` would only repeat this verdict.
                Version::V2 => format!("sugarpill verdict {}", study.name()),
            };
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
        let models = ModelStanding::latest(&self.by_bytes[&lock.skill.identity]);
        if study.label != StudyStatus::Admitted || self.can_be_retired(&models) {
            return None;
        }
        let mut detail = format!("on {}", lock.terms.agent.models.join(", "));
        let (inside, place) = match &lock.skill.plugin {
            Some(plugin) if plugin.is_list => (format!("{SKILLS_FOLDER}/."), SKILLS.to_owned()),
            Some(_) => (".".to_owned(), format!("plugins/{}", lock.skill.name)),
            None => (".".to_owned(), format!("{SKILLS}/{}", lock.skill.name)),
        };
        let next = self.whole_copy(lock).map(|from| {
            let to = shell_word(&place);
            let copy =
                format!("mkdir -p {to} && cp -R {} {to}", shell_word(&format!("{from}/{inside}")));
            match lock.version > Version::V1 && lock.terms.skill.folder() != Some(from) {
                true => format!(
                    "{copy} && find {to} -name {STORED_MAIN_FILE} -execdir mv {{}} {MAIN_FILE} ';'"
                ),
                false => copy,
            }
        });
        if next.is_none() {
            detail += &format!(
                "; restore the skill as it was registered, with what the study left out: {}",
                lock.skill.left_out.join(", ")
            );
        }
        Some(SkillStatus {
            skill: lock.skill.name.clone(),
            path: self.repo.path_from_top(&place),
            digest: lock.skill.identity,
            state: SkillState::Ready,
            study: Some(study.name().clone()),
            detail,
            next,
            models,
        })
    }

    /// A folder with every byte that the gate wants. The study's own copy may lack some.
    fn whole_copy<'l>(&self, lock: &'l Lock) -> Option<&'l str> {
        let copy = lock.arm(ON)?.folder.as_ref()?.path.as_str();
        let source = lock.terms.skill.folder();
        let is_whole = |path: &&str| {
            let read = |path: PathBuf| Skill::read_in(self.repo, &path);
            let found = self.collection.path_in_repository(path).and_then(read);
            found.is_ok_and(|(skill, _)| skill.identity() == lock.skill.identity)
        };
        // Since version 2 the copy has other names for its main files, so the source is simpler to copy.
        let is_simpler =
            |path: &&str| lock.version > Version::V1 && self.collection.path(path).is_dir();
        let own = lock.skill.left_out.is_empty().then_some(copy);
        let found = source.filter(is_simpler).filter(is_whole).or(own);
        found.or_else(|| [copy].into_iter().chain(source).find(is_whole))
    }

    /// Whether the skill is of no more use on any model that matters: those that the policy names, or
    /// else all that it was tested on.
    fn can_be_retired(&self, standings: &[ModelStanding]) -> bool {
        let named = &self.policy.require.models;
        let is_lapsed =
            |model: &String| standings.iter().any(|it| it.model == *model && it.can_be_retired());
        let all_tested =
            !standings.is_empty() && standings.iter().all(ModelStanding::can_be_retired);
        if named.is_empty() { all_tested } else { named.iter().all(is_lapsed) }
    }
}
