//! Whether results on a task could have shaped the skill, as far as git history shows.

mod pilots;
mod tried;

pub use tried::note_tried;

use std::collections::HashSet;
use std::path::Path;

use crate::base::files::{Digest, Entry, Tree};
use crate::base::git::Repo;
use crate::error::Result;
use crate::format::collection::Collection;
use crate::format::skill::{MAIN_FILE, Skill};
use crate::format::study::lock::{Exposure, Origin, Written};
use crate::format::study::terms::{STARTER_SUITE, SkillSource};
use crate::format::study::{Lock, StudyName, Terms};
use crate::format::task::{Suite, Task};
use crate::format::trial::Role;
use crate::history::attempts::{Attempt, AttemptIndex};
use crate::history::order::{Commit, History, Objects};

/// Each task's exposure, and whether it was written before the skill, for a new registration.
pub fn of_tasks(
    collection: &Collection,
    history: &History,
    (study, terms, skill): (&StudyName, &Terms, &Skill),
    tasks: &[Task],
) -> Result<Vec<(Exposure, Written)>> {
    let repo = collection.repo()?;
    let past = Past::new(collection, repo, history, (study, terms, skill), None)?;
    let skill_written = past.skill_written()?;
    let mut found = Vec::new();
    for (task, exposure) in tasks.iter().zip(past.exposures(tasks)?) {
        let task_written =
            past.path_of(task).map(|path| past.first_with(path)).transpose()?.flatten();
        let own_date = task.written.filter(|_| terms.version.tasks_have_sources);
        let written = match (task_written, skill_written) {
            _ if terms.tasks == STARTER_SUITE => Written::Before,
            _ if terms.is_audit() => Written::After,
            (_, skill) if let Some(date) = own_date => {
                let skill =
                    skill.map(|skill| repo.git.find_commit(history.graph[skill].id)).transpose()?;
                let is_later = skill.is_some_and(|skill| skill.time().seconds() < date.as_second());
                if is_later { Written::After } else { Written::Before }
            }
            (Some(task), Some(skill)) if history.graph.is_before(task, skill) => Written::Before,
            (Some(task), Some(skill)) if history.graph.is_before(skill, task) => Written::After,
            (Some(_), None) => Written::Before,
            (None, Some(_)) => Written::After,
            _ => Written::With,
        };
        found.push((exposure.max(tried::exposure(collection, skill, task)), written));
    }
    Ok(found)
}

/// Each task's exposure, from what was committed when a study was registered. An honest lock may
/// show more exposure, since `register` also sees uncommitted results, but never less.
pub fn at_registration(
    collection: &Collection,
    repo: &Repo,
    history: &History,
    (lock, registered): (&Lock, Commit),
    skill: &Skill,
    tasks: &[Task],
) -> Result<Vec<Exposure>> {
    Past::new(collection, repo, history, (&lock.study, &lock.terms, skill), Some(registered))?
        .exposures(tasks)
}

/// The history of one skill, up to a commit or up to now.
struct Past<'a> {
    collection: &'a Collection,
    repo: &'a Repo,
    history: &'a History,
    study: &'a StudyName,
    terms: &'a Terms,
    skill: &'a Skill,
    /// The last commit that counts. With `None`, the working tree counts too.
    until: Option<Commit>,
    /// Oldest first.
    commits: Vec<Commit>,
    /// The skill's other studies that have results.
    attempts: Vec<Attempt>,
}

