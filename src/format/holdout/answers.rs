//! Finds the expected outputs of a suite's tasks in a skill, which would make it an answer key.
//!
//! A skill may rightly state a house rule that every test checks. So only what is particular to one
//! task counts, and only if the task does not show it to the agent anyway.

use std::collections::{BTreeSet, HashMap};
use std::fmt;
use std::sync::LazyLock;

use regex::Regex;

use crate::base::files::{self, Tree};
use crate::format::skill::{Skill, is_script};
use crate::format::task::{TESTS, Task};

/// A shorter answer, such as `yes` or `12`, stands in many a skill by chance.
const LEAST_WORDS: usize = 4;
const LEAST_CHARACTERS_WITH_DIGIT: usize = 4;
const MAX_SCANNED_BYTES: usize = 1 << 20;

/// A quoted text, or a long number.
static LITERAL: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r#""[^"\n]*"|'[^'\n]*'|[\w.-]*\d[\w.-]*"#).expect("a valid pattern")
});

/// A colour, a length, or a line about fonts. Each task of a house style may check another of these.
static STYLE: LazyLock<Regex> = LazyLock::new(|| {
    let styles = concat!(
        r"(?im)^.*(\bfonts?\b|typeface|serif\b|monospace).*$",
        r"|(#|\b0x)([0-9a-f]{3}|[0-9a-f]{4}|[0-9a-f]{6}|[0-9a-f]{8})\b",
        r"|\b(rgba?|hsla?|oklch|cmyk|rgbcolor) ?\([^)\n]*\)|\bpantone \d+",
        r"|\b[\d.]+ ?(px|pt|r?em)\b",
    );
    Regex::new(styles).expect("a valid pattern")
});

/// The tasks whose answers a skill holds.
pub struct Answers {
    /// For each such task, the hidden file that has the answer.
    files: Vec<String>,
    tasks: usize,
}

impl Answers {
    pub const HELP: &str =
        "take them out of the skill, and test it on tasks that its author has not seen";

    /// `None` if it holds none.
    pub fn in_skill(skill: &Skill, tasks: &[Task]) -> Option<Self> {
        let hidden: Vec<Vec<(&str, BTreeSet<String>)>> = tasks.iter().map(expected).collect();
        let mut holders: HashMap<&str, usize> = HashMap::new();
        for files in &hidden {
            let all: BTreeSet<&String> = files.iter().flat_map(|(_, answers)| answers).collect();
            all.into_iter().for_each(|answer| *holders.entry(answer).or_default() += 1);
        }
        let skill: String =
            texts(skill.files()).map(|text| plain(&without_styles(&text))).collect();
        let held = |(task, files): (&Task, &Vec<(&str, BTreeSet<String>)>)| {
            let given = texts(&task.environment).map(|text| plain(&text));
            let shown: String = given.chain([plain(&task.instruction)]).collect();
            let is_held = |answers: &BTreeSet<String>| {
                let own =
                    answers.iter().filter(|it| holders[it.as_str()] == 1 && !shown.contains(*it));
                let (held, missing): (Vec<_>, Vec<_>) =
                    own.partition(|answer| skill.contains(*answer));
                !held.is_empty() && held.len() >= missing.len()
            };
            let (file, _) = files.iter().find(|(_, answers)| is_held(answers))?;
            Some(format!("{}/{TESTS}/{file}", task.name))
        };
        let files: Vec<String> = tasks.iter().zip(&hidden).filter_map(held).collect();
        (!files.is_empty()).then_some(Self { files, tasks: tasks.len() })
    }

    pub fn are_most(&self) -> bool {
        self.files.len() > 1 && 2 * self.files.len() > self.tasks
    }
}

impl fmt::Display for Answers {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let (held, tasks, example) = (self.files.len(), self.tasks, &self.files[0]);
        write!(
            f,
            "the skill quotes what the hidden tests expect in {held} of {tasks} tasks, as in {example}"
        )
    }
}

