//! What it takes to be shown in green, and what a skill keeps through edits, renames and removal.

use serde_json::{Value, json};
use ssh_key::private::Ed25519Keypair;
use ssh_key::{LineEnding, PrivateKey};

use super::clones::check_in_clone;
use super::{STUDY, admitted, assert_holds, report};
use crate::support::{Collection, FOLLOWS_THE_SKILL, LIKES_ANY_TEXT, SKILL};

const SHELVED: &str = "skills/sign-off/SKILL.md";

fn key() -> PrivateKey {
    PrivateKey::new(Ed25519Keypair::from_seed(&[1; 32]).into(), "ci").unwrap()
}

/// A collection that lists a runner, and lets two words of the skill change.
pub fn with_runner() -> Collection {
    let collection = Collection::new().with_quickest_sandbox();
    let runner = key().public_key().to_openssh().unwrap();
    collection.write("sugarpill.yaml", format!("minor_edits: 4%\nrunners: [{runner}]\n"));
    collection.commit("List the runner");
    collection
}

pub fn finish_signed(collection: &Collection, study: &str) {
    let file = collection.outside("key");
    collection.write(&file, key().to_openssh(LineEnding::LF).unwrap().as_bytes());
    collection.sugarpill(["register", study]).success();
    collection.sugarpill(["run", study, "--sign", file.to_str().unwrap()]).success();
    collection.commit("Log the runs");
}

/// Makes a change on a branch, and merges it with a merge commit.
pub fn merged(collection: &Collection, change: impl FnOnce()) {
    collection.git(["switch", "-qC", "change"]);
    change();
    collection.commit("Change");
    collection.git(["switch", "-q", "main"]);
    collection.git(["merge", "-q", "--no-ff", "--no-edit", "change"]);
}

fn add_tasks(collection: &Collection) {
    collection.write_suite("holdout/answers", 8);
    collection.commit("Add the tasks");
}

fn add_signed_study(collection: &Collection, study: &str) {
    collection.write(SHELVED, SKILL);
    collection.write_claim(study, FOLLOWS_THE_SKILL, "skill: skills/sign-off");
    finish_signed(collection, study);
}

/// The one skill's label, and whose tasks gave it.
fn label(collection: &Collection) -> Value {
    let skill = &collection.json(["status"])["skills"][0];
    json!([skill["label"], skill["tasks"]])
}

#[test]
fn signed_runs_on_tasks_that_were_merged_first_are_green_also_in_a_shallow_clone() {
    let collection = with_runner();
    add_tasks(&collection);
    merged(&collection, || add_signed_study(&collection, STUDY));

    let row = "| sign-off | ✅&nbsp;**admitted** | passes more often by at least 15 points";
    assert_holds(&report(&collection), &[row, "8 tasks of the collection's"]);
    check_in_clone(&collection, "shallow", &["--depth", "1"]).success();
}

#[test]
fn tasks_that_came_with_the_study_stay_the_authors() {
    let collection = with_runner();
    merged(&collection, || {
        add_tasks(&collection);
        add_signed_study(&collection, STUDY);
    });
    assert_eq!(label(&collection), json!(["followed", "author"]));

    merged(&collection, || add_signed_study(&collection, "again"));
    assert_eq!(label(&collection), json!(["followed", "author"]));
    assert!(!report(&collection).contains('✅'));
}

#[test]
fn an_earlier_commit_of_a_rebased_change_does_not_make_its_tasks_the_collections() {
    let collection = with_runner();
    add_tasks(&collection);
    add_signed_study(&collection, STUDY);

    assert_eq!(label(&collection), json!(["followed", "author"]));
}

#[test]
fn a_policy_that_demands_merged_suites_makes_up_for_a_rebase() {
    let collection = with_runner();
    collection.edit("sugarpill.yaml", "runners", "require: {suites: on-base}\nrunners");
    add_tasks(&collection);
    add_signed_study(&collection, STUDY);

    assert_eq!(label(&collection), json!(["admitted", "collection"]));
}

#[test]
fn a_claim_that_holds_and_that_the_policy_refuses_is_not_shown() {
    let collection = admitted();
    collection.write(SHELVED, SKILL);
    collection.write("sugarpill.yaml", "require: {tasks: 20}\n");

    assert_holds(
        &report(&collection),
        &["**not shown**", "held, but does not meet the policy's `require.tasks`"],
    );
    assert_eq!(collection.json(["verdict", STUDY])["verdict"], "admit");
}

#[test]
fn a_rejection_outlasts_a_minor_edit_and_a_rename() {
    let collection = Collection::with_finished_study(STUDY, LIKES_ANY_TEXT);
    collection.write("sugarpill.yaml", "mode: new\nminor_edits: 4%\n");
    let renamed = SKILL.replace("name: sign-off", "name: closing").replace("short", "brief");
    collection.write("skills/closing/SKILL.md", renamed);

    let readme = report(&collection);

    assert_holds(&readme, &["1 skill: 1 rejected.", "| closing | ❌", "1 word changed since"]);
    assert!(!readme.contains("untested"));
}

#[test]
fn another_minor_edit_does_not_bring_back_an_admission_that_was_overtaken() {
    let collection = admitted();
    collection.write("sugarpill.yaml", "minor_edits: 4%\n");
    collection.write(SHELVED, SKILL.replace("short", "brief"));
    collection.write_claim("again", LIKES_ANY_TEXT, "skill: skills/sign-off");
    collection.finish("again");

    collection.edit(SHELVED, "Readers", "People");

    assert_eq!(label(&collection)[0], "rejected");
}

#[test]
fn a_deleted_skill_is_shown_as_removed_and_is_not_counted() {
    let collection = admitted();
    collection.write(SHELVED, SKILL);
    collection.commit("Add the skill");
    collection.remove("skills/sign-off");

    let readme = report(&collection);

    assert_holds(&readme, &["\n1 study: 1 stale.", "the skill was removed since"]);
    assert!(!readme.contains("+100.0"));
    assert_eq!(collection.json(["status"])["skills"], json!([]));
    check_in_clone(&collection, "shallow", &["--depth", "1"]).success();
}
