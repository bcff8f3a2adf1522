use assert_cmd::assert::{Assert, OutputAssertExt};
use predicates::str::contains;

use super::{STUDY, admitted, assert_holds, contents, report};
use crate::support::{Collection, FOLLOWS_THE_SKILL, SKILL};

/// Commits the report, and checks it in a clone made with `flags`.
pub fn check_in_clone(collection: &Collection, name: &str, flags: &[&str]) -> Assert {
    collection.commit("Publish");
    let (source, clone) =
        (format!("file://{}", collection.root.display()), collection.outside(name));
    collection.git([&["clone", "-q"], flags, &[&source, clone.to_str().unwrap()]].concat());
    collection.command(["report", "--check"]).current_dir(clone.join("preregistrations")).assert()
}

#[test]
fn the_report_is_the_same_before_the_logs_are_committed_and_in_any_clone() {
    let collection = Collection::with_study(STUDY, FOLLOWS_THE_SKILL);
    collection.sugarpill(["register", STUDY]).success();
    collection.sugarpill(["run", STUDY]).success();
    report(&collection);

    check_in_clone(&collection, "windows", &["--config", "core.autocrlf=true"]).success();
    assert!(
        std::fs::read_to_string(collection.outside("windows/receipts/signing.md"))
            .unwrap()
            .contains("\r\n")
    );
    check_in_clone(&collection, "shallow", &["--depth", "1"])
        .success()
        .stderr(contains("--unshallow"));

    collection.remove(collection.outside("shallow/receipts"));
    collection.command(["report"]).current_dir(collection.outside("shallow")).assert().success();
    assert_eq!(
        contents(&collection.outside("shallow/receipts")),
        contents(&collection.path("receipts"))
    );
}

#[test]
fn a_shallow_clone_does_not_admit_what_the_history_showed_to_be_invalid() {
    let collection = admitted();
    collection.git(["reset", "-q", "--soft", "HEAD~2"]);
    collection.commit("Squash the registration and the runs");
    assert_holds(&report(&collection), &["**invalid**"]);
    check_in_clone(&collection, "squashed", &["--depth", "1"]).success();

    collection.git(["rm", "-rq", "logs/signing", "preregistrations/signing*", "placebos/signing"]);
    assert_holds(&report(&collection), &["[signing: invalid]", "**invalid**"]);
    check_in_clone(&collection, "deleted", &["--depth", "1"]).success();
}

#[test]
fn a_shallow_clone_keeps_a_changed_skills_receipt_stale() {
    let collection = admitted();
    collection.write("skills/sign-off/SKILL.md", format!("{SKILL}\nAnd smile.\n"));
    assert_holds(&report(&collection), &["**stale**", "[signing: stale]"]);

    check_in_clone(&collection, "shallow", &["--depth", "1"]).success();
}
