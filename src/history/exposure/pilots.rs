//! Finds piloted tasks. A pilot shows where the agent fails, so a later edit may be fitted to it.

use std::collections::{BTreeSet, HashSet};

use serde::Deserialize;

use super::Past;
use crate::base::files::{self, Digest};
use crate::error::Result;
use crate::format::log::{RECORD, storage};
use crate::format::study::Preregistration;
use crate::history::order::Objects;

#[derive(Deserialize)]
struct Pilot {
    task: String,
    /// `Skill::identity` when it was run.
    skill: Option<Digest>,
    pass: Option<bool>,
}

/// The tasks that were piloted, in any study of this skill on this suite, before the skill last changed.
pub fn with_another_version(past: &Past) -> Result<HashSet<String>> {
    let on_this_suite =
        past.attempts.iter().filter(|attempt| attempt.lock.terms.tasks == past.terms.tasks);
    let mut studies: BTreeSet<_> =
        on_this_suite.map(|attempt| attempt.study.clone()).chain([past.study.clone()]).collect();
    studies.extend(past.collection.studies()?.into_iter().filter(|study| {
        storage::has(past.collection, &past.collection.path(study.pilots_folder())) != Ok(false)
            && Preregistration::read(past.collection, study).is_ok_and(|claim| {
                claim.terms.skill == past.terms.skill && claim.terms.tasks == past.terms.tasks
            })
    }));

    let (mut records, mut objects, mut seen) =
        (Vec::new(), Objects::new(past.repo)?, HashSet::new());
    for folder in studies.iter().map(|study| study.pilots_folder()) {
        for commit in &past.commits {
            if let Some(id) =
                past.id_at(&mut objects, *commit, &folder)?.filter(|id| seen.insert(*id))
            {
                let runs = past.repo.tree(id).unwrap_or_default();
                records.extend(
                    runs.iter()
                        .filter(|(path, _)| path.ends_with(RECORD))
                        .map(|(_, record)| record.bytes.to_vec()),
                );
            }
        }
        if past.until.is_none() {
            let folder = past.collection.path(folder);
            records.extend(
                files::names_in(&folder)?
                    .iter()
                    .filter_map(|run| files::read(&folder.join(run).join(RECORD)).ok()),
            );
        }
    }
    let identity = past.skill.identity();
    let pilots = records.iter().filter_map(|record| serde_json::from_slice::<Pilot>(record).ok());
    Ok(pilots
        .filter(|pilot| pilot.pass.is_some() && pilot.skill.is_some_and(|saw| saw != identity))
        .map(|pilot| pilot.task)
        .collect())
}
