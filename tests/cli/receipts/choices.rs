//! What the policy does not grant, the contributor may not choose.

use super::fixture::*;
use crate::support::{Collection, FOLLOWS_THE_SKILL, IGNORES_THE_SKILL, SKILL};

const POLICY: &str = "sugarpill.yaml";
const CANDIDATE: &str = "candidates/sign-off/SKILL.md";

fn register(collection: &Collection) -> &Collection {
    collection.sugarpill(["register", STUDY]).success();
    collection
}

#[test]
fn a_claim_may_not_choose_its_prices_its_alpha_or_a_harm() {
    let claim = "primary: [{metric: cost_usd, direction: increase, minimum_effect: 10%, among: passed}]\n\
                 prices: {scripted: {input: 0.003, output: 15}}\nalpha: 0.1\nexclude: [notes]";
    let collection = drafted(FOLLOWS_THE_SKILL, claim);
    let policy = "prices: {scripted: {input: 3, output: 15}}\n\
                  require: {terms: [exclude], metrics: [{metric: cost_usd, direction: decrease}]}\n";
    register(&collection).on_main(|main| main.write(POLICY, policy));
    collection
        .gate()
        .success()
        .says("its price for `scripted` is not the policy's")
        .says("its alpha is 0.1, and the policy allows 0.05")
        .says("raises `cost_usd`, which is a harm")
        .says("does not list a claim to increase `cost_usd`")
        .says("its claim sets `among`")
        .never_says("its claim sets `exclude`")
        .says("primary.among: passed")
        .says("alpha: 0.1");
}

#[test]
fn a_claim_to_spend_more_admits_only_where_the_policy_asks_for_it() {
    for metric in ["output_tokens", "turns", "duration_s", "lines_added"] {
        let primary =
            format!("primary: [{{metric: {metric}, direction: increase, minimum_effect: 10%}}]");
        let collection = drafted(FOLLOWS_THE_SKILL, &primary);
        let harm = format!("raises `{metric}`, which is a harm");
        register(&collection).gate().says(&harm);
        collection.on_main(|main| main.write(POLICY, format!("require: {{metrics: [{metric}]}}")));
        collection.gate().says(&harm);
        let wanted = format!("require: {{metrics: [{{metric: {metric}, direction: increase}}]}}");
        collection.on_main(|main| main.write(POLICY, wanted));
        collection.gate().success().never_says("cannot admit");
    }
}

#[test]
fn a_new_study_needs_six_tasks_and_five_points_unless_the_policy_says_otherwise() {
    let primary = "primary: [{metric: pass, direction: increase, minimum_effect: 4 points}]";
    let own_floors =
        |main: &Collection| main.write(POLICY, "require: {tasks: 5, minimum_effect: []}");
    let collection = drafted(FOLLOWS_THE_SKILL, "tasks: holdout/few\ntrials: 2");
    collection.write_suite("holdout/few", 5);
    register(&collection).gate().says("has 5 tasks, and the policy demands 6");
    collection.on_main(own_floors);
    collection.gate().success().never_says("cannot admit");

    let collection = drafted(FOLLOWS_THE_SKILL, primary);
    collection.finish(STUDY);
    // Merging the receipt ahead of its skill does not make it an old one.
    collection.merge();
    collection.shelve().gate().code(1).says("is 4 points, and the policy demands 5 points");
    collection.on_main(own_floors);
    collection.gate().success();
}

#[test]
fn the_gate_shows_the_effect_that_a_reviewer_must_judge() {
    let shown = admitted().gate().success().says("`pass` must increase by 15 points");
    shown.says("+100.0 points against placebo, 95% interval").says("void: off 0, placebo 0");
}

#[test]
fn a_skill_that_quotes_most_expected_outputs_admits_nothing() {
    let collection = drafted(FOLLOWS_THE_SKILL, "");
    let mut key = String::new();
    for number in 1..=5 {
        collection.write(
            format!("holdout/answers/task-{number}/tests/total.txt"),
            format!("48{number}13\n"),
        );
        key += &format!("Ledger {number} closes at 48{number}13.\n");
    }
    collection.write(CANDIDATE, format!("{SKILL}\n{key}"));
    register(&collection)
        .gate()
        .success()
        .says("cannot admit: the skill quotes what the hidden tests expect in 5 of 8");
}

