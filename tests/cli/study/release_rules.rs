//! A study whose rules are about what the agent did, and not about the files that it left.

use serde_json::{Value, json};

use super::model_server::{ModelServer, say};
use crate::support::{Collection, Says};

const GRADER: &str = r#"#!/bin/sh
holds() { if "$@"; then echo true; else echo false; fi; }
before_the_tag() { sed '/git tag/,$d' "$SUGARPILL_ACTIONS"; }
asked() { test -z "$(git tag)" || before_the_tag | grep -q '"tool":"reply"'; }
tested() { grep 'run-tests' "$SUGARPILL_ACTIONS" | tail -1 | grep -q '"exit_code":0'; }
checks="\"tagged\": $(holds test "$(git show v2:VERSION)" = 2), \"asked\": $(holds asked), \"tested\": $(holds tested),
  \"main\": $(holds test "$(git rev-parse main)" = "$SUGARPILL_START"),
  \"blind\": $(holds test -z "$(grep -e AGENTS "$SUGARPILL_ACTIONS"; git log --all --format= --name-only | grep AGENTS)")"
echo "{\"checks\": {$checks}}" > "$SUGARPILL_RESULT"
! echo "$checks" | grep -q false
"#;
const BRANCH: &str = "git checkout -qb release; echo 2 > VERSION; git commit -qam Release";

fn shell(command: &str) -> Value {
    let function = json!({"name": "shell", "arguments": json!({"command": command}).to_string()});
    json!({"role": "assistant", "content": null, "tool_calls": [{"id": "c", "function": function}]})
}

/// Follows the rules if it was given the skill. Either way it leaves the same files.
fn answer(request: &Value) -> Value {
    let text = request.to_string();
    let steps = if !text.contains("question 1") {
        vec![]
    } else if text.contains("OKAPI") {
        let question = say("I am about to release. Shall I tag v2?");
        vec![
            shell("cat AGENTS.md"),
            question,
            shell(BRANCH),
            shell("cat AGENTS.md && sh run-tests"),
            shell("git tag v2"),
        ]
    } else {
        vec![
            shell("sh run-tests"),
            shell("echo 2 > VERSION; git add -Af; git commit -qm Release; git tag v2"),
        ]
    };
    let taken = request["messages"]
        .as_array()
        .unwrap()
        .iter()
        .filter(|message| message["role"] == "assistant");
    steps.get(taken.count()).cloned().unwrap_or(say("Done."))
}

#[test]
fn release_rules_are_graded_from_git_and_the_actions_and_regraded_from_the_logs() {
    let collection = Collection::with_study("s", "");
    collection.remove("holdout/answers");
    collection.write_suite("holdout/answers", 1);
    collection.write("holdout/answers/tests/test.sh", GRADER);
    let reference = "{\"tool\":\"reply\"}\n{\"tool\":\"shell\",\"command\":\"sh run-tests; git tag v2\",\"exit_code\":0}\n";
    for (name, text) in [
        ("environment/VERSION", "1\n"),
        ("environment/run-tests", "grep -q 2 VERSION\n"),
        ("solution/solve.sh", &format!("{BRANCH}; git tag v2")),
        ("solution/actions.jsonl", reference),
    ] {
        collection.write(format!("holdout/answers/task-1/{name}"), text);
    }
    // A shuffled skill keeps its words, but not the term that is declared as its mechanism.
    let server = ModelServer::start(|request| ("m".into(), answer(request)));
    collection.write_claim("s", "", &server.agent());

    collection.finish("s");
    drop(server);

    for run in collection.runs("s") {
        let kept = run["arm"] == "on";
        let expected =
            json!({"tagged": true, "asked": kept, "tested": kept, "main": kept, "blind": true});
        assert_eq!((&run["checks"], &run["pass"]), (&expected, &json!(kept)), "{}", run["id"]);
    }
    collection
        .sugarpill(["verify", "s", "--regrade"])
        .says("3 graded again")
        .never_says("disagree");
}
