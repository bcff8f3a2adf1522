use std::collections::BTreeSet;
use std::process::{Child, Stdio};
use std::time::Duration;

use assert_cmd::assert::OutputAssertExt;
use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;
use predicates::str::contains;
use rand::rngs::ChaCha8Rng;
use rand::{Rng, SeedableRng};
use serde_json::json;

use super::{STUDY, registered, switchable, wait_until, with_status};
use crate::support::{Collection, FOLLOWS_THE_SKILL};

fn start(collection: &Collection, args: &[&str], switch: &str) -> Child {
    collection
        .command(args)
        .env("SWITCH", switch)
        .stdout(Stdio::null())
        .stderr(Stdio::null())
        .spawn()
        .unwrap()
}

fn kill_after(mut child: Child, delay: Duration) {
    std::thread::sleep(delay);
    child.kill().unwrap();
    child.wait().unwrap();
}

fn journal(collection: &Collection) -> String {
    let files = collection.path("logs/signing/journal").read_dir().into_iter().flatten();
    files.map(|file| collection.read(file.unwrap().path())).collect()
}

/// A study that is half done, and a worker that hangs in its next run of `off`.
fn hanging_study() -> (Collection, Child) {
    let agent =
        format!("[ \"$SWITCH\" = hang ] && [ ! -s AGENTS.md ] && sleep 600; {FOLLOWS_THE_SKILL}");
    let collection = registered("", &switchable(&agent));
    collection.command(["run", STUDY, "--shard", "1/2"]).env("SWITCH", "none").assert().success();
    let entries_of_off = || journal(&collection).matches(".t1.off\"").count();
    let before = entries_of_off();
    let worker = start(&collection, &["run", STUDY], "hang");
    wait_until(|| entries_of_off() > before);
    (collection, worker)
}

fn assert_resumes_whole(collection: &Collection) {
    let finished = with_status(collection, "graded");
    collection.command(["run", STUDY]).env("SWITCH", "none").assert().success();

    let graded = with_status(collection, "graded");
    assert!(finished.iter().all(|run| graded.contains(run)), "a finished run was lost or changed");
    let distinct: BTreeSet<String> =
        graded.iter().map(|run| format!("{} {}", run["task"], run["arm"])).collect();
    assert_eq!((graded.len(), distinct.len()), (24, 24));
    assert!(with_status(collection, "void").iter().all(|run| run["cause"] == "interrupted"));
    collection.commit("Log the runs");
    collection.sugarpill(["verify"]).success();
    let verdict = collection.json(["verdict", STUDY]);
    // A kill may fall in a run of the skill, which is then charged for its second try.
    let is_charged = verdict["arms"][2]["voids"]["charged"] != 0;
    assert_eq!(verdict["arms"][2]["passed"], 8);
    assert_eq!(verdict["reasons"], json!(Vec::from_iter(is_charged.then_some("uneven_voids"))));
}

#[test]
fn a_study_killed_halfway_resumes_without_repeating_or_losing_a_run() {
    let (collection, worker) = hanging_study();
    kill_after(worker, Duration::ZERO);
    assert!((1..24).contains(&collection.runs(STUDY).len()));

    assert_resumes_whole(&collection);
    assert_eq!(with_status(&collection, "void").len(), 1, "the interrupted attempt is kept");
}

#[test]
fn ctrl_c_ends_the_agent_and_keeps_the_attempt() {
    let (collection, mut worker) = hanging_study();

    kill(Pid::from_raw(worker.id() as i32), Signal::SIGINT).unwrap();

    assert_eq!(worker.wait().unwrap().code(), Some(3));
    assert_resumes_whole(&collection);
}

#[test]
fn a_second_run_at_once_is_refused() {
    let (collection, worker) = hanging_study();

    for second in [vec!["run", STUDY], vec!["run", STUDY, "--shard", "2/3"]] {
        collection.sugarpill(second).code(3).stderr(contains("another `sugarpill` command"));
    }

    kill_after(worker, Duration::ZERO);
    assert_resumes_whole(&collection);
}

#[test]
fn work_whose_grading_was_killed_is_graded_without_running_the_agent_again() {
    let collection = Collection::with_study(STUDY, FOLLOWS_THE_SKILL);
    let (slow, grading) = (collection.outside("slow"), collection.outside("grading"));
    let grader = format!(
        "#!/bin/sh\nwhile [ -e {} ]; do touch {}; sleep 0.1; done\ngrep -qs OKAPI answer.txt\n",
        slow.display(),
        grading.display()
    );
    collection.write("holdout/answers/tests/test.sh", grader);
    collection.sugarpill(["register", STUDY]).success();
    collection.write(&slow, "");
    let worker = start(&collection, &["run", STUDY, "--no-sandbox"], "");
    wait_until(|| grading.exists());
    kill_after(worker, Duration::ZERO);
    collection.remove(&slow);

    assert_resumes_whole(&collection);
    assert_eq!(collection.runs(STUDY).len(), 24);
}

