//! Tells the evals of other tools from a skill's other files, by their names and their keys.

use std::path::Path;

use serde_json::Value;

use crate::base::files::yaml::Document;
use crate::base::json::Loose;
use crate::error::{Error, Result};

/// The folder in which a skill usually keeps its evals.
pub const FOLDER: &str = "evals";
/// The folders of what a skill itself uses. Evals in them are templates or examples.
pub const BUNDLED_FOLDERS: [&str; 6] =
    ["references", "reference", "assets", "templates", "examples", "scripts"];
/// Starts the last line of an imported prompt, where that names input files.
pub const INPUT_FILES_LINE: &str = "\n\nInput files: ";
const MAX_BYTES: usize = 16 << 20;

/// The keys under which the dialects of evals.json list their evals.
pub const LIST_KEYS: [&str; 8] =
    ["evals", "cases", "test_cases", "tests", "tasks", "scenarios", "evaluations", "eval_cases"];
pub const PROMPT_KEYS: [&str; 8] =
    ["prompt", "question", "query", "instruction", "user_prompt", "user_message", "input", "task"];
/// The keys of statements that must hold.
pub const ASSERTION_KEYS: [&str; 12] = [
    "expectations",
    "assertions",
    "expected_behavior",
    "expected_behaviors",
    "expected_behaviour",
    "criteria",
    "success_criteria",
    "pass_criteria",
    "rubric",
    "checks",
    "graders",
    "assert",
];
/// The keys of a reference answer, or of a description of a good result.
pub const ANSWER_KEYS: [&str; 5] =
    ["expected_output", "ground_truth", "expected_answer", "expected_outcome", "expected"];

const USUAL_NAMES: [&str; 5] =
    ["evals.json", "eval.yaml", "eval.yml", "promptfooconfig.yaml", "promptfooconfig.yml"];
const RESULT_NAMES: [&str; 5] = [
    "benchmark.json",
    "benchmark.md",
    "grading.json",
    "eval_metadata.json",
    "aggregate-result.json",
];
const EVAL_WORDS: [&str; 8] =
    ["eval", "evaluation", "test", "testdata", "benchmark", "promptfoo", "fixture", "grader"];

/// What a JSON or YAML file of evals holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum EvalFile {
    /// skill-creator's evals.json, or a dialect of it.
    EvalsJson,
    /// The eval.yaml of dotnet/skills.
    Scenarios,
    Vally,
    Waza,
    Promptfoo,
    /// Tasks or tests that the main file of waza or promptfoo names.
    Included,
    /// Prompts that should or should not load the skill.
    Triggers,
    /// What a tool wrote when it ran the evals.
    Results,
}

impl EvalFile {
    pub fn of(document: &Value) -> Option<Self> {
        let has = |keys: &[&str]| has_any(document, keys);
        let entries = entries(document);
        let any_has = |keys: &[&str]| entries.iter().any(|entry| has_any(entry, keys));
        let is_scenario = |entry: &Value| {
            let kind = field(&field(entry, "assertions")[0], "type").as_str().unwrap_or_default();
            has_any(entry, &["setup", "rubric"])
                || ["output_", "file_", "exit_"].iter().any(|start| kind.starts_with(start))
        };
        Some(if has(&["stimuli"]) {
            Self::Vally
        } else if has(&["tests"]) && has(&["prompts", "providers", "defaultTest"]) {
            Self::Promptfoo
        } else if field(document, "tasks")[0].is_string() && has(&["skill", "graders", "metrics"]) {
            Self::Waza
        } else if field(document, "scenarios").items().iter().any(is_scenario) {
            Self::Scenarios
        } else if has(&["eval_id", "claudeVersion", "run_summary"]) {
            Self::Results
        } else if any_has(&PROMPT_KEYS) && (any_has(&ASSERTION_KEYS) || any_has(&ANSWER_KEYS)) {
            Self::EvalsJson
        } else if any_has(&["should_trigger", "should_trigger_prompts"]) {
            Self::Triggers
        } else if has_any(field(document, "inputs"), &["prompt"]) || any_has(&["assert"]) {
            Self::Included
        } else {
            return None;
        })
    }
}

/// A folder that is one eval.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum EvalFolder {
    Tessl,
    /// A case of `claude plugin eval`.
    PluginEval,
}

