//! The `acp` agent, with a shell script at the other end. The real programs are in `tests/agents`.

use assert_cmd::assert::OutputAssertExt;

use super::trial::{Logged, collection, pilot};
use crate::support::Says;

const AGENT: &str = r#"
tell() { echo "{\"jsonrpc\": \"2.0\", $1}"; }
update() { tell "\"method\": \"session/update\", \"params\": {\"update\": {$1}}"; }
say() { update "\"sessionUpdate\": \"agent_message_chunk\", \"content\": {\"text\": \"$1\"}"; }
end() { tell "\"id\": $1, \"result\": {\"stopReason\": \"end_turn\"}"; }
echo Starting up
read -r hello; tell '"id": 1, "result": {"protocolVersion": 1}'
read -r session; tell '"id": 2, "result": {"sessionId": "s"}'
read -r prompt; say 'Shall I sign it?'; end 3
read -r reply
tell '"id": 0, "method": "session/request_permission", "params": {"toolCall": {"toolCallId": "a",
"kind": "execute", "title": "sign"}, "options": [{"kind": "allow_once", "optionId": "yes"}]}' | tr -d '\n'; echo
read -r leave
case $reply$leave in *'Go ahead'*'"yes"'*) echo OKAPI > answer.txt;; esac
update '"sessionUpdate": "tool_call_update", "toolCallId": "a", "status": "completed"'
say "Signed by $SUGARPILL_MODEL."; end 4
sleep 600
"#;

#[test]
fn an_agent_is_answered_and_given_leave_in_one_session_and_then_ended() {
    let collection = collection();
    collection.write("agents/mine.sh", AGENT);

    let agent = "agent: {kind: acp, run: sh agents/mine.sh, models: [m]}";
    pilot(&collection, "", agent).assert().success();

    let run = Logged::pilot(&collection);
    assert_eq!(run.reply(), "Signed by m.");
    assert_eq!((&run.record["pass"], &run.record["replies"]), (&true.into(), &1.into()));
    assert!(run.record["metrics"]["turns"].is_null(), "{}", run.record);
    let transcript = run.file("transcript.jsonl");
    assert!(transcript.contains(r#"{"command":"sign"}"#) && transcript.contains("Starting up"));
}

#[test]
fn a_program_that_does_not_speak_the_protocol_stops_the_study_at_the_probe() {
    let collection = collection();
    let agent = "agent: {kind: acp, run: echo Unknown flag >&2; false, models: [m]}";
    (pilot(&collection, "", agent).assert().code(3))
        .says("no answer to ACP's `initialize`: the agent exited with 1: Unknown flag");

    let limited = "agent: {kind: acp, run: cat, models: [m], max_turns: 3}";
    pilot(&collection, "", limited).assert().code(2).says("`max_turns` is kept by the proxy");
}
