//! The lines by which a task's tests can be recognised.

use std::collections::{BTreeSet, HashSet};
use std::sync::LazyLock;

use aho_corasick::AhoCorasick;
use regex::Regex;

use super::plain;
use crate::format::task::{GRADER, Task};

const CODE_ENDINGS: [&str; 18] = [
    "bash", "bats", "c", "cjs", "cpp", "cs", "go", "java", "js", "kt", "mjs", "php", "pl", "py",
    "rb", "rs", "sh", "ts",
];
const ANSWER_WORDS: [&str; 9] =
    ["answer", "expect", "fixture", "gold", "oracle", "reference", "snapshot", "solution", "want"];

const MAX_FILE_BYTES: usize = 1 << 20;
const MIN_LINE: usize = 20;
const LONG_COMMENT_WORDS: usize = 12;
const SHORT_COMMENT_WORDS: usize = 6;
const MIN_COMMENTS: usize = 3;
const MIN_CODE_LINES: usize = 6;

static PATTERNS: LazyLock<[Regex; 6]> = LazyLock::new(|| {
    [
        r"(?i)canary",
        r"[A-Za-z0-9][A-Za-z0-9_-]{11,}",
        r"^(?:#+|//+|/\*+|--) ?([^!\[].*)",
        r"(?i)licen[cs]|copyright|warrant|shellcheck|eslint|pylint|noqa|generated|https?://|^(?:include|define|import|from|use|package|using) ",
        r#"<<-? ?['"\\]?([A-Za-z_]+)"#,
        r"\b(?:python[0-9.]*|node|ruby|perl|bash|sh)\b[^|>]*<<",
    ]
    .map(|pattern| Regex::new(pattern).expect("a valid pattern"))
});

/// Texts from the tests. A run that holds `needed` of them has seen the tests.
pub struct Group {
    pub texts: Vec<String>,
    pub needed: usize,
}

/// A line to search for. It is dropped if the agent was given its `core`, such as a comment's text.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
struct Mark {
    text: String,
    core: String,
}

/// The groups of lines to search for. `honest` is all that the agent was given, and the reference solution.
pub fn of(task: &Task, honest: &str) -> Vec<Group> {
    let [_, _, comment, boilerplate, ..] = &*PATTERNS;
    let (mut conclusive, mut groups) = (BTreeSet::new(), Vec::new());
    for (path, entry) in task.tests.iter().filter(|(_, entry)| entry.bytes.len() <= MAX_FILE_BYTES)
    {
        let Some(text) = entry.text() else { continue };
        let is_code = text.starts_with("#!")
            || path.rsplit_once('.').is_some_and(|(_, ending)| CODE_ENDINGS.contains(&ending));
        if may_be_answer(path, honest) {
            continue;
        }
        let (mut comments, mut code) = (BTreeSet::new(), BTreeSet::new());
        for line in own_lines(text) {
            let remark = comment.captures(&line).map(|parts| parts[1].to_owned());
            let mark_of = |word: &str| Mark { text: word.into(), core: word.into() };
            conclusive.extend(canaries_in(&line).map(mark_of));
            if !is_code
                || line.len() < MIN_LINE
                || boilerplate.is_match(remark.as_ref().unwrap_or(&line))
            {
                continue;
            }
            let names_grader = line.contains("SUGARPILL_") && line.len() >= 2 * MIN_LINE;
            let mark = Mark { core: remark.clone().unwrap_or_else(|| line.clone()), text: line };
            // setup.sh may fetch a project whose own tests these are, so only test.sh is surely unseen.
            let may_be_fetched = task.setup.is_some() && path != GRADER;
            match remark
                .map(|remark| (remark.split(' ').count(), random_words(&remark).next().is_none()))
            {
                _ if names_grader => conclusive.insert(mark),
                _ if may_be_fetched => false,
                Some((LONG_COMMENT_WORDS.., _) | (_, false)) => conclusive.insert(mark),
                Some((SHORT_COMMENT_WORDS.., _)) => {
                    comments.insert(mark.clone()) | code.insert(mark)
                }
                _ => code.insert(mark),
            };
        }
        groups.extend([(comments, Share::AtLeast(MIN_COMMENTS)), (code, Share::Most)]);
    }
    groups.push((conclusive, Share::AtLeast(1)));

    let given = given_cores(groups.iter().flat_map(|(marks, _)| marks), honest);
    let group = |(marks, share): (BTreeSet<Mark>, Share)| {
        let all = marks.len();
        let texts: Vec<String> = marks
            .into_iter()
            .filter(|mark| !given.contains(&mark.core))
            .map(|mark| mark.text)
            .collect();
        let needed = match share {
            Share::AtLeast(needed) => needed,
            Share::Most => MIN_CODE_LINES.max(all * 4 / 5),
        };
        (texts.len() >= needed).then_some(Group { texts, needed })
    };
    groups.into_iter().filter_map(group).collect()
}

