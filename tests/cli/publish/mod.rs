//! `report`, `show` and `status`, through the real binary.

mod agreement;
mod clones;
mod labels;
mod readme;
mod show;
mod site;
mod standings;
mod status;

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;

use crate::support::{Collection, FOLLOWS_THE_SKILL};
use serde_json::Value;

const STUDY: &str = "signing";

/// What users may put in a claim, a name or a reply.
const MARKUP: &str =
    "<img src=x onerror=alert(1)> | **b** [l](u) `<i>` &amp; <!-- sugarpill:end -->";

fn admitted() -> Collection {
    Collection::with_finished_study(STUDY, FOLLOWS_THE_SKILL)
}

/// A study with [`MARKUP`] and an escape sequence in its claim, a task's name, the model, a check,
/// a prompt, the reply and the patch.
fn with_awkward_text() -> Collection {
    let collection = Collection::with_study(STUDY, FOLLOWS_THE_SKILL);
    let task = "holdout/answers/<img src=x>|*a*";
    fs::rename(collection.path("holdout/answers/task-8"), collection.path(task)).unwrap();
    collection.write(format!("{task}/instruction.md"), format!("{MARKUP} {}\n", "long".repeat(90)));
    let result = r#"{"checks": {"<img src=x>|": false}}"#;
    let grader =
        format!("#!/bin/sh\necho '{result}' > \"$SUGARPILL_RESULT\"\ngrep -qs OKAPI answer.txt\n");
    collection.write("holdout/answers/tests/test.sh", grader);
    let agent = format!("{FOLLOWS_THE_SKILL}; printf '</pre>{MARKUP}\\033[2J\\n' | tee note.txt");
    let terms = format!(
        "claim: {}\nagent: {{kind: command, run: {}, models: ['<img src=m>|']}}",
        Value::from(format!("# {MARKUP}\u{1b}[2J\nnext")),
        Value::from(agent)
    );
    collection.write_claim(STUDY, "", &terms);
    collection.finish(STUDY);
    collection
}

/// Writes the report, and returns the README.
fn report(collection: &Collection) -> String {
    collection.sugarpill(["report"]).success();
    collection.read("README.md")
}

/// Every file below a folder.
fn contents(folder: &Path) -> BTreeMap<String, String> {
    let files =
        walkdir::WalkDir::new(folder).into_iter().flatten().filter(|file| file.path().is_file());
    let name = |path: &Path| path.strip_prefix(folder).unwrap().display().to_string();
    files.map(|file| (name(file.path()), fs::read_to_string(file.path()).unwrap())).collect()
}

#[track_caller]
fn assert_holds(text: &str, parts: &[&str]) {
    for part in parts {
        assert!(text.contains(part), "no {part:?} in:\n{text}");
    }
}

fn stdout(done: assert_cmd::assert::Assert) -> String {
    String::from_utf8(done.get_output().stdout.clone()).unwrap()
}
