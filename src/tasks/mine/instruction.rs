//! Words a task from a commit, or finds that the commit says too little or too much.

use std::collections::BTreeSet;
use std::sync::LazyLock;

use regex::Regex;

use super::fix::Fix;
use super::paths::Part;
use super::{Goal, LeftOut, Reason, wording};
use crate::base::files::Tree;
use crate::base::text::count;

/// Fewer words rarely say both what goes wrong and what should happen, unless the change is tiny.
const AMPLE_WORDS: usize = 12;
const MIN_TELLING_WORDS: usize = 4;
/// Words that a commit's subject has whatever it changes.
const FILLER: &str = "a add an and bug bugfix bugs case correct edge error fix fixed fixes for \
    handle handling improve in issue minor of on problem small some test tests the to typo update \
    when with";
/// A change with more lines of code than this for each word holds behaviour that the words leave out.
const MAX_LINES_A_WORD: usize = 2;
const MAX_LINES: usize = 150;
/// A commit that rewrites more lines of tests changes their form, as a move to ES modules does.
const MAX_REWRITTEN_TEST_LINES: usize = 100;
const MAX_REQUIRED: usize = 10;
/// A shorter line of code, such as a call, is as likely to describe the problem as the fix.
const MIN_QUOTED_CODE: usize = 24;
const MIN_MESSAGE: usize = 10;

static NAME: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"[A-Za-z_]\w{2,}").expect("a valid pattern"));

/// The instruction of the task. `start` holds the files of the commit's parent.
pub fn of(fix: &Fix, goal: Goal, start: impl FnOnce() -> Tree) -> Result<String, LeftOut> {
    static HOUSEKEEPING: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"(?i)^\W*(refactor|revert|merge|release|v?\d+(\.\d+)+|bump|clean ?up|chore|style|wip|fixup|squash)\b")
            .expect("a valid pattern")
    });
    if HOUSEKEEPING.is_match(fix.subject()) {
        return Err(Reason::SaysTooLittle.because("its subject names no change in behaviour"));
    }
    let said = wording::paragraphs(fix).join("\n\n");
    let added = fix.added(Part::Code);
    let code: Vec<&str> =
        added.iter().map(|line| line.trim()).filter(|line| is_code(line)).collect();
    let words = said.split_whitespace().count();
    let tests = fix.added(Part::Test).join("\n");
    let says_enough = match words >= AMPLE_WORDS {
        true => code.len() <= MAX_LINES.min(words * MAX_LINES_A_WORD),
        false => code.len() <= words && is_specific(&said, &tests),
    };
    if !says_enough {
        let sizes =
            format!("{} for {} of code", count(words, "word"), count(code.len(), "new line"));
        return Err(Reason::SaysTooLittle.because(sizes));
    }
    let rewritten = fix.removed(Part::Test);
    if rewritten > MAX_REWRITTEN_TEST_LINES {
        let size = format!("it rewrites or moves {rewritten} lines of tests");
        return Err(Reason::SaysTooLittle.because(size));
    }
    if goal == Goal::Tests {
        return Ok(format!(
            "This change was just made to the repository, with no tests:\n\n{}\n\n\
            Write tests for it, beside the existing ones. They must pass now, and fail if the change is \
            undone. Change nothing but tests.\n",
            quoted(&said)
        ));
    }

    let start = start();
    let old = |part| -> String {
        let files = start.iter().filter(|(path, _)| Part::of(path) == part);
        files.filter_map(|(_, entry)| entry.text()).collect()
    };
    let old_code = old(Part::Code);
    let old_tests = old(Part::Test);
    let is_given =
        |line: &&&str| is_statement(line) && said.contains(**line) && !old_code.contains(**line);
    if let Some(line) = code.iter().find(is_given) {
        return Err(Reason::GivesFixAway.because(format!("it quotes the line `{line}`")));
    }
    let names = new_names(&code, &tests, &format!("{old_code}\n{old_tests}"));
    if let Some(private) = names.iter().find(|name| name.starts_with('_') && !name.ends_with("__"))
    {
        return Err(Reason::SaysTooLittle
            .because(format!("its tests need the new private name `{private}`")));
    }
    let messages = required_messages(&code, &tests);
    if names.len() + messages.len() > MAX_REQUIRED {
        return Err(Reason::SaysTooLittle.because("its tests need too many new names and messages"));
    }

    let mut text = format!("Make this change to the repository:\n\n{}\n", quoted(&said));
    for (heading, required) in [("Use these new names", names), ("Use this wording", messages)] {
        let unsaid = required.iter().filter(|item| !said.contains(**item));
        let list: String = unsaid.map(|item| format!("- `{item}`\n")).collect();
        text.extend((!list.is_empty()).then(|| format!("\n{heading}:\n\n{list}")));
    }
    Ok(text)
}

