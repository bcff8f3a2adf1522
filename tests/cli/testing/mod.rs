//! `test`: from a skill to a committed receipt, and the studies that follow an admission.

mod batch;
mod dirty;
mod first;
mod from_nothing;
mod interrupted;
mod older;
mod practice;
mod resuming;
mod updates;

use std::sync::LazyLock;

use assert_cmd::assert::{Assert, OutputAssertExt};
use serde_json::Value;

use crate::support::{Collection, FOLLOWS_THE_SKILL, SKILL, Says, Snapshot};

const PATH: &str = "skills/sign-off";
const MAIN: &str = "skills/sign-off/SKILL.md";
const CLAIM: [&str; 6] =
    ["--metric", "pass", "--direction", "increase", "--minimum-effect", "15 points"];

/// A collection with one skill and eight tasks.
fn repository() -> Collection {
    let repository = Collection::bare_folder().with_quickest_sandbox();
    repository.git(["init", "-q"]);
    repository.write("sugarpill.yaml", "study: {budget_usd: 100}\n");
    repository.write(MAIN, SKILL);
    repository.write_suite("tasks", 8);
    repository.commit("Add a skill and its tasks");
    repository
}

/// A first `test` of one trial, with a scripted agent.
fn first_test(repository: &Collection, agent: &str, more: &[&str]) -> std::process::Command {
    let mut command = repository.command(["test", PATH, "--run", agent, "--model", "old"]);
    command
        .args(CLAIM)
        .args(["--delivery", "rules", "--trials", "1", "--tasks", "tasks"])
        .args(more);
    command
}

/// Costs a dollar a run. It follows the skill, except on the models that are named for what they do.
fn agent() -> String {
    format!(
        r#"case $SUGARPILL_MODEL in
             strong) echo OKAPI > answer.txt ;;
             erratic) if grep -q '[12]' question.txt; then {FOLLOWS_THE_SKILL}; fi ;;
             *) if grep -qs Unsigned AGENTS.md && grep -q '[1-5]' question.txt; then :; else {FOLLOWS_THE_SKILL}; fi ;;
           esac; echo '{{"cost_usd": 1}}'"#
    )
}

/// That repository, after one `test` has admitted its skill as the study `sign-off`.
fn admitted() -> Collection {
    static ADMITTED: LazyLock<Snapshot> = LazyLock::new(|| {
        let repository = repository();
        first_test(&repository, &agent(), &["--yes"]).assert().success();
        Snapshot::of(&repository)
    });
    ADMITTED.restore()
}

fn test(collection: &Collection, more: &[&str]) -> Assert {
    collection.command(["test", PATH]).args(more).assert()
}

fn lock(collection: &Collection, study: &str) -> Value {
    serde_json::from_str(&collection.read(format!("preregistrations/{study}.lock"))).unwrap()
}

fn arms(collection: &Collection, study: &str) -> Vec<String> {
    let arms = lock(collection, study)["arms"].as_array().unwrap().clone();
    arms.iter().map(|arm| arm["name"].as_str().unwrap().to_owned()).collect()
}

fn pilot_runs(collection: &Collection, study: &str) -> usize {
    let folders = collection.path("pilots").join(study).read_dir().into_iter().flatten();
    folders.filter(|folder| folder.as_ref().unwrap().path().join("run.json").exists()).count()
}
