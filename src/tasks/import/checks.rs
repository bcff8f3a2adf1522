//! Imported checks on the reply and the files, written as a test.sh that runs them with Perl.

use std::sync::LazyLock;

use regex::Regex;

use super::Case;
use crate::base::files::{self, Entry, Mode};
use crate::base::text::free_name;
use crate::base::text::shell_word;
use crate::tasks::task_name;

pub const SCRIPT: &str = "tests/test.sh";

const TEMPLATE: &str = include_str!("checks.sh");

/// The fewest and the most matches. -1 sets no limit.
pub type Counts = (u32, i64);
pub const PRESENT: Counts = (1, -1);
pub const ABSENT: Counts = (0, 0);

/// The text that a check searches.
pub enum Searched {
    Reply,
    /// The paths of the files that the agent made, one to a line.
    NewPaths,
    /// The paths of all files, one to a line.
    Paths,
    /// All files that a glob covers. The check fails if there is none.
    Files(String),
}

/// What one of an eval's graders becomes.
pub enum Converted {
    Check {
        searched: Searched,
        counts: Counts,
        pattern: String,
    },
    /// A statement for the judge.
    Assertion(String),
}

impl Case {
    /// Adds a grader, or a note on why it is left out.
    pub(super) fn add_grader(&mut self, title: &str, converted: Result<Converted, &str>) {
        let taken = |name: &str| self.grader_names.iter().any(|other| other == name);
        let name = free_name(&task_name(title, "check"), taken);
        match converted {
            Ok(Converted::Check { searched, counts: (fewest, most), pattern }) => {
                let file = match searched {
                    Searched::Reply => "$SUGARPILL_REPLY",
                    Searched::NewPaths => "$scratch/new",
                    Searched::Paths => "$scratch/all",
                    Searched::Files(glob) => {
                        self.keep_folder_of(&glob);
                        self.checks += &format!("gather {}\n", shell_word(&glob_pattern(&glob)));
                        "$scratch/gathered"
                    }
                };
                let pattern = shell_word(&pattern);
                self.checks += &format!("check {name} \"{file}\" {fewest} {most} {pattern}\n");
            }
            Ok(Converted::Assertion(text)) => self.add_assertion(&text),
            Err(why) => self.dropped.push(format!("the grader `{name}` is left out: {why}")),
        }
        self.grader_names.push(name);
    }

    /// Adds a check that a file which the glob covers is, or is not, among `paths`.
    pub(super) fn exists(&mut self, paths: Searched, glob: &str, counts: Counts) -> Converted {
        if counts != ABSENT {
            self.keep_folder_of(glob);
        }
        Converted::Check { searched: paths, counts, pattern: glob_pattern(glob) }
    }

    pub(super) fn add_assertion(&mut self, text: &str) {
        let (assertions, text) = (&mut self.settings.metadata.assertions, text.trim());
        if !text.is_empty() && !assertions.iter().any(|other| other == text) {
            assertions.push(text.to_owned());
        }
    }

    /// A folder that a check reads must reach the grader, even if it is named like build output.
    fn keep_folder_of(&mut self, glob: &str) {
        let fixed = glob.split(['*', '?']).next().unwrap_or(glob).trim_start_matches("./");
        let folder = fixed.rsplit_once('/').map(|(folder, _)| folder);
        let folder = folder.filter(|folder| files::stays_inside(folder));
        self.settings.metadata.keep_folders.extend(folder.map(str::to_owned));
    }

    /// The test.sh that runs its checks, if it has any.
    pub(super) fn script(&self) -> Option<Entry> {
        let text =
            (!self.checks.is_empty()).then(|| TEMPLATE.replace("# CHECKS\n", &self.checks))?;
        Some(Entry { mode: Mode::Executable, ..Entry::file(text) })
    }
}

/// Writes a pattern of JavaScript, .NET or `grep -E` for Perl. `flags` are JavaScript's.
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
    perl_pattern(&regex::escape(text), flags)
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
