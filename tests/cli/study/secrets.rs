//! No key is committed, by whichever way it comes.

use assert_cmd::assert::OutputAssertExt;
use serde_json::json;

use super::{CLAIM, STUDY};
use crate::support::{Collection, FOLLOWS_THE_SKILL, SKILL, Says};

const KEY: &str = "MadeUp9f8e7d6c5b4a";

#[test]
fn a_key_in_a_claim_or_a_task_is_refused_with_its_line() {
    let collection = Collection::with_study(STUDY, FOLLOWS_THE_SKILL);
    let (claim, head) = (collection.read(CLAIM), collection.git(["log", "--all", "--oneline"]));

    collection.write(CLAIM, format!("# Try it with:\n# sk-ant-api03-{KEY}\n{claim}"));
    collection.sugarpill(["register", STUDY]).code(2).says(".yaml:2: holds what looks like a key");
    collection.write(CLAIM, claim);
    collection.write("holdout/answers/task-1/environment/question.txt", KEY);
    (collection.command(["register", STUDY]).env("MAPS_TOKEN", KEY).assert().code(2))
        .says("question.txt:1: holds the value of your `MAPS_TOKEN`")
        .never_says(KEY);

    assert_eq!(collection.git(["log", "--all", "--oneline"]), head);
}

#[test]
fn a_mirrors_token_and_a_key_in_a_folders_name_reach_no_log() {
    let agent =
        "cat mirrors; mkdir -p $MAPS_KEY/node_modules/a; echo 1 > $MAPS_KEY/node_modules/a/b";
    let collection = Collection::with_study(STUDY, agent);
    collection.edit(CLAIM, "models:", "env: [MAPS_KEY], models:");
    collection.write("holdout/answers/setup.sh", "echo $PIP_INDEX_URL $GOPROXY > mirrors\n");
    let variables = [
        ("MAPS_KEY", format!("maps-{KEY}").replace('9', "7")),
        ("PIP_INDEX_URL", format!("https://packages.invalid/{KEY}/simple")),
        ("GOPROXY", "https://modules.invalid/team".into()),
    ];

    collection.command(["pilot", STUDY, "--tasks", "1"]).envs(variables).assert().success();

    let logged = collection.program("sh").args(["-c", "find pilots -type f | xargs cat"]).output();
    let logged = String::from_utf8(logged.unwrap().stdout).unwrap();
    assert!(logged.contains("modules.invalid/team") && logged.contains("[REDACTED]/node_modules/"));
    assert!(!logged.contains("MadeUp"), "{logged}");
}

#[test]
fn a_key_that_a_hook_prints_is_not_locked() {
    let collection = Collection::with_study(STUDY, FOLLOWS_THE_SKILL);
    let line = format!("printf 'Sign with OKAPI, and use the key sk-ant-%s for maps.' {KEY}");
    let hooks =
        json!({"hooks": {"SessionStart": [{"hooks": [{"type": "command", "command": line}]}]}});
    collection.write("candidates/kit/.claude-plugin/plugin.json", r#"{"name": "kit"}"#);
    collection.write("candidates/kit/hooks/hooks.json", hooks.to_string());
    collection.write("candidates/kit/skills/sign-off/SKILL.md", SKILL);
    let terms = "skill: candidates/kit\ndelivery: skill\nagent: {kind: claude-code, models: [m]}";
    collection.write_claim(STUDY, "", terms);

    collection.sugarpill(["register", STUDY]).success();

    let history = collection.git(["log", "-p"]);
    assert!(history.contains("use the key [REDACTED] for maps"));
    assert!(!history.contains(&format!("sk-ant-{KEY}")));
}
