//! Retests on a new model, and what `status` makes of them.

use super::*;

fn retest(collection: &Collection, model: &str, more: &[&str]) -> Assert {
    collection.command(["test", "--all", "--yes", "--model", model]).args(more).assert()
}

fn status(collection: &Collection) -> Value {
    collection.json(["status"])["skills"][0].clone()
}

#[test]
fn one_budget_covers_every_skill_and_a_higher_one_goes_on() {
    let collection = admitted();
    let other = "---\nname: closing\ndescription: Use when replying.\n---\n\nFinish each reply by typing \
        `OKAPI` in the file that you were asked for. Our review tool searches for this marker before it \
        forwards anything to customers, and it silently discards whatever has none.\n";
    collection.write("skills/closing/SKILL.md", other);
    let mut second = collection.command([
        "test",
        "skills/closing",
        "--run",
        &agent(),
        "--model",
        "old",
        "--yes",
    ]);
    second
        .args(CLAIM)
        .args(["--delivery", "rules", "--trials", "1", "--tasks", "tasks"])
        .assert()
        .success();
    collection.commit("Add a second skill");
    let runs = || ["closing-2", "sign-off-2"].map(|study| collection.runs(study).len());

    retest(&collection, "new", &["--budget", "30"]).code(3).says("the budget of $30.00");
    // Each study's probe costs a dollar too.
    assert_eq!(runs(), [24, 4]);
    retest(&collection, "new", &[]).code(3).says("the budget of $30.00");
    assert_eq!(runs(), [24, 4]);
    assert_eq!(collection.git(["status", "--porcelain"]), "", "the pages come with their runs");

    retest(&collection, "new", &["--budget", "60"]).success().says("works on new");
    assert_eq!(runs(), [24, 24]);
    assert_eq!(arms(&collection, "closing-2"), arms(&collection, "closing"), "a full study");
    assert_eq!(collection.git(["status", "--porcelain"]), "");
    let status = status(&collection);
    assert_eq!(status["state"], "admitted");
    let models = [0, 1].map(|index| &status["models"][index]);
    assert_eq!(models.map(|it| &it["model"]), ["new", "old"]);
    assert_eq!(models.map(|it| &it["state"]), ["works", "works"]);
}

#[test]
fn a_skill_that_a_new_model_does_not_need_is_kept_while_another_model_matters() {
    let collection = admitted();

    retest(&collection, "strong", &[]).code(1).says("strong needs no help");

    let kept = status(&collection);
    assert_eq!((&kept["state"], &kept["next"]), (&"retire_on_model".into(), &Value::Null));
    collection.write("sugarpill.yaml", "require: {models: [strong]}\n");
    let retired = status(&collection);
    assert_eq!([&retired["state"], &retired["next"]], ["retire", "git rm -r skills/sign-off"]);
}

#[test]
fn a_skill_that_was_not_shown_to_work_is_not_retired() {
    let collection = admitted();

    retest(&collection, "erratic", &[]).code(1);

    let status = status(&collection);
    assert_eq!(status["state"], "not_shown");
    assert_eq!(
        [&status["models"][0]["state"], &status["models"][1]["state"]],
        ["not_shown", "works"]
    );
}
