//! What an agent is told when it stops to ask.

use assert_cmd::assert::OutputAssertExt;
use serde_json::json;

use super::trial::{Logged, collection, pilot};
use crate::support::Collection;

const TASK: &str = "holdout/answers/task-1";

fn run(collection: &Collection, line: &str, extra: &str) -> Logged {
    pilot(collection, line, extra).assert().success();
    Logged::pilot(collection)
}

#[test]
fn a_command_is_started_again_with_the_reply_and_its_turns_add_up() {
    let collection = collection();
    collection.write(format!("{TASK}/Reply.md"), "\u{feff}Sign it OKAPI.\r\n");
    let line = r#"if [ $SUGARPILL_TURN = 1 ]; then
        echo plan | tee PLAN.md > ~/memory; echo 'Which signature?'
        else cat > answer.txt; cat ~/memory; fi
        echo '{"cost_usd": 0.25, "turns": 2, "output_tokens": 7}'"#;

    let logged = run(&collection, line, "");

    let (record, metrics) = (&logged.record, &logged.record["metrics"]);
    assert_eq!(json!([record["pass"], record["replies"]]), json!([true, 1]));
    let effort = json!([metrics["cost_usd"], metrics["turns"], metrics["output_tokens"]]);
    assert_eq!(effort, json!([0.5, 4.0, 14.0]));
    assert_eq!(logged.reply(), "plan\n");
    assert!(
        logged.file("transcript.jsonl").contains(r#"{"type":"reply","text":"Sign it OKAPI."}"#)
    );
}

#[test]
fn replies_end_at_the_limit_or_once_there_is_work() {
    let collection = collection();
    let replies = |line, extra| run(&collection, line, extra).record["replies"].as_u64();
    assert_eq!(replies("echo 'May I?'", ""), Some(2));
    assert_eq!(replies("echo 'May I?'", "replies: {at_most: 0}"), None);
    assert_eq!(replies("echo draft > answer.txt; echo 'More?'", ""), None);
}

#[test]
fn a_task_that_is_graded_on_the_reply_alone_gets_none() {
    let collection = collection();
    collection.write(format!("{TASK}/tests/test.sh"), "grep -q OKAPI \"$SUGARPILL_REPLY\"\n");
    collection.write(format!("{TASK}/solution/solve.sh"), "echo OKAPI\n");

    let record = run(&collection, "echo 'OKAPI. Anything else?'", "").record;

    assert_eq!(json!([record["pass"], record["replies"]]), json!([true, null]));
}

#[test]
fn the_verdict_counts_replies_by_arm_and_verify_checks_them() {
    let collection = collection();
    let line = "if grep -qs OKAPI AGENTS.md && [ $SUGARPILL_TURN = 1 ]; then echo 'Shall I sign?'; \
        else echo OKAPI > answer.txt; fi";
    collection.write_suite("holdout/answers", 2);
    collection.write_claim("s", line, "");
    collection.finish("s");

    let verdict = collection.json(["verdict", "s"]).to_string();

    assert!(verdict.contains("was given a reply: 2 with the skill."), "{verdict}");
    collection.edit("logs/s/task-1.t1.on/run.json", "\"replies\": 1", "\"replies\": 0");
    collection.sugarpill(["verify", "s"]).code(1);
}
