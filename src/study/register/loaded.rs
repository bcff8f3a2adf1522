//! A study's registered bytes, loaded only if they are committed and are what the lock pins.

use super::draft::locate_suite;
use crate::base::files::{self, Digest, Entry, Tree};
use crate::base::git::Repo;
use crate::error::{Error, Result};
use crate::format::collection::Collection;
use crate::format::skill::Skill;
use crate::format::study::lock::{Folders, LockedArm, LockedFolder};
use crate::format::study::terms::SkillSource;
use crate::format::study::{Lock, Preregistration, StudyName};
use crate::format::task::{Suite, Task};
use crate::placebo::generated_arms;
use crate::receipt::verify;
use crate::study::upstream;

/// What to do when the candidate skill or a task is no longer as it was registered.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum IfChanged {
    /// Stop, since the receipt would be stale before it was paid for.
    Refuse,
    /// Take the registered bytes from the history.
    UseRegistered,
}

/// A lock with the arms' files and the tasks that it pins.
pub struct LoadedStudy {
    pub lock: Lock,
    pub folders: Folders,
    /// In the order of the lock's tasks.
    pub tasks: Vec<Task>,
}

impl LoadedStudy {
    pub fn load(collection: &Collection, study: &StudyName, changes: IfChanged) -> Result<Self> {
        let lock = Lock::read(collection, study)?;
        let repo = collection.repo()?;
        let commit = registering_commit(repo, collection, &lock)?;
        let claim = collection.path(study.claim_file());
        let bytes = files::read(&claim)?;
        if Digest::of(&bytes) != lock.preregistration
            || Preregistration::parse_in(lock.version, &claim, &bytes)?.terms_in(&lock)
                != lock.terms
        {
            return Err(changed(&lock).at(claim));
        }
        let folders = folders(collection, &lock)?;
        if changes == IfChanged::Refuse {
            check_candidate(collection, repo, &commit, &lock)?;
        }
        let tasks = tasks(collection, repo, &commit, &lock, changes)?;
        Ok(Self { lock, folders, tasks })
    }
}

/// A study's tasks as they were registered. Its arms are not needed, and may be withheld.
pub fn registered_tasks(collection: &Collection, lock: &Lock) -> Result<Vec<Task>> {
    let repo = collection.repo()?;
    let commit = registering_commit(repo, collection, lock)?;
    tasks(collection, repo, &commit, lock, IfChanged::UseRegistered)
}

fn changed(lock: &Lock) -> Error {
    let study = &lock.study;
    Error::new(format!("has changed since `{study}` was registered")).help(format!(
        "undo the change; or, if there is no run yet, run `sugarpill register {study}` again"
    ))
}

/// Like [`changed`], for the skill and the tasks, which may be edited after a study.
fn moved_on(lock: &Lock) -> Error {
    let error = changed(lock);
    let help = format!(
        "{}; `--as-registered` runs the registered version all the same",
        error.help.as_deref().unwrap_or_default()
    );
    error.help(help)
}

/// The commit that brought this lock, which HEAD must hold.
fn registering_commit<'a>(
    repo: &'a Repo,
    collection: &Collection,
    lock: &Lock,
) -> Result<git2::Commit<'a>> {
    let path = lock.study.lock_file();
    let committed = repo
        .head()?
        .map(|head| Ok::<_, Error>(repo.file(&head, &path)?.map(|bytes| (head, bytes))))
        .transpose()?
        .flatten();
    let Some((mut commit, bytes)) = committed else {
        return Err(Error::new("is not committed, so the study is not registered")
            .at(collection.path(&path))
            .help(format!("run `sugarpill register {}`", lock.study)));
    };
    if Digest::of(bytes) != lock.digest {
        return Err(changed(lock).at(collection.path(&path)));
    }
    let blob =
        |commit: &git2::Commit| repo.entry(commit, &path).ok().flatten().map(|entry| entry.id());
    let registered = blob(&commit);
    while let Some(parent) = commit
        .parent_ids()
        .filter_map(|id| repo.git.find_commit(id).ok())
        .find(|parent| blob(parent) == registered)
    {
        commit = parent;
    }
    Ok(commit)
}

