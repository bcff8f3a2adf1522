//! Writes imported cases as the tasks of a suite.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use serde::Serialize;

use super::case::Case;
use crate::base::files::{Digest, Tree};
use crate::base::text::{free_name, keywords};
use crate::error::{Error, Result, shown};
use crate::format::task::{Suite, Task};

keywords! {
    pub enum ImportOutcome {
        Written = "written",
        Unchanged = "unchanged",
        Skipped = "skipped",
    }
}

#[derive(Debug, Serialize)]
pub struct Imported {
    pub suite: PathBuf,
    pub tasks: Vec<ImportedTask>,
    /// What was left out of a whole file.
    pub notes: Vec<String>,
}

#[derive(Debug, Serialize)]
pub struct ImportedTask {
    pub name: String,
    pub status: ImportOutcome,
    pub assertions: usize,
    /// Whether it has a test.sh.
    pub scripted: bool,
    /// The parts that were left out, or why the whole eval was skipped.
    pub notes: Vec<String>,
}

impl Imported {
    /// The evals that are tasks of the suite now.
    pub fn kept(&self) -> impl Iterator<Item = &ImportedTask> {
        self.tasks.iter().filter(|task| task.status != ImportOutcome::Skipped)
    }
}

pub fn write(cases: Vec<Case>, suite: &Path, replace: bool) -> Result<Imported> {
    let mut names = HashSet::new();
    let mut tasks = Vec::new();
    let mut made = Vec::new();
    let mut changed = Vec::new();
    for mut case in cases {
        case.name = free_name(&case.name, |name| names.contains(name));
        names.insert(case.name.clone());
        let mut task = ImportedTask {
            name: case.name.clone(),
            status: ImportOutcome::Skipped,
            assertions: case.assertions().len(),
            scripted: !case.checks.is_empty(),
            notes: std::mem::take(&mut case.notes),
        };
        match files_of(case, &mut made) {
            Err(why) => task.notes.insert(0, why),
            Ok(files) => {
                let folder = suite.join(&task.name);
                task.status = outcome(&folder, &files, replace)?;
                changed.extend((task.status == ImportOutcome::Written).then_some((folder, files)));
            }
        }
        tasks.push(task);
    }
    for (folder, files) in &changed {
        files.replace(folder)?;
        Suite::keep_whole(folder, files)?;
    }
    Ok(Imported { suite: shown(suite).to_owned(), tasks, notes: Vec::new() })
}

/// A case that became a task.
struct Made {
    task: Task,
    problem: Digest,
    source: Option<String>,
}

/// A task's files, or why the case cannot be a task. `made` has the tasks so far.
fn files_of(mut case: Case, made: &mut Vec<Made>) -> Result<Tree, String> {
    if let Some(obstacle) = case.obstacle.take() {
        return Err(obstacle);
    }
    if !case.is_graded() {
        return Err("it has nothing that can be graded".to_owned());
    }
    let name = case.name.clone();
    let source = case.settings.metadata.imported_from.clone();
    let files = case.into_files();
    let task = Task::from_files(&name, &files, &Tree::default(), Path::new(&name))
        .map_err(|error| error.to_string())?;
    let problem = task.problem_digest();
    // Two files that pose one problem are two versions of the same evals.
    let is_same = |other: &&Made| {
        other.problem == problem && (other.source != source || other.task.is_copy_of(&task))
    };
    if let Some(other) = made.iter().find(is_same) {
        return Err(format!("it is a duplicate of `{}`", other.task.name));
    }
    made.push(Made { task, problem, source });
    Ok(files)
}

fn outcome(folder: &Path, files: &Tree, replace: bool) -> Result<ImportOutcome> {
    match folder.exists().then(|| Tree::read(folder)).transpose()? {
        Some(old) if old.digest() == files.digest() => Ok(ImportOutcome::Unchanged),
        Some(_) if !replace => Err(Error::new("already exists, with other files")
            .at(folder)
            .help("give `--force` to replace it, or `--out` for another suite")),
        _ => Ok(ImportOutcome::Written),
    }
}
