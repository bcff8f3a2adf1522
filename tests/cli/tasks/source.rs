//! Starting files that are named by a commit.

use super::{SUITE, kinds, small_study};
use crate::support::{Collection, SKILL, Says};

/// Commits `app.txt` and then its fix to the collection's own repository, and returns the first commit.
fn history(collection: &Collection) -> String {
    collection.write("app.txt", "broken\n");
    collection.write(".claude/skills/sign-off/SKILL.md", SKILL);
    collection.commit("Add the app");
    let before = collection.git(["rev-parse", "HEAD"]);
    collection.write("app.txt", "fixed\n");
    collection.commit("Fix the app");
    before
}

fn set_source(collection: &Collection, keys: &str) {
    for task in ["task-1", "task-2"] {
        collection.write(format!("{SUITE}/{task}/task.toml"), format!("[source]\n{keys}\n"));
    }
}

#[test]
fn a_workspace_holds_the_commit_without_its_future_its_skills_or_the_evidence() {
    let collection = small_study();
    let before = history(&collection);
    set_source(&collection, &format!("commit = '{before}'"));
    let agent = "cat app.txt question.txt | tr -d '0-9\\n'; git log --all --format=%s; ls -d holdout .claude/* 2>/dev/null; true";
    collection.write_claim("s", agent, "trials: 4");
    collection.sugarpill(["register", "s"]).success();
    assert!(collection.read("preregistrations/s.lock").contains(r#""source": ""#));

    collection.sugarpill(["run", "s"]).success();

    let transcript = collection.read("logs/s/task-1.t1.off/transcript.jsonl");
    assert!(transcript.contains(r#""reply":"brokenInitial commit\n""#), "{transcript}");
}

#[test]
fn a_commit_is_fetched_from_a_url_once() {
    let (collection, upstream) = (small_study(), Collection::new());
    let before = history(&upstream);
    set_source(
        &collection,
        &format!("repository = 'file://{}'\ncommit = '{before}'", upstream.root.display()),
    );
    collection.write(
        format!("{SUITE}/tests/test.sh"),
        "grep -q broken app.txt && grep -qs OKAPI answer.txt",
    );
    collection.sugarpill(["tasks", "check", SUITE]).success();
    drop(upstream);
    collection.sugarpill(["tasks", "check", SUITE]).success();
}

#[test]
fn an_unreachable_commit_fails_the_check_with_the_fix() {
    let (collection, missing) = (small_study(), format!("commit = '{}'", "1".repeat(40)));
    for (keys, words) in [
        (missing.clone(), "task-1/task.toml: this repository has no commit 1111"),
        (
            format!("{missing}\nrepository = 'file:///no/such/repository'"),
            "cannot fetch file:///no/such/repository",
        ),
        ("commit = 'main'".into(), "`main` is not a full commit id"),
    ] {
        set_source(&collection, &keys);
        collection.sugarpill(["tasks", "check", SUITE]).code(1).says(words);
    }
}

#[test]
fn a_commit_that_has_gone_stops_a_study_before_any_run() {
    let (collection, upstream) = (small_study(), Collection::new());
    let before = history(&upstream);
    set_source(
        &collection,
        &format!("repository = '{}'\ncommit = '{before}'", upstream.root.display()),
    );
    collection.write_claim("s", "true", "trials: 4");
    collection.sugarpill(["register", "s"]).success();
    drop(upstream);

    collection.sugarpill(["run", "s"]).code(2).says("has no commit");
    assert!(collection.runs("s").is_empty());
}

#[test]
fn an_answer_in_the_workspaces_history_fails_the_check_unless_the_task_is_to_fetch_it() {
    let collection = small_study();
    let write = "echo 'OKAPI, as the answer has to say' > answer.txt";
    let setup = format!(
        "git init -q -b main; git config user.name A; git config user.email a@b\n\
         git add -A; git commit -qm Start; {write}; git add -A; git commit -qm Fix; git checkout -qb work HEAD~"
    );
    collection.write(format!("{SUITE}/setup.sh"), setup);
    collection.write(format!("{SUITE}/task-1/solution/solve.sh"), write);
    collection.write(format!("{SUITE}/task-2/solution/solve.sh"), "git merge -q main");

    let checked = collection.json(["tasks", "check", SUITE]);

    assert_eq!(kinds(&checked, "failure"), ["answer_given_away"]);
    assert_eq!([&checked["tasks"][0]["passed"], &checked["tasks"][1]["passed"]], [false, true]);
}

#[test]
fn tasks_that_start_from_a_private_repository_publish_neither_tests_nor_transcripts() {
    let (collection, closed) = (small_study(), Collection::new());
    let before = history(&closed);
    collection.git(["rm", "-rq", "--cached", "--ignore-unmatch", SUITE]);
    set_source(
        &collection,
        &format!("repository = '{}'\ncommit = '{before}'", closed.root.display()),
    );
    collection.write_claim("s", "cat app.txt", "trials: 4");

    collection.sugarpill(["register", "s"]).success().says("private repository");
    collection.sugarpill(["run", "s", "--shard", "1/8"]).success();

    assert_eq!(collection.git(["ls-files", SUITE]), "");
    assert!(!collection.runs("s").is_empty());
    let files = walkdir::WalkDir::new(collection.path("logs/s")).into_iter().flatten();
    let mut files = files.filter(|file| file.file_type().is_file());
    assert!(files.all(|file| !collection.read(file.path()).contains("broken")));
}