/// Whether a few words say something of their own, about a thing that the new tests name.
fn is_specific(said: &str, tests: &str) -> bool {
    let said = said.to_lowercase();
    let words = said.split(|c: char| !c.is_alphanumeric() && c != '_');
    let is_telling = |word: &&str| !word.is_empty() && !FILLER.split(' ').any(|it| it == *word);
    let telling: BTreeSet<&str> = words.filter(is_telling).collect();
    let tests = tests.to_lowercase();
    telling.len() >= MIN_TELLING_WORDS
        && NAME.find_iter(&tests).any(|name| telling.contains(name.as_str()))
}

fn quoted(text: &str) -> String {
    text.lines()
        .map(|line| format!("> {line}").trim_end().to_owned())
        .collect::<Vec<_>>()
        .join("\n")
}

/// Whether a trimmed line is more than a comment, a sentence of documentation or a bracket.
fn is_code(line: &str) -> bool {
    let is_comment =
        ["#", "//", "/*", "* ", "\"\"\"", ".. ", ":param"].iter().any(|it| line.starts_with(it));
    let is_sentence = line.split(' ').count() > 4
        && !line.contains(['(', '=', '"', '\'', '[', '{'])
        && !line.ends_with(':');
    line.contains(char::is_alphanumeric) && !is_comment && !is_sentence
}

fn is_statement(line: &str) -> bool {
    line.len() >= MIN_QUOTED_CODE && line.contains(['(', '=']) && !line.starts_with(['"', '\''])
}

/// The names that the tests use, that the fix brings, and that the repository did not have.
fn new_names<'a>(code: &[&'a str], tests: &str, old: &str) -> BTreeSet<&'a str> {
    let known: BTreeSet<&str> = NAME.find_iter(old).map(|name| name.as_str()).collect();
    let is_used = |name: &str| {
        NAME.find_iter(tests).filter(|found| found.as_str() == name).any(|found| {
            let (before, after) = (&tests[..found.start()], &tests[found.end()..]);
            before.ends_with(['.', ':'])
                || before.ends_with("import ")
                || after.starts_with(['(', '=', ':'])
                || name.chars().skip(1).any(char::is_uppercase)
        })
    };
    let names = code.iter().flat_map(|line| NAME.find_iter(line)).map(|name| name.as_str());
    names.filter(|name| !known.contains(name) && is_used(name)).collect()
}

/// The string literals of the fix that hold words which the tests look for. Older code may have
/// those words too, but does not say that they belong here.
fn required_messages<'a>(code: &[&'a str], tests: &str) -> BTreeSet<&'a str> {
    static PATTERNS: LazyLock<[Regex; 2]> = LazyLock::new(|| {
        [
            r#""((?:\\.|[^"\\])*)"|'((?:\\.|[^'\\])*)'|`([^`]*)`"#,
            r"\$?\{[^}]*\}|%(\(\w+\))?[a-z]|\\.",
        ]
        .map(|text| Regex::new(text).expect("a valid pattern"))
    });
    let [literal, placeholder] = &*PATTERNS;
    let is_required = |text: &&str| {
        // A test often matches only a few words of a message.
        placeholder.split(text).any(|piece| {
            let words: Vec<&str> = piece.split_whitespace().collect();
            let mut phrases = words.windows(words.len().clamp(2, 3)).map(|words| words.join(" "));
            phrases.any(|it| it.len() >= MIN_MESSAGE && tests.contains(&it))
        })
    };
    let literals = code.iter().flat_map(|line| literal.captures_iter(line));
    literals
        .filter_map(|found| Some(found.iter().skip(1).flatten().next()?.as_str()))
        .filter(is_required)
        .collect()
}

