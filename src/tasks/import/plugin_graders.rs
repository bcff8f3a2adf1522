//! The graders of `claude plugin eval`, as a test.sh and assertions for the judge.

use serde::Deserialize;

use super::Case;
use super::checks::{ABSENT, Converted, PRESENT, Searched, perl_pattern};
use crate::base::files;

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Grader {
    name: Option<String>,
    #[serde(rename = "type")]
    kind: String,
    pattern: Option<String>,
    flags: String,
    #[serde(rename = "match")]
    expectation: Option<String>,
    target: Option<Target>,
    path: Option<String>,
    exists: Option<bool>,
    criteria: Option<String>,
    focus: Option<Target>,
    arm: Option<String>,
}

#[derive(Deserialize)]
#[serde(
    untagged,
    expecting = "this is not a target; write `last_message`, `files` or `{source: file, path: ...}`"
)]
enum Target {
    Named(String),
    File { path: String },
}

impl Grader {
    /// Fills in what a grader's own file implies: its name, and its body as the pattern or criteria.
    pub fn of_file(self, stem: &str, body: String) -> Self {
        let body = Some(body).filter(|body| !body.is_empty());
        Self {
            name: self.name.or(Some(stem.to_owned())),
            pattern: self.pattern.or(body.clone()),
            criteria: self.criteria.or(body),
            ..self
        }
    }

    fn converted(self, case: &mut Case) -> Result<Converted, &'static str> {
        if self.arm.as_deref() == Some("with-only") {
            return Err("it applies to one arm only");
        }
        match self.kind.to_lowercase().as_str() {
            "llm" => {
                let criteria = self.criteria.ok_or("it has no criteria")?;
                Ok(Converted::Assertion(match self.focus {
                    Some(Target::File { path }) => format!("In the file {path}: {criteria}"),
                    _ => criteria,
                }))
            }
            "regex" => {
                let searched = match self.target {
                    None => Searched::Reply,
                    Some(Target::Named(name)) if name == "last_message" => Searched::Reply,
                    Some(Target::Named(name)) if name == "files" => Searched::NewPaths,
                    Some(Target::File { path })
                        if files::stays_inside(path.trim_start_matches("./")) =>
                    {
                        Searched::Files(path)
                    }
                    Some(_) => return Err("only the reply and the workspace are searched"),
                };
                let counts = match self.expectation.as_deref() {
                    None | Some("contains") => PRESENT,
                    Some("not_contains") => ABSENT,
                    Some(other) => {
                        let count = other
                            .strip_prefix("count:")
                            .and_then(|count| count.trim().parse().ok());
                        count
                            .map(|count: u32| (count, count.into()))
                            .ok_or("its `match` is unknown")?
                    }
                };
                let pattern = perl_pattern(&self.pattern.ok_or("it has no pattern")?, &self.flags);
                Ok(Converted::Check { searched, counts, pattern })
            }
            "file_exists" => {
                let counts = if self.exists == Some(false) { ABSENT } else { PRESENT };
                Ok(case.exists(Searched::NewPaths, &self.path.ok_or("it has no path")?, counts))
            }
            "tool_used" | "tool_order" => Err(super::NAMES_A_TOOL),
            "baseline" => {
                Err("there is no reference transcript; a judge's `preference` compares the arms")
            }
            _ => Err("its type is unknown"),
        }
    }
}

pub fn convert(graders: Vec<Grader>, case: &mut Case) {
    for grader in graders {
        let title = grader.name.clone().unwrap_or_else(|| grader.kind.clone());
        let converted = grader.converted(case);
        case.add_grader(&title, converted);
    }
}
