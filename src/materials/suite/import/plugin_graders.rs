//! The graders of `claude plugin eval`, as a test.sh and assertions for the judge.

use std::sync::LazyLock;

use regex::Regex;
use serde::Deserialize;

use super::Case;
use crate::base::files::{self, Entry, Mode};
use crate::base::text::shell_word;
use crate::materials::suite::{free_name, task_name};

pub const SCRIPT: &str = "tests/test.sh";

const TEMPLATE: &str = include_str!("checks.sh");
const REPLY: &str = "\"$SUGARPILL_REPLY\"";
const CREATED: &str = "\"$created\"";

/// The fewest and the most matches. -1 sets no limit.
type Counts = (u32, i64);
const PRESENT: Counts = (1, -1);
const ABSENT: Counts = (0, 0);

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

enum Converted {
    /// The arguments of `check` that follow its name.
    Check(String),
    Assertion(String),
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

    /// The folder that this grader reads. It must be kept even if it is named like build output.
    fn folder(&self) -> Option<String> {
        let path = match &self.target {
            Some(Target::File { path }) => path,
            _ => self.path.as_ref().filter(|_| self.exists != Some(false))?,
        };
        let (folder, _) =
            path.split(['*', '?']).next()?.trim_start_matches("./").rsplit_once('/')?;
        files::stays_inside(folder).then(|| folder.to_owned())
    }

    fn converted(self) -> Result<Converted, &'static str> {
        if self.arm.as_deref() == Some("with-only") {
            return Err("it applies to one arm only");
        }
        let check = |file: &str, (fewest, most): Counts, pattern: &str| {
            Converted::Check(format!("{file} {fewest} {most} {}", shell_word(pattern)))
        };
        match self.kind.to_lowercase().as_str() {
            "llm" => {
                let criteria = self.criteria.ok_or("it has no criteria")?;
                Ok(Converted::Assertion(match self.focus {
                    Some(Target::File { path }) => format!("In the file {path}: {criteria}"),
                    _ => criteria,
                }))
            }
            "regex" => {
                let file = match self.target {
                    None => REPLY.into(),
                    Some(Target::Named(name)) if name == "last_message" => REPLY.into(),
                    Some(Target::Named(name)) if name == "files" => CREATED.into(),
                    Some(Target::File { path })
                        if files::stays_inside(path.trim_start_matches("./")) =>
                    {
                        shell_word(&path)
                    }
                    Some(_) => return Err("a grader sees only the reply and the workspace"),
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
                Ok(check(
                    &file,
                    counts,
                    &perl_pattern(&self.pattern.ok_or("it has no pattern")?, &self.flags),
                ))
            }
            "file_exists" => {
                let counts = if self.exists == Some(false) { ABSENT } else { PRESENT };
                Ok(check(CREATED, counts, &glob_pattern(&self.path.ok_or("it has no path")?)))
            }
            "tool_used" | "tool_order" => Err(
                "a grader does not see tool calls; the metric `activated` tells whether the skill was loaded",
            ),
            "baseline" => {
                Err("there is no reference transcript; a judge's `preference` compares the arms")
            }
            _ => Err("its type is unknown"),
        }
    }
}

pub fn convert(graders: Vec<Grader>, case: &mut Case) {
    let (mut names, mut lines) = (Vec::<String>::new(), String::new());
    for grader in graders {
        let name = task_name(grader.name.as_deref().unwrap_or(&grader.kind), "check");
        let name = free_name(&name, |name| names.iter().any(|taken| taken == name));
        case.settings.metadata.keep_folders.extend(grader.folder());
        match grader.converted() {
            Ok(Converted::Check(arguments)) => lines += &format!("check {name} {arguments}\n"),
            Ok(Converted::Assertion(text)) => case.settings.metadata.assertions.push(text),
            Err(why) => case.dropped.push(format!("the grader `{name}` is left out: {why}")),
        }
        names.push(name);
    }
    if !lines.is_empty() {
        case.files.insert(
            SCRIPT,
            Entry { mode: Mode::Executable, ..Entry::file(TEMPLATE.replace("# CHECKS\n", &lines)) },
        );
    }
}

fn perl_pattern(javascript: &str, flags: &str) -> String {
    static DIFFERENT: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"\\u([0-9a-fA-F]{4})|\\u\{([0-9a-fA-F]+)\}|\\.|\[\^\]")
            .expect("a valid pattern")
    });
    let pattern = DIFFERENT.replace_all(javascript, |found: &regex::Captures| {
        match found.get(1).or(found.get(2)) {
            Some(code) => format!("\\x{{{}}}", code.as_str()),
            None => found[0].replace("[^]", r"[\s\S]"),
        }
    });
    // `a` keeps \d, \w and \b to ASCII, as they are in JavaScript.
    format!("(?a{}){pattern}", flags.matches(['i', 'm', 's']).collect::<String>())
}

/// Turns a glob into a pattern for a list of paths, one to a line.
fn glob_pattern(glob: &str) -> String {
    let escaped = regex::escape(glob.trim_start_matches("./"));
    let pattern = escaped
        .replace(r"\*\*/", "(?:.+/)?")
        .replace(r"\*\*", ".+")
        .replace(r"\*", r"[^/\n]*")
        .replace(r"\?", r"[^/\n]");
    format!("(?m)^{pattern}$")
}
