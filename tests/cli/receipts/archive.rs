//! Logs that have left the working tree, and that the history keeps.

use super::fixture::*;
use crate::support::{Collection, FOLLOWS_THE_SKILL};

const RECORD: &str = "preregistrations/sign-off.archived";
const ARCHIVE_ALL: [&str; 3] = ["report", "--archive", "0"];

/// A branch off a `main` on which the admitted study is merged, and then archived.
fn archived() -> Collection {
    let collection = admitted();
    collection.shelve().merge();
    collection.sugarpill(ARCHIVE_ALL).success().says("Archived logs/sign-off");
    collection.commit("Archive");
    collection.gate().success();
    collection.merge();
    collection
}

#[test]
fn archived_logs_are_verified_regraded_and_shown_as_before() {
    let collection = drafted(FOLLOWS_THE_SKILL, "");
    collection.sugarpill(["pilot", STUDY]).success();
    collection.finish(STUDY);
    let answers = || {
        let commands =
            [["verdict", STUDY], ["show", STUDY], ["show", RUN], ["show", "task-2.t1.on"]];
        let pilot = collection.json(["show", "pilots/sign-off/task-1.t1.off"]);
        (commands.map(|command| collection.json(command)), pilot, collection.json(["status"]))
    };
    let before = answers();

    collection.sugarpill(["report", "--archive"]).success();
    assert!(collection.path(LOGS).exists() && !collection.path(RECORD).exists());
    collection.sugarpill(ARCHIVE_ALL).success();
    collection.commit("Archive");

    assert!(!collection.path(LOGS).exists() && !collection.path("pilots/sign-off").exists());
    assert_eq!(answers(), before);
    let receipt = &collection.json(["verify", "--regrade"])["studies"][0];
    assert!(receipt["standing"] == "valid" && receipt["runs"]["regraded"] == 24, "{receipt}");
    collection.sugarpill(["report", "--check"]).success();
    collection.sugarpill(["report", "--html", "../site"]).success();
    let finds_a_patch = collection.program("grep").args(["-rq", "+draft", "../site"]).status();
    assert!(finds_a_patch.unwrap().success());
    collection.sugarpill(["run", STUDY]).success();
    assert_eq!(collection.git(["status", "--short"]), "");
}

#[test]
fn nothing_that_git_lacks_is_removed() {
    let collection = registered();
    collection.sugarpill(["run", STUDY]).success();
    collection.sugarpill(ARCHIVE_ALL).success();
    assert!(collection.path(RUN).exists());

    collection.commit("Log the runs");
    collection.write(format!("{RUN}/notes.txt"), "Mine.\n");
    collection.sugarpill(ARCHIVE_ALL).success().says("files that are not committed");
    collection.remove(RUN);
    collection.sugarpill(ARCHIVE_ALL).success().says("it fails `verify`");
    assert!(!collection.path(RECORD).exists());
}

#[test]
fn logs_that_are_dropped_from_the_history_make_the_study_invalid() {
    let collection = archived();
    collection.git(["switch", "-q", "--detach"]);
    let registration = collection.git(["log", "-1", "--format=%H", "--", LOCK]);
    collection.git(["reset", "-q", "--soft", &registration]);
    collection.commit("All but the logs");

    collection.verify().code(1).says("the history does not have them");
}

#[test]
fn a_record_that_is_deleted_or_edited_is_a_fault() {
    let collection = archived();
    let record = collection.read(RECORD);
    collection.remove(RECORD);
    collection.verify().code(1).says("24 planned runs are missing");

    let mut edited: serde_json::Value = serde_json::from_str(&record).unwrap();
    edited["journals"] = serde_json::json!({});
    collection.write(RECORD, edited.to_string());
    collection.commit("Edit the record");
    collection.gate().code(1).says("do not have the journals");

    let mut edited: serde_json::Value = serde_json::from_str(&record).unwrap();
    edited["pilots"] = "1".repeat(40).into();
    collection.write(RECORD, edited.to_string());
    collection.verify().code(1).says("the history does not have them");

    collection.write(RECORD, record.replacen("\"logs\": \"", "\"logs\": \"x", 1));
    collection.verify().code(1).says("is not a valid record");
}

#[test]
fn a_record_cannot_leave_out_a_run() {
    let collection = admitted();
    collection.remove(RUN);
    collection.commit("Drop a run");
    let without_run = collection.git(["rev-parse", &format!("HEAD:{LOGS}")]);
    collection.git(["revert", "--no-edit", "HEAD"]);
    let whole = collection.git(["rev-parse", &format!("HEAD:{LOGS}")]);
    collection.sugarpill(ARCHIVE_ALL).success();

    collection.edit(RECORD, &whole, &without_run);

    collection.verify().code(1).says("1 planned run is missing");
}

#[test]
fn a_withdrawn_study_keeps_its_archive() {
    let collection = archived();
    collection.sugarpill(["withdraw", STUDY, "--reason", "A weak grader."]).success();
    collection.commit("Withdraw");
    collection.gate().success();
    collection.remove(RECORD);
    collection.commit("Tidy");
    collection.gate().code(1).says("a withdrawn study keeps its runs");
}

#[test]
fn a_change_may_not_archive_its_own_logs() {
    let collection = admitted();
    collection.sugarpill(ARCHIVE_ALL).success();
    collection.commit("Archive");
    collection.gate().code(1).says("archives logs that the base never had");
}

#[test]
fn a_clone_that_lacks_the_logs_says_so_and_gives_no_answer() {
    let mut collection = archived();
    collection.git(["config", "uploadpack.allowFilter", "true"]);
    let origin = format!("file://{}", collection.root.display());
    for (name, flag, fix) in [
        ("shallow", "--depth=1", "--unshallow"),
        ("partial", "--filter=blob:none", "without `--filter`"),
    ] {
        collection.git(["clone", "-q", flag, &origin, &format!("../{name}")]);
        collection.root = collection.outside(name);
        for command in [
            &["verify"][..],
            &["status"],
            &["report", "--check"],
            &["verdict", STUDY],
            &["show", RUN],
            &["run", STUDY],
        ] {
            collection.sugarpill(command).code(2).says(fix);
        }
    }
}

#[test]
fn blanking_brings_the_logs_back_and_the_old_bytes_are_never_shown() {
    let collection = archived();
    let (record, patch) = (collection.read(RECORD), format!("{RUN}/changes.patch"));

    let withdraw = ["withdraw", STUDY, "--reason", "A key.", "--file", &patch];
    collection.sugarpill(withdraw).success().says("logs are back");

    assert_eq!(collection.read(&patch), "");
    collection.commit("Blank");
    collection.gate().success();
    collection.sugarpill(ARCHIVE_ALL).success().says("it has a blanked file");

    collection.write(RECORD, record);
    collection.remove(LOGS);
    assert!(collection.json(["show", RUN])["patch"].is_null());
    collection.verify().success().says("this file was blanked");
}
