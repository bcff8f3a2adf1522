use assert_cmd::assert::OutputAssertExt;
use predicates::str::contains;

use super::{STUDY, registered, switchable, with_status};
use crate::support::{Collection, FOLLOWS_THE_SKILL};

#[test]
fn an_agent_that_never_works_costs_only_the_probe() {
    let collection = registered("exit 75", "");

    collection.sugarpill(["run", STUDY]).code(3).stderr(contains("infrastructure"));

    assert!(!collection.path("logs/signing").exists());
    collection.write_claim(STUDY, FOLLOWS_THE_SKILL, "");
    collection.sugarpill(["register", STUDY]).success();
}

#[test]
fn an_outage_voids_runs_and_stops_the_study_which_resumes_later() {
    // Only in `off`, since the skill would be charged for its second try.
    let agent = format!(
        "[ ! -s AGENTS.md ] && [ \"$(cat question.txt)\" = \"$SWITCH\" ] && exit 75; {FOLLOWS_THE_SKILL}"
    );
    let collection = registered("", &switchable(&agent));

    collection.command(["run", STUDY]).env("SWITCH", "5").assert().code(3);
    let void = with_status(&collection, "void");
    assert!(
        !void.is_empty() && void.iter().all(|run| run["pass"].is_null() && run["task"] == "task-5")
    );
    collection.sugarpill(["verdict", STUDY]).code(3);
    collection.commit("Log what there is");

    collection.command(["run", STUDY]).env("SWITCH", "none").assert().success();
    let verdict = collection.json(["verdict", STUDY]);
    assert_eq!(verdict["verdict"], "admit");
    assert_eq!(verdict["runs"]["void"], void.len());
    collection.sugarpill(["verify"]).success();
}

#[test]
fn work_that_a_broken_grader_left_ungraded_is_graded_later_without_the_agent() {
    let collection = Collection::with_study(STUDY, "");
    let (broken, calls) = (collection.outside("broken"), collection.outside("calls"));
    let agent = format!("echo >> {}; {FOLLOWS_THE_SKILL}", calls.display());
    collection.write_claim(STUDY, &agent, "");
    let grader = format!(
        "#!/bin/sh\n[ -e {} ] && echo '{{' > \"$SUGARPILL_RESULT\" && exit\ngrep -qs OKAPI answer.txt\n",
        broken.display()
    );
    collection.write("holdout/answers/tests/test.sh", grader);
    collection.sugarpill(["register", STUDY]).success();

    collection.write(&broken, "");
    collection.sugarpill(["run", STUDY, "--no-sandbox"]).code(3).stderr(contains("work is kept"));
    assert_eq!(with_status(&collection, "ungraded").len(), 3);

    collection.remove(&broken);
    collection.sugarpill(["run", STUDY, "--no-sandbox"]).success();
    assert_eq!(collection.read(&calls).len(), 24 + 1, "each run once, and the probe");
    collection.sugarpill(["verdict", STUDY]).code(0);
    collection.sugarpill(["verify"]).success();
}

#[test]
fn a_script_that_each_task_brings_is_no_outage() {
    let collection = Collection::with_study(STUDY, "bash agent.sh");
    for task in 1..=8 {
        collection
            .write(format!("holdout/answers/task-{task}/environment/agent.sh"), "echo done\n");
    }
    collection.finish(STUDY);
}

#[test]
fn a_control_that_lacks_the_skills_script_has_failed() {
    let collection = Collection::with_study(STUDY, "");
    collection.write("candidates/sign-off/sign.sh", "#!/bin/sh\necho OKAPI | tee answer.txt\n");
    collection.write_claim(STUDY, "bash .agents/skills/sign-off/sign.sh", "delivery: skill");
    collection.finish(STUDY);

    let runs = collection.runs(STUDY);
    assert!(runs.iter().all(|run| run["pass"] == (run["arm"] == "on")));
}

#[test]
fn the_probe_of_a_command_agent_keeps_to_the_studys_timeout() {
    let collection = registered("[ -e question.txt ] || sleep 250", "timeout: 2s");
    collection.sugarpill(["run", STUDY, "--shard", "1/8"]).success();

    let probe = collection.path("pilots/signing/probes").read_dir().unwrap().next().unwrap();
    assert!(collection.read(probe.unwrap().path()).contains("timed_out"));
}
