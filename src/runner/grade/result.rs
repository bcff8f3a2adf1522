//! What a grader decided, from how it ended and the files that it left.

use std::collections::BTreeMap;
use std::io::ErrorKind;
use std::path::Path;

use serde::Deserialize;

use crate::base::files;
use crate::format::log::Grade;
use crate::format::trial::metric;
use crate::runner::workspace::{Ended, read_left_file};

const MAX_BYTES: usize = 1 << 20;
/// Larger numbers would overflow when they are squared and summed.
const MAX_MAGNITUDE: f64 = 1e100;
const REWARD: &str = "reward";

/// Exit codes that are not a grade: failed infrastructure, a missing program, and a killed one.
const UNFINISHED: [i32; 5] = [75, 126, 127, 137, 143];

#[derive(Default, Deserialize)]
#[serde(default)]
struct Reported {
    #[serde(alias = "passed")]
    pass: Option<bool>,
    checks: BTreeMap<String, bool>,
    metrics: BTreeMap<String, Option<f64>>,
}

pub fn from_exit(ended: &Ended, result_file: &Path) -> Result<Grade, String> {
    let fault = || format!("the grader {}", ended.how());
    let code = ended.code().ok_or_else(fault)?;
    let reported =
        match left_text(result_file).and_then(|text| text.as_deref().map(reported).transpose()) {
            Err(cause) if code == 0 => return Err(format!("$SUGARPILL_RESULT {cause}")),
            other => other.ok().flatten().unwrap_or_default(),
        };
    if UNFINISHED.contains(&code) && reported.pass != Some(false) {
        return Err(fault());
    }
    let measured = reported.metrics.into_iter().filter_map(|(name, value)| Some((name, value?)));
    Ok(Grade {
        pass: code == 0 && reported.pass != Some(false),
        checks: reported.checks,
        metrics: measured.collect(),
    })
}

fn reported(text: &str) -> Result<Reported, String> {
    let misshapen = |cause: &dyn std::fmt::Display| {
        format!(
            r#"is not like {{"pass": true, "checks": {{"name": true}}, "metrics": {{"name": 1.5}}}}: {cause}"#
        )
    };
    if !text.trim_start().starts_with('{') {
        return Err(misshapen(&"it is not a JSON object"));
    }
    let reported: Reported = serde_json::from_str(text).map_err(|cause| misshapen(&cause))?;
    check_sizes(reported.metrics.values().flatten())?;
    Ok(reported)
}

/// Reads a Harbor grader's reward. Its exit code is ignored, since many end in `exit 0`.
pub fn from_rewards(ended: &Ended, folder: &Path) -> Result<Grade, String> {
    if ended.code().is_none() {
        return Err(format!("the grader {}", ended.how()));
    }
    let read =
        |name: &str| left_text(&folder.join(name)).map_err(|cause| format!("{name} {cause}"));
    let rewards: BTreeMap<String, f64> = if let Some(text) = read("reward.json")? {
        serde_json::from_str(&text)
            .map_err(|cause| format!("reward.json is not a flat map of numbers: {cause}"))?
    } else {
        let text = read("reward.txt")?.ok_or("the grader left no reward in /logs/verifier")?;
        [(REWARD.to_owned(), text.trim().parse().map_err(|_| "reward.txt holds no number")?)].into()
    };
    check_sizes(rewards.values()).map_err(|cause| format!("the reward {cause}"))?;
    // With no entry called `reward`, each entry must be earned in full.
    let lowest = || rewards.values().copied().reduce(f64::min);
    let reward =
        rewards.get(REWARD).copied().or_else(lowest).ok_or("reward.json holds no reward")?;
    let mut metrics = rewards;
    metrics.entry(metric::SCORE.to_owned()).or_insert(reward);
    Ok(Grade { pass: reward == 1.0, checks: BTreeMap::new(), metrics })
}

fn check_sizes<'a>(mut numbers: impl Iterator<Item = &'a f64>) -> Result<(), String> {
    if numbers.all(|number| number.abs() <= MAX_MAGNITUDE) {
        Ok(())
    } else {
        Err("holds a number that is not finite, or past 1e100".into())
    }
}

/// `None` if the file is missing or blank.
fn left_text(path: &Path) -> Result<Option<String>, String> {
    match read_left_file(path, MAX_BYTES) {
        Ok(bytes) => Ok(Some(files::decode(&bytes).map_err(|error| error.message)?)
            .filter(|text| !text.trim().is_empty())),
        Err(cause) if cause.kind() == ErrorKind::NotFound => Ok(None),
        Err(cause) if cause.kind() == ErrorKind::FileTooLarge => {
            Err("is larger than the limit of 1 MiB".into())
        }
        Err(cause) => Err(format!("cannot be read: {cause}")),
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: proptest::test_runner::RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

        #[test]
        fn any_result_is_refused_or_has_usable_metrics(text in r#"\{("(pass|checks|metrics)": ?(true|null|\[|\{"a": ?(true|null|NaN|-?[0-9]e[0-9]{1,3})\}),?){0,3}\}?"#) {
            for value in super::reported(&text).unwrap_or_default().metrics.values().flatten() {
                prop_assert!((value * value).is_finite());
            }
        }
    }
}
