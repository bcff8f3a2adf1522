//! `test` for an author who has only a skill.

use serde_json::json;

use crate::support::{Author, Collection, SKILL, Says};

/// A claim, an assessment, three batches of four tasks, and a review of each task.
const CALLS_FOR_TWELVE_TASKS: usize = 1 + 1 + 3 + 12;

#[test]
fn one_command_and_two_answers_take_a_skill_to_its_verdict_and_change_nothing_where_the_user_is() {
    let author = Author::new(1, 4);

    author.run("test", &[], "y\ny\n").success().says("sign-off: admit").says("$20.00 at most");

    assert_eq!(author.folder.root.read_dir().unwrap().count(), 0);
    assert_eq!(author.folder.path(Author::SKILL).read_dir().unwrap().count(), 1);
    let lock = author.lock("sign-off");
    assert!(!lock.to_string().contains("names the skill's mechanism"));
    assert_eq!(lock["terms"]["claim"], "With the skill, the agent signs its answers.");
    assert_eq!(lock["terms"]["mechanism"], json!(["okapi"]));
    let tasks = lock["suite"]["tasks"].as_array().unwrap();
    let replaced: Vec<_> = tasks.iter().filter_map(|task| task["replaces"].as_str()).collect();
    assert_eq!((tasks.len(), replaced), (12, vec!["letter-3", "letter-4"]));
    // The drafter was told which check the agent fails unaided.
    assert!(tasks.iter().any(|task| task["name"].as_str().unwrap().starts_with("harder")));

    let folder = &author.folder;
    folder
        .sugarpill(["verdict", "sign-off", "--all"])
        .says("personal collection")
        .says("2 that passed");
    folder.sugarpill(["status"]).success().says("self-reported");
    folder.sugarpill(["verify"]).code(2).says("not inside a collection");
}

#[test]
fn a_repeat_asks_no_question_twice_and_pays_for_no_answer_twice() {
    let author = Author::new(1, 0);
    author.run("test", &[], "").code(3).says("Nothing was registered or spent");
    assert_eq!(author.drafting_calls("sign-off"), 0);
    author.run("test", &["--budget", "3"], "y\nn\n").code(3).says("Register");

    let mut bare = assert_cmd::Command::from_std(author.folder.command(["test", Author::SKILL]));
    bare.write_stdin("y\n").assert().success().never_says("Go on?");

    assert_eq!(author.drafting_calls("sign-off"), CALLS_FOR_TWELVE_TASKS);
    // What is left of $3 pays for six trials of 12 tasks in three arms, and not for the usual ten.
    assert_eq!(author.lock("sign-off")["terms"]["trials"], 6);
}

#[test]
fn a_budget_that_buys_too_little_stops_it_even_with_yes_and_says_what_would_do() {
    let author = Author::new(50, 0);

    author.run("test", &["--yes"], "").code(3).says("--budget");

    assert!(!author.names_in("preregistrations").contains(&"sign-off.lock".into()));
}

#[test]
fn a_skills_own_evals_are_its_tasks_and_a_rejection_says_what_its_failures_share() {
    let mut author = Author::new(1, 0);
    let eval = |id| {
        let check = json!({"name": "sealed", "pattern": "SEALED"});
        json!({"id": id, "prompt": format!("Answer letter {id}."), "assertions": [check]})
    };
    let evals = json!({"evals": (1..=8).map(eval).collect::<Vec<_>>()});
    author.folder.write(format!("{}/evals/evals.json", Author::SKILL), evals.to_string());
    author.agent = "echo draft".into();

    author
        .run("test", &["--yes", "--trials", "1"], "")
        .code(1)
        .says("with the skill failed")
        .says("this check failed:")
        .says("sugarpill show sign-off/");

    assert_eq!(author.drafting_calls("sign-off"), 1);
    let listed = author.folder.json(["show", "sign-off", "--arm", "on", "--failed"]);
    let runs = listed["runs"].as_array().unwrap();
    assert!(runs.len() >= 6 && runs.iter().all(|run| run["arm"] == "on" && run["pass"] == false));
}

