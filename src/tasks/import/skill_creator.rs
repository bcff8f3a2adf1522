//! skill-creator's `evals/evals.json`: prompts, input files, and checks in prose or as patterns.

use std::path::Path;

use serde::Deserialize;
use serde_json::Value;

use super::{Case, assertions, input, placement};
use crate::base::files;
use crate::error::{Error, Result};
use crate::format::task::ENVIRONMENT;
use crate::tasks::task_name;

const MAX_BYTES: usize = 16 << 20;

#[derive(Deserialize)]
struct File {
    evals: Vec<Eval>,
}

#[derive(Deserialize)]
struct Eval {
    #[serde(default)]
    id: Value,
    name: Option<String>,
    eval_name: Option<String>,
    prompt: String,
    expected_output: Option<String>,
    files: Option<Vec<String>>,
    expectations: Option<Vec<Value>>,
    assertions: Option<Vec<Value>>,
}

/// Reads an evals.json. The paths of its input files are relative to `skill`.
pub fn read(path: &Path, skill: &Path) -> Result<Vec<Case>> {
    let text = files::read_text(path)?;
    let evals = parse(&text).map_err(|error| error.at(path))?;
    let case = |(eval, number)| {
        case(eval, number, skill, path.parent().unwrap_or(skill)).map_err(
            |(file, fault): (String, String)| {
                let line = text
                    .lines()
                    .position(|line| line.contains(&Value::from(file.as_str()).to_string()));
                Error::new(fault)
                    .at(path)
                    .line(line.map(|index| index + 1))
                    .help("give each of `files` as a path inside the skill's folder")
            },
        )
    };
    evals.into_iter().zip(1..).map(case).collect()
}

fn parse(text: &str) -> Result<Vec<Eval>> {
    if text.len() > MAX_BYTES {
        return Err(
            Error::new("is larger than the limit of 16 MiB").help("move the data to input files")
        );
    }
    let is_list = text.trim_start().starts_with('[');
    let evals = if is_list {
        serde_json::from_str(text)
    } else {
        serde_json::from_str(text).map(|file: File| file.evals)
    };
    evals.map_err(|cause| {
        let help = if text.contains("\"should_trigger\"") {
            "this is a trigger set: list its queries under `triggers` in the pre-registration"
        } else {
            r#"write it as {"evals": [{"id": 1, "prompt": "...", "expectations": ["..."]}]}"#
        };
        Error::new(format!("is not a valid evals.json: {cause}")).line(cause.line()).help(help)
    })
}

/// Converts one eval. The error names an input file, and says what is wrong with it.
fn case(eval: Eval, number: usize, skill: &Path, beside: &Path) -> Result<Case, (String, String)> {
    let id = eval.id.as_f64().or_else(|| eval.id.as_str()?.trim().parse().ok());
    let numbered = task_name(&format!("eval-{}", id.unwrap_or(number as f64)), "eval");
    let title = eval
        .name
        .as_deref()
        .or(eval.eval_name.as_deref())
        .or(eval.id.as_str().filter(|_| id.is_none()))
        .unwrap_or_default();
    let mut case =
        Case { name: task_name(title, &numbered), prompt: eval.prompt, ..Case::default() };

    let given = eval.files.unwrap_or_default();
    let tidy = |path: &String| {
        path.replace('\\', "/").trim_start_matches("./").trim_end_matches('/').to_owned()
    };
    let paths: Vec<String> = given.iter().map(tidy).collect();
    let places = placement::of(&paths, &case.prompt);
    let mut unmentioned = Vec::new();
    for ((given, path), place) in given.iter().zip(&paths).zip(&places) {
        let root =
            if !skill.join(path).exists() && beside.join(path).exists() { beside } else { skill };
        case.files
            .graft(ENVIRONMENT, &input(root, path, place).map_err(|fault| (given.clone(), fault))?);
        if !placement::is_named(place, &case.prompt) {
            unmentioned.push(place.to_owned());
        }
    }
    if !unmentioned.is_empty() {
        case.prompt =
            format!("{}\n\nInput files: {}", case.prompt.trim_end(), unmentioned.join(", "));
    }

    case.settings.metadata.imported_from = Some("evals.json");
    for assertion in [eval.expectations, eval.assertions].iter().flatten().flatten() {
        assertions::add(assertion, &mut case);
    }
    let expected = eval.expected_output.filter(|text| !text.trim().is_empty());
    match expected {
        Some(_) if !case.settings.metadata.assertions.is_empty() => {}
        Some(_) if !case.checks.is_empty() => {
            case.dropped
                .push("`expected_output` is left out, so that the patterns need no judge".into());
        }
        Some(text) => {
            case.add_assertion(&format!("The result fits this description: {}", text.trim()))
        }
        None => {}
    }
    Ok(case)
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: proptest::test_runner::RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

        #[test]
        fn any_eval_is_refused_or_gets_a_safe_name(text in r#"\[\{"prompt": "é?"(, "(id|name|assertions|expected_output)": (-1|1e99|null|"(\.\./|tests|é| )?"|\[("a"|\{\})?\])){0,3}\}\]?"#) {
            let nowhere = std::path::Path::new("/nonexistent");
            for eval in super::parse(&text).unwrap_or_default() {
                let name = super::case(eval, 1, nowhere, nowhere).unwrap().name;
                prop_assert!(crate::base::files::stays_inside(&name) && name != "tests");
            }
        }
    }
}
