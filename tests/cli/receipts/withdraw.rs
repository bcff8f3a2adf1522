//! Retiring a study, and blanking a leaked file.

use super::fixture::*;

const RECORD: &str = "preregistrations/sign-off.withdrawn";
const TRANSCRIPT: &str = "logs/sign-off/task-1.t1.off/transcript.jsonl";
const RETIRE: [&str; 4] = ["withdraw", STUDY, "--reason", "It went wrong."];

fn blank(file: &str) -> [&str; 6] {
    ["withdraw", STUDY, "--reason", "It held a key.", "--file", file]
}

#[test]
fn a_withdrawal_repairs_a_main_that_was_squashed() {
    let collection = admitted();
    collection.squash();
    collection.git(["switch", "-qc", "repair"]);
    collection.gate().success();
    collection.sugarpill(RETIRE).success().says("still counts as an attempt");
    collection.commit("Withdraw");
    collection.verify().success().says("withdrawn sign-off").says("It went wrong.");
    collection.gate().success().says("It went wrong.");
}

#[test]
fn a_study_that_was_deleted_can_still_be_withdrawn() {
    let collection = rejected();
    collection.git(["rm", "-rq", CLAIM, LOCK, LOGS]);
    collection.commit("Tidy up");
    collection.sugarpill(RETIRE).success();
    assert_eq!(collection.standing(), "withdrawn");
}

#[test]
fn a_withdrawn_study_admits_nothing_for_good() {
    let collection = admitted();
    collection.sugarpill(RETIRE).success();
    collection.shelve().gate().code(1).says("it was withdrawn");
    collection.remove(RECORD);
    collection.commit("Undo");
    collection.gate().code(1).says("the record of it was removed");
}

#[test]
fn a_withdrawal_on_the_base_holds_for_a_branch_that_lacks_it() {
    let collection = admitted();
    collection.merge();
    collection.on_main(|main| drop(main.sugarpill(RETIRE).success()));
    collection.shelve().gate().code(1).says("the base has withdrawn this study");
}

#[test]
fn a_withdrawal_is_no_licence_to_delete_a_merged_rejection() {
    let collection = rejected();
    collection.merge();
    collection.sugarpill(RETIRE).success();
    collection.remove(LOGS);
    collection.commit("Tidy up");
    collection.gate().code(1).says("a withdrawn study keeps its runs");
}

#[test]
fn a_blanked_file_keeps_its_digest_and_the_receipt() {
    let collection = admitted();
    let digest = super::forgery::sha256(collection.read(TRANSCRIPT));
    collection
        .sugarpill(blank(TRANSCRIPT))
        .success()
        .says("earlier commits still hold the old bytes");
    collection.sugarpill(blank(TRANSCRIPT)).success();
    assert_eq!(collection.read(TRANSCRIPT), "");
    assert!(collection.read(RECORD).contains(&digest));
    collection
        .shelve()
        .verify()
        .success()
        .says("not checked: this file was blanked")
        .says("It held a key.");
    collection.gate().success().says("1 file blanked");

    collection.write(TRANSCRIPT, "Something else.");
    collection.verify().code(1).says("this file was edited");
}

#[test]
fn only_a_retired_study_may_lose_a_record_and_none_a_file_of_another() {
    let collection = admitted();
    let record = format!("{RUN}/run.json");
    collection.sugarpill(blank(&record)).code(2).says("no receipt can stand without this file");
    collection.sugarpill(blank("sugarpill.yaml")).code(2).says("is not a file of the study");
    collection.sugarpill(["withdraw", STUDY, "--reason", " "]).code(2).says("needs a reason");
    assert_eq!(collection.git(["status", "--porcelain"]), "");

    collection.sugarpill(RETIRE).success();
    collection.sugarpill(blank(&record)).success();
    assert_eq!(collection.standing(), "withdrawn");
}

#[test]
fn the_verdict_of_a_withdrawn_study_says_so_and_fails() {
    let collection = admitted();
    collection.sugarpill(RETIRE).success();
    let printed = collection.sugarpill(["verdict", STUDY]).code(1);
    printed.says("sign-off: withdrawn").says("It went wrong.").never_says("sign-off: admit");
    assert_eq!(collection.json(["verdict", STUDY])["withdrawn"]["reason"], "It went wrong.");
}
