//! Each earlier attempt at a skill is counted, by `register` and again by the gate.

use serde_json::Value;

use super::fixture::*;
use crate::support::{Collection, FOLLOWS_THE_SKILL, SKILL};

/// Eight wins in eight stand outside the range of the texts at this alpha, and not at half of it.
const JUST_PASSES: &str = "alpha: 0.05";
/// Enough for a third attempt.
const AMPLE: &str = "trials: 2";

fn register(collection: &Collection, study: &str, extra: &str) -> Value {
    collection.write_claim(study, FOLLOWS_THE_SKILL, extra);
    collection.sugarpill(["register", study]).success();
    serde_json::from_str::<Value>(&collection.read(format!("preregistrations/{study}.lock")))
        .unwrap()["attempt"]
        .clone()
}

/// Rewrites the lock in HEAD as if no attempt had come before it.
fn pass_off_as_first(collection: &Collection, study: &str) {
    let first = drafted(FOLLOWS_THE_SKILL, JUST_PASSES);
    first.sugarpill(["register", STUDY]).success();
    let first: Value = serde_json::from_str(&first.read(LOCK)).unwrap();
    collection.edit_json(&format!("preregistrations/{study}.lock"), |lock| {
        lock["attempt"] = 1.into();
        lock["earlier_attempts"] = Value::Array(Vec::new());
        lock["schedule"] = first["schedule"].clone();
    });
    collection.amend();
}

#[test]
fn a_retry_counts_the_rejection_under_another_name_or_with_another_text() {
    let collection = rejected();
    collection.write(
        "candidates/renamed/SKILL.md",
        SKILL.replace("sign-off", "renamed").replace("Every", "Each"),
    );
    assert_eq!(register(&collection, "renamed", "skill: candidates/renamed"), 2);

    let other = "---\nname: sign-off\ndescription: Use when replying.\n---\n\nClose each reply with `OKAPI`, as our archive demands.\n";
    collection.write("candidates/sign-off/SKILL.md", other);
    assert_eq!(register(&collection, "rewritten", ""), 2);
    collection.write("candidates/sign-off/SKILL.md", other.replace("sign-off", "unrelated"));
    assert_eq!(register(&collection, "unrelated", ""), 1);
}

#[test]
fn a_deleted_study_still_counts_and_its_name_cannot_be_used_again() {
    let collection = rejected();
    collection.git(["rm", "-rq", LOCK, LOGS, "preregistrations/sign-off", "placebos/sign-off"]);
    collection.commit("Tidy up");
    collection.sugarpill(["register", STUDY]).code(2).says("has runs");
    collection.write("candidates/sign-off/SKILL.md", SKILL.replace("sign-off", "renamed"));
    assert_eq!(register(&collection, "retry", ""), 2);
}

#[test]
fn an_admission_starts_the_count_again_unless_it_is_withdrawn() {
    let collection = rejected();
    collection.write_claim("second", FOLLOWS_THE_SKILL, AMPLE);
    collection.finish("second");
    assert_eq!(register(&collection, "third", ""), 1);
    collection.sugarpill(["withdraw", "second", "--reason", "Doubts."]).success();
    assert_eq!(register(&collection, "third", ""), 3);
}

#[test]
fn a_lowered_attempt_number_is_counted_again_whether_or_not_the_skill_comes_with_it() {
    let collection = rejected();
    collection.merge();
    assert_eq!(register(&collection, "retry", JUST_PASSES), 2);
    pass_off_as_first(&collection, "retry");
    collection.sugarpill(["run", "retry"]).success();
    collection.commit("Log the runs");
    collection
        .verify()
        .success()
        .says("fails as attempt 2 on 24 runs")
        .says("now makes it attempt 2, after `sign-off`");

    collection
        .shelve()
        .gate()
        .code(1)
        .says("it is attempt 2, and does not pass that stricter test");
    collection.git(["reset", "-q", "--hard", "HEAD~"]);
    collection.merge();
    collection.shelve().gate().code(1).says("it is attempt 2");
}

/// The admitting study on `study`, and a rejection of the same skill on the branch `rival`.
fn with_rival(extra: &str) -> Collection {
    let collection = drafted(FOLLOWS_THE_SKILL, extra);
    collection.finish(STUDY);
    collection.git(["switch", "-qc", "rival", "main"]);
    collection.git(["checkout", "study", "--", "candidates", "holdout"]);
    collection.write_claim("rival", crate::support::IGNORES_THE_SKILL, "");
    collection.finish("rival");
    collection.git(["switch", "-q", "study"]);
    collection
}

#[test]
fn a_rejection_merged_meanwhile_counts_against_a_new_receipt_but_not_a_merged_one() {
    let collection = with_rival(JUST_PASSES);
    let before = Snapshot::of(&collection);
    let merge_rival =
        |main: &Collection| drop(main.git(["merge", "-q", "--no-ff", "--no-edit", "rival"]));
    collection.on_main(merge_rival);
    collection.shelve().gate().code(1).says("2, after the earlier attempts rival");

    let collection = before.restore();
    collection.merge();
    collection.on_main(merge_rival);
    collection.shelve().gate().success().says("Other studies of this skill: rival");
}