#[test]
fn another_skill_of_the_same_name_is_another_skill() {
    let author = Author::new(1, 0);
    author.folder.write_suite("../tasks", 8);
    let flags = ["--tasks", "../tasks", "--run", "true", "--trials", "1", "--yes"];
    let other =
        "---\nname: sign-off\ndescription: Use at day's end.\n---\n\nLock up, and wave goodbye.\n";
    author.folder.write("other/SKILL.md", other);

    for path in [Author::SKILL, "other"] {
        author.folder.sugarpill(["test", path].iter().chain(&flags)).code(1);
    }

    assert_eq!(author.lock("sign-off-2")["attempt"], 1);
}

#[test]
fn a_skill_at_the_top_of_its_repository_is_tested_without_what_git_ignores() {
    let author = Author::new(1, 0);
    let folder = &author.folder;
    folder.git(["init", "-q"]);
    folder.write("SKILL.md", SKILL);
    folder.write(".gitignore", ".env\n");
    folder.write(".env", "KEY=made-up\n");
    let before = folder.git(["status", "--porcelain"]);

    folder.sugarpill(["test", ".", "--run", &author.agent]).code(3).says("drafted");

    let copy = format!("candidates/{}/sign-off", author.names_in("candidates")[0]);
    let mut names = author.names_in(&copy);
    names.sort();
    assert_eq!(names, [".gitignore", "SKILL.md"]);
    assert_eq!(folder.git(["status", "--porcelain"]), before);
}

#[test]
fn without_an_agent_that_works_it_says_how_to_sign_in() {
    let author = Author::new(1, 0);

    author.folder.sugarpill(["test", Author::SKILL]).code(2).says("no agent").says("subscription");
}

#[test]
fn it_goes_on_with_the_study_that_new_wrote_and_drops_the_example_task() {
    let author = Author::new(1, 0);
    let collection = Collection::new().with_quickest_sandbox();
    collection.write("candidates/sign-off/SKILL.md", SKILL);
    let new = ["new", "mine", "--skill", "candidates/sign-off", "--budget", "7", "--run"];
    collection.sugarpill(new.into_iter().chain([&*author.agent])).success();

    let mut test =
        assert_cmd::Command::from_std(collection.command(["test", "candidates/sign-off"]));
    test.write_stdin("y\nn\n").assert().code(3).says("$7.00 at most");

    assert!(collection.read("preregistrations/mine.yaml").contains("signs its answers"));
    assert!(collection.path("holdout/mine/letter-12").exists());
    assert!(!collection.path("holdout/mine/example").exists());
}

#[test]
fn an_agent_that_crashes_in_its_pilot_stops_it_and_gets_a_new_pilot_once_it_is_fixed() {
    let author = Author::new(1, 0);
    author.folder.write_suite("../tasks", 8);
    let fixed = author.folder.read("../agent.sh");
    let crashing = "#!/bin/sh\necho 'no module named rich' >&2; exit 1\n";
    let flags = ["--tasks", "../tasks", "--claim", "It signs.", "--trials", "1", "--yes"];

    author.folder.write("../agent.sh", crashing);
    author.run("test", &flags, "").code(3).says("no module named rich");
    assert!(!author.names_in("preregistrations").contains(&"sign-off.lock".into()));

    author.folder.write("../agent.sh", fixed);
    author.run("test", &flags, "").success();
}

#[test]
fn a_study_whose_agent_only_crashed_has_no_verdict_and_costs_no_attempt() {
    let author = Author::new(1, 0);
    author.folder.write_suite("../tasks", 8);
    let flags = ["--tasks", "../tasks", "--claim", "It signs.", "--trials", "1"];
    let fixed = author.folder.read("../agent.sh");
    let crashing = "#!/bin/sh\ngrep -q 'single word' && echo ready && exit\n\
        echo 'no module named rich' >&2; exit 1\n";
    author.run("test", &flags, "y\nn\n").code(3);
    // It breaks after its pilot, and still answers the probe.
    author.folder.write("../agent.sh", crashing);
    author.run("test", &flags, "y\n").code(3).says("no module named rich").says("no verdict");

    author.folder.write("../agent.sh", fixed);
    author.run("test", &flags, "y\ny\n").success();

    assert_eq!(author.lock("sign-off-2")["attempt"], 1);
}
