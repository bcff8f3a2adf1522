//! `try`.

use serde_json::{Value, json};

use crate::support::{Author, SKILL, Says};

fn tried(author: &Author, more: &[&str]) -> Value {
    let done = author.run("try", &[more, &["--format", "json"]].concat(), "").success();
    serde_json::from_slice(&done.get_output().stdout).unwrap()
}

fn edit(author: &Author, old: &str, new: &str) {
    author.folder.write(format!("{}/SKILL.md", Author::SKILL), SKILL.replace(old, new));
}

#[test]
fn an_edit_is_checked_in_four_paid_runs_and_nothing_is_registered() {
    let author = Author::new(1, 0);
    let first = tried(&author, &[]);
    assert_eq!(first["new_runs"], 8);
    let passes = |arm: &str| {
        first["tasks"].as_array().unwrap().iter().filter(|it| it[arm]["pass"] == true).count()
    };
    assert_eq!((passes("without"), passes("with")), (0, 4));

    edit(&author, "OKAPI", "ZEBRA");
    author
        .run("try", &[], "")
        .success()
        .says("4 new runs: $0.04")
        .says("this check failed: signed")
        .says("the grader said: no signature");

    let page = author.folder.read(first["page"].as_str().unwrap());
    assert_eq!(page.matches("<article").count(), 8);
    assert!(!author.names_in("").iter().any(|name| name == "preregistrations" || name == "logs"));
}

#[test]
fn one_prompt_shows_both_replies_as_text() {
    let author = Author::new(1, 0);
    let prompt = "Answer <script>this</script>.";

    author
        .run("try", &[prompt], "")
        .success()
        .says("Without the skill draft")
        .says("With the skill OKAPI");

    let again = tried(&author, &[prompt]);
    assert_eq!(again["new_runs"], 0);
    assert!(author.folder.read(again["page"].as_str().unwrap()).contains("&lt;script&gt;this"));
}

#[test]
fn an_eval_that_was_tried_counts_as_exposed() {
    let author = Author::new(1, 0);
    let eval = |id| json!({"id": id, "prompt": format!("Answer letter {id}."), "assertions": [{"pattern": "OKAPI"}]});
    let evals = json!({"evals": (1..=8).map(eval).collect::<Vec<_>>()});
    author.folder.write(format!("{}/evals/evals.json", Author::SKILL), evals.to_string());
    assert_eq!(tried(&author, &[])["tasks_from"], "own_evals");
    edit(&author, "very short", "brief");

    author.run("test", &["--yes", "--trials", "1"], "").success();

    let lock = author.lock("sign-off");
    let tasks = lock["suite"]["tasks"].as_array().unwrap();
    assert_eq!(tasks.iter().filter(|task| task["exposure"] == "fitted").count(), 4);
}
