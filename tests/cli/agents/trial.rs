//! One run of one task, as cheaply as a user can get it: a pilot.

use std::fs;
use std::path::PathBuf;
use std::process::Command;

use assert_cmd::assert::OutputAssertExt;
use serde_json::Value;

use crate::support::{Collection, SKILL};

/// A collection with the skill and one task, `holdout/answers/task-1`.
pub fn collection() -> Collection {
    let collection = Collection::new();
    collection.write("candidates/sign-off/SKILL.md", SKILL);
    collection.write_suite("holdout/answers", 1);
    collection
}

/// The pilot of a new study `s`. A `command` agent is probed first with an empty workspace, so the
/// line runs only where there is a task.
pub fn pilot(collection: &Collection, line: &str, extra: &str) -> Command {
    collection.write_claim("s", &format!("test -e question.txt || exit 0; {line}"), extra);
    let _ = fs::remove_dir_all(collection.path("pilots/s"));
    collection.command(["pilot", "s", "--trials", "1"])
}

pub fn in_sandbox(collection: &Collection, sandbox: &str, line: &str, extra: &str) -> Logged {
    pilot(collection, line, extra).env("SUGARPILL_SANDBOX", sandbox).assert().success();
    let logged = Logged::pilot(collection);
    assert_eq!(logged.record["sandbox"], sandbox);
    logged
}

pub struct Logged {
    pub record: Value,
    pub folder: PathBuf,
}

impl Logged {
    /// The first run of the pilot of `s`.
    pub fn pilot(collection: &Collection) -> Self {
        let found = walkdir::WalkDir::new(collection.path("pilots/s")).into_iter().flatten();
        let records = found.filter(|found| found.file_name() == "run.json");
        let record = records.map(|record| record.into_path()).min().expect("a run");
        let folder = record.parent().unwrap().to_owned();
        Self { record: serde_json::from_str(&collection.read(&record)).unwrap(), folder }
    }

    pub fn file(&self, name: &str) -> String {
        fs::read_to_string(self.folder.join(name)).unwrap()
    }

    pub fn reply(&self) -> String {
        let transcript = self.file("transcript.jsonl");
        let end: Value = serde_json::from_str(transcript.lines().last().unwrap()).unwrap();
        end["reply"].as_str().unwrap().to_owned()
    }
}
