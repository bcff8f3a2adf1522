//! The `eval.yaml` of dotnet/skills: scenarios with a prompt, input files, checks and a rubric.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use serde::Deserialize;
use serde::de::IgnoredAny;

use super::checks::{ABSENT, Converted, PRESENT, Searched, literal, perl_pattern};
use super::{Case, Evals, NAMES_A_TOOL, input};
use crate::base::files::yaml::{Document, optional_number};
use crate::base::files::{self, Entry, Mode};
use crate::base::text::shell_word;
use crate::error::Result;
use crate::format::skill::MAIN_FILE;
use crate::format::task::{ENVIRONMENT, SETUP, TESTS};
use crate::tasks::{AgentSettings, task_name};

const FILE: &str = "eval.yaml";
/// How far below the top of a repository a skill or its scenarios are looked for.
const MAX_DEPTH: usize = 6;

#[derive(Deserialize)]
#[serde(expecting = "`scenarios:`, with a list of them")]
struct File {
    scenarios: Vec<Scenario>,
}

#[derive(Deserialize)]
struct Scenario {
    #[serde(default)]
    name: String,
    prompt: String,
    setup: Option<Setup>,
    assertions: Option<Vec<Assertion>>,
    rubric: Option<Vec<String>>,
    /// In seconds.
    #[serde(default, deserialize_with = "optional_number")]
    timeout: Option<f64>,
    expect_activation: Option<bool>,
    #[serde(flatten)]
    others: BTreeMap<String, IgnoredAny>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Setup {
    copy_test_files: bool,
    files: Vec<InputFile>,
    commands: Vec<String>,
}

#[derive(Deserialize)]
struct InputFile {
    path: String,
    content: Option<String>,
    /// Relative to the skill's folder.
    source: Option<String>,
}

#[derive(Deserialize)]
struct Assertion {
    #[serde(rename = "type")]
    kind: String,
    path: Option<String>,
    value: Option<String>,
    pattern: Option<String>,
}

/// The folders that a scenario's files come from.
struct Folders<'a> {
    /// Nothing outside it is read.
    top: PathBuf,
    scenarios: &'a Path,
    skill: Option<PathBuf>,
}

/// The eval.yaml in a folder, or that of the skill in it.
pub fn find(folder: &Path) -> Option<PathBuf> {
    let near =
        [folder.join(FILE), folder.join(TESTS).join(FILE)].into_iter().find(|it| it.is_file());
    let of_skill = || folder.join(MAIN_FILE).is_file().then(|| namesake(folder, FILE))?;
    near.or_else(|| Some(of_skill()?.join(FILE)))
}

/// The top of the repository, which may be an unpacked archive with `tests/GROUP/SKILL/` in it.
fn top_of(folder: &Path) -> &Path {
    let has = |name: &str| folder.ancestors().find(|above| above.join(name).exists());
    let above_tests = || folder.ancestors().take(3).find(|above| above.ends_with(TESTS))?.parent();
    has(".git").or_else(above_tests).unwrap_or(folder)
}

/// The folder of the same name that holds `file`: `tests/GROUP/NAME` for `plugins/GROUP/skills/NAME`,
/// or the other way round.
fn namesake(folder: &Path, file: &str) -> Option<PathBuf> {
    let walk = ignore::WalkBuilder::new(top_of(folder))
        .max_depth(Some(MAX_DEPTH))
        .hidden(false)
        .filter_entry(|entry| entry.file_name() != ".git")
        .sort_by_file_name(Ord::cmp)
        .build();
    let alike = walk.flatten().map(ignore::DirEntry::into_path);
    alike
        .filter(|other| other.file_name() == folder.file_name() && other.join(file).is_file())
        .max_by_key(|other| {
            other.iter().filter(|part| folder.iter().any(|own| own == *part)).count()
        })
}

pub fn read(path: &Path) -> Result<Evals> {
    let text = files::read_text(path)?;
    let File { scenarios } = Document { path, text: &text }.parse()?;
    let folder = path.parent().unwrap_or(path);
    let around = folder.ancestors().take(2).find(|above| above.join(MAIN_FILE).is_file());
    let skill = around.map(Path::to_owned).or_else(|| namesake(folder, MAIN_FILE));
    let folders = Folders { top: top_of(folder).to_owned(), scenarios: folder, skill };
    let cases =
        scenarios.into_iter().zip(1..).map(|(scenario, number)| case(scenario, number, &folders));
    Ok(Evals {
        cases: cases.collect(),
        owner: folders.skill.clone().unwrap_or_else(|| folder.to_owned()),
    })
}

