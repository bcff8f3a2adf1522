use predicates::prelude::*;
use predicates::str::contains;

use super::{CLAIM, STUDY};
use crate::support::{Collection, FOLLOWS_THE_SKILL};

fn study() -> Collection {
    Collection::with_study(STUDY, FOLLOWS_THE_SKILL)
}

/// `register` exits 2 with these words and a fix, and changes nothing.
fn assert_refused(collection: &Collection, words: &[&str]) {
    let state = || {
        (collection.git(["rev-parse", "HEAD"]), collection.git(["status", "--porcelain", "-uall"]))
    };
    let before = state();
    let refusal = collection.sugarpill(["register", STUDY]).code(2).stderr(contains("help:"));
    words.iter().fold(refusal, |refusal, word| refusal.stderr(contains(*word)));
    assert_eq!(state(), before);
}

#[test]
fn each_fault_in_a_claim_names_its_line_and_its_fix() {
    let collection = study();
    // The usual keys fill eight lines, so an added key is on line 9 and a replaced one on line 8.
    let faults = [
        ("trails: 5", 9, "did you mean `trials`?"),
        ("delivery: rule", 8, "did you mean `rules`?"),
        ("trials: many", 8, "a whole number"),
        ("trials: 0", 8, "use 1 to"),
        ("looks: 21", 9, "at most 20"),
        ("alpha: 5", 9, "0.05"),
        ("alpha: .nan", 9, "0.05"),
        ("timeout: soon", 9, "`90s`"),
        ("budget_usd: -1", 9, "above zero"),
        ("accuracy_margin: 10%", 9, "`10 points`"),
        ("version: 99", 9, "upgrade"),
        ("claim: It works: always", 8, "double quotes"),
        ("skill: candidates/missing", 8, "there is no skill at"),
        ("skill: ../elsewhere", 8, "outside the collection"),
        ("tasks: holdout/missing", 8, "there is no suite at"),
        ("compare: [reorderd]", 9, "did you mean `reordered`?"),
        ("compare: {\"../x\": candidates/sign-off}", 9, "cannot name an arm"),
        ("compare: {matched: candidates/sign-off}", 9, "is taken"),
        ("compare: {hint: Sign every answer}", 9, "{instruction: ...}"),
        ("background: [candidates/sign-off]", 9, "hand the skill under test to the controls"),
        ("agent: {kind: command, models: [m]}", 8, "needs a shell line"),
        ("agent: {kind: codex, models: [m], run: x}", 8, "takes no `run`"),
        ("agent: {kind: command, run: x, model: m}", 8, "did you mean `models`?"),
        ("agent: {kind: command, run: x, models: [m], env: [KEY=1]}", 8, "not their values"),
        ("primary: [{metric: pass, direction: increase, minimum_effect: 15%}]", 8, "`15 points`"),
        (
            "primary: [{metric: turns, direction: decrease, minimum_effect: 5 points}]",
            8,
            "not a rate",
        ),
        (
            "primary: [{metric: turns, direction: decrease, minimum_effect: -5%}]",
            8,
            "not above zero",
        ),
        (
            "primary: [{metric: activated, direction: increase, minimum_effect: 5 points}]",
            8,
            "cannot be primary",
        ),
        ("primary: []", 8, "no primary metric"),
    ];
    for (line, number, fix) in faults {
        collection.write_claim(STUDY, FOLLOWS_THE_SKILL, line);
        assert_refused(&collection, &[&format!("{CLAIM}:{number}: "), fix]);
    }
}

#[test]
fn a_fault_in_a_nested_key_names_that_keys_line() {
    let collection = study();
    let primary = "primary:\n  - metric: pass\n    direction: increase\n    minimum_effect: 15%";
    collection.write_claim(STUDY, FOLLOWS_THE_SKILL, primary);

    assert_refused(
        &collection,
        &["signing.yaml:11: `15%` is ambiguous", "60% to 75%", "60% to 69%"],
    );
}

#[test]
fn a_claim_saved_on_windows_reads_like_a_clean_one() {
    let collection = study();
    let clean = collection.json(["plan", STUDY]);
    let saved = collection
        .read(CLAIM)
        .replace('\n', "\r\n")
        .replace("increase", "Increase")
        .replace("holdout/answers", ".\\holdout\\answers\\");
    collection.write(CLAIM, format!("\u{feff}{saved}"));

    assert_eq!(collection.json(["plan", STUDY]), clean);
    collection.finish(STUDY);
    collection.sugarpill(["verify"]).success();
}

#[test]
fn yaml_past_the_limits_is_refused() {
    let collection = study();
    let aliases: String =
        (1..10).map(|n| format!("  - &a{n} [{}]\n", format!("*a{},", n - 1).repeat(9))).collect();
    for bomb in [
        format!("compare:\n  - &a0 [reordered]\n{aliases}"),
        format!("compare: {}", "[".repeat(100_000)),
    ] {
        collection.write_claim(STUDY, FOLLOWS_THE_SKILL, &bomb);
        assert_refused(&collection, &["limit"]);
    }
}

#[test]
fn an_empty_skill_is_refused() {
    let collection = study();
    collection.write("candidates/sign-off/SKILL.md", "");

    assert_refused(&collection, &["signing.yaml:2: this skill has no body"]);
}

#[test]
fn a_task_with_no_tests_is_refused() {
    let collection = study();
    collection.remove("holdout/answers/tests");

    assert_refused(&collection, &["holdout/answers/task-1", "test.sh"]);
}

#[test]
fn a_link_cannot_pull_a_file_from_outside_into_the_evidence() {
    let collection = study();
    std::os::unix::fs::symlink(
        collection.outside("home/.gitconfig"),
        collection.path("holdout/answers/task-1/environment/config"),
    )
    .unwrap();

    assert_refused(&collection, &["environment/config", "outside"]);
}

#[test]
fn a_missing_git_identity_is_refused() {
    let collection = study();
    collection.write(collection.outside("home/.gitconfig"), "");

    assert_refused(&collection, &["git config --global user.name"]);
}

#[test]
fn a_locked_index_leaves_nothing_half_written() {
    let collection = study();
    collection.write(".git/index.lock", "");

    assert_refused(&collection, &["lock"]);
}

#[test]
fn a_folder_that_is_no_repository_is_refused() {
    let folder = Collection::bare_folder();
    folder
        .sugarpill(["init"])
        .code(2)
        .stderr(contains("not a git repository").and(contains("git init")));
    assert_eq!(folder.root.read_dir().unwrap().count(), 0);

    let collection = study();
    collection.remove(".git");
    collection.sugarpill(["register", STUDY]).code(2).stderr(contains("git init"));
}

#[test]
fn a_misspelt_study_gets_the_nearest_name() {
    study().sugarpill(["run", "singing"]).code(2).stderr(contains("did you mean `signing`?"));
}

#[test]
fn a_budget_needs_a_price() {
    let collection = study();
    collection.write_claim(STUDY, "", "agent: {kind: openai, models: [homemade]}\nbudget_usd: 5");

    assert_refused(&collection, &["the price of `homemade` is not known", "prices:"]);
}