#[cfg(test)]
mod tests {
    use git2::Oid;

    use super::*;
    use crate::base::files::Entry;

    const SAID: &str =
        "Refuse a negative width\n\nIt used to wrap around, and the table then filled the memory.";

    fn worded(message: &str, code: &str, test: &str) -> Result<String, LeftOut> {
        worded_after("", message, code, test)
    }

    fn worded_after(
        old_test: &str,
        message: &str,
        code: &str,
        test: &str,
    ) -> Result<String, LeftOut> {
        let tree = |code: &str, test: &str| {
            Tree::from_iter([("a.py", Entry::file(code)), ("tests/a.py", Entry::file(test))])
        };
        let id = Oid::ZERO_SHA1;
        let old = "warn('the width is over the limit of 80 cells')\ndef table(width):\n";
        let before = tree(old, old_test);
        let after = tree(&format!("{old}{code}"), test);
        let fix = Fix {
            id,
            parent: id,
            start: id,
            date: jiff::Timestamp::UNIX_EPOCH,
            message: message.into(),
            before,
            after,
        };
        of(&fix, Goal::Fix, || fix.before.clone())
    }

    #[test]
    fn the_instruction_names_what_the_tests_require() {
        let code = "    low = width < 0\n    raise WidthError(f'{width} is below zero')\n";
        let text = worded(SAID, code, "low = raises(WidthError, match='is below zero')\n").unwrap();

        assert!(
            text.ends_with(
                "names:\n\n- `WidthError`\n\nUse this wording:\n\n- `{width} is below zero`\n"
            ),
            "{text}"
        );
    }

    #[test]
    fn a_message_is_named_even_if_an_older_one_has_its_words() {
        let code = "    raise ValueError('the width is over the limit')\n";
        let text = worded(SAID, code, "assert said == 'the width is over the limit'\n").unwrap();
        assert!(text.contains("- `the width is over the limit`"), "{text}");
    }

    #[test]
    fn few_words_will_do_for_a_small_change_that_they_spell_out() {
        let kept = |message, lines| {
            worded(message, &"width *= 3\n".repeat(lines), "assert table(1) == 3\n").is_ok()
        };
        assert!(kept("table must multiply by 3", 1));
        assert!(!kept("table must multiply by 3", 6));
        assert!(!kept("Fix an edge case in table", 1));
    }

    #[test]
    fn a_commit_that_rewrites_its_tests_is_left_out() {
        let tests = |form: &str| (0..200).map(|n| format!("{form}({n})\n")).collect::<String>();
        let left_out =
            worded_after(&tests("require"), SAID, "x = 1\n", &tests("load")).unwrap_err();
        assert_eq!(left_out.detail, "it rewrites or moves 200 lines of tests");
    }

    #[test]
    fn a_commit_that_says_too_little_or_too_much_is_left_out() {
        let line = "width = max(width, shortest_cell)";
        for (message, test, reason) in [
            ("Fix the width".to_owned(), "table(1)", Reason::SaysTooLittle),
            (format!("Refactor: {SAID}"), "table(1)", Reason::SaysTooLittle),
            (format!("v1.2.0\n\n{SAID}"), "table(1)", Reason::SaysTooLittle),
            (SAID.to_owned(), "a._clamp(1)", Reason::SaysTooLittle),
            (format!("{SAID} Now `{line}`."), "table(1)", Reason::GivesFixAway),
        ] {
            assert_eq!(
                worded(&message, &format!("{line}\n_clamp = 1\n"), test).unwrap_err().reason,
                reason,
                "{message}"
            );
        }
    }
}