#[test]
fn an_honest_receipt_that_passes_the_stricter_test_enters_after_a_rebase() {
    let collection = with_rival(AMPLE);
    collection.on_main(|main| drop(main.git(["merge", "-q", "rival"])));
    collection.git(["rebase", "-q", "main"]);
    collection.verify().success();
    collection.shelve().gate().success().says("judged again at the stricter level");
    collection.on_main(|main| main.write("sugarpill.yaml", "require: {attempts: 1}\n"));
    collection.gate().code(1).says("this is attempt 2 at the skill, and the policy allows 1");
}

#[test]
fn an_admission_on_terms_that_the_policy_refuses_does_not_start_the_count_again() {
    let collection = rejected();
    collection.write_claim("sham", FOLLOWS_THE_SKILL, "alpha: 0.5");
    collection.finish("sham");
    collection.write_claim("retry", FOLLOWS_THE_SKILL, AMPLE);
    collection.finish("retry");
    collection
        .on_main(|main| main.write("sugarpill.yaml", "require: {attempts: 2, alpha: 0.05}\n"));
    collection.shelve().gate().code(1).says("this is attempt 3 at the skill");
}

#[test]
fn a_receipt_that_fails_at_its_true_number_is_no_admission_anywhere() {
    let collection = with_rival(JUST_PASSES);
    collection.on_main(|main| drop(main.git(["merge", "-q", "rival"])));
    collection.git(["rebase", "-q", "main"]);
    collection.gate().success().says("sign-off fails as attempt 2").never_says("self-reported");
    collection.merge();
    collection.sugarpill(["status"]).success().never_says("Admitted");
    collection.sugarpill(["report"]).success().says("2 not shown");
    collection.commit("Publish");
    let (source, shallow) =
        (format!("file://{}", collection.root.display()), collection.outside("shallow"));
    collection.git(["clone", "-q", "--depth", "1", &source, shallow.to_str().unwrap()]);
    let check = collection.command(["report", "--check"]).current_dir(shallow).output().unwrap();
    assert!(check.status.success(), "{check:?}");

    assert_eq!(register(&collection, "third", JUST_PASSES), 3);
    pass_off_as_first(&collection, "third");
    collection.sugarpill(["run", "third"]).success();
    collection.shelve().gate().code(1).says("it is attempt 3, and does not pass");
}

#[test]
fn a_merged_admission_keeps_its_number_when_an_earlier_one_is_withdrawn() {
    let collection = admitted();
    collection.write_claim("second", FOLLOWS_THE_SKILL, JUST_PASSES);
    collection.finish("second");
    collection.merge();
    collection.sugarpill(["withdraw", STUDY, "--reason", "Doubts."]).success();
    collection.shelve().gate().success().says("with the receipt of second");
    assert_eq!(register(&collection, "third", ""), 1);
}

#[test]
fn an_admission_past_the_policys_limit_does_not_start_the_count_again() {
    let collection = rejected();
    collection.on_main(|main| main.write("sugarpill.yaml", "require: {attempts: 1}\n"));
    for study in ["second", "third"] {
        collection.merge();
        collection.write_claim(study, FOLLOWS_THE_SKILL, AMPLE);
        collection.finish(study);
    }
    collection.shelve().gate().code(1).says("this is attempt 3 at the skill");
}

#[test]
fn an_admission_whose_runs_the_policy_refuses_does_not_start_the_count_again() {
    let collection = admitted();
    collection.merge();
    collection
        .on_main(|main| main.write("sugarpill.yaml", "require: {registration_first: true}\n"));
    assert_eq!(register(&collection, "second", JUST_PASSES), 1);
    collection.merge();
    collection.sugarpill(["run", "second"]).success();
    collection.shelve().gate().code(1).says("it is attempt 2, and does not pass");
}

#[test]
fn a_rival_under_another_name_counts_in_every_command() {
    let collection = drafted(FOLLOWS_THE_SKILL, JUST_PASSES);
    collection.finish(STUDY);
    collection.git(["switch", "-qc", "rival", "main"]);
    collection.git(["checkout", "study", "--", "holdout"]);
    collection.write("candidates/renamed/SKILL.md", SKILL.replace("sign-off", "renamed"));
    collection.write_claim("rival", crate::support::IGNORES_THE_SKILL, "skill: candidates/renamed");
    collection.finish("rival");
    collection.git(["switch", "-q", "study"]);
    collection.git(["rebase", "-q", "rival"]);
    collection.verify().success().says("fails as attempt 2");
    collection.sugarpill(["report"]).success().says("2 not shown");
    let status = collection.json(["status"]);
    assert!(status["skills"].as_array().unwrap().iter().all(|skill| skill["label"] == "not_shown"));
}

#[test]
fn an_admission_that_a_later_study_overtook_lets_no_skill_in() {
    let collection = admitted();
    collection.write_claim("later", crate::support::LIKES_ANY_TEXT, "trials: 6");
    collection.finish("later");
    collection.shelve().gate().code(1).says("but its label is now `rejected`");

    collection.write("sugarpill.yaml", "minor_edits: 4%\n");
    collection.commit("Allow minor edits");
    collection.merge();
    collection.edit(SHELVED, "Readers", "People");
    collection.gate().code(1).says("but its label is now `rejected`");
}