fn folders(collection: &Collection, lock: &Lock) -> Result<Folders> {
    let mut folders = withheld_folders(collection, lock)?;
    for locked in lock.folders() {
        let path = collection.path(&locked.path);
        if !locked.withheld {
            folders.insert(
                locked.path.clone(),
                if path.is_dir() { locked.restore(Tree::read(&path)?) } else { Tree::default() },
            );
        }
        match folders.get(&locked.path) {
            Some(files) if files.digest() == locked.digest => {}
            Some(files) => {
                return Err(changed(lock)
                    .at(path.join(first_difference(locked, files).unwrap_or_default())));
            }
            None => return Err(changed(lock).at(path)),
        }
    }
    Ok(folders)
}

fn first_difference(locked: &LockedFolder, files: &Tree) -> Option<String> {
    let now = files.file_digests();
    locked
        .files
        .keys()
        .chain(now.keys())
        .find(|name| locked.files.get(*name) != now.get(*name))
        .cloned()
}

/// Fetches a skill that may not be committed, and generates its arms again.
fn withheld_folders(collection: &Collection, lock: &Lock) -> Result<Folders> {
    let SkillSource::Audit(source) = &lock.terms.skill else { return Ok(Folders::new()) };
    if source.may_copy {
        return Ok(Folders::new());
    }
    let (skill, _) = upstream::skill(collection, source)?.installed_by(lock)?;
    let mut generated = generated_arms(lock, &skill)?;
    let withheld =
        lock.arms.iter().flat_map(LockedArm::folders).filter(|(_, folder)| folder.withheld);
    Ok(withheld
        .map(|(arm, folder)| {
            (folder.path.clone(), generated.remove(&arm).unwrap_or_else(|| skill.files().clone()))
        })
        .collect())
}

fn check_candidate(
    collection: &Collection,
    repo: &Repo,
    commit: &git2::Commit,
    lock: &Lock,
) -> Result<()> {
    let Some(typed) = lock.terms.skill.folder() else { return Ok(()) };
    let Ok(path) = collection.path_in_repository(typed) else { return Ok(()) };
    // The study has its own copy, so a deleted candidate does not count as a change.
    let Ok((now, _)) = Skill::read_in(repo, &path) else {
        return Ok(());
    };
    if verify::is_as_tested(lock, collection, &now) {
        return Ok(());
    }
    // An update's registration is merged while `skills/` still holds the old version.
    let lone_file =
        || Some(Tree::from_iter([("SKILL.md", Entry::file(repo.file(commit, typed).ok()??))]));
    let then = repo.folder(commit, typed).ok().flatten().or_else(lone_file);
    if then
        .and_then(|files| Skill::from_tree(files, &lock.skill.name).ok())
        .is_some_and(|skill| skill.identity() == now.identity())
    {
        return Ok(());
    }
    Err(moved_on(lock).at(path))
}

fn tasks(
    collection: &Collection,
    repo: &Repo,
    commit: &git2::Commit,
    lock: &Lock,
    changes: IfChanged,
) -> Result<Vec<Task>> {
    let folder = match &lock.suite.path {
        Some(path) => collection.path(path),
        None => locate_suite(collection, &lock.terms.tasks).0,
    };
    if lock.is_private() && !folder.is_dir() {
        return Err(Error::new("the study's private suite is not here")
            .at(folder)
            .help("put it there, or link to it from there"));
    }
    let pick = |suite: Suite| {
        let mut all = suite.tasks;
        let registered = lock.suite.tasks.iter().map(|locked| {
            let index = all
                .iter()
                .position(|task| task.name == locked.name && task.digest() == locked.digest);
            index
                .map(|index| all.swap_remove(index))
                .ok_or_else(|| moved_on(lock).at(folder.join(&locked.name)))
        });
        registered.collect::<Result<Vec<Task>>>()
    };
    let now = Suite::read(&folder).and_then(pick);
    match (&now, &lock.suite.path) {
        (Err(_), Some(path)) if changes == IfChanged::UseRegistered => {
            pick(Suite::from_tree(repo.folder(commit, path)?.unwrap_or_default(), &folder)?)
        }
        _ => now,
    }
}
