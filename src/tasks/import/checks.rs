//! Imported checks on the reply and the files, written as a test.sh.

use std::sync::LazyLock;

use regex::Regex;
use serde_json::{Value, json};

use super::case::Case;
use super::node::Node;
use crate::base::files::{self, Entry};
use crate::base::text::{free_name, shell_word};
use crate::format::task::TESTS;
use crate::tasks::task_name;

pub const SCRIPT: &str = "tests/test.sh";
pub const UNKNOWN_TYPE: &str = "its type is unknown";

const TEMPLATE: &str = include_str!("scripts/checks.sh");

/// The fewest and the most matches. -1 sets no limit.
pub type Counts = (u32, i64);
pub const PRESENT: Counts = (1, -1);
pub const ABSENT: Counts = (0, 0);

/// The text that a check searches.
#[derive(Clone)]
pub enum Searched {
    Reply,
    /// The paths of the files that the agent made, one to a line.
    NewPaths,
    /// The paths of all files, one to a line.
    Paths,
    /// All files that a glob covers. The check fails if there is none.
    Files(String),
    /// What the last command printed.
    Stdout,
    Stderr,
}

/// What one of an eval's graders becomes. It may become several.
pub enum Check {
    Search {
        searched: Searched,
        counts: Counts,
        pattern: String,
    },
    /// A file that a glob covers is, or is not, among some paths.
    Exists {
        among: Searched,
        glob: String,
        counts: Counts,
    },
    /// A shell line that runs in the workspace, and must end with this status.
    Command {
        line: String,
        status: u8,
    },
    Code(Code),
    /// A statement for the judge.
    Assertion(String),
}

/// A function of the reply, which is called as promptfoo would call it.
pub struct Code {
    pub language: Language,
    /// A module's text if it has a `function`. Otherwise an expression, or a function's body.
    pub text: String,
    pub function: Option<String>,
    /// The function's second argument.
    pub context: Value,
    /// The least number that passes. Without it, any above 0 does.
    pub threshold: Option<f64>,
    pub is_negated: bool,
}

#[derive(Clone, Copy)]
pub enum Language {
    JavaScript,
    Python,
}

/// A grader's checks, or why it is left out.
pub type Converted = Result<Vec<Check>, String>;

impl Check {
    pub fn reply(pattern: String, counts: Counts) -> Self {
        Self::Search { searched: Searched::Reply, counts, pattern }
    }

    pub fn exists(glob: String, counts: Counts) -> Self {
        Self::Exists { among: Searched::Paths, glob, counts }
    }

    pub fn expression(language: Language, text: String) -> Self {
        let context = Value::Null;
        Self::Code(Code {
            language,
            text,
            function: None,
            context,
            threshold: None,
            is_negated: false,
        })
    }
}

/// A search for each text or pattern of a list, which `pattern` writes for Perl.
pub fn searches(
    list: Node,
    searched: &Searched,
    counts: Counts,
    pattern: impl Fn(&str) -> String,
) -> Vec<Check> {
    let search = |text: &String| Check::Search {
        searched: searched.clone(),
        counts,
        pattern: pattern(text),
    };
    list.texts().iter().map(search).collect()
}

/// The text of a key that a grader cannot do without.
pub fn required(grader: Node, key: &str) -> Result<String, String> {
    grader.get(key).text().ok_or_else(|| format!("it has no `{key}`"))
}

impl Case {
    /// Adds a grader's checks, or a note on why it is left out. Its `name` or `type` names them.
    pub fn add_grader(&mut self, grader: Node, converted: Converted) {
        let title = grader.any(&["name", "id", "label", "metric"]).text();
        if converted.is_err() {
            grader.take();
        }
        self.add_checks(&title.unwrap_or_else(|| grader.kind()), converted);
    }

    pub fn add_checks(&mut self, title: &str, converted: Converted) {
        let title = task_name(title, "check");
        match converted {
            Ok(checks) => checks.into_iter().for_each(|check| self.add_check(&title, check)),
            Err(why) => self.notes.push(format!("the grader `{title}` is left out: {why}")),
        }
    }

    fn add_check(&mut self, title: &str, check: Check) {
        let name = free_name(title, |name| self.grader_names.iter().any(|other| other == name));
        match check {
            Check::Assertion(text) => return self.add_assertion(&text),
            Check::Search { searched, counts, pattern } => {
                self.add_search(&name, searched, counts, &pattern);
            }
            Check::Exists { among, glob, counts } => {
                if counts != ABSENT {
                    self.keep_folder_of(&glob);
                }
                self.add_search(&name, among, counts, &glob_pattern(&glob));
            }
            Check::Command { line, status } => self.add_command(&name, &line, status),
            Check::Code(code) => self.add_code(&name, code),
        }
        self.grader_names.push(name);
    }

