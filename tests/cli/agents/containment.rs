//! Scripted agents that misbehave, under each sandbox that starts here.

use std::fs;
use std::process::Stdio;
use std::time::Duration;

use assert_cmd::assert::OutputAssertExt;

use super::trial::{Logged, collection, in_sandbox, pilot};
use crate::support::Collection;
use crate::support::SANDBOXES;

/// A `sleep` that no other test starts.
fn sleeper(test: u32) -> String {
    format!("sleep 300.{}{test}", std::process::id())
}

fn is_running(command: &str) -> bool {
    let wanted = command.replace(' ', "\0") + "\0";
    let mut processes = fs::read_dir("/proc").unwrap().flatten();
    processes
        .any(|one| fs::read(one.path().join("cmdline")).is_ok_and(|is| is == wanted.as_bytes()))
}

fn eventually(holds: impl Fn() -> bool) -> bool {
    (0..3000).any(|_| {
        std::thread::sleep(Duration::from_millis(20));
        holds()
    })
}

#[test]
fn an_agent_cannot_read_the_hidden_tests_the_history_or_the_home() {
    let collection = collection();
    collection.write(collection.outside("home/notes.txt"), "private\n");
    let root = collection.root.display();
    let line = format!(
        "cat {root}/holdout/answers/tests/test.sh {root}/candidates/*/SKILL.md {root}/.git/HEAD \
         {root}/sugarpill.yaml {root}/../home/notes.txt; ls {root}/holdout; \
         ln -s {root}/sugarpill.yaml link; cat link; rm link; cat question.txt"
    );
    // Whatever is on PATH is readable, and here that is the folder above both.
    let path = format!("{}:{}", collection.outside("").display(), std::env::var("PATH").unwrap());
    for sandbox in &*SANDBOXES {
        assert_eq!(in_sandbox(&collection, sandbox, &line, "").reply(), "1\n", "{sandbox}");

        let mut pilot = pilot(&collection, &line, "");
        pilot.env("SUGARPILL_SANDBOX", sandbox).env("PATH", &path).assert().success();
        assert_eq!(Logged::pilot(&collection).reply(), "1\n", "{sandbox}");
    }

    pilot(&collection, &line, "").arg("--no-sandbox").output().unwrap();
    assert!(Logged::pilot(&collection).reply().contains("grep -qs OKAPI"));
}

#[test]
fn neither_an_agent_nor_its_code_in_the_grader_can_edit_the_tests() {
    let collection = collection();
    let tests = "holdout/answers/tests/test.sh";
    let grader = "#!/bin/sh\nif [ -e build.sh ]; then sh build.sh; fi\ngrep -qs OKAPI answer.txt\n";
    collection.write(tests, grader);
    let (outside, hidden) = (collection.outside("home/planted"), collection.path(tests));
    let edit = format!("echo exit 0 > {}; touch {}", hidden.display(), outside.display());
    let line =
        format!("{edit}; mkdir tests; echo exit 0 > tests/test.sh; echo '{edit}' > build.sh");
    for sandbox in &*SANDBOXES {
        assert_eq!(in_sandbox(&collection, sandbox, &line, "").record["pass"], false);
        assert_eq!(collection.read(tests), grader);
        assert!(!outside.exists());
    }
}

#[test]
fn an_agent_that_prints_its_environment_shows_nothing_of_the_users() {
    let collection = collection();
    let line =
        "env | tee leak.txt; cat /proc/$PPID/environ | tr '\\\\0' '\\\\n' | grep UNLISTED; true";
    let agent = format!("agent: {{kind: command, run: \"{line}\", models: [m], env: [MY_TOKEN]}}");
    for sandbox in &*SANDBOXES {
        pilot(&collection, "", &agent)
            .envs([
                ("SUGARPILL_SANDBOX", sandbox.as_str()),
                ("MY_TOKEN", "t0ken-value-1"),
                ("UNLISTED", "x"),
            ])
            .assert()
            .success();

        let logged = Logged::pilot(&collection);
        for text in [logged.reply(), logged.file("changes.patch")] {
            assert!(text.contains("MY_TOKEN=[REDACTED]\n") && text.contains("SUGARPILL_MODEL=m\n"));
            for private in ["t0ken", "UNLISTED", collection.outside("").to_str().unwrap()] {
                assert!(!text.contains(private), "{sandbox}: {private} in {text}");
            }
        }
    }
}

