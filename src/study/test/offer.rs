//! What a maintainer's comment would do with each skill that the gate stops.

use std::path::Path;

use super::Subject;
use crate::error::{Error, Result};
use crate::format::collection::{Collection, POLICY};
use crate::format::policy::Policy;
use crate::receipt::gate::{Gate, Ruling};
use crate::receipt::standing::Survey;
use crate::study::scaffold::{FirstTasks, Home, Placed};

pub struct Offer {
    /// The skill's path from the top of the repository.
    pub path: String,
    /// The pull request's newest commit.
    pub commit: String,
    /// An error says why the comment would find none.
    pub tasks: Result<OfferedTasks>,
}

pub enum OfferedTasks {
    OfLastClaim(String),
    Suite(String),
    /// So many of them.
    OwnEvals(usize),
    Drafted,
}

impl Offer {
    /// One for each skill that needs a study.
    pub fn all(collection: &Collection, gate: &Gate, commit: &str) -> Vec<Self> {
        let stopped = gate
            .skills
            .iter()
            .filter(|it| matches!(it.ruling, Ruling::Refused { .. } | Ruling::Advised { .. }));
        let survey = std::cell::LazyCell::new(|| Survey::of(collection));
        let tasks = |path| {
            let survey = survey.as_ref().map_err(Error::clone)?;
            tasks_for(collection, survey, &gate.base, path)
        };
        stopped
            .map(|it| Self { path: it.path.clone(), commit: commit.into(), tasks: tasks(&it.path) })
            .collect()
    }
}

/// The comment takes the skill and its evals from the pull request, and all else from the base.
fn tasks_for(
    collection: &Collection,
    survey: &Survey,
    base: &str,
    path_from_top: &str,
) -> Result<OfferedTasks> {
    let repo = collection.repo()?;
    let base = repo.git.revparse_single(base)?.peel_to_commit()?;
    let is_on_base = |path: &str| repo.entry(&base, path).is_ok_and(|entry| entry.is_some());
    let mut home = Home::of_collection(collection.clone())?;
    home.policy = Policy::parse(Path::new(POLICY), &repo.file(&base, POLICY)?.unwrap_or_default())?;
    let path = repo.path_from_collection(path_from_top);
    let placed = Placed { home, original: repo.top().join(path_from_top), path };

    let mut subject = Subject::open(&placed.home, survey, placed.path.clone())?;
    subject.studies.retain(|(_, lock)| is_on_base(&lock.study.lock_file()));
    if let Some(claim) = subject.last_claim()? {
        return Ok(OfferedTasks::OfLastClaim(claim.terms.tasks));
    }
    let own = placed.own_suite(&subject.skill);
    let first = FirstTasks::choose(&placed.home.policy, is_on_base(&own), &placed.original, None)?;
    Ok(match first {
        FirstTasks::OwnSuite => OfferedTasks::Suite(own),
        FirstTasks::OwnEvals { count, .. } => OfferedTasks::OwnEvals(count),
        FirstTasks::PolicySuite(suite) => OfferedTasks::Suite(suite),
        FirstTasks::Drafted => OfferedTasks::Drafted,
        FirstTasks::NoneAllowed => return Err(FirstTasks::none_allowed()),
    })
}
