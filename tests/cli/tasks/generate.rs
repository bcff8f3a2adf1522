use serde_json::Value;

use crate::support::{Author, Collection, SKILL, Says};

const EVALUABLE: &str = "EVALUABLE: yes\nREASON: A script can tell.\nPOINTS:\n- It is signed.";
const APPROVAL: &str = "LEAKS: no\nUNFAIR: no\nREASON: Only the skill has the rule.";
const SIGNED: &str = "grep -qs OKAPI answer.txt";

fn draft(name: &str, instruction: &str, check: &str) -> String {
    format!(
        "=== TASK {name} ===\n=== instruction.md ===\n{instruction}\n\
         === tests/checks/signed.sh ===\n```sh\n{check}\n```\n\
         === solution/solve.sh ===\necho OKAPI > answer.txt\n"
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
        "cd '{}'; n=$(ls | grep -c asked); [ -f answer-$n ] || exit 75; cat > asked-$n; cat answer-$n",
        script.display()
    );
    collection.write_claim("s", &agent, "");
    collection
}

fn generate(collection: &Collection, count: &str) -> Value {
    collection.json(["tasks", "generate", "s", "--count", count, "--no-sandbox"])
}

fn asked(collection: &Collection, number: usize) -> String {
    collection.read(collection.outside(format!("script/asked-{number}")))
}

fn kept(generated: &Value) -> Vec<bool> {
    generated["drafts"].as_array().unwrap().iter().map(|draft| draft["kept"] == true).collect()
}

#[test]
fn five_sound_drafts_become_a_suite_that_is_registered_as_model_written() {
    let letter =
        |number| draft("Same name", &format!("Answer letter {number} in answer.txt."), SIGNED);
    let batches = [(1..=4).map(letter).collect::<String>(), letter(5)];
    let approvals = [APPROVAL; 4];
    let answers = [&[EVALUABLE, &batches[0]], &approvals[..], &[&batches[1], APPROVAL]].concat();
    let collection = answering(&answers);

    collection
        .sugarpill(["tasks", "generate", "s", "--no-sandbox"])
        .success()
        .says("Kept 5 of the 5");

    assert!(
        asked(&collection, 6).contains("- It is signed.\n")
            && asked(&collection, 6).contains("- Answer letter 1")
    );
    collection.write_claim("s", "true", "trials: 2");
    collection.sugarpill(["register", "s"]).success();
    let lock = collection.read("preregistrations/s.lock");
    assert_eq!(lock.matches("\"written_by\": \"scripted\"").count(), 5);
}

#[test]
fn a_skills_path_needs_no_study() {
    let author = Author::new(1, 0);
    let generate = ["tasks", "generate", Author::SKILL, "--count", "2", "--out", "mine", "--run"];

    author.folder.sugarpill(generate.into_iter().chain([&*author.agent])).success();

    author.folder.sugarpill(["tasks", "check", "mine"]).success().says("2 tasks checked");
}

#[test]
fn from_the_description_the_drafter_and_the_reviewer_see_nothing_else() {
    let task = draft("a", "Answer.", SIGNED);
    let collection = answering(&[EVALUABLE, &task, APPROVAL]);
    let generate = ["tasks", "generate", "s", "--count", "1", "--no-sandbox"];

    collection.sugarpill(generate.into_iter().chain(["--draft-from", "description"])).success();

    let prompts =
        [0, 1, 2].map(|number| asked(&collection, number).replace(&task, "").to_lowercase());
    assert!(
        prompts
            .iter()
            .all(|prompt| prompt.contains("writing an answer file") && !prompt.contains("okapi"))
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
            .says(said)
            .says("a mail server");
        assert!(!collection.path("holdout/answers").exists());
    }
}

#[test]
fn a_draft_that_fails_the_check_is_repaired_once_with_its_faults() {
    let [lax, sound] = ["true", SIGNED].map(|check| draft("a", "Answer.", check));
    let collection = answering(&[EVALUABLE, &lax, &sound, APPROVAL]);

    assert_eq!(kept(&generate(&collection, "1")), [true]);

    assert!(asked(&collection, 2).contains("the untouched workspace passes"));
    assert_eq!(collection.read("holdout/answers/a/tests/checks/signed.sh"), format!("{SIGNED}\n"));
}

#[test]
fn drafts_that_leak_escape_or_fail_their_review_are_set_aside_and_can_be_read() {
    let leaky = draft("a", "Sign with OKAPI.", SIGNED);
    let [first, second, third] =
        ["One.", "Two.", "Three."].map(|request| draft("a", request, SIGNED));
    let escaping = format!("{first}=== environment/../../../escaped ===\nx\n");
    let collection = answering(&[
        EVALUABLE,
        &(escaping + &first),
        &leaky,
        "LEAKS: yes\nUNFAIR: no",
        "I cannot repair it.",
        &(second + &third),
        "LEAKS: no\nUNFAIR: yes",
        "Nor this one.",
        "Looks fine.",
        "It does.",
        "No.",
    ]);

    let generated = generate(&collection, "2");

    assert_eq!(kept(&generated), [false; 4]);
    let drafts = generated["drafts"].as_array().unwrap();
    for (draft, reason) in
        drafts.iter().zip(["mechanism", "leak", "good work", "could not be read"])
    {
        assert!(draft["reason"].as_str().unwrap().contains(reason), "{draft}");
        assert!(collection.read(draft["set_aside"].as_str().unwrap()).contains("instruction.md"));
    }
    assert!(
        !collection.path("holdout/answers").exists()
            && !collection.path("holdout/escaped").exists()
    );
}

#[test]
fn an_outage_keeps_the_tasks_so_far_and_the_drafts_that_were_paid_for() {
    let batch = draft("a", "One.", SIGNED) + &draft("b", "Two.", SIGNED);
    let collection = answering(&[EVALUABLE, &batch, APPROVAL]);
    let generate_two = ["tasks", "generate", "s", "--count", "2", "--no-sandbox"];
    collection.sugarpill(generate_two).code(3).says("could not answer");
    collection.sugarpill(["tasks", "check", "--study", "s"]).success();

    collection.write(collection.outside("script/answer-3"), APPROVAL);

    assert_eq!(generate(&collection, "1")["questions"], 1);
    assert!(collection.path("holdout/answers/b").exists());
}