    fn add_search(&mut self, name: &str, searched: Searched, counts: Counts, pattern: &str) {
        let file = match searched {
            Searched::Reply => "$SUGARPILL_REPLY",
            Searched::NewPaths => "$scratch/new",
            Searched::Paths => "$scratch/all",
            Searched::Stdout => "$scratch/stdout",
            Searched::Stderr => "$scratch/stderr",
            Searched::Files(glob) => {
                self.keep_folder_of(&glob);
                self.checks += &format!("gather {}\n", shell_word(&glob_pattern(&glob)));
                "$scratch/gathered"
            }
        };
        let (fewest, most) = counts;
        self.checks +=
            &format!("check {name} \"{file}\" {fewest} {most} {}\n", shell_word(pattern));
    }

    fn add_command(&mut self, name: &str, line: &str, status: u8) {
        let is_plain = |word: &&str| word.chars().all(|c| c.is_ascii_alphanumeric() || c == '-');
        let program = line.split_whitespace().next();
        if let Some(program) = program.filter(is_plain) {
            self.checks += &format!("need {program}\n");
        }
        self.checks += &format!("run {name} {status} {}\n", shell_word(line));
    }

    fn add_code(&mut self, name: &str, code: Code) {
        let Code { language, text, function, context, threshold, is_negated } = code;
        let is_module = text.lines().any(|line| line.starts_with("export "));
        let (program, caller, caller_text, ending) = match language {
            Language::JavaScript => {
                let ending = if is_module { "mjs" } else { "cjs" };
                ("node", "call.mjs", include_str!("scripts/call.mjs"), ending)
            }
            Language::Python => ("python3 -I", "call.py", include_str!("scripts/call.py"), "py"),
        };
        let mut call = json!({"context": context, "threshold": threshold, "negated": is_negated});
        if let Some(function) = function {
            call["module"] = format!("{name}.{ending}").into();
            call["function"] = function.into();
            self.files.insert(format!("{TESTS}/checks/{name}.{ending}"), Entry::file(text));
        } else {
            call["code"] = text.trim().into();
        }
        self.files.insert(format!("{TESTS}/{caller}"), Entry::file(caller_text));
        self.files
            .insert(format!("{TESTS}/checks/{name}.json"), Entry::file(format!("{call:#}\n")));
        self.add_command(name, &format!("{program} \"$SUGARPILL_TESTS/{caller}\" {name}"), 0);
    }

    /// A folder that a check reads must reach the grader, even if it is named like build output.
    fn keep_folder_of(&mut self, glob: &str) {
        let fixed = glob.split(['*', '?', '{']).next().unwrap_or(glob).trim_start_matches("./");
        let folder = fixed.rsplit_once('/').map(|(folder, _)| folder);
        let folder = folder.filter(|folder| files::stays_inside(folder));
        self.settings.metadata.keep_folders.extend(folder.map(str::to_owned));
    }

    /// The test.sh that runs its checks, if it has any.
    pub fn script(&self) -> Option<String> {
        (!self.checks.is_empty()).then(|| TEMPLATE.replace("# CHECKS\n", &self.checks))
    }
}

/// Writes a pattern of JavaScript, Go, .NET or `grep -E` for Perl. `flags` are JavaScript's.
pub fn perl_pattern(pattern: &str, flags: &str) -> String {
    static DIFFERENT: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"\\u([0-9a-fA-F]{4})|\\u\{([0-9a-fA-F]+)\}|\\.|\[\^\]")
            .expect("a valid pattern")
    });
    let pattern = DIFFERENT.replace_all(pattern, |found: &regex::Captures| {
        match found.get(1).or(found.get(2)) {
            Some(code) => format!("\\x{{{}}}", code.as_str()),
            None => found[0].replace("[^]", r"[\s\S]"),
        }
    });
    // `a` keeps \d, \w and \b to ASCII, as they are in JavaScript.
    format!("(?a{}){pattern}", flags.matches(['i', 'm', 's']).collect::<String>())
}

/// A pattern that matches exactly this text.
pub fn literal(text: &str, flags: &str) -> String {
    any_of(&[text], flags)
}

/// A pattern that matches any one of these texts.
pub fn any_of(texts: &[impl AsRef<str>], flags: &str) -> String {
    let escaped: Vec<String> = texts.iter().map(|text| regex::escape(text.as_ref())).collect();
    perl_pattern(&escaped.join("|"), flags)
}

/// Turns a glob into a pattern for a list of paths, one to a line.
fn glob_pattern(glob: &str) -> String {
    static CHOICE: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"\\\{([^{}]*,[^{}]*)\\\}").expect("a valid pattern"));
    let escaped = regex::escape(glob.trim_start_matches("./"));
    let choice = |found: &regex::Captures| format!("(?:{})", found[1].replace(',', "|"));
    let pattern = CHOICE
        .replace_all(&escaped, choice)
        .replace(r"\*\*/", "(?:.+/)?")
        .replace(r"\*\*", ".+")
        .replace(r"\*", r"[^/\n]*")
        .replace(r"\?", r"[^/\n]");
    format!("(?m)^{pattern}$")
}
