//! Cuts an answer into its tasks, and makes each task's files from its `=== path ===` sections.

use super::answers;
use crate::base::files::{self, Entry, Mode, Tree};
use crate::format::task::{ENVIRONMENT, INSTRUCTION, SETUP, SOLUTION, TESTS};

const ASSERTIONS: &str = "assertions";
const CHECKS: &str = "tests/checks";
const GRADER: &str = "tests/test.sh";
const SOLVER: &str = "solution/solve.sh";
const MAX_PATH_BYTES: usize = 200;

/// One task's part of an answer.
pub struct Written {
    /// The name that the model gave it, which may be empty.
    pub title: String,
    pub text: String,
}

/// A task as the model wrote it.
pub struct Contents {
    pub files: Tree,
    pub assertions: Vec<String>,
}

enum Heading<'a> {
    Task(&'a str),
    Section(&'a str),
    End,
}

/// What a line such as `=== instruction.md ===` opens. One such as `=== Results ===` is ordinary text.
fn heading(line: &str) -> Option<Heading<'_>> {
    let inner = line.trim_matches(['*', '#', ' ']).strip_prefix("===")?.strip_suffix("===")?;
    let name = inner.trim_matches(['=', ' ', '`']);
    let (word, title) = name.split_once([' ', ':']).unwrap_or((name, ""));
    if word.eq_ignore_ascii_case("task") {
        Some(Heading::Task(title.trim()))
    } else if name == "END" {
        Some(Heading::End)
    } else if name.eq_ignore_ascii_case(ASSERTIONS) {
        Some(Heading::Section(ASSERTIONS))
    } else {
        let is_path = name.contains('/') || [INSTRUCTION, SETUP].contains(&name);
        is_path.then_some(Heading::Section(name))
    }
}

/// The tasks of an answer. A second instruction starts a new one, even if its heading was forgotten.
pub fn tasks(answer: &str) -> Vec<Written> {
    let mut tasks: Vec<Written> = Vec::new();
    let mut has_instruction = false;
    for line in answer.lines() {
        let title = match heading(line) {
            Some(Heading::Task(title)) => Some(title),
            Some(Heading::Section(INSTRUCTION)) if has_instruction => Some(""),
            Some(Heading::Section(_)) if tasks.is_empty() => Some(""),
            _ => None,
        };
        if let Some(title) = title {
            tasks.push(Written { title: title.to_owned(), text: String::new() });
            has_instruction = false;
        }
        has_instruction |= matches!(heading(line), Some(Heading::Section(INSTRUCTION)));
        if let Some(task) = tasks.last_mut() {
            task.text.extend([line, "\n"]);
        }
    }
    tasks
}

impl Written {
    /// The task's files, or what is wrong with them.
    pub fn contents(&self) -> Result<Contents, String> {
        let mut contents = Contents { files: Tree::default(), assertions: Vec::new() };
        for (path, lines) in self.sections() {
            if path == ASSERTIONS {
                contents.assertions.extend(answers::items(&lines.join("\n")));
            } else if has_room_for(&contents.files, path) {
                let mode = if path.ends_with(".sh") { Mode::Executable } else { Mode::File };
                let text = unfenced(&lines, path.ends_with(".md"));
                contents.files.insert(path, Entry { mode, ..Entry::file(text) });
            } else {
                return Err(format!("`{path}` cannot be a file of a task"));
            }
        }
        contents.add_grader();
        contents.check_complete().map(|()| contents)
    }

    fn sections(&self) -> Vec<(&str, Vec<&str>)> {
        let mut sections: Vec<(&str, Vec<&str>)> = Vec::new();
        for line in self.text.lines() {
            match (heading(line), sections.last_mut()) {
                (Some(Heading::End), _) => break,
                (Some(Heading::Section(path)), _) => sections.push((path, Vec::new())),
                (None, Some((_, lines))) => lines.push(line),
                _ => {}
            }
        }
        sections
    }
}

impl Contents {
    /// Adds the script that runs the named checks, if there are any.
    fn add_grader(&mut self) {
        if !self.files.below(CHECKS).is_empty() {
            let script = Entry::file(include_str!("test.sh"));
            self.files.insert(GRADER, Entry { mode: Mode::Executable, ..script });
        }
    }

