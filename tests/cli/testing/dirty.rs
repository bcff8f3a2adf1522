//! `test` in a project that holds the user's own work.

use std::process::Stdio;
use std::time::Duration;

use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;
use rand::rngs::ChaCha8Rng;
use rand::{Rng, SeedableRng};

use super::*;

/// Every file of the user's that no commit may get holds this.
const MINE: &str = "the user's own";
const UNCOMMITTED: [&str; 7] = [
    "notes.txt",
    ".env",
    "tasks/.env",
    "tasks/task-1/environment/deploy.pem",
    "logs/production.log",
    "pilots/roster.txt",
    "receipts/lunch.md",
];
const ONLY_STAGED: [&str; 3] = ["README.md", "src/main.c", "tasks/task-2/instruction.md"];

fn dirty_repository() -> Collection {
    let repository = repository();
    repository.write(".gitignore", ".env\n*.pem\nlogs\n*.log\n");
    ["README.md", "src/main.c"].iter().for_each(|name| repository.write(name, "Ours.\n"));
    repository.commit("The project");
    UNCOMMITTED.iter().for_each(|name| repository.write(name, MINE));
    for name in ONLY_STAGED {
        let committed = repository.read(name);
        repository.write(name, MINE);
        repository.git(["add", name]);
        repository.write(name, committed);
    }
    repository
}

/// The calls that the journals hold: each run's start, and each other call once.
fn journalled_calls(repository: &Collection) -> usize {
    let mut calls = std::collections::BTreeSet::new();
    for top in ["pilots", "logs"] {
        for file in repository.path(format!("{top}/sign-off/journal")).read_dir().unwrap() {
            let text = repository.read(file.unwrap().path());
            let entries = text.lines().filter_map(|line| serde_json::from_str::<Value>(line).ok());
            calls.extend(entries.filter_map(|entry| match entry["event"].as_str()? {
                "start" => Some(format!("{top} {}", entry["run"])),
                "call" => Some(entry["call"].to_string()),
                _ => None,
            }));
        }
    }
    calls.len()
}

#[test]
fn interruptions_at_random_points_harm_no_file_of_the_users_and_hide_no_call() {
    const INTERRUPTIONS: usize = 8;
    let repository = dirty_repository();
    let log = repository.outside("calls");
    let agent = format!("echo >> {}; {}", log.display(), agent());
    let calls = || std::fs::read(&log).map_or(0, |calls| calls.len());
    let flags = ["--yes", "--no-sandbox", "--jobs", "1", "--budget", "500"];
    let mut random = ChaCha8Rng::seed_from_u64(26);

    for round in 0..INTERRUPTIONS {
        let mut command = first_test(&repository, &agent, &flags);
        let mut child = command.stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap();
        let until = calls() + 1 + random.next_u64() as usize % 6;
        while calls() < until && child.try_wait().unwrap().is_none() {
            std::thread::sleep(Duration::from_millis(1));
        }
        std::thread::sleep(Duration::from_millis(random.next_u64() % 3 * 15));
        if child.try_wait().unwrap().is_none() {
            let signal = if round % 3 == 2 { Signal::SIGINT } else { Signal::SIGKILL };
            kill(Pid::from_raw(child.id() as i32), signal).unwrap();
        }
        child.wait().unwrap();
    }
    // Second tries count against the skill, so either verdict may come.
    let end = first_test(&repository, &agent, &flags).output().unwrap();
    assert!(matches!(end.status.code(), Some(0 | 1)), "{end:?}");

    // A kill may also fall between the journal's entry and its call.
    assert!((calls()..=calls() + INTERRUPTIONS).contains(&journalled_calls(&repository)));
    for name in UNCOMMITTED {
        assert_eq!(repository.read(name), MINE);
    }
    for name in ONLY_STAGED {
        assert_eq!(repository.git(["show", &format!(":{name}")]), MINE);
    }
    assert_eq!(repository.git(["log", "--all", "--oneline", "-S", MINE]), "");
    assert_eq!(repository.git(["diff", "HEAD", "--", ".gitignore", "src", "tasks"]), "");
    let untracked = repository.git(["ls-files", "--others", "--exclude-standard"]);
    assert_eq!(untracked, "notes.txt\npilots/roster.txt\nreceipts/lunch.md");
    repository.sugarpill(["verify"]).success();
}

#[test]
fn nothing_is_spent_on_evidence_that_would_be_lost_or_would_replace_a_file() {
    let refused = |repository: &Collection, words: &str| {
        first_test(repository, &agent(), &["--yes"]).assert().code(2).says(words);
        assert_eq!(pilot_runs(repository, "sign-off"), 0);
    };
    let repository = repository();
    for name in ["receipts/sign-off.md", "logs/sign-off/server.txt"] {
        repository.write(name, MINE);
        refused(&repository, name);
        repository.remove(name);
    }
    repository.git(["switch", "-q", "--detach"]);
    refused(&repository, "git switch -c");
    repository.git(["switch", "-q", "main"]);
    repository.git(["update-index", "--split-index"]);
    refused(&repository, "--no-split-index");
}

#[test]
fn a_secret_in_the_evidence_stops_its_commit() {
    let (repository, secret) = (admitted(), "made-up-7f3a9c51e2d4");
    repository.write("pilots/sign-off/probes/later.jsonl", format!("\n{secret}\n"));

    let mut again = repository.command(["test", PATH]);
    again.env("DEPLOY_TOKEN", secret).assert().code(2).says("later.jsonl:2").says("DEPLOY_TOKEN");

    assert_eq!(repository.git(["log", "--oneline", "-S", secret]), "");
}
