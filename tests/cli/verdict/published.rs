//! Published experiments, against an independent implementation of the rule.

use std::path::PathBuf;

use serde_json::Value;

use crate::support::Collection;

fn results() -> PathBuf {
    let usual = || PathBuf::from("../shared/data/results");
    std::env::var_os("SUGARPILL_PUBLISHED_RESULTS")
        .map_or_else(usual, PathBuf::from)
        .canonicalize()
        .unwrap()
}

/// Every key of `expected` is in `found`, with numbers equal to within their last digits.
fn assert_holds(found: &Value, expected: &Value, place: &str) {
    match (found, expected) {
        (Value::Object(found), Value::Object(expected)) => {
            for (key, value) in expected {
                assert_holds(
                    found.get(key).unwrap_or_else(|| panic!("{place} has no {key}")),
                    value,
                    &format!("{place}.{key}"),
                );
            }
        }
        (Value::Array(found), Value::Array(expected)) if found.len() == expected.len() => {
            found
                .iter()
                .zip(expected)
                .for_each(|(found, expected)| assert_holds(found, expected, place));
        }
        (Value::Number(found), Value::Number(expected)) => {
            let (found, expected) = (found.as_f64().unwrap(), expected.as_f64().unwrap());
            assert!(
                (found - expected).abs() <= 2e-5 * expected.abs(),
                "{place}: {found}, not {expected}"
            );
        }
        _ => assert_eq!(found, expected, "{place}"),
    }
}

#[test]
#[ignore = "needs the published results in ../shared"]
fn analyze_agrees_with_an_independent_implementation() {
    let folder = Collection::bare_folder();
    let cases: Vec<Value> =
        serde_json::from_str(&folder.read(results().join("expected.json"))).unwrap();
    assert!(!cases.is_empty());
    for case in cases {
        let file = results().join(case["file"].as_str().unwrap());
        let flags = case["args"].as_array().unwrap().iter().map(|flag| flag.as_str().unwrap());
        let command: Vec<&str> =
            ["analyze", file.to_str().unwrap()].into_iter().chain(flags).collect();
        folder.sugarpill(&command).code(case["exit_code"].as_i64().unwrap() as i32);
        let mut verdict = folder.json(&command);
        verdict["comparisons"].as_array_mut().unwrap().retain(|found| found["role"] != "secondary");
        // The other implementation knows no bar, and so has no note for a table without one.
        verdict["notes"].as_array_mut().unwrap().retain(|note| note != "no_bar");
        assert_holds(&verdict, &case["output"], &command.join(" "));
    }
}

#[test]
#[ignore = "needs the published results in ../shared"]
fn analyze_gives_the_wilson_intervals_that_veliora_published() {
    let verdict = Collection::bare_folder()
        .json(["analyze", results().join("veliora.csv").to_str().unwrap()]);
    let opus = verdict["arms"].as_array().unwrap().iter().filter(|arm| arm["model"] == "opus-5.5");
    let percent = |arm: &Value| {
        [0, 1].map(|end| (arm["pass_interval"][end].as_f64().unwrap() * 100.0).round())
    };
    assert_eq!(Vec::from_iter(opus.map(percent)), [[12.0, 45.0], [86.0, 100.0]]);
}