#[test]
fn a_run_that_was_journalled_but_not_yet_moved_into_place_is_recovered() {
    let collection = registered(FOLLOWS_THE_SKILL, "");
    collection.sugarpill(["run", STUDY]).success();
    std::fs::rename(
        collection.path("logs/signing/task-2.t1.on"),
        collection.path(".sugarpill/staging/signing/task-2.t1.on"),
    )
    .unwrap();

    assert_resumes_whole(&collection);
    assert_eq!(collection.runs(STUDY).len(), 24);
}

#[test]
fn a_deleted_run_is_not_quietly_made_again() {
    let collection = registered(FOLLOWS_THE_SKILL, "");
    collection.sugarpill(["run", STUDY]).success();
    collection.remove("logs/signing/task-2.t1.on");

    collection.sugarpill(["run", STUDY]).code(1).stderr(contains("was deleted"));
}

#[test]
fn kills_at_random_moments_of_register_run_and_report_lose_nothing() {
    let collection = Collection::with_study(STUDY, FOLLOWS_THE_SKILL);
    let mut rng = ChaCha8Rng::seed_from_u64(9);
    let mut moment = |within_ms: u64| Duration::from_micros(rng.next_u64() % (within_ms * 1000));
    // `register` writes only at its very end, so the kills wait for its first object.
    let objects = || walkdir::WalkDir::new(collection.path(".git/objects")).into_iter().count();
    for round in 0..4 {
        collection.write_claim(STUDY, FOLLOWS_THE_SKILL, &format!("timeout: {}m", 10 + round));
        let (before, worker) = (objects(), start(&collection, &["register", STUDY], ""));
        wait_until(|| objects() > before);
        kill_after(worker, moment(12));
        collection.sugarpill(["register", STUDY]).success();
    }

    for _ in 0..12 {
        let before = collection.runs(STUDY);
        let mut worker = start(&collection, &["run", STUDY, "--jobs", "2"], "");
        while collection.runs(STUDY).len() == before.len() && worker.try_wait().unwrap().is_none() {
            std::thread::sleep(Duration::from_millis(2));
        }
        kill_after(worker, moment(30));
        let after = collection.runs(STUDY);
        assert!(before.iter().all(|run| after.contains(run)));
        assert!(collection.json(["verdict", STUDY])["verdict"].is_string());
    }
    assert_resumes_whole(&collection);

    let introduction = "# Mine\n\nKeep me.\n";
    for _ in 0..10 {
        collection.write(
            "README.md",
            format!("{introduction}<!-- sugarpill:begin -->\n<!-- sugarpill:end -->\n"),
        );
        kill_after(start(&collection, &["report"], ""), moment(60));
        let readme = collection.read("README.md");
        assert!(readme.starts_with(introduction) && readme.ends_with("<!-- sugarpill:end -->\n"));
    }
    collection.sugarpill(["report"]).success();
    collection.sugarpill(["report", "--check"]).success();
}

#[test]
#[ignore = "needs root, to mount a small file system"]
fn a_full_disk_stops_the_study_and_loses_nothing() {
    let collection = registered(FOLLOWS_THE_SKILL, "");
    let script = r#"set -e
        cp -a "$PWD" ../copy; mount -t tmpfs -o size=$(( $(du -sk . | cut -f1) + 2048 ))k none "$PWD"; cd "$PWD"; cp -a ../copy/. .
        for room in 0 24 60 88 112 148; do
            cat /dev/zero > filler 2>/dev/null || true; truncate -s -${room}k filler
            code=0; "$0" run signing 2>>../errors || code=$?; [ $code = 3 ]
        done
        rm filler; cp -a . ../full"#;
    collection
        .program("unshare")
        .args(["--mount", "sh", "-c", script, env!("CARGO_BIN_EXE_sugarpill")])
        .assert()
        .success();
    collection.remove("");
    std::fs::rename(collection.outside("full"), &collection.root).unwrap();

    assert!(collection.read(collection.outside("errors")).contains("free some disk space"));
    assert!(!collection.runs(STUDY).is_empty());
    assert_resumes_whole(&collection);
}
