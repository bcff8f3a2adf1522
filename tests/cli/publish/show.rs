use assert_cmd::assert::OutputAssertExt;
use predicates::str::contains;
use serde_json::json;

use super::{STUDY, admitted, assert_holds, contents, stdout};
use crate::support::{Collection, FOLLOWS_THE_SKILL};

#[test]
fn a_run_is_found_by_its_id_its_path_or_a_unique_prefix() {
    let collection = admitted();
    let whole = stdout(collection.sugarpill(["show", "task-2.t1.on"]).success());
    assert_holds(
        &whole,
        &["signing/task-2.t1.on: passed", "lines_added", "reply to question 2", "+OKAPI"],
    );

    for typed in
        ["signing/task-2.t1.on", "logs/signing/task-2.t1.on/", "logs/signing/task-2.t1.on/run.json"]
    {
        collection.sugarpill(["show", typed]).stdout(whole.clone());
        collection
            .command(["show", typed])
            .current_dir(collection.path("holdout"))
            .assert()
            .stdout(whole.clone());
    }
    collection
        .command(["show", "."])
        .current_dir(collection.path("logs/signing/task-2.t1.on"))
        .assert()
        .stdout(whole);
    let run = collection.json(["show", "task-2.t1.of"]);
    assert_eq!(json!([run["arm"], run["pass"], run["pilot"]]), json!(["off", false, false]));
    assert_holds(run["patch"].as_str().unwrap(), &["+draft"]);

    collection
        .sugarpill(["show", "task-2.t1.o"])
        .code(2)
        .stderr(contains("any of 2 runs"))
        .stderr(contains("signing/task-2.t1.off"));
    collection
        .sugarpill(["show", "task-2.t1.ogf"])
        .code(2)
        .stderr(contains("did you mean `task-2.t1.off`"));
}

#[test]
fn an_edited_file_is_not_shown_and_a_blanked_one_is_explained() {
    let collection = admitted();
    collection.edit("logs/signing/task-1.t1.off/changes.patch", "+draft", "+forged");
    let edited = stdout(collection.sugarpill(["show", "task-1.t1.off"]).code(1));
    assert!(edited.contains("was changed after the run") && !edited.contains("forged"), "{edited}");
    collection.git(["restore", "logs"]);

    let leak = "logs/signing/task-1.t1.on/transcript.jsonl";
    collection
        .sugarpill(["withdraw", STUDY, "--file", leak, "--reason", "It held a key."])
        .success();

    assert_holds(
        &stdout(collection.sugarpill(["show", "task-1.t1.on"]).success()),
        &["was blanked: It held a key.", "+OKAPI"],
    );
    assert_eq!(collection.json(["show", "task-1.t1.on"])["absent"][0]["why"], "blanked");
}

#[test]
fn a_private_suites_files_are_shown_to_their_owner_and_kept_off_the_site() {
    let collection = Collection::with_study(STUDY, FOLLOWS_THE_SKILL);
    std::fs::rename(collection.path("holdout/answers"), collection.outside("private")).unwrap();
    collection.write_claim(STUDY, FOLLOWS_THE_SKILL, "tasks: ../private");
    collection.finish(STUDY);

    assert_holds(
        &stdout(collection.sugarpill(["show", "task-1.t1.on"]).success()),
        &["on this machine only", "reply to question 1"],
    );
    collection.sugarpill(["report", "--html", "site"]).success();
    assert!(
        contents(&collection.path("site")).values().all(|page| !page.contains("reply to question"))
    );
    assert_holds(
        &collection.read("site/studies/signing/task-1.t1.html"),
        &["the suite is private"],
    );

    collection.sugarpill(["report"]).success();
    collection.remove(".sugarpill");
    collection.sugarpill(["report", "--check"]).success();
    collection
        .sugarpill(["show", "task-1.t1.on"])
        .success()
        .stdout(contains("the suite is private"));
}

#[test]
fn a_pilot_is_shown_as_one() {
    let collection = Collection::with_study(STUDY, FOLLOWS_THE_SKILL);
    collection.sugarpill(["show", "task"]).code(2).stderr(contains("no runs yet"));
    collection.sugarpill(["pilot", STUDY, "--tasks", "1", "--trials", "1"]).success();

    assert_holds(
        &stdout(collection.sugarpill(["show", "task"]).success()),
        &["a pilot, which never counts", "+draft"],
    );
}

#[test]
fn each_judges_answer_is_shown_with_its_words() {
    let collection = Collection::with_study(STUDY, FOLLOWS_THE_SKILL);
    let judge = "judge: {agent: {kind: command, run: 'if grep -qE \"Say hello|OKAPI\"; then echo YES; else echo NO; fi', models: [fair]}, assertions: [It is signed]}";
    collection.write_claim(STUDY, FOLLOWS_THE_SKILL, judge);
    collection.finish(STUDY);

    let shown = stdout(collection.sugarpill(["show", "task-1.t1.off"]).success());

    assert_holds(
        &shown,
        &["fail judge: It is signed", "fair: \"It is signed\" does not hold\n    NO"],
    );
}
