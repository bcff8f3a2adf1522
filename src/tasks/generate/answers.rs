//! Reading the model's answers, through whatever Markdown it wraps them in.

use super::Evaluable;
use crate::base::files::{self, Entry, Mode, Tree};
use crate::format::task::{ENVIRONMENT, INSTRUCTION, SETUP, SOLUTION, TESTS};

const NEEDED: [&str; 3] = [INSTRUCTION, "tests/test.sh", "solution/solve.sh"];
const MAX_PATH_BYTES: usize = 200;

/// The value of the first `KEY: value` line.
pub fn field<'a>(answer: &'a str, key: &str) -> Option<&'a str> {
    let decoration = |c: char| c.is_whitespace() || "*#`->".contains(c);
    let mut pairs = answer.lines().filter_map(|line| line.split_once(':'));
    pairs
        .find(|(name, _)| name.trim_matches(decoration).eq_ignore_ascii_case(key))
        .map(|(_, value)| value.trim_matches(decoration))
}

fn words(text: &str) -> Vec<String> {
    text.split(|c: char| !c.is_alphabetic())
        .filter(|word| !word.is_empty())
        .map(str::to_lowercase)
        .collect()
}

pub fn yes_or_no(answer: &str, key: &str) -> Option<bool> {
    match words(field(answer, key)?).as_slice() {
        // The model repeated the question's template.
        [_, second, ..] if second == "if" => None,
        [first, ..] if first == "yes" || first == "no" => Some(first == "yes"),
        _ => None,
    }
}

pub fn evaluable(answer: &str) -> Option<Evaluable> {
    let words = words(field(answer, "evaluable").unwrap_or(answer));
    match words.iter().map(String::as_str).collect::<Vec<_>>().as_slice() {
        ["yes", "or", ..] => None,
        ["yes", ..] => Some(Evaluable::Yes),
        ["no", ..] => Some(Evaluable::No),
        ["environment" | "only", ..] => Some(Evaluable::Environment),
        _ => None,
    }
}

pub fn reason(answer: &str) -> String {
    const MAX_CHARS: usize = 400;
    field(answer, "reason").unwrap_or(answer.trim()).chars().take(MAX_CHARS).collect()
}

/// A task's files from its `=== path ===` sections, or what is wrong with them.
pub fn task_files(answer: &str) -> Result<Tree, String> {
    let mut sections: Vec<(&str, Vec<&str>)> = Vec::new();
    for line in answer.lines() {
        match (heading(line), sections.last_mut()) {
            (Some(path), _) => sections.push((path, Vec::new())),
            (None, Some((_, lines))) => lines.push(line),
            (None, None) => {}
        }
    }
    let mut files = Tree::default();
    for (path, lines) in sections {
        let part = path.split_once('/').map(|(part, _)| part);
        let has_place = [INSTRUCTION, SETUP].contains(&path)
            || part.is_some_and(|part| [ENVIRONMENT, TESTS, SOLUTION].contains(&part));
        let is_plain = files::stays_inside(path)
            && path.len() <= MAX_PATH_BYTES
            && !path.split('/').any(Tree::is_litter);
        let clashes = !files.below(path).is_empty()
            || path.match_indices('/').any(|(end, _)| files.get(&path[..end]).is_some());
        if !has_place || !is_plain || clashes {
            return Err(format!("`{path}` cannot be a file of a task"));
        }
        let mode = if path.ends_with(".sh") { Mode::Executable } else { Mode::File };
        files.insert(path, Entry { mode, ..Entry::file(unfenced(&lines, path.ends_with(".md"))) });
    }
    match NEEDED.iter().find(|path| files.get(path).is_none()) {
        Some(path) => Err(format!("the answer has no section `=== {path} ===`")),
        None => Ok(files),
    }
}

/// The path that a section heading names. A line such as `=== Results ===` is ordinary text.
fn heading(line: &str) -> Option<&str> {
    let name = line
        .trim_matches(['*', '#', ' '])
        .strip_prefix("===")?
        .strip_suffix("===")?
        .trim_matches(['=', ' ', '`']);
    (name.contains('/') || [INSTRUCTION, SETUP].contains(&name)).then_some(name)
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

    use super::*;

    #[test]
    fn fences_and_remarks_are_not_part_of_a_script() {
        let answer = "Sure!\n**=== instruction.md ===**\nRun:\n```\nmake\n```\n=== tests/test.sh \
            ===\n\n```sh\necho '\n=== done ===\n'\n```\nThis checks it.\n=== solution/solve.sh \
            ===\ntrue\n```\n";
        let files = task_files(answer).unwrap();
        assert_eq!(
            NEEDED.map(|path| files.get(path).unwrap().text().unwrap()),
            ["Run:\n```\nmake\n```\n", "echo '\n=== done ===\n'\n", "true\n"]
        );
    }

    #[test]
    fn a_repeated_template_is_not_an_answer() {
        assert_eq!(evaluable("EVALUABLE: yes, or environment (only with"), None);
        assert_eq!(yes_or_no("LEAKS: yes if what the agent sees", "leaks"), None);
        assert_eq!(yes_or_no("- **Leaks:** No.", "leaks"), Some(false));
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: proptest::test_runner::RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

        #[test]
        fn no_answer_writes_outside_its_task(extra in r"(=== (environment|tests|\.\.|)/(\.\./|\.git/|a/|a|é){0,3} ===\n|```\n|=====\n|é\n){0,6}") {
            let answer = NEEDED.map(|path| format!("=== {path} ===\n")).concat() + &extra;
            for (path, _) in task_files(&answer).unwrap_or_default().iter() {
                prop_assert!(files::stays_inside(path));
            }
        }
    }
}