/// What each of a task's hidden files could expect: the lines of data, and the literals of a script.
fn expected(task: &Task) -> Vec<(&str, BTreeSet<String>)> {
    let is_telling = |answer: &String| {
        answer.split_whitespace().count() >= LEAST_WORDS
            || (answer.contains(|c: char| c.is_ascii_digit())
                && answer.trim().len() >= LEAST_CHARACTERS_WITH_DIGIT)
    };
    let files = task.tests.iter().filter(|(_, entry)| entry.bytes.len() <= MAX_SCANNED_BYTES);
    let answers = files.map(|(path, entry)| {
        let text = files::decode(&entry.bytes).unwrap_or_default();
        let parts: Vec<&str> = match is_script(path, entry) || path.ends_with(".json") {
            true => LITERAL.find_iter(&text).map(|found| found.as_str()).collect(),
            false => text.lines().collect(),
        };
        (path, parts.into_iter().map(plain).filter(is_telling).collect())
    });
    answers.collect()
}

fn texts(files: &Tree) -> impl Iterator<Item = String> {
    let small = files.iter().filter(|(_, entry)| entry.bytes.len() <= MAX_SCANNED_BYTES);
    small.filter_map(|(_, entry)| files::decode(&entry.bytes).ok())
}

fn without_styles(text: &str) -> String {
    // Office's libraries write a colour as six digits alone, so only the words near it tell what it is.
    static PATTERNS: LazyLock<[Regex; 2]> = LazyLock::new(|| {
        [r"(?i)colou?r|palette", r"\b[0-9A-Fa-f]{6}\b"]
            .map(|text| Regex::new(text).expect("a valid pattern"))
    });
    let [colour, digits] = &*PATTERNS;
    let text = STYLE.replace_all(text, " ");
    let sections = text.split("\n#").map(|section| match colour.is_match(section) {
        true => digits.replace_all(section, " "),
        false => section.into(),
    });
    sections.collect::<Vec<_>>().join("\n")
}

/// The words of a text in lower case, each between spaces.
fn plain(text: &str) -> String {
    let words = text.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty());
    format!(" {} ", words.collect::<Vec<_>>().join(" ").to_lowercase())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::base::files::Entry;

    fn held(skill: &str, file: &str, content: impl Fn(usize) -> String) -> Option<(usize, bool)> {
        let task = |number| {
            let files = [
                ("instruction.md", "Add up box 7001."),
                ("tests/test.sh", "true"),
                (file, &content(number)),
            ];
            Task::example(&files)
        };
        let skill =
            Skill::from_tree(Tree::from_iter([("SKILL.md", Entry::file(skill))]), "a").unwrap();
        let answers = Answers::in_skill(&skill, &[1, 2, 3].map(task))?;
        Some((answers.files.len(), answers.are_most()))
    }

    #[test]
    fn answers_are_found_in_data_and_in_scripts() {
        let line = |number| format!("The total is {number} metres.\n");
        assert_eq!(
            held("- the *total* is 1 metres\n- THE TOTAL IS 3 METRES", "tests/expected.txt", line),
            Some((2, true))
        );
        assert_eq!(
            held("Say 4822.", "tests/check.py", |number| format!("assert total == 482{number}")),
            Some((1, false))
        );
    }

    #[test]
    fn a_brands_colours_and_fonts_are_not_answers() {
        let skill = "# Type\nHeadings: Bitter, Georgia, Times, serif at 24px, in #1a7f64.\n\
            # Colours\n- Ink: 202124\n- Clay: rgb(200, 90, 60), or `#C85A3C`\n# Layout\nMargins of 48px.";
        for checked in [
            ["#1a7f64", "202124", "C85A3C"],
            ["Bitter, Georgia, Times, serif", "48px", "rgb(200, 90, 60)"],
        ] {
            let grader = |number: usize| format!("grep '{}' page.html", checked[number - 1]);
            assert_eq!(held(skill, "tests/check.sh", grader), None, "{checked:?}");
        }
    }

    #[test]
    fn a_house_rule_and_what_the_task_shows_are_not_answers() {
        assert_eq!(
            held("Stamp it QUILL-7731.", "tests/check.sh", |_| "grep QUILL-7731 a".into()),
            None
        );
        assert_eq!(
            held("Box 7001 is full.", "tests/expected.txt", |number| format!("700{number}")),
            None
        );
    }
}
