use predicates::str::contains;
use serde_json::{Value, json};

use super::model_server::{ModelServer, say};
use super::{STUDY, registered};
use crate::support::{Collection, FOLLOWS_THE_SKILL};

/// Loads the skill when told to, or on "letter" unless a sibling skill is there to distract it.
fn distractible(request: &Value) -> (String, Value) {
    let last = request["messages"].as_array().unwrap().last().unwrap();
    let prompt = last["content"].as_str().unwrap_or_default();
    let tempted = prompt.contains("letter") && !request.to_string().contains("sibling");
    if last["role"] != "user" || !(tempted || prompt.contains("Use the skill")) {
        return ("m".into(), say("Done."));
    }
    let call = json!({"id": "1", "type": "function", "function": {"name": "skill", "arguments": "{\"name\": \"sign-off\"}"}});
    ("m".into(), json!({"role": "assistant", "tool_calls": [call]}))
}

#[test]
fn rates_are_measured_alone_beside_background_skills_and_forced() {
    let server = ModelServer::start(distractible);
    let collection = Collection::with_study(STUDY, "");
    collection.write(
        "skills/sibling/SKILL.md",
        "---\nname: sibling\ndescription: Use for sums.\n---\n\nAdd carefully.\n",
    );
    let prompts =
        "triggers: {should: [Write a letter, Write a memo], should_not: [Add 2 and 2], trials: 2}";
    collection.write_claim(
        STUDY,
        "",
        &format!("{}\ndelivery: skill\nbackground: [skills/sibling]\n{prompts}", server.agent()),
    );
    collection.sugarpill(["register", STUDY]).success();

    let measured = collection.json(["triggers", STUDY]);

    let rates: Vec<Value> = measured["rates"]
        .as_array()
        .unwrap()
        .iter()
        .map(|rate| json!([rate["setting"], rate["should_load"], rate["loaded"], rate["runs"]]))
        .collect();
    let expected = json!([
        ["alone", true, 2, 4],
        ["alone", false, 0, 2],
        ["beside_background", true, 0, 4],
        ["beside_background", false, 0, 2],
        ["forced", true, 4, 4]
    ]);
    assert_eq!(Value::from(rates), expected);
    drop(server);
    collection
        .sugarpill(["triggers", STUDY])
        .success()
        .stdout(contains("15% to 85%"))
        .stdout(contains("Missed (m, alone): Write a memo"));
}

#[test]
fn a_study_with_no_trigger_prompts_says_how_to_add_them() {
    registered(FOLLOWS_THE_SKILL, "")
        .sugarpill(["triggers", STUDY])
        .code(2)
        .stderr(contains("should_not"));
}
