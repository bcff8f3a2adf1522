//! `plan`.

use predicates::prelude::*;
use predicates::str::contains;
use serde_json::{Value, json};

use super::words;
use crate::support::{Collection, FOLLOWS_THE_SKILL};

fn plan(flags: &str) -> Value {
    Collection::bare_folder().json(words(&format!("plan {flags}")))
}

fn power(flags: &str) -> f64 {
    (plan(flags)["power"].as_f64().unwrap() * 100.0).round()
}

#[test]
fn power_grows_with_the_design_and_falls_with_more_models() {
    assert_eq!(plan("--tasks 12")["power"], 0.6845);
    assert_eq!(["--tasks 4 --trials 8", "--tasks 30 --trials 3"].map(power), [5.0, 39.0]);
    let lines =
        "--metric lines_added --direction decrease --minimum-effect 10% --effect 25% --pass-rate 1";
    assert_eq!(
        ["--tasks 4 --trials 8", "--tasks 12"].map(|size| power(&format!("{lines} {size}"))),
        [11.0, 83.0]
    );
    assert_eq!(power("--models 2"), 44.0);
}

#[test]
fn the_design_that_is_offered_is_the_first_to_reach_80_percent() {
    let trials = plan("--tasks 4")["trials_for_80"]["trials"].as_u64().unwrap();
    let power = |trials| plan(&format!("--tasks 4 --trials {trials}"))["power"].as_f64().unwrap();
    assert!(power(trials - 1) < 0.8 && power(trials) >= 0.8);
}

#[test]
fn the_smallest_effect_has_80_percent_power() {
    let smallest = plan("")["primaries"][0]["smallest_effect"].as_f64().unwrap();
    let [under, at] =
        [smallest - 0.01, smallest].map(|effect| power(&format!("--effect {effect}")));
    assert!(under < 80.0 && at >= 80.0, "{under} {at}");
}

#[test]
fn looks_lower_the_expected_cost_and_leave_the_worst_case() {
    let cost = &plan("--trials 6 --looks 3 --cost-per-run 0.1")["cost_usd"];
    let [worst, good, useless] =
        ["worst_case", "expected", "expected_if_useless"].map(|case| cost[case].as_f64().unwrap());
    assert!(worst == 21.6 && good < 0.9 * worst && useless < 0.5 * worst, "{cost}");
}

#[test]
fn a_budget_buys_the_best_design_that_it_can_finish() {
    let size = |budget| {
        let plan = plan(&format!("--tasks 12 --cost-per-run 0.1 --budget {budget}"));
        assert!(plan["cost_usd"]["worst_case"].as_f64().unwrap() <= f64::from(budget));
        (plan["tasks"].as_u64().unwrap(), plan["trials"].as_u64().unwrap())
    };
    assert_eq!([4, 10, 27, 1000].map(size), [(12, 1), (10, 3), (10, 8), (12, 56)]);
    let folder = Collection::bare_folder();
    folder
        .sugarpill(words("plan --budget 1 --cost-per-run 0.1"))
        .code(2)
        .stderr(contains("the smallest needs $2.00"));
    folder.sugarpill(words("plan --budget 20")).code(2).stderr(contains("--cost-per-run"));
}

#[test]
fn a_study_is_planned_before_it_is_registered_and_from_its_pilot() {
    let collection = Collection::with_study(
        "sign-off",
        &format!("{FOLLOWS_THE_SKILL}; echo '{{\"cost_usd\": 0.25}}'"),
    );
    collection
        .sugarpill(["plan", "sign-off"])
        .success()
        .stdout(contains("8 tasks x 1 trial x 3 arms").and(contains("unknown")))
        .stderr(contains("underpowered"));
    collection.sugarpill(words("pilot sign-off --tasks 2 --trials 1 --no-sandbox")).success();
    assert_eq!(collection.json(["plan", "sign-off"])["cost_usd"]["worst_case"], json!(6.0));
    collection.sugarpill(words("plan sign-off --metric score")).code(2);
}
