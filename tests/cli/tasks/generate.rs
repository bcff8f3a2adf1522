use predicates::prelude::*;
use predicates::str::contains;
use serde_json::Value;

use crate::support::{Collection, SKILL};

const EVALUABLE: &str = "EVALUABLE: yes\nREASON: A script can look for the signature.";
const APPROVAL: &str = "LEAKS: no\nMATTERS: yes\nREASON: Only the skill has the rule.";
const SIGNED: &str = "grep -qs OKAPI answer.txt";

fn draft(name: &str, instruction: &str, grader: &str) -> String {
    format!(
        "NAME: {name}\n=== instruction.md ===\n{instruction}\n=== tests/test.sh ===\n```sh\n{grader}\n```\n=== solution/solve.sh ===\necho OKAPI > answer.txt\n"
    )
}

/// A study with no suite yet, whose agent gives these answers in turn and then has an outage.
fn answering(answers: &[&str]) -> Collection {
    let collection = Collection::new();
    collection.write("candidates/sign-off/SKILL.md", SKILL);
    for (index, answer) in answers.iter().enumerate() {
        collection.write(collection.outside(format!("script/answer-{index}")), answer);
    }
    let script = collection.outside("script");
    let agent = format!(
        "cd '{}'; n=$(ls | grep -c asked); cat > asked-$n; cat answer-$n || exit 75",
        script.display()
    );
    collection.write_claim("s", &agent, "");
    collection
}

fn generate(collection: &Collection, count: &str) -> Value {
    collection.json(["tasks", "generate", "s", "--count", count, "--no-sandbox"])
}

fn kept(generated: &Value) -> Vec<bool> {
    generated["drafts"].as_array().unwrap().iter().map(|draft| draft["kept"] == true).collect()
}

#[test]
fn five_sound_drafts_become_a_suite_that_is_registered_as_model_written() {
    let drafts: Vec<String> = (1..=5)
        .map(|number| draft("Same name", &format!("Answer letter {number} in answer.txt."), SIGNED))
        .collect();
    let answers: Vec<&str> =
        [EVALUABLE].into_iter().chain(drafts.iter().flat_map(|draft| [draft, APPROVAL])).collect();
    let collection = answering(&answers);
    collection
        .sugarpill(["tasks", "generate", "s", "--no-sandbox"])
        .success()
        .stdout(contains("Kept 5 of the 5"));
    assert!(collection.read(collection.outside("script/asked-3")).contains("- Answer letter 1"));
    collection.write_claim("s", "true", "trials: 2");
    collection.sugarpill(["register", "s"]).success();
    assert_eq!(
        collection.read("preregistrations/s.lock").matches("\"written_by\": \"scripted\"").count(),
        5
    );
}

#[test]
fn a_skill_that_cannot_be_evaluated_gets_a_reason_and_no_tasks() {
    for (answer, said) in [("no", "evaluated? no"), ("environment", "only with more environment")] {
        let collection =
            answering(&[&format!("EVALUABLE: {answer}\nREASON: It needs a mail server.")]);
        collection
            .sugarpill(["tasks", "generate", "s", "--no-sandbox"])
            .code(1)
            .stdout(contains(said).and(contains("a mail server")));
        assert!(!collection.path("holdout/answers").exists());
    }
}

#[test]
fn a_draft_that_fails_the_check_is_repaired_once_with_its_faults() {
    let collection = answering(&[
        EVALUABLE,
        &draft("a", "Answer.", "true"),
        &draft("a", "Answer.", SIGNED),
        APPROVAL,
    ]);
    assert_eq!(kept(&generate(&collection, "1")), [true]);
    assert!(
        collection
            .read(collection.outside("script/asked-2"))
            .contains("the untouched workspace passes")
    );
    assert_eq!(collection.read("holdout/answers/a/tests/test.sh"), format!("{SIGNED}\n"));
}

#[test]
fn drafts_that_leak_escape_or_fail_their_review_are_dropped() {
    let (leaky, sound) = (draft("a", "Sign with OKAPI.", SIGNED), draft("a", "Answer.", SIGNED));
    let escaping = format!("{sound}=== environment/../../../escaped ===\nx\n");
    let reviews = ["LEAKS: yes\nMATTERS: yes", "LEAKS: no\nMATTERS: no", "Looks fine."];
    let collection = answering(&[
        EVALUABLE, &escaping, &leaky, &sound, reviews[0], &sound, reviews[1], &sound, reviews[2],
    ]);
    let generated = generate(&collection, "2");
    assert_eq!(kept(&generated), [false; 4]);
    assert!(generated["drafts"][0]["reason"].as_str().unwrap().contains("mechanism"));
    assert!(
        !collection.path("holdout/answers").exists()
            && !collection.path("holdout/escaped").exists()
    );
}

#[test]
fn an_outage_keeps_the_tasks_so_far() {
    let collection = answering(&[EVALUABLE, &draft("a", "Answer.", SIGNED), APPROVAL]);
    collection
        .sugarpill(["tasks", "generate", "s", "--no-sandbox"])
        .code(3)
        .stderr(contains("could not answer"));
    collection.sugarpill(["tasks", "check", "--study", "s"]).success();
}
