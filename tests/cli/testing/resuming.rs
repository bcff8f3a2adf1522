//! The same command goes on from wherever it stopped.

use std::process::Stdio;
use std::time::{Duration, Instant};

use super::*;

#[test]
fn the_budget_covers_the_pilot_too_and_a_higher_one_goes_on() {
    let repository = repository();
    let run = |budget| first_test(&repository, &agent(), &["--yes", "--budget", budget]).assert();

    run("5").code(3);
    run("5").code(3);
    assert_eq!(pilot_runs(&repository, "sign-off"), 5);

    run("20").code(3);
    // One dollar went on the probe.
    assert_eq!((pilot_runs(&repository, "sign-off"), repository.runs("sign-off").len()), (8, 11));

    run("50").success();
    assert_eq!(repository.runs("sign-off").len(), 24);
}

#[test]
fn a_pilot_run_that_is_killed_while_it_is_graded_is_not_paid_for_again() {
    let repository = repository();
    let (calls, hold) = (repository.outside("calls"), repository.outside("hold"));
    let [shown_calls, shown_hold] = [&calls, &hold].map(|path| path.display().to_string());
    let grader = format!(
        "#!/bin/sh\nif grep -qs draft answer.txt; then touch {shown_hold}.seen; while [ -e {shown_hold} ]; do sleep 0.1; done; fi\n\
         grep -qs OKAPI answer.txt\n"
    );
    repository.write("tasks/tests/test.sh", grader);
    repository.write(&hold, "");
    let agent = format!("echo >> {shown_calls}; {FOLLOWS_THE_SKILL}");
    let command = || first_test(&repository, &agent, &["--no-sandbox", "--jobs", "1"]);

    let mut child =
        command().arg("--yes").stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap();
    let began = Instant::now();
    while !repository.outside("hold.seen").exists() {
        assert!(began.elapsed() < Duration::from_secs(300) && child.try_wait().unwrap().is_none());
        std::thread::sleep(Duration::from_millis(20));
    }
    child.kill().unwrap();
    child.wait().unwrap();
    repository.remove(&hold);
    assert_cmd::Command::from_std(command()).write_stdin("y\nn\n").assert().code(3);

    assert_eq!((repository.read(&calls).len(), pilot_runs(&repository, "sign-off")), (8, 8));
}