impl EvalFolder {
    /// `has` tells whether the folder holds a file of that name.
    pub fn of(has: impl Fn(&str) -> bool) -> Option<Self> {
        if has("task.md") && has("criteria.json") {
            return Some(Self::Tessl);
        }
        (has("prompt.md") || has("case.yaml")).then_some(Self::PluginEval)
    }
}

/// Whether only evals are given this file name.
pub fn has_usual_name(file: &str) -> bool {
    USUAL_NAMES.contains(&file.to_lowercase().as_str())
}

/// Whether only the results of evals are given this file name.
pub fn has_name_of_results(file: &str) -> bool {
    RESULT_NAMES.contains(&file.to_lowercase().as_str())
}

/// Whether a file or folder is named as evals, tests or their data are: `skills-test`, say.
pub fn is_named_for_evals(name: &str) -> bool {
    let name = name.to_lowercase();
    let mut words = name.split(|c: char| !c.is_alphabetic());
    name.starts_with("promptfoo")
        || words.any(|word| EVAL_WORDS.contains(&word.strip_suffix('s').unwrap_or(word)))
}

/// Whether any of a skill's texts names one of its files. A skill that writes evals describes their
/// usual files, and does not mean its own.
pub fn is_named_in(texts: &[&str], path: &str) -> bool {
    !["evals/evals.json", "eval.yaml"].contains(&path) && texts.iter().any(|it| it.contains(path))
}

/// Whether [`parse`] reads a file of this name.
pub fn is_json_or_yaml(path: &Path) -> bool {
    ["json", "jsonl", "yaml", "yml"].contains(&ending(path).as_str())
}

fn ending(path: &Path) -> String {
    path.extension().unwrap_or_default().to_string_lossy().to_lowercase()
}

/// Parses JSON, JSON Lines or YAML, by the file's ending.
pub fn parse(path: &Path, text: &str) -> Result<Value> {
    if text.len() > MAX_BYTES {
        return Err(Error::new("is larger than the limit of 16 MiB")
            .at(path)
            .help("move the data to input files"));
    }
    let invalid = |cause: serde_json::Error| {
        Error::new(format!("is not valid JSON: {cause}"))
            .at(path)
            .line(cause.line())
            .help("check the line's commas, quotes and brackets")
    };
    match ending(path).as_str() {
        "json" => serde_json::from_str(text).map_err(invalid),
        "jsonl" => {
            let lines = serde_json::Deserializer::from_str(text).into_iter::<Value>();
            lines.collect::<Result<Value, _>>().map_err(invalid)
        }
        _ => parse_yaml(&Document { path, text }),
    }
}

pub fn parse_yaml(document: &Document) -> Result<Value> {
    let unreadable = |cause: String| {
        Error::new(format!("cannot be read: {cause}"))
            .at(document.path)
            .help("put any value that starts with `{` in quotes, and merge only mappings")
    };
    let mut value: serde_yaml::Value = document.parse()?;
    value.apply_merge().map_err(|cause| unreadable(cause.to_string()))?;
    serde_json::to_value(value).map_err(|cause| unreadable(cause.to_string()))
}

/// The value of a key, however that is spelt: `expected_output`, `expectedOutput` or `Expected-Output`.
pub fn field<'a>(object: &'a Value, key: &str) -> &'a Value {
    fn letters(key: &str) -> impl Iterator<Item = u8> {
        key.bytes().filter(|byte| !b"_- ".contains(byte)).map(|byte| byte.to_ascii_lowercase())
    }
    let alike = || object.fields().find(|(other, _)| letters(other).eq(letters(key)));
    object.get(key).or_else(|| Some(alike()?.1)).unwrap_or(&Value::Null)
}

/// Whether a value says nothing.
pub fn is_blank(value: &Value) -> bool {
    match value {
        Value::Null => true,
        Value::String(text) => text.is_empty(),
        Value::Array(items) => items.is_empty(),
        Value::Object(fields) => fields.is_empty(),
        Value::Bool(_) | Value::Number(_) => false,
    }
}

fn has_any(object: &Value, keys: &[&str]) -> bool {
    keys.iter().any(|key| !is_blank(field(object, key)))
}

/// The evals of an evals.json: its list, wherever that stands, or the file as one eval.
pub fn entries(document: &Value) -> &[Value] {
    let mut lists = LIST_KEYS.iter().map(|key| field(document, key)).chain([document]);
    lists.find_map(Value::as_array).map_or(std::slice::from_ref(document), Vec::as_slice)
}
