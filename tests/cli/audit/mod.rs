//! `audit`, against repositories on this machine.

mod finding;
mod real;
mod running;
mod withheld;

use crate::support::{Collection, SKILL};
use assert_cmd::assert::{Assert, OutputAssertExt};
use serde_json::Value;

const MIT: &str = include_str!("../../../LICENSE");
const STUDY: &str = "audit-sign-off";
const CLAIM: [&str; 6] =
    ["--metric", "pass", "--direction", "increase", "--minimum-effect", "15 points"];

/// Someone else's repository, with these files committed.
fn published(files: &[(&str, &str)]) -> Collection {
    let repository = Collection::bare_folder();
    repository.git(["init", "-q"]);
    files.iter().for_each(|(path, text)| repository.write(path, text));
    repository.commit("Publish");
    repository
}

fn licensed_skill() -> Collection {
    published(&[("LICENSE", MIT), ("skills/sign-off/SKILL.md", SKILL)])
}

fn url(repository: &Collection) -> String {
    format!("file://{}", repository.root.display())
}

/// What scaffolding an audit pins.
fn pinned(args: &[&str]) -> Value {
    Collection::bare_folder().json(["audit"].iter().chain(args))["source"].clone()
}

/// A whole audit of 8 tasks with a scripted agent. Nobody answers its question unless `more` does.
fn audit(collection: &Collection, url: &str, agent: &str, more: &[&str]) -> Assert {
    collection.write_suite("holdout/answers", 8);
    let mut command =
        collection.command(["audit", url, "--tasks", "holdout/answers", "--run", agent]);
    command.args(CLAIM).args(["--delivery", "rules", "--trials", "1"]).args(more).assert()
}

fn fresh_clone(repository: &std::path::Path) -> Collection {
    let clone = Collection::bare_folder();
    clone.git(["clone", "-q", repository.to_str().unwrap(), "."]);
    clone
}
