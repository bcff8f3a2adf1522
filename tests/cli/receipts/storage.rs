//! What git ignores, filters or has cached, and what `register` makes of it.

use std::fs::File;
use std::time::{Duration, UNIX_EPOCH};

use super::fixture::*;
use crate::support::{FOLLOWS_THE_SKILL, SKILL};

#[test]
fn ignored_files_are_no_part_of_a_skill_unless_they_are_tracked() {
    let collection = drafted(FOLLOWS_THE_SKILL, "skill: skills/sign-off");
    collection.write(".gitignore", ".env\nnode_modules/\n*.log\n");
    collection.write(SHELVED, SKILL);
    collection.write("skills/sign-off/.gitignore", "!kept.log\n");
    for file in [".env", "node_modules/a/index.js", "kept.log", "sample.log"] {
        collection.write(format!("skills/sign-off/{file}"), "1\n");
    }
    collection.link("skills/sign-off/node_modules/tool", "/nowhere");
    collection.git(["add", "--force", "skills/sign-off/sample.log"]);

    collection.sugarpill(["register", STUDY]).success().says("it: .env, node_modules");
    let copy = collection.git(["ls-tree", "--name-only", "HEAD:preregistrations/sign-off/on"]);
    assert_eq!(copy, ".gitignore\nSKILL.arm.md\nkept.log\nsample.log");

    collection.write("skills/sign-off/later.log", "2\n");
    collection.sugarpill(["run", STUDY]).success();
    collection.commit("Log the runs");
    assert_eq!(collection.standing(), "valid");
    collection.gate().success().says("with the receipt of sign-off");
}

#[test]
fn a_candidates_ignored_files_are_not_committed_even_if_all_of_it_is_ignored() {
    for rules in [".env\n", ".env\ncandidates/\n", ".env\ncandidates/*/SKILL.md\n"] {
        let collection = drafted(FOLLOWS_THE_SKILL, "");
        collection.write(".gitignore", rules);
        collection.write("candidates/sign-off/.env", "1\n");
        collection.write("candidates/sign-off/notes.txt", "1\n");
        collection.write("candidates/sign-off/.gitignore", "/build/\n");
        collection.write("candidates/sign-off/build/.env.local", "1\n");

        collection.sugarpill(["register", STUDY]).success();

        let committed = collection.git(["ls-tree", "-r", "--name-only", "HEAD"]);
        assert!(committed.contains("on/notes.txt") && !committed.contains(".env"), "{committed}");
    }
}

#[test]
fn a_skill_with_a_file_in_git_lfs_is_refused_before_any_run() {
    let collection = drafted(FOLLOWS_THE_SKILL, "");
    collection.write(".gitattributes", "*.png filter=lfs diff=lfs merge=lfs -text\n");
    collection.write("candidates/sign-off/logo.png", b"\x89PNG\0");

    collection.sugarpill(["register", STUDY]).code(2).says("only a pointer to logo.png");
    assert!(!collection.path(LOCK).exists());

    collection.write("skills/.gitattributes", "* !filter\n");
    collection.sugarpill(["register", STUDY]).success();
}

#[test]
fn git_still_sees_an_edit_from_the_second_of_the_last_commit_after_register() {
    let collection = drafted(FOLLOWS_THE_SKILL, "");
    collection.git(["config", "core.trustctime", "false"]);
    let date = |file: &str, millisecond: u64| {
        let time = UNIX_EPOCH + Duration::from_millis(1_700_000_000_000 + millisecond);
        File::open(collection.path(file)).unwrap().set_modified(time).unwrap();
    };
    collection.write("notes.txt", "old\n");
    date("notes.txt", 100);
    collection.commit("Take notes");
    date(".git/index", 200);
    collection.write("notes.txt", "new\n");
    date("notes.txt", 300);

    collection.sugarpill(["register", STUDY]).success();

    assert_eq!(collection.git(["status", "--short"]), " M notes.txt");
}