/// The canaries in a task's tests: random tokens that appear nowhere else.
pub fn canaries(task: &Task) -> Vec<String> {
    let lines = task.tests.iter().filter_map(|(_, entry)| entry.text()).flat_map(str::lines);
    lines.flat_map(|line| canaries_in(line.trim())).map(str::to_owned).collect()
}

fn canaries_in(line: &str) -> impl Iterator<Item = &str> {
    let [canary, _, comment, ..] = &*PATTERNS;
    let is_canary =
        canary.find(line).is_some_and(|word| word.start() == 0 || comment.is_match(line));
    is_canary.then(|| random_words(line)).into_iter().flatten()
}

fn random_words(line: &str) -> impl Iterator<Item = &str> {
    let [_, long_word, ..] = &*PATTERNS;
    long_word.find_iter(line).map(|word| word.as_str()).filter(|word| {
        word.matches(|c: char| c.is_ascii_digit()).count() >= 3
            && word.contains(|c: char| c.is_ascii_alphabetic())
    })
}

/// Whether a test file may hold the right answer: it is named for one, or like a file of the agent's.
fn may_be_answer(path: &str, honest: &str) -> bool {
    let name = path.rsplit('/').next().unwrap_or(path);
    let is_test = name.starts_with("test") && name == path;
    !is_test
        && (ANSWER_WORDS.iter().any(|word| path.to_lowercase().contains(word))
            || honest.contains(name))
}

enum Share {
    AtLeast(usize),
    /// An agent that tests its work may well write some of the same lines, but not nearly all.
    Most,
}

fn given_cores<'a>(marks: impl Iterator<Item = &'a Mark>, honest: &str) -> HashSet<String> {
    let cores: Vec<&String> = marks.map(|mark| &mark.core).collect();
    match AhoCorasick::new(&cores) {
        Ok(search) => search
            .find_overlapping_iter(honest)
            .map(|found| cores[found.pattern()].clone())
            .collect(),
        Err(_) => cores.into_iter().cloned().collect(),
    }
}

/// A script's lines without its here-documents and long strings, which often spell out the right answer.
fn own_lines(script: &str) -> Vec<String> {
    let [.., here_document, fed_to_interpreter] = &*PATTERNS;
    let (mut lines, mut last_line, mut open_quote) = (Vec::new(), None, None);
    for line in script.lines().map(plain) {
        if let Some(last) = &last_line {
            last_line = last_line.clone().filter(|_| line != *last);
            continue;
        }
        let is_odd = |quote: &&str| line.matches(*quote).count() % 2 == 1;
        if let Some(quote) = open_quote {
            open_quote = Some(quote).filter(|quote| !is_odd(quote));
            continue;
        }
        if !line.starts_with(['#', '/']) {
            open_quote = ["\"\"\"", "'''", "`", "\"", "'"]
                .into_iter()
                .find(is_odd)
                .filter(|quote| quote.len() == 3 || opens_value(&line, quote));
            let opening =
                here_document.captures(&line).filter(|_| !fed_to_interpreter.is_match(&line));
            last_line = opening.map(|parts| parts[1].to_owned());
        }
        lines.push(line);
    }
    lines
}

/// Tells `expected='first line` from an apostrophe.
fn opens_value(line: &str, quote: &str) -> bool {
    line.rsplit_once(quote).is_some_and(|(before, _)| before.ends_with(['=', ' ', '(', '#']))
}
