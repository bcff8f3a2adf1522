//! What becomes of a paid call that a signal finds under way.

use std::path::Path;
use std::process::{Child, Stdio};
use std::time::Duration;

use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;

use super::*;

const FLAGS: [&str; 4] = ["--yes", "--no-sandbox", "--jobs", "1"];

/// A shell line that makes the file `hold`, and waits until it is gone.
fn waits(hold: &Path) -> String {
    format!("touch {0}; while [ -e {0} ]; do sleep 0.05; done", hold.display())
}

fn start_until(mut command: std::process::Command, hold: &Path) -> Child {
    let mut child = command.stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap();
    while !hold.exists() {
        assert!(child.try_wait().unwrap().is_none());
        std::thread::sleep(Duration::from_millis(10));
    }
    child
}

fn pilot_statuses(repository: &Collection) -> Vec<Value> {
    let folders = repository.path("pilots/sign-off").read_dir().unwrap();
    let records = folders.map(|folder| folder.unwrap().path().join("run.json"));
    let status =
        |record| serde_json::from_str::<Value>(&repository.read(record)).unwrap()["status"].take();
    let mut statuses: Vec<Value> = records.filter(|record| record.exists()).map(status).collect();
    statuses.sort_by_key(Value::to_string);
    statuses
}

#[test]
fn a_first_ctrl_c_waits_for_the_grade_of_finished_work() {
    let repository = repository();
    let hold = repository.outside("hold");
    let grader = format!(
        "if grep -qs draft answer.txt; then {}; fi; grep -qs OKAPI answer.txt",
        waits(&hold)
    );
    repository.write("tasks/tests/test.sh", format!("#!/bin/sh\n{grader}\n"));
    let mut child = start_until(first_test(&repository, &agent(), &FLAGS), &hold);

    kill(Pid::from_raw(child.id() as i32), Signal::SIGINT).unwrap();
    // Time enough for a grader that was not spared to be ended.
    std::thread::sleep(Duration::from_millis(400));
    repository.remove(&hold);

    assert_eq!(child.wait().unwrap().code(), Some(3));
    assert_eq!(pilot_statuses(&repository), ["graded"]);
}

#[test]
fn a_pilot_keeps_others_out_and_its_killed_run_is_void_and_counted_as_the_dearest() {
    let repository = repository();
    let [hold, calls] = ["hold", "calls"].map(|name| repository.outside(name));
    let calls = calls.display();
    let agent = format!(
        "echo >> {calls}; if [ $(wc -l < {calls}) = 2 ]; then {}; fi; {}",
        waits(&hold),
        agent()
    );
    let command = || {
        let mut command = first_test(&repository, &agent, &FLAGS);
        command.args(["--budget", "4"]);
        command
    };
    let mut child = start_until(command(), &hold);
    command().assert().code(3).says("another `sugarpill` command");

    child.kill().unwrap();
    child.wait().unwrap();
    repository.remove(&hold);
    command().assert().code(3).says("the budget of $4.00");

    assert_eq!(pilot_statuses(&repository), ["graded", "graded", "graded", "void"]);
}
