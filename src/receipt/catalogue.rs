//! The collection by skill: each skill with its standing and all its studies.
//!
//! The README's table, the badges and the site all show these entries, so they cannot disagree.

use std::collections::HashMap;

use super::status::{self, SkillState, SkillStatus};
use super::survey::{SkillStanding, StudyStatus, Survey, SurveyedSkill, SurveyedStudy};
use crate::base::files::Digest;
use crate::base::text;
use crate::error::Result;
use crate::format::collection::Collection;

const MAX_SLUG_BYTES: usize = 60;

pub struct Entry<'a> {
    pub name: String,
    pub is_audit: bool,
    /// `None` for a skill that was studied, and is not in the collection.
    pub gated: Option<&'a SurveyedSkill>,
    /// What `status` says of it. It speaks of the collection's skills, and of those that are ready to add.
    pub status: Option<SkillStatus>,
    /// Oldest first, as far as this clone's history tells.
    pub studies: Vec<&'a SurveyedStudy>,
}

/// Every skill that is in the collection or was studied, by name.
pub fn of<'a>(collection: &Collection, survey: &'a Survey) -> Result<Vec<Entry<'a>>> {
    let (ready, present): (Vec<_>, Vec<_>) = (status::assess(collection, survey)?.into_iter())
        .partition(|status| status.state == SkillState::Ready);
    let by_name = |statuses: Vec<SkillStatus>| -> HashMap<String, SkillStatus> {
        statuses.into_iter().map(|status| (status.skill.clone(), status)).collect()
    };
    let (mut ready, mut present) = (by_name(ready), by_name(present));
    let (mut entries, mut by_bytes, mut places) = (Vec::new(), HashMap::new(), HashMap::new());
    for (place, skill) in survey.skills.iter().enumerate() {
        let name = skill.gated.name.clone();
        by_bytes.entry(skill.tested_as).or_insert_with(Vec::new).push(place);
        places
            .entry((false, skill.gated.skill.as_ref().map_or(&*skill.gated.name, |it| it.name())))
            .or_insert(place);
        let status = present.remove(&name);
        entries.push(Entry {
            name,
            is_audit: false,
            gated: Some(skill),
            status,
            studies: Vec::new(),
        });
    }
    let mut studies: Vec<&SurveyedStudy> = survey.studies.iter().collect();
    studies.sort_by_key(|study| {
        let registered = study.receipt.commits.registered;
        (registered.is_none(), registered, attempt(study), text::natural(study.name().as_str()))
    });
    for study in studies {
        // Of a deleted study only its own name is left.
        let name = study.lock().map_or(study.name().as_str(), |lock| &lock.skill.name);
        let is_audit = study.is_audit();
        let exact =
            study.lock().filter(|_| !is_audit).and_then(|lock| by_bytes.get(&lock.skill.identity));
        let mut named = || {
            *places.entry((is_audit, name)).or_insert_with(|| {
                let status = if is_audit { None } else { ready.remove(name) };
                entries.push(Entry {
                    name: name.to_owned(),
                    is_audit,
                    gated: None,
                    status,
                    studies: Vec::new(),
                });
                entries.len() - 1
            })
        };
        for place in exact.cloned().unwrap_or_else(|| vec![named()]) {
            entries[place].studies.push(study);
        }
    }
    entries.sort_by_cached_key(|entry| (text::natural(&entry.name), entry.is_audit));
    Ok(entries)
}

/// Each study once, with its skill. Copies of one skill share their studies.
pub fn by_study<'a, 'e>(entries: &'a [Entry<'e>]) -> Vec<(&'e SurveyedStudy, &'a Entry<'e>)> {
    let mut studies: Vec<_> = entries
        .iter()
        .flat_map(|entry| entry.studies.iter().map(move |study| (*study, entry)))
        .collect();
    studies.sort_by_key(|(study, _)| study.name());
    studies.dedup_by_key(|(study, _)| study.name());
    studies
}

fn attempt(study: &SurveyedStudy) -> u32 {
    study.lock().map_or(0, |lock| lock.attempt)
}

impl<'a> Entry<'a> {
    /// The study that its standing rests on.
    pub fn deciding(&self) -> Option<&'a SurveyedStudy> {
        let studies = self.studies.iter().copied();
        if let Some(status) = &self.status {
            return studies.into_iter().find(|study| Some(study.name()) == status.study.as_ref());
        }
        // `status` lists each admission that still holds, so one that is found here has lapsed.
        let is_void = |study: &SurveyedStudy| {
            matches!(study.label, StudyStatus::Withdrawn | StudyStatus::Admitted)
        };
        studies.max_by_key(|study| {
            (!is_void(study), attempt(study), text::natural(study.name().as_str()))
        })
    }

    /// The diff from the tested bytes, if it was edited since its admission.
    pub fn edit(&self) -> Option<&'a str> {
        match &self.gated?.standing {
            SkillStanding::Edited { edit, .. } => Some(&edit.diff),
            _ => None,
        }
    }

    /// Whether a study tested another version than the one in the collection.
    pub fn has_changed_since(&self, study: &SurveyedStudy) -> bool {
        self.gated
            .zip(study.lock())
            .is_some_and(|(skill, lock)| skill.tested_as != lock.skill.identity)
    }

    /// A file name for it, which no other entry has and which does not change as others come and go.
    pub fn slug(&self) -> String {
        let key = format!("{}{}", if self.is_audit { "audit: " } else { "" }, self.name);
        match text::slug(&key) {
            slug if slug == key && slug.len() <= MAX_SLUG_BYTES => slug,
            slug => format!(
                "{}_{}",
                &slug[..slug.len().min(MAX_SLUG_BYTES)],
                &Digest::of(key).short()[..6]
            ),
        }
    }
}
