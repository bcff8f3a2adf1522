//! An edit of an admitted skill.

use super::*;

/// An admitted skill, and a branch on which an edit of it has been admitted as `sign-off-2`.
fn updated() -> Collection {
    static UPDATED: LazyLock<Snapshot> = LazyLock::new(|| {
        let collection = admitted();
        collection.git(["switch", "-qc", "edit"]);
        collection.edit(
            MAIN,
            "so never leave it out",
            "and they will not accept an answer that lacks it",
        );
        test(&collection, &["--yes"]).success();
        collection.commit("Edit the skill");
        Snapshot::of(&collection)
    });
    UPDATED.restore()
}

fn gate(collection: &Collection) -> Assert {
    collection.sugarpill(["gate", "--base", "main"])
}

fn claim_of_next(collection: &Collection, study: &str) -> Value {
    serde_yaml::from_str(&collection.read(format!("preregistrations/{study}.yaml"))).unwrap()
}

#[test]
fn an_edit_is_tested_against_the_admitted_bytes_with_no_placebo_and_no_pilot() {
    let collection = updated();

    assert_eq!(arms(&collection, "sign-off-2"), ["off", "on", "previous"]);
    let (full, update) = (lock(&collection, "sign-off"), lock(&collection, "sign-off-2"));
    assert_eq!(update["arms"][2]["folder"]["digest"], full["arms"][9]["folder"]["digest"]);
    assert_eq!(update["previous_margins"]["old"]["pass"], 0.666667);
    assert_eq!(pilot_runs(&collection, "sign-off-2"), 0);
    collection.sugarpill(["report"]).success();
    assert!(collection.read("receipts/sign-off-2.md").contains("which this one did not run"));
    gate(&collection).success();
}

#[test]
fn an_edit_that_loses_most_of_the_effect_is_rejected() {
    let collection = admitted();
    collection.edit(MAIN, "Readers", "Unsigned answers confuse. Readers");

    let verdict = collection.json(["test", PATH, "--yes"]);

    assert!(verdict["reasons"].as_array().unwrap().contains(&"regression".into()), "{verdict}");
}

#[test]
fn a_second_edit_is_compared_with_the_full_studys_version_so_that_edits_cannot_creep() {
    let collection = updated();
    collection.edit(MAIN, "very short", "a single word");

    test(&collection, &[]).code(3);
    collection.sugarpill(["register", "sign-off-3"]).success();
    let lock = lock(&collection, "sign-off-3");
    assert_eq!([&lock["terms"]["updates"], &lock["update"]["full"]], ["sign-off", "sign-off"]);
    assert_eq!(collection.read("preregistrations/sign-off-3/previous/SKILL.arm.md"), SKILL);

    collection.edit("preregistrations/sign-off-3.yaml", "sign-off/on", "sign-off-2/on");
    collection.sugarpill(["register", "sign-off-3"]).code(2).says("sign-off/on");
}

#[test]
fn an_edit_cannot_rest_on_a_full_study_that_a_later_one_has_replaced() {
    let collection = admitted();
    collection.edit(MAIN, "very short", "brief");
    test(&collection, &["--mechanism", "okapi", "--yes"]).success();
    collection.edit(MAIN, "brief", "a single word");
    let older = collection.read("preregistrations/sign-off.yaml")
        + "updates: sign-off\nplacebos: []\ncompare: {previous: preregistrations/sign-off/on}\n";
    collection.write("preregistrations/older.yaml", older);

    collection.sugarpill(["register", "older"]).code(2).says("`sign-off-2` was admitted since");
}

#[test]
fn a_rewrite_other_tasks_or_another_claim_take_a_full_study() {
    let needs_full_study = |change: &dyn Fn(&Collection), flags: &[&str], why: &str| {
        let collection = admitted();
        collection.edit(MAIN, "very short", "brief");
        change(&collection);
        test(&collection, flags).code(3).says(why);
        assert_eq!(claim_of_next(&collection, "sign-off-2").get("updates"), None);

        let claim = "preregistrations/sign-off-2.yaml";
        collection.write(claim, collection.read(claim) + "updates: sign-off\nplacebos: []\n");
        collection.sugarpill(["register", "sign-off-2"]).code(2).says(why);
    };
    let padding: String = (0..30).map(|number| format!("Line {number} is new. ")).collect();

    needs_full_study(&|it| it.write(MAIN, it.read(MAIN) + &padding), &[], "under half");
    needs_full_study(&|it| it.write_suite("tasks", 9), &[], "its tasks");
    needs_full_study(&|_| {}, &["--mechanism", "okapi"], "`mechanism`");
    needs_full_study(&|_| {}, &["--model", "new"], "a model that `sign-off` did not");
}

#[test]
fn verify_derives_an_updates_margins_again() {
    let collection = admitted();
    collection.edit(MAIN, "very short", "brief");
    test(&collection, &[]).code(3);
    collection.sugarpill(["register", "sign-off-2"]).success();
    assert_eq!(
        collection.json(["verify", "sign-off-2"])["studies"][0]["faults"],
        serde_json::json!([])
    );

    collection.edit("preregistrations/sign-off-2.lock", "\"pass\": 0.666667", "\"pass\": 0.9");
    collection.commit("Widen the margin");

    collection.sugarpill(["verify", "sign-off-2"]).says("margins");
}

#[test]
fn an_update_admits_nothing_once_its_full_study_is_withdrawn() {
    let collection = updated();
    collection.sugarpill(["withdraw", "sign-off", "--reason", "The tasks leaked."]).success();
    collection.commit("Withdraw the full study");

    assert_eq!(collection.json(["verify", "sign-off-2"])["studies"][0]["standing"], "stale");
    gate(&collection).code(1).says("rests on");
    test(&collection, &[]).code(3).says("a full study");
}

#[test]
fn the_full_study_must_meet_todays_policy() {
    let collection = updated();
    collection.git(["switch", "-q", "main"]);
    collection.write("sugarpill.yaml", "require: {tasks: 9}\n");
    collection.commit("Demand one more task");
    collection.git(["switch", "-q", "edit"]);

    gate(&collection).code(1).says("it rests on `sign-off`, which does not meet today's policy");
}

#[test]
fn a_previous_arm_that_names_the_edited_skill_gets_the_admitted_bytes() {
    let collection = admitted();
    collection.edit(MAIN, "very short", "brief");
    let extra = format!("skill: {PATH}\ntasks: tasks\ncompare: {{previous: {PATH}}}");
    collection.write_claim("by-hand", FOLLOWS_THE_SKILL, &extra);

    collection.sugarpill(["register", "by-hand"]).success();

    assert_eq!(collection.read("preregistrations/by-hand/previous/SKILL.arm.md"), SKILL);
}
