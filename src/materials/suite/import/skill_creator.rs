//! skill-creator's `evals/evals.json`: prompts, input files, and checks in prose.

use std::path::Path;

use serde::Deserialize;
use serde_json::Value;

use super::{Case, input};
use crate::base::files;
use crate::error::{Error, Result};
use crate::format::task::ENVIRONMENT;
use crate::materials::suite::task_name;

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
    expectations: Option<Vec<Statement>>,
    assertions: Option<Vec<Statement>>,
}

#[derive(Deserialize)]
#[serde(untagged, expecting = "an assertion is neither a string nor an object with a `text`")]
enum Statement {
    Plain(String),
    Text { text: String },
    Described { description: String },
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

    let mut unmentioned = Vec::new();
    for given in eval.files.unwrap_or_default() {
        let path = given.replace('\\', "/");
        let path = path.trim_start_matches("./").trim_end_matches('/');
        // A folder called `evals` would tell the agent that it is being tested.
        let short =
            ["evals/files/", "evals/", "files/"].iter().find_map(|start| path.strip_prefix(start));
        let place = short.filter(|_| !case.prompt.contains(path)).unwrap_or(path);
        let root =
            if !skill.join(path).exists() && beside.join(path).exists() { beside } else { skill };
        case.files
            .graft(ENVIRONMENT, &input(root, path, place).map_err(|fault| (given.clone(), fault))?);
        if !case.prompt.contains(place) {
            unmentioned.push(place.to_owned());
        }
    }
    if !unmentioned.is_empty() {
        case.prompt =
            format!("{}\n\nInput files: {}", case.prompt.trim_end(), unmentioned.join(", "));
    }

    let metadata = &mut case.settings.metadata;
    metadata.imported_from = Some("evals.json");
    for statement in [eval.expectations, eval.assertions].into_iter().flatten().flatten() {
        let (Statement::Plain(text)
        | Statement::Text { text }
        | Statement::Described { description: text }) = statement;
        if !text.trim().is_empty() && !metadata.assertions.contains(&text) {
            metadata.assertions.push(text);
        }
    }
    if let Some(expected) = eval
        .expected_output
        .filter(|text| metadata.assertions.is_empty() && !text.trim().is_empty())
    {
        metadata.assertions.push(format!("The result fits this description: {}", expected.trim()));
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