fn case(scenario: Scenario, number: usize, folders: &Folders) -> Case {
    let name = task_name(&scenario.name, &format!("scenario-{number}"));
    let mut case = Case { name, prompt: scenario.prompt, ..Case::default() };
    case.settings.metadata.imported_from = Some(FILE);
    case.settings.agent = scenario.timeout.map(|timeout_sec| AgentSettings { timeout_sec });
    case.obstacle = set_up(scenario.setup.unwrap_or_default(), folders, &mut case).err();
    for assertion in scenario.assertions.unwrap_or_default() {
        let converted = convert(&assertion, &mut case);
        case.add_grader(&assertion.kind, converted);
    }
    scenario.rubric.iter().flatten().for_each(|statement| case.add_assertion(statement));
    if scenario.expect_activation == Some(false) {
        case.dropped.push("`expect_activation` is left out: list this prompt under `triggers.should_not` in the claim".into());
    }
    case.dropped.extend(scenario.others.keys().map(|key| {
        let why = match key.as_str() {
            "expect_tools" | "reject_tools" => NAMES_A_TOOL,
            "max_turns" | "max_tokens" => "a study measures turns and tokens as metrics",
            _ => "a task has nothing like it",
        };
        format!("`{key}` is left out: {why}")
    }));
    case
}

/// Adds the scenario's starting files. The error says why it cannot be a task.
fn set_up(setup: Setup, folders: &Folders, case: &mut Case) -> Result<(), String> {
    if setup.copy_test_files {
        let mut beside = files::Tree::read(folders.scenarios).map_err(|error| error.to_string())?;
        beside.remove(FILE);
        case.files.graft(ENVIRONMENT, &beside);
    }
    for InputFile { path, content, source } in setup.files {
        let place = path.replace('\\', "/").trim_start_matches("./").to_owned();
        if !files::stays_inside(&place) {
            return Err(format!("`{path}` leads outside the workspace"));
        }
        match (content, source, &folders.skill) {
            (Some(text), ..) => {
                case.files.insert(format!("{ENVIRONMENT}/{place}"), Entry::file(text))
            }
            (_, Some(source), Some(skill)) => {
                let whole = files::normalise(&skill.join(source.replace('\\', "/")));
                let from_top = whole.strip_prefix(&folders.top).unwrap_or(&whole).to_string_lossy();
                case.files.graft(ENVIRONMENT, &input(&folders.top, &from_top, &place)?);
            }
            (_, Some(source), None) => {
                return Err(format!(
                    "`{source}` starts at the skill's folder, and no skill has this folder's name"
                ));
            }
            (None, None, _) => return Err(format!("`{path}` has neither `content` nor `source`")),
        }
    }
    if !setup.commands.is_empty() {
        let lines =
            setup.commands.iter().map(|line| format!("sh -c {}\n", shell_word(line.trim())));
        let script = format!("#!/bin/sh\nset -e\n{}", lines.collect::<String>());
        case.files.insert(SETUP, Entry { mode: Mode::Executable, ..Entry::file(script) });
    }
    Ok(())
}

/// Checks on the reply ignore letter case, and those on files do not.
fn convert(assertion: &Assertion, case: &mut Case) -> Result<Converted, &'static str> {
    let kind = assertion.kind.to_lowercase();
    let counts = if kind.contains("_not_") { ABSENT } else { PRESENT };
    let path = assertion.path.as_deref().ok_or("it has no path");
    let value = assertion.value.as_deref().ok_or("it has no value");
    let (searched, pattern) = match kind.replace("_not_", "_").as_str() {
        "output_contains" => (Searched::Reply, literal(value?, "i")),
        "output_matches" => (
            Searched::Reply,
            perl_pattern(assertion.pattern.as_deref().ok_or("it has no pattern")?, "i"),
        ),
        // Its own tool asks only that the agent said something.
        "exit_success" => (Searched::Reply, r"\S".into()),
        "file_contains" => (Searched::Files(path?.into()), literal(value?, "")),
        "file_exists" => return Ok(case.exists(Searched::Paths, path?, counts)),
        _ => return Err("its type is unknown"),
    };
    Ok(Converted::Check { searched, counts, pattern })
}
