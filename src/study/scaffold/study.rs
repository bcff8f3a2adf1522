//! `new`: a claim to fill in, and an example task where the user has none.

use std::path::{Path, PathBuf};

use super::Choices;
use crate::base::files::{self, Entry, Mode, Tree};
use crate::base::git::Repo;
use crate::error::{Error, IoContext, Result};
use crate::format::collection::{Collection, HOLDOUT};
use crate::format::skill::Skill;
use crate::format::study::StudyName;
use crate::format::study::terms::{STARTER_SUITE, SkillSource};

const EXAMPLE_TASK: [(&str, &str); 4] = [
    (
        "example/instruction.md",
        "Add up the numbers in numbers.txt, and write the total to total.txt.\n",
    ),
    ("example/environment/numbers.txt", "17\n25\n58\n"),
    (
        "example/tests/test.sh",
        "#!/bin/sh\n# The hidden grader. It runs on the agent's files once the agent has ended, and exit 0 is a pass.\n\
         # The agent's final reply is in the file \"$SUGARPILL_REPLY\".\n[ \"$(cat total.txt)\" = 100 ]\n",
    ),
    (
        "example/solution/solve.sh",
        "#!/bin/sh\n# A reference solution, which proves that the task can be passed.\n\
         total=0\nwhile read -r number; do total=$((total + number)); done < numbers.txt\necho \"$total\" > total.txt\n",
    ),
];

/// Scaffolds a study, and returns the folders that it made besides the claim. `skill` and `tasks`
/// are as the user typed them.
pub fn new_study(
    collection: &Collection,
    study: &StudyName,
    skill: &Path,
    tasks: Option<&Path>,
    choices: Choices,
) -> Result<Vec<PathBuf>> {
    let (skill, policy) = (find_skill(collection, skill), collection.policy()?);
    let repo = collection.repo().ok();
    let read = repo
        .as_ref()
        .map_or_else(|| Skill::read(&skill), |repo| Ok(Skill::read_in(repo, &skill)?.0))?;
    let mut folders: Vec<(PathBuf, Tree)> = Vec::new();
    let skill = match skill_path(collection, &skill)? {
        Some(path) => path,
        None => {
            let copy = format!("candidates/{}", read.name());
            match Skill::read(&collection.path(&copy)) {
                Ok(there) if there.identity() == read.identity() => {}
                _ if collection.path(&copy).exists() => {
                    return Err(Error::new("holds another version of this skill")
                        .at(collection.path(copy))
                        .help("remove it, or name it with `--skill`"));
                }
                _ => folders.push((collection.path(&copy), read.files().clone())),
            }
            copy
        }
    };
    let named = tasks
        .map(|tasks| tasks_path(collection, tasks))
        .transpose()?
        .or(policy.study.tasks.clone());
    let suite = named.clone().unwrap_or(format!("{HOLDOUT}/{study}"));
    if named.is_none() && !collection.path(&suite).exists() {
        let entry = |(name, text): (&'static str, &str)| {
            (
                name,
                Entry {
                    mode: if name.ends_with(".sh") { Mode::Executable } else { Mode::File },
                    ..Entry::file(text)
                },
            )
        };
        folders.push((collection.path(&suite), EXAMPLE_TASK.into_iter().map(entry).collect()));
    }
    choices.into_claim(&policy, SkillSource::Path(skill), suite).write(collection, study)?;
    folders.into_iter().map(|(folder, files)| files.replace(&folder).map(|()| folder)).collect()
}

pub fn free_study_name(skill: &str, taken: &[StudyName]) -> StudyName {
    StudyName::free_for(skill, taken)
}

/// A skill that the user named from the current folder, or from the collection's top.
fn find_skill(collection: &Collection, typed: &Path) -> PathBuf {
    if typed.exists() || !collection.path(typed).exists() {
        typed.to_owned()
    } else {
        collection.path(typed)
    }
}

/// What a claim says for a skill that the user named. `None` if it lies outside the repository.
pub fn skill_path(collection: &Collection, typed: &Path) -> Result<Option<String>> {
    let skill = find_skill(collection, typed);
    let elsewhere = || elsewhere_in(collection.repo().ok()?, &skill);
    let path = inside(collection, &skill)?.or_else(elsewhere).map(SkillSource::Path);
    Ok(path.as_ref().and_then(SkillSource::folder).map(str::to_owned))
}

/// What a claim says for a suite that the user named from the current folder or the collection's top.
pub fn tasks_path(collection: &Collection, typed: &Path) -> Result<String> {
    if typed == Path::new(STARTER_SUITE) {
        return Ok(STARTER_SUITE.to_owned());
    }
    let folder =
        [typed.to_owned(), collection.path(typed)].into_iter().find(|folder| folder.is_dir());
    let folder = folder.ok_or_else(|| {
        Error::new("there is no suite here")
            .at(typed)
            .help(format!("name a folder of tasks, or `{STARTER_SUITE}`"))
    })?;
    if let Some(path) = inside(collection, &folder)? {
        return Ok(path);
    }
    // A relative path also works on a colleague's machine, and does not publish the user's name.
    let folder = folder.canonicalize().cannot("open", &folder)?;
    let mut ancestors = collection.root().ancestors().enumerate();
    let relative = ancestors.find_map(|(climbs, shared)| {
        Some(Path::new(&"../".repeat(climbs)).join(folder.strip_prefix(shared).ok()?))
    });
    Ok(relative.unwrap_or(folder).to_string_lossy().into_owned())
}

fn inside(collection: &Collection, path: &Path) -> Result<Option<String>> {
    let real = path.canonicalize().cannot("open", path)?;
    let relative = real
        .strip_prefix(collection.root())
        .ok()
        .map(|relative| relative.to_string_lossy().into_owned());
    if relative.as_deref().is_some_and(|relative| !files::stays_inside(relative)) {
        return Err(Error::new("is the collection itself")
            .at(path)
            .help("keep each skill and each suite in a folder of its own"));
    }
    Ok(relative)
}

/// The path from the collection of a skill that lies outside it, in the same repository.
fn elsewhere_in(repo: &Repo, path: &Path) -> Option<String> {
    let real = path.canonicalize().ok()?;
    let from_top = real.strip_prefix(repo.top()).ok()?.to_str()?;
    files::stays_inside(from_top).then(|| repo.path_from_collection(from_top))
}
