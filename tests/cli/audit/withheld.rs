//! A skill whose licence allows no copy.

use predicates::str::contains;

use super::*;
use crate::support::FOLLOWS_THE_SKILL;

/// Everything that any commit has held, and every file that git would add.
fn all_that_git_sees(collection: &Collection) -> String {
    collection.commit("Add whatever is left");
    collection.git(["log", "--all", "--patch", "--text"])
}

#[test]
fn its_text_is_in_no_commit_even_if_the_agent_repeats_it() {
    let (repository, collection) = (published(&[("SKILL.md", SKILL)]), Collection::new());
    let parrot = format!(
        "{FOLLOWS_THE_SKILL}; cat AGENTS.md; cat AGENTS.md >&2; cat AGENTS.md > notes.md; true"
    );

    audit(&collection, &url(&repository), &parrot, &["--yes"])
        .success()
        .stdout(contains("never committed"));

    let history = all_that_git_sees(&collection);
    for passage in ["finished answers from drafts", "written in capitals", "put nothing after it"] {
        assert!(SKILL.contains(passage) && !history.contains(passage), "{passage}");
    }
    // The shuffled placebo has these words too, in another order.
    for word in ["capitals", "Readers"] {
        let lines: Vec<&str> = history.lines().filter(|line| line.contains(word)).collect();
        assert!(lines.is_empty(), "{lines:#?}");
    }
    assert!(!collection.path(format!("placebos/{STUDY}")).exists());
}

#[test]
fn a_clone_verifies_by_digest_and_fetch_checks_the_rest_at_the_pinned_commit() {
    let (repository, collection) = (licensed_skill(), Collection::new());
    audit(&collection, &url(&repository), FOLLOWS_THE_SKILL, &["--yes", "--withhold"]).success();
    assert!(!all_that_git_sees(&collection).contains("finished answers from drafts"));
    repository.write("skills/sign-off/SKILL.md", "Something else.");
    repository.commit("Rewrite it");

    let clone = fresh_clone(&collection.root);
    clone.sugarpill(["verify"]).success().stdout(contains("--fetch"));
    clone.sugarpill(["verify", "--fetch"]).success();
    assert_eq!(clone.git(["status", "--porcelain"]), "");

    drop(repository);
    let output = fresh_clone(&collection.root).command(["verify", "--fetch"]).output().unwrap();
    assert!(format!("{output:?}").contains("cannot fetch"), "{output:?}");
}

#[test]
fn a_folder_that_changed_since_it_was_pinned_is_refused() {
    let (folder, collection) = (Collection::bare_folder(), Collection::new());
    folder.write("SKILL.md", SKILL);
    audit(&collection, folder.root.to_str().unwrap(), FOLLOWS_THE_SKILL, &[]).code(3);
    folder.write("SKILL.md", "Something else.");
    collection.remove(".sugarpill");

    collection
        .sugarpill(["register", STUDY])
        .code(2)
        .stderr(contains("not the skill that was pinned"));
}

#[test]
fn blanked_work_keeps_its_lines_and_the_verdict_says_so() {
    let (repository, collection) = (published(&[("SKILL.md", SKILL)]), Collection::new());
    let parrot = format!("{FOLLOWS_THE_SKILL}; grep -s signature AGENTS.md > notes.md; true");

    audit(&collection, &url(&repository), &parrot, &["--yes"])
        .success()
        .stdout(contains("Runs repeated passages of the skill"));

    let runs = collection.runs(STUDY);
    let on = runs.iter().find(|run| run["arm"] == "on").unwrap();
    assert_eq!(on["metrics"]["lines_added"], 4.0, "the answer, and three lines of the skill");
}
