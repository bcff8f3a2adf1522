//! `verdict`, `analyze`, `plan` and `calibrate`, through the real binary.

mod calibrate;
mod plan;
mod published;
mod study;
mod tables;
mod tools;

use serde_json::Value;

/// The first comparison with this role against this control.
fn against<'a>(verdict: &'a Value, role: &str, control: &str) -> &'a Value {
    let mut comparisons = verdict["comparisons"].as_array().unwrap().iter();
    comparisons.find(|found| found["role"] == role && found["control"] == control).unwrap()
}

fn arm<'a>(verdict: &'a Value, name: &str) -> &'a Value {
    verdict["arms"].as_array().unwrap().iter().find(|arm| arm["arm"] == name).unwrap()
}

/// The words of a command line that needs no quotes.
fn words(line: &str) -> Vec<&str> {
    line.split_whitespace().collect()
}
