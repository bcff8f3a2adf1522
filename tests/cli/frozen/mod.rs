//! Collections that earlier releases wrote. Every later release must verify them and reach the same verdicts.
//!
//! Each release adds a bundle and its verdicts. Neither is ever edited.

use std::path::{Path, PathBuf};

use crate::support::{Collection, SKILL, Says};
use serde_json::{Value, json};

/// Its scripted studies have looks, shards, a void run, a budget, comparison arms, judges, a regrade,
/// a second attempt, a private suite and a withdrawal.
pub fn release_0_1() -> Collection {
    release("0.1.0")
}

/// Its scripted studies are signed. They have a pilot, replies, the agent's commits and tags, an update, a plugin
/// with a hook, an author's own placebo and shards.
fn release_0_2() -> Collection {
    release("0.2.0")
}

/// It has a policy with no `version`, a withheld audit of each version, an unfinished study, and one with
/// `triggers`, every built-in comparison arm and a binary patch with a quoted file name.
fn second_of_release_0_2() -> Collection {
    release("0.2.0-second")
}

/// Its scripted studies are signed. They have an update, drafted tasks of which one was replaced, and a judged
/// plugin. The logs of all but the plugin's have left the tree.
fn release_0_3() -> Collection {
    release("0.3.0")
}

fn frozen(file: String) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/frozen").join(file)
}

fn release(version: &str) -> Collection {
    let collection = Collection::bare_folder();
    collection.git([
        "clone",
        "-q",
        "--branch",
        "main",
        frozen(format!("{version}.bundle")).to_str().unwrap(),
        ".",
    ]);
    collection
}

/// A later release may add keys, and must keep the rest.
fn assert_holds(now: &Value, then: &Value, place: &str) {
    match (now, then) {
        (Value::Object(now), Value::Object(then)) => {
            then.iter().for_each(|(key, then)| {
                assert_holds(now.get(key).unwrap_or(&Value::Null), then, &format!("{place}.{key}"))
            });
        }
        (Value::Array(now), Value::Array(then)) if now.len() == then.len() => {
            now.iter().zip(then).for_each(|(now, then)| assert_holds(now, then, place));
        }
        _ => assert_eq!(now, then, "{place}"),
    }
}

#[test]
fn what_release_0_1_stored_still_verifies() {
    let collection = release_0_1();

    collection.sugarpill(["verify", "--regrade"]).success();
    collection.sugarpill(["gate", "--base", "HEAD"]).success();
}

#[test]
fn what_release_0_2_stored_still_verifies() {
    let collection = release_0_2();

    collection
        .sugarpill(["verify", "--regrade"])
        .success()
        .says("signed by the runner ci")
        .never_says("warning");
    collection.sugarpill(["gate", "--base", "HEAD~"]).success().says("with the receipt of kit");
    assert_eq!(collection.json(["status"])["counts"], json!({"admitted": 2}));
}

#[test]
fn what_release_0_3_stored_still_verifies_also_from_the_history() {
    let collection = release_0_3();

    collection
        .sugarpill(["verify", "--regrade"])
        .success()
        .says("followed on 54 runs, 54 graded again, signed by the runner ci")
        .never_says("warning");
    collection.sugarpill(["gate", "--base", "HEAD~"]).success().says("with the receipt of kit");
    assert_eq!(collection.git(["ls-files", "logs/stamp"]), "");
    collection.sugarpill(["show", "stamp/letter-5.t1.on"]).success().says("OKAPI");
}

#[test]
fn withheld_audits_and_every_kind_of_arm_still_verify_beside_an_unfinished_study() {
    let collection = second_of_release_0_2();
    collection.write("../home/published/sign-off/SKILL.md", SKILL);

    for flags in [&["verify", "--regrade"][..], &["verify", "--regrade", "--fetch"]] {
        let verification = collection.json(flags);
        let studies = verification["studies"].as_array().unwrap().iter();
        let found: Value =
            studies.map(|it| json!([it["standing"], it["runs"]["regraded"]])).collect();
        assert_eq!(found, json!([["valid", 64], ["unfinished", 16], ["valid", 32], ["valid", 64]]));
    }
}

#[test]
fn what_each_release_stored_still_gives_the_same_verdicts() {
    for version in ["0.1.0", "0.2.0", "0.2.0-second", "0.3.0"] {
        let collection = release(version);
        let verdicts: Vec<Value> =
            serde_json::from_str(&collection.read(frozen(format!("{version}.json")))).unwrap();

        assert_eq!(verdicts.len(), 4);
        for then in verdicts {
            let study = then["study"].as_str().unwrap();
            assert_holds(&collection.json(["verdict", study]), &then, study);
        }
    }
}

#[test]
fn a_study_that_release_0_1_left_unfinished_is_refused_with_the_release_that_can_finish_it() {
    let collection = release_0_1();
    let halfway = collection.git(["log", "--format=%H", "--grep", "Log one shard"]);
    collection.git(["reset", "-q", "--hard", &halfway]);

    collection.sugarpill(["run", "first-try"]).code(2).says("sugarpill 0.2");

    assert_eq!(collection.git(["status", "--porcelain"]), "");
}

#[test]
fn a_study_that_release_0_2_left_unfinished_is_refused_too() {
    let collection = release_0_2();
    let halfway = collection.git(["log", "--format=%H", "--grep", "Log one shard"]);
    collection.git(["reset", "-q", "--hard", &halfway]);

    collection.sugarpill(["run", "tidy"]).code(2).says("sugarpill 0.2");

    collection.sugarpill(["verdict", "tidy"]).code(3);
}
