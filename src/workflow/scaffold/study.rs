//! `new`: a claim to fill in, and an example task where the user has none.

use std::path::{Path, PathBuf};

use super::Claim;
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
/// are as the user typed them, and `claim` is given their paths in the collection.
pub fn new_study(
    collection: &Collection,
    study: &StudyName,
    skill: &Path,
    tasks: Option<&Path>,
    claim: impl FnOnce(SkillSource, String) -> Result<Claim>,
) -> Result<Vec<PathBuf>> {
    let skill = if skill.exists() || !collection.path(skill).exists() {
        skill.to_owned()
    } else {
        collection.path(skill)
    };
    let repo = Repo::open(collection.root()).ok();
    let read = repo
        .as_ref()
        .map_or_else(|| Skill::read(&skill), |repo| Ok(Skill::read_in(repo, &skill)?.0))?;
    let mut folders: Vec<(PathBuf, Tree)> = Vec::new();
    let skill = match inside(collection, &skill)?.or_else(|| elsewhere_in(repo.as_ref()?, &skill)) {
        Some(path) => SkillSource::Path(path).folder().unwrap_or_default().to_owned(),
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
    let suite = tasks
        .map_or_else(|| Ok(format!("{HOLDOUT}/{study}")), |tasks| tasks_path(collection, tasks))?;
    if tasks.is_none() && !collection.path(&suite).exists() {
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
    claim(SkillSource::Path(skill), suite)?.write(collection, study)?;
    folders.into_iter().map(|(folder, files)| files.replace(&folder).map(|()| folder)).collect()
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