    fn check_complete(&self) -> Result<(), String> {
        let has = |path| self.files.get(path).is_some();
        let checks = self.files.below(CHECKS);
        let is_plain = |name: &str| {
            let stem = name.strip_suffix(".sh").unwrap_or("");
            !stem.is_empty() && stem.chars().all(|c| c.is_ascii_alphanumeric() || "-_".contains(c))
        };
        if let Some((name, _)) = checks.iter().find(|(name, _)| !is_plain(name)) {
            return Err(format!("name the check `{name}` with letters and hyphens, ending in .sh"));
        }
        let missing = match (has(INSTRUCTION), has(GRADER)) {
            (false, _) => INSTRUCTION,
            (_, true) if !has(SOLVER) => SOLVER,
            (_, false) if self.assertions.is_empty() => "tests/checks/NAME.sh",
            _ => return Ok(()),
        };
        Err(format!("it has no section `=== {missing} ===`"))
    }
}

fn has_room_for(files: &Tree, path: &str) -> bool {
    let part = path.split_once('/').map(|(part, _)| part);
    let has_place = [INSTRUCTION, SETUP].contains(&path)
        || part.is_some_and(|part| [ENVIRONMENT, TESTS, SOLUTION].contains(&part));
    let is_plain = files::stays_inside(path)
        && path.len() <= MAX_PATH_BYTES
        && !path.split('/').any(Tree::is_litter);
    let clashes = !files.below(path).is_empty()
        || path.match_indices('/').any(|(end, _)| files.get(&path[..end]).is_some());
    has_place && is_plain && !clashes
}

/// A section's text, without the code fence around it (or the whole answer) and any remarks after that.
fn unfenced(lines: &[&str], is_markdown: bool) -> String {
    let start = lines.iter().position(|line| !line.trim().is_empty()).unwrap_or(lines.len());
    let mut lines = &lines[start..];
    let fences: Vec<usize> =
        (0..lines.len()).filter(|index| lines[*index].starts_with("```")).collect();
    match fences[..] {
        [0, .., last]
            if !is_markdown
                || fences.len() == 2 && lines[last + 1..].concat().trim().is_empty() =>
        {
            lines = &lines[1..last]
        }
        [.., last] if fences.len() % 2 == 1 => {
            lines = if last == 0 { &lines[1..] } else { &lines[..last] }
        }
        _ => {}
    }
    format!("{}\n", lines.join("\n").trim_end())
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    const SOUND: &str = "=== instruction.md ===\nSay.\n=== assertions ===\n- It is short.\n";

    #[test]
    fn fences_and_remarks_are_not_part_of_a_script() {
        let answer = "Sure!\n**=== instruction.md ===**\nRun:\n```\nmake\n```\n\
            === tests/checks/built.sh ===\n\n```sh\necho '\n=== done ===\n'\n```\nThis checks it.\n\
            === solution/solve.sh ===\ntrue\n=== END ===\nI hope that this helps.";
        let files = tasks(answer)[0].contents().unwrap().files;
        assert_eq!(
            [INSTRUCTION, "tests/checks/built.sh", SOLVER].map(|it| files.get(it).unwrap().text()),
            ["Run:\n```\nmake\n```\n", "echo '\n=== done ===\n'\n", "true\n"].map(Some)
        );
    }

    #[test]
    fn an_answer_that_breaks_off_or_forgets_a_heading_keeps_its_whole_tasks() {
        let answer = format!(
            "=== TASK one ===\n{SOUND}{SOUND}=== Task: three ===\n=== instruction.md ===\nWr"
        );
        let found = tasks(&answer);
        let found = found.iter().map(|task| (task.title.as_str(), task.contents().is_ok()));
        assert_eq!(Vec::from_iter(found), [("one", true), ("", true), ("three", false)]);
    }

    proptest! {
        #![proptest_config(ProptestConfig {
            rng_seed: RngSeed::Fixed(1),
            failure_persistence: None,
            ..ProptestConfig::default()
        })]

        #[test]
        fn no_answer_writes_outside_its_task_or_spoils_the_task_before_it(
            extra in r"(=== (environment|tests|\.\.|)/(\.\./|\.git/|a/|a|é){0,3} ===\n|```\n|=====\n|é\n){0,6}"
        ) {
            let found = tasks(&format!("{SOUND}=== TASK b ===\n{SOUND}{extra}"));
            prop_assert!(found[0].contents().is_ok());
            for contents in found.iter().flat_map(Written::contents) {
                prop_assert!(contents.files.iter().all(|(path, _)| files::stays_inside(path)));
            }
        }
    }
}