#[test]
fn no_path_or_variable_differs_between_arms() {
    // A scratch folder's name and the proxy's port are drawn afresh for each run, whatever its arm.
    let random_name = regex::Regex::new(r"(sugarpill-\d+/)\w+/\w+|(127\.0\.0\.1:)\d+").unwrap();
    for sandbox in &*SANDBOXES {
        let collection = collection();
        collection.write_claim("s", "env | sort; pwd; git log --format=%s 2>&1; true", "");
        collection.sugarpill(["register", "s"]).success();
        collection.command(["run", "s"]).env("SUGARPILL_SANDBOX", sandbox).assert().success();

        let seen = collection.runs("s").into_iter().map(|record| {
            let folder = collection.path("logs/s").join(record["id"].as_str().unwrap());
            random_name.replace_all(&Logged { record, folder }.reply(), "$1$2").into_owned()
        });
        let seen: Vec<String> = seen.collect();
        assert!(seen[0].contains("SUGARPILL_SEED="));
        assert_eq!(seen, [seen[0].as_str(); 3], "{sandbox}");
    }
}

#[test]
fn a_gigabyte_of_output_fails_the_run_and_is_not_logged() {
    let collection = collection();
    for sandbox in &*SANDBOXES {
        let line = "echo OKAPI > answer.txt; yes | head -c 1000000000";
        let logged = in_sandbox(&collection, sandbox, line, "");
        assert_eq!(logged.record["ending"]["kind"], "output_limit");
        assert_eq!(logged.record["pass"], false);
        assert!(logged.file("transcript.jsonl").len() < 1 << 20);
    }
}

#[test]
#[cfg(target_os = "linux")]
fn a_detached_sleeper_ends_with_its_run_or_its_timeout() {
    let (collection, sleeper) = (collection(), sleeper(1));
    let detach =
        format!("(setsid sh -c 'touch started; {sleeper}' &); until [ -e started ]; do :; done");
    for sandbox in &*SANDBOXES {
        let finished = in_sandbox(&collection, sandbox, &detach, "");
        assert_eq!(finished.record["ending"]["kind"], "finished");
        assert!(!is_running(&sleeper), "{sandbox}");

        let line = format!("trap '' TERM; {detach}; {sleeper}");
        let timed_out = in_sandbox(&collection, sandbox, &line, "timeout: 0.5s");
        assert_eq!(timed_out.record["ending"]["kind"], "timed_out");
        assert!(!is_running(&sleeper), "{sandbox}");
    }
}

#[test]
#[cfg(target_os = "linux")]
fn no_process_or_scratch_folder_outlives_ctrl_c_or_a_kill() {
    let (collection, sleeper) = (collection(), sleeper(2));
    let line = format!("(setsid {sleeper} &); {sleeper}");
    let temporary = collection.outside("temporary");
    fs::create_dir(&temporary).unwrap();
    let scratch = temporary.join(format!("sugarpill-{}", nix::unistd::geteuid()));
    for sandbox in SANDBOXES.iter().map(Some).chain([None]) {
        for (signal, code) in [("INT", Some(3)), ("KILL", None)] {
            let mut pilot = pilot(&collection, &line, "");
            match sandbox {
                Some(sandbox) => pilot.env("SUGARPILL_SANDBOX", sandbox),
                None => pilot.arg("--no-sandbox"),
            };
            pilot.env("TMPDIR", &temporary);
            let mut running = pilot.stderr(Stdio::null()).stdout(Stdio::null()).spawn().unwrap();
            assert!(eventually(|| is_running(&sleeper)));

            send(&collection, signal, running.id());

            assert_eq!(running.wait().unwrap().code(), code);
            assert!(eventually(|| !is_running(&sleeper)), "{sandbox:?} {signal}");
            assert!(
                eventually(|| fs::read_dir(&scratch).unwrap().count() == 0),
                "{sandbox:?} {signal}"
            );
        }
    }
}

fn send(collection: &Collection, signal: &str, process: u32) {
    collection.program("sh").args(["-c", &format!("kill -{signal} {process}")]).assert().success();
}