#[test]
fn a_listed_command_is_pinned_with_its_script() {
    let collection = drafted("sh agent.sh", "");
    collection.write("agent.sh", IGNORES_THE_SKILL);
    collection.write(POLICY, "require: {commands: [sh agent.sh]}\n");
    collection.commit("Approve an agent");
    collection.merge();
    register(&collection).gate().success();
    collection.write("agent.sh", FOLLOWS_THE_SKILL);
    collection.amend();
    collection.gate().code(1).says("runs this script, and not as the base has it");
}

#[test]
fn a_bundled_file_that_rules_delivery_never_tested_may_not_be_named() {
    let collection = drafted(FOLLOWS_THE_SKILL, "");
    collection.write(CANDIDATE, format!("{SKILL}See more.md.\n"));
    collection.write("candidates/sign-off/more.md", "Never tested.");
    collection.finish(STUDY);
    collection.copy("candidates/sign-off", "skills/sign-off");
    collection.gate().code(1).says("refers to `more.md`");
}

#[test]
fn text_moved_to_a_bundled_file_is_still_an_earlier_attempt() {
    let collection = rejected();
    collection.write(POLICY, "require: {attempts: 1}\n");
    collection.commit("Allow one attempt");
    collection.merge();
    collection.write(
        "candidates/new/SKILL.md",
        "---\nname: new\ndescription: Use for replies.\n---\n\nThe guide has our method.\n",
    );
    collection.write("candidates/new/guide.md", SKILL);
    collection.write_claim("new", FOLLOWS_THE_SKILL, "skill: candidates/new");
    collection.sugarpill(["register", "new"]).success();
    collection.copy("candidates/new", "skills/new");
    collection
        .gate()
        .code(1)
        .says("2, after the earlier attempts sign-off")
        .says("this is attempt 2 at the skill, and the policy allows 1");
}

#[test]
fn results_that_the_logs_do_not_give_are_not_merged() {
    let collection = admitted();
    collection.sugarpill(["report"]).success();
    collection.commit("Publish");
    collection.gate().success();
    collection.merge();
    let page = collection.read("receipts/sign-off.md");
    collection.write("receipts/other.md", page.split_once('\n').unwrap().1);
    collection.commit("Invent a page");
    collection.gate().code(1).says("receipts/other.md");
    collection.sugarpill(["report", "--check"]).code(1);
    collection.remove("receipts/other.md");
    collection.edit("README.md", "8/8", "80/80");
    collection.commit("Improve a number");
    collection.gate().code(1).says("not what the logs give");
    collection.write("README.md", collection.read("README.md") + "<!-- sugarpill:begin -->\n");
    collection.commit("Add a marker");
    collection.gate().code(1).says("one too many");
}

#[test]
fn a_skill_is_studied_with_the_shared_files_that_it_links_to() {
    let collection = drafted(FOLLOWS_THE_SKILL, "skill: skills/sign-off\ndelivery: skill");
    collection.write(SHELVED, format!("{SKILL}Dates are in ../_shared/dates.md.\n"));
    collection.write("skills/_shared/units.md", "A chain is twenty metres.\n");
    collection.link("skills/sign-off/units.md", "../_shared/units.md");
    register(&collection);
    assert_eq!(
        collection.read("preregistrations/sign-off/on/units.md"),
        "A chain is twenty metres.\n"
    );
    collection.gate().code(1).says("it is not finished").says("no run had: ../_shared/dates.md");

    collection.write(".gitignore", ".env\n");
    collection.write(".env", "Only on this machine.\n");
    collection.link("skills/sign-off/settings", "../../.env");
    collection.sugarpill(["register", STUDY]).code(2).says("outside what git keeps");
}
