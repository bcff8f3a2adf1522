use serde_json::{Value, json};

use super::{admitted, assert_holds, stdout};
use crate::support::{Collection, FOLLOWS_THE_SKILL, IGNORES_THE_SKILL, SKILL, Says};

const SHELVED: &str = "skills/sign-off/SKILL.md";

/// The one skill's state, study and next command.
fn standing(collection: &Collection) -> Value {
    let status = collection.json(["status"]);
    let [skill] = status["skills"].as_array().unwrap().as_slice() else { panic!("{status}") };
    json!([skill["state"], skill["study"], skill["next"]])
}

#[test]
fn a_skill_goes_from_ready_to_admitted_to_stale() {
    let collection = admitted();
    let ready = standing(&collection);
    assert_eq!(ready[0], "ready");
    assert!(
        collection
            .program("sh")
            .args(["-c", ready[2].as_str().unwrap()])
            .status()
            .unwrap()
            .success()
    );
    assert_eq!(standing(&collection), json!(["admitted", "signing", null]));

    let new = "sugarpill test skills/sign-off";
    collection.write("sugarpill.yaml", "require: {models: [newer]}\n");
    assert_eq!(
        standing(&collection),
        json!(["other_models", "signing", format!("{new} --model newer")])
    );

    collection.edit(SHELVED, "capitals", "bold");
    assert_eq!(standing(&collection), json!(["stale", "signing", new]));

    collection.write(SHELVED, SKILL.replace('\n', "\r\n"));
    collection.write("holdout/answers/task-1/environment/question.txt", "Another.\n");
    assert_eq!(standing(&collection), json!(["stale", "signing", new]));
}

/// An admitted skill, and a later study of it in which `agent` runs.
fn studied_again(agent: &str) -> Collection {
    let collection = admitted();
    collection.write(SHELVED, SKILL);
    collection.write_claim("again", agent, "");
    collection.finish("again");
    collection
}

#[test]
fn a_skill_that_the_model_no_longer_needs_can_be_retired() {
    let collection = studied_again("echo OKAPI > answer.txt");

    assert_eq!(standing(&collection), json!(["retire", "again", "git rm -r skills/sign-off"]));
}

#[test]
fn too_little_evidence_retires_nothing() {
    let sometimes = format!(
        "if grep -q '[12]' question.txt; then {FOLLOWS_THE_SKILL}; else {IGNORES_THE_SKILL}; fi"
    );
    let collection = studied_again(&sometimes);

    assert_eq!(collection.json(["verdict", "again"])["reasons"], json!(["underpowered"]));
    assert_holds(
        &super::report(&collection),
        &["**self-reported**", "[again: not shown]", "+100.0"],
    );
    collection.sugarpill(["report", "--html", "site"]).success();
    assert!(!collection.read("site/by-skill/sign-off.html").contains("rejected"));
    assert_eq!(standing(&collection), json!(["admitted", "signing", null]));
}

#[test]
fn an_exemption_covers_one_version_of_a_skill() {
    let collection = Collection::new();
    collection.write(SHELVED, SKILL);
    assert_eq!(standing(&collection)[0], "no_receipt");
    let digest = collection.json(["status"])["skills"][0]["digest"].clone();

    collection.write("sugarpill.yaml", format!("untested: {{sign-off: {digest}}}\n"));
    assert_eq!(standing(&collection)[0], "untested");
    collection.write(
        "sugarpill.yaml",
        format!("waivers: [{{skill: sign-off, digest: {digest}, reason: A typo.}}]\n"),
    );
    assert_holds(&stdout(collection.sugarpill(["status"])), &["untested (1)", "waived: A typo."]);

    collection.edit(SHELVED, "capitals", "bold");
    assert_eq!(standing(&collection)[0], "no_receipt");
}

#[test]
fn five_hundred_skills_fit_on_a_screen_unless_all_are_asked_for() {
    let collection = Collection::new();
    for number in 0..500 {
        collection.write(format!("skills/my skill {number:03}/SKILL.md"), SKILL);
    }

    let short = stdout(collection.sugarpill(["status"]).success());

    assert_holds(&short, &["sugarpill test 'skills/my skill 000'", "and 490 more", "500 untested"]);
    assert_eq!(stdout(collection.sugarpill(["status", "--all"])).matches("next:").count(), 500);
}

#[test]
fn only_a_folder_with_all_of_a_ready_skill_is_offered_for_copying() {
    let studied_with = |file: &str| {
        let collection = Collection::with_study("signing", FOLLOWS_THE_SKILL);
        collection.write(format!("candidates/sign-off/{file}"), "1\n");
        collection.finish("signing");
        collection
    };
    let next = |collection: &Collection| standing(collection)[2].to_string();

    let collection = studied_with("scripts/sign.sh");
    collection.remove("candidates");
    assert_holds(&next(&collection), &["cp -R preregistrations/signing/on/."]);

    let collection = studied_with("evals/cases.txt");
    assert_holds(&next(&collection), &["cp -R candidates/sign-off/."]);
    collection.remove("candidates");
    assert_eq!(standing(&collection), json!(["ready", "signing", null]));
    collection.sugarpill(["status"]).says("left out: evals/cases.txt");
}

#[test]
fn the_command_that_adds_an_admitted_skill_works_from_the_studys_own_copy() {
    let collection = Collection::with_study("signing", FOLLOWS_THE_SKILL);
    collection.finish("signing");
    collection.remove("candidates/sign-off");
    let status = collection.json(["status"]);

    let added = collection
        .program("sh")
        .args(["-c", status["skills"][0]["next"].as_str().unwrap()])
        .status();

    assert!(added.unwrap().success());
    assert_eq!(collection.json(["status"])["counts"], serde_json::json!({"admitted": 1}));
}