impl<'a> Past<'a> {
    fn new(
        collection: &'a Collection,
        repo: &'a Repo,
        history: &'a History,
        (study, terms, skill): (&'a StudyName, &'a Terms, &'a Skill),
        until: Option<Commit>,
    ) -> Result<Self> {
        let mut within: HashSet<Commit> = until.or(history.head).into_iter().collect();
        for commit in
            until.or(history.head).into_iter().flat_map(|last| history.graph.back_from(last))
        {
            if within.contains(&commit) {
                within.extend(&history.graph[commit].parents);
            }
        }
        let mut attempts = AttemptIndex::read(collection, repo, history)?.at(skill, terms.version);
        attempts.retain(|attempt| {
            attempt.study != *study
                && (until.is_none() || attempt.first_run.is_some_and(|ran| within.contains(&ran)))
        });
        let mut commits: Vec<Commit> = within.into_iter().collect();
        commits.sort();
        Ok(Self { collection, repo, history, study, terms, skill, until, commits, attempts })
    }

    fn exposures(&self, tasks: &[Task]) -> Result<Vec<Exposure>> {
        let mut exposures = vec![Exposure::Clean; tasks.len()];
        for attempt @ Attempt { lock, .. } in &self.attempts {
            let Some(exposure) = self.exposure_by(attempt, lock)? else { continue };
            let problems = self.problems(attempt, lock)?;
            for (task, worst) in tasks.iter().zip(&mut exposures) {
                let was_here =
                    |name: &str| lock.terms.tasks == self.terms.tasks && name == task.name;
                let was_run = lock
                    .suite
                    .tasks
                    .iter()
                    .any(|old| old.digest == task.digest() || was_here(&old.name));
                if was_run || problems.contains(&task.problem_digest()) {
                    *worst = exposure.max(*worst);
                }
            }
        }
        let piloted = pilots::with_another_version(self)?;
        for (_, worst) in
            tasks.iter().zip(&mut exposures).filter(|(task, _)| piloted.contains(&task.name))
        {
            *worst = Exposure::Fitted;
        }
        Ok(exposures)
    }

    /// How an earlier study exposed the tasks that it ran. A repeat of the same version exposes none.
    fn exposure_by(&self, attempt: &Attempt, lock: &Lock) -> Result<Option<Exposure>> {
        let mut rivals = Vec::new();
        for arm in lock
            .arms
            .iter()
            .filter(|arm| arm.role == Role::Comparison && arm.origin == Origin::Author)
        {
            let Some(folder) = &arm.folder else { continue };
            let files = self.folder_at(attempt.registered, &folder.path)?;
            rivals.extend(files.and_then(|files| Skill::from_tree(files, self.skill.name()).ok()));
        }
        let is_this = |other: &Skill| other.body() == self.skill.body();
        if lock.skill.identity == self.skill.identity() {
            let chosen = rivals.iter().any(|rival| !is_this(rival) && rival.resembles(self.skill));
            return Ok(chosen.then_some(Exposure::Selected));
        }
        let results = attempt
            .first_run
            .map(|ran| self.history.graph[ran].parents.clone())
            .unwrap_or(attempt.registered.into_iter().collect());
        let came_first = |commit: Commit| {
            results.iter().any(|before| self.history.graph.reaches(*before, commit))
        };
        let existed = rivals.iter().any(is_this)
            || self.commits_of_this_version()?.into_iter().any(came_first);
        Ok(Some(if existed { Exposure::Selected } else { Exposure::Fitted }))
    }

    /// Commits at which this very version is first seen: registered, or at its own path.
    fn commits_of_this_version(&self) -> Result<Vec<Commit>> {
        let identity = self.skill.identity();
        let same = self.attempts.iter().filter(|attempt| attempt.lock.skill.identity == identity);
        let mut commits: Vec<Commit> = same.filter_map(|attempt| attempt.registered).collect();
        let Some(path) = self.terms.skill.folder() else { return Ok(commits) };
        let (mut objects, mut seen) = (Objects::new(self.repo)?, HashSet::new());
        for commit in &self.commits {
            let Some(id) = self.id_at(&mut objects, *commit, path)?.filter(|id| seen.insert(*id))
            else {
                continue;
            };
            let files = match self.history.file(&mut objects, *commit, path)? {
                Some(rules) => Tree::from_iter([(MAIN_FILE, Entry::file(rules))]),
                None => self.repo.tree(id)?,
            };
            if Skill::from_tree(files, self.skill.name())
                .is_ok_and(|version| version.identity() == identity)
            {
                commits.push(*commit);
            }
        }
        Ok(commits)
    }

    /// Digests of what an earlier study asked, which identify a task after a move or a new grader.
    fn problems(&self, attempt: &Attempt, lock: &Lock) -> Result<HashSet<Digest>> {
        let Some(path) = &lock.suite.path else { return Ok(HashSet::new()) };
        let suite = self
            .folder_at(attempt.registered, path)?
            .and_then(|files| Suite::from_tree(files, Path::new(path)).ok());
        Ok(suite.iter().flat_map(|suite| &suite.tasks).map(Task::problem_digest).collect())
    }

    /// The first commit with any version of the skill.
    fn skill_written(&self) -> Result<Option<Commit>> {
        let own = match &self.terms.skill {
            SkillSource::Path(path) => self.first_with(path)?,
            SkillSource::List(_) | SkillSource::Audit(_) => None,
        };
        Ok(self.attempts.iter().filter_map(|attempt| attempt.registered).chain(own).min())
    }

    fn first_with(&self, path: &str) -> Result<Option<Commit>> {
        let mut objects = Objects::new(self.repo)?;
        for commit in &self.commits {
            if self.id_at(&mut objects, *commit, path)?.is_some() {
                return Ok(Some(*commit));
            }
        }
        Ok(None)
    }

    fn id_at(
        &self,
        objects: &mut Objects,
        commit: Commit,
        path: &str,
    ) -> Result<Option<git2::Oid>> {
        self.history.id(objects, commit, path)
    }

    fn folder_at(&self, commit: Option<Commit>, path: &str) -> Result<Option<Tree>> {
        Ok(commit.map(|commit| self.history.folder(self.repo, commit, path)).transpose()?.flatten())
    }

    /// A task's path in the collection. A private task has none.
    fn path_of<'t>(&self, task: &'t Task) -> Option<&'t str> {
        task.folder.strip_prefix(self.collection.root()).ok()?.to_str()
    }
}
