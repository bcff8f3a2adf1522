//! `new`: a claim to fill in, and an example task where the user has none.

use std::path::{Path, PathBuf};

use super::{Claim, FirstTasks, Home};
use crate::base::files::{self, Entry, Mode, Tree};
use crate::error::{Error, Result};
use crate::format::collection::{CANDIDATES, HOLDOUT};
use crate::format::skill::Skill;
use crate::format::study::StudyName;
use crate::format::task::Suite;
use crate::study::sequence::User;

const EXAMPLE: &str = "example";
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

/// Writes a study for the user to fill in, and returns what it wrote. `skill` is as the user typed it.
pub fn new_study(
    home: &Home,
    study: &StudyName,
    skill: &Path,
    chosen: &Claim,
    user: &dyn User,
) -> Result<Vec<PathBuf>> {
    let collection = &home.collection;
    let file = collection.path(study.claim_file());
    if collection.studies()?.iter().any(|other| other.is_like(study)) {
        return Err(Error::new(format!("there is a study `{study}` already"))
            .at(file)
            .help("edit it, or choose another name"));
    }
    let mut claim = chosen.first(&home.policy)?;
    let name = set_skill(home, &mut claim, skill)?;
    if !chosen.has("tasks") {
        let own = format!("{HOLDOUT}/{}", StudyName::free_for(&name, &[]));
        let has_own_suite = Suite::read(&collection.path(&own)).is_ok();
        match FirstTasks::choose(&home.policy, has_own_suite, &home.locate(skill), Some(user))? {
            FirstTasks::OwnSuite => claim.set("tasks", Some(own)),
            FirstTasks::OwnEvals { suite, .. } => claim.set_suite(own, suite),
            FirstTasks::PolicySuite(_) | FirstTasks::Drafted | FirstTasks::NoneAllowed => {}
        }
    }
    let own_suite = (!claim.has("tasks")).then(|| format!("{HOLDOUT}/{study}"));
    claim.set("tasks", own_suite.clone());
    // Before the example is added, which is no measure of the suite to come.
    claim.fill_in_trials(collection);
    let mut tasks = claim.suite(collection).into_iter().flat_map(|suite| suite.tasks);
    if !claim.has("judge") && tasks.any(|task| !task.assertions.is_empty()) {
        claim.set_judge(home.policy.study.judge.as_deref());
    }
    if let Some(suite) = own_suite.filter(|suite| !collection.path(suite).exists()) {
        claim.folders.push((suite, example_task()));
    }
    home.write(study, &claim)?;
    let folders = claim.folders.iter().map(|(path, _)| collection.path(path));
    Ok([file].into_iter().chain(folders).collect())
}

/// Names a skill in a claim, and returns its name. One outside the repository is copied to `candidates/`.
fn set_skill(home: &Home, claim: &mut Claim, typed: &Path) -> Result<String> {
    let folder = home.locate(typed);
    let skill = match home.collection.repo() {
        Ok(repo) => Skill::read_in(repo, &folder)?.0,
        Err(_) => Skill::read(&folder)?,
    };
    if let Some(path) = home.skill_path(&folder)? {
        claim.set("skill", Some(path));
        return Ok(skill.name().to_owned());
    }
    let path = format!("{CANDIDATES}/{}", skill.name());
    let copy = home.collection.path(&path);
    if !copy.exists() {
        claim.folders.push((path.clone(), skill.files().clone()));
    } else if !Skill::read(&copy).is_ok_and(|held| held.identity() == skill.identity()) {
        return Err(Error::new("holds another version of this skill")
            .at(copy)
            .help("remove it, or name it with `--skill`"));
    }
    claim.set("skill", Some(path));
    Ok(skill.name().to_owned())
}

/// Whether a suite is missing, or holds only the example that `new` wrote.
pub fn has_no_task(suite: &Path) -> bool {
    let is_example = |files: Tree| files.is_empty() || files.digest() == example_task().digest();
    !suite.exists() || Tree::read(suite).is_ok_and(is_example)
}

/// Removes the example unless the user has changed it, so that it is never registered beside drafts.
pub fn remove_example_task(suite: &Path) -> Result<()> {
    let folder = suite.join(EXAMPLE);
    let example = example_task().below(EXAMPLE);
    match Tree::read(&folder) {
        Ok(files) if files.digest() == example.digest() => files::remove_folder(&folder),
        _ => Ok(()),
    }
}

fn example_task() -> Tree {
    let entry = |(name, text): (&'static str, &str)| {
        let mode = if name.ends_with(".sh") { Mode::Executable } else { Mode::File };
        (name, Entry { mode, ..Entry::file(text) })
    };
    EXAMPLE_TASK.into_iter().map(entry).collect()
}
