//! One run's grade: its list of expectations, and the summary that a model or a script wrote of it.

use serde_json::Value;

use crate::analyze::record::{Caveat, Condition, Grade, Record};
use crate::base::json::Loose;
use crate::error::{Error, Result};
use crate::format::trial::metric;

const LISTS: [&str; 3] = ["expectations", "assertion_results", "assertions"];
/// The keys of the number of expectations that were met, and of their total.
const COUNTS: [(&str, &str); 4] = [
    ("passed", "total"),
    ("assertions_passed", "assertions_total"),
    ("passed_assertions", "total_assertions"),
    ("pass_count", "total_count"),
];
/// Rates are often written with two digits.
pub const ROUNDING: f64 = 0.0101;

/// The objects in which a run's summary may stand.
fn places(run: &Value) -> [(&str, &Value); 3] {
    [("result.", &run["result"]), ("summary.", &run["summary"]), ("", run)]
}

/// Whether the object has a grade, even an empty one.
pub fn is_in(run: &Value) -> bool {
    let has_summary =
        |(_, place): &(&str, &Value)| place.get("pass_rate").is_some() || counts(place).is_some();
    !judged(run).is_empty() || places(run).iter().any(has_summary)
}

/// The expectations that were judged, each with whether it was met.
pub fn judged(run: &Value) -> Vec<(&Value, bool)> {
    let list = |key: &str| -> Vec<(&Value, bool)> {
        run[key].items().iter().filter_map(|item| Some((item, was_met(item)?))).collect()
    };
    // The grader is a model, and often invents its own name for the list.
    let others = run.fields().map(|(key, _)| key).filter(|key| *key != "claims");
    let keys =
        LISTS.into_iter().chain(others.filter(|_| LISTS.iter().all(|key| !run[key].is_array())));
    keys.map(list).find(|list| !list.is_empty()).unwrap_or_default()
}

fn was_met(expectation: &Value) -> Option<bool> {
    let answer =
        ["passed", "pass", "result", "verdict"].iter().find_map(|key| expectation.get(key))?;
    answer.as_bool().or_else(|| match answer.label()?.to_lowercase().as_str() {
        "true" | "pass" | "passed" | "1" => Some(true),
        "false" | "fail" | "failed" | "partial" | "0" => Some(false),
        _ => None,
    })
}

fn counts(summary: &Value) -> Option<(f64, f64)> {
    // A `passed` of true or false speaks of the whole run, and is not a count.
    let count = |value: &Value| value.number().filter(|_| !value.is_boolean());
    COUNTS.iter().find_map(|(met, all)| count(&summary[met]).zip(count(&summary[all])))
}

/// A number, or one in a text such as `85%`.
pub fn rate(value: &Value) -> Option<f64> {
    let percent = value.as_str().and_then(|text| text.trim().strip_suffix('%'));
    value.number().or_else(|| Some(Value::from(percent?).number()? / 100.0))
}

/// Gives the record its grade, checks and metrics. `place` is where `run` lies in its file.
pub fn apply(record: Record, run: &Value, place: &str) -> Result<Record> {
    let judged = judged(run);
    let listed = (judged.iter().filter(|(_, met)| *met).count() as f64, judged.len() as f64);
    let found = |of: &dyn Fn(&Value) -> bool| places(run).into_iter().find(|(_, one)| of(one));
    let (counts_key, stated) = found(&|one| counts(one).is_some()).unzip();
    let (rate_key, stated_rate) = found(&|one| !one["pass_rate"].is_null()).unzip();
    let stated = stated.and_then(counts);
    let stated_rate = stated_rate.map(|one| &one["pass_rate"]);

    let (counted, mut caveat) = match stated {
        _ if judged.is_empty() => (stated, None),
        Some(stated) if is_part_of(listed, stated) => (Some(stated), Some(Caveat::ListIncomplete)),
        Some(stated) if stated != listed => (Some(listed), Some(Caveat::SummaryOverruled)),
        _ => (Some(listed), None),
    };
    let score = match (counted, stated_rate) {
        (Some((met, all)), _) if !(0.0..=all).contains(&met) => {
            let key = counts_key.unwrap_or_default();
            return Err(Error::new(format!(
                "`{place}{key}passed` is {met}, of a `total` of {all}"
            ))
            .help("give the number of expectations that were met"));
        }
        (Some((_, 0.0)), _) | (None, None) => None,
        (Some((met, all)), stated_rate) => {
            let exact = met / all;
            let stated_rate = stated_rate.and_then(rate);
            let agrees = |rate: &f64| (rate - exact).abs() < ROUNDING;
            if stated_rate.is_some_and(|rate| !agrees(&rate) && !agrees(&(rate / 100.0))) {
                caveat = Some(Caveat::SummaryOverruled);
            }
            Some(
                stated_rate
                    .filter(|rate| agrees(rate) && (0.0..=1.0).contains(rate))
                    .unwrap_or(exact),
            )
        }
        (None, Some(stated)) => {
            Some(rate(stated).filter(|rate| (0.0..=1.0).contains(rate)).ok_or_else(|| {
                let key = rate_key.unwrap_or_default();
                Error::new(format!(
                    "`{place}{key}pass_rate` is {stated}, and a rate lies between 0 and 1"
                ))
                .help("write 85% as 0.85")
            })?)
        }
    };
    let passed = score.map(|score| counted.map_or(score >= 1.0, |(met, all)| met == all));
    let name = |item: &Value| {
        ["text", "assertion", "expectation", "name", "id"].iter().find_map(|key| item[key].label())
    };
    let checks = judged.iter().filter_map(|(item, met)| Some((name(item)?, *met))).collect();
    let caveat = caveat.or((run["skill_loaded"] == false).then_some(Caveat::SkillNotLoaded));
    let cause = passed.is_none().then(|| "no expectation was judged".to_owned());
    let record = Record { grade: Grade::of(passed), caveat, ..record }
        .with_cause(cause)
        .with_checks(checks)
        .under([(Condition::Checks, counted.map(|(_, all)| all.to_string()))])
        .measured([(metric::SCORE, score)]);
    let sources = [&run["result"], &run["timing"], &run["execution_metrics"], run];
    Ok(sources.into_iter().fold(record, with_metrics))
}

/// Whether a list has fewer expectations than the summary counts, and does not contradict it.
fn is_part_of((met, all): (f64, f64), (stated_met, stated_all): (f64, f64)) -> bool {
    all < stated_all && met <= stated_met && all - met <= stated_all - stated_met
}

/// Adds the metrics in `source` that the record does not have yet.
pub fn with_metrics(record: Record, source: &Value) -> Record {
    let first = |keys: &[&str]| keys.iter().find_map(|key| source[key].number());
    // skill-creator writes 0 for a time or a count of tokens that it did not measure.
    let measured =
        |keys: &[&str]| keys.iter().find_map(|key| source[key].number().filter(|n| *n > 0.0));
    let seconds = measured(&["time_seconds", "total_duration_seconds", "duration_seconds"]);
    record.also_measured([
        (metric::DURATION_S, measured(&["duration_ms"]).map(|ms| ms / 1000.0).or(seconds)),
        ("tokens", measured(&["tokens", "total_tokens"])),
        ("tool_calls", first(&["tool_calls", "total_tool_calls"])),
        ("errors", first(&["errors", "errors_encountered"])),
        (metric::COST_USD, first(&["cost_usd"])),
        (metric::TURNS, first(&["num_turns"])),
        (metric::OUTPUT_TOKENS, first(&["output_tokens"])),
    ])
}
