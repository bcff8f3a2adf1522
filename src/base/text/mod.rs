//! Helpers for showing, counting and quoting text.

mod keyword;
mod numbers;
mod words;

pub(crate) use keyword::keywords;
pub use numbers::{dollars, significant, trimmed};
pub use words::{Shingles, is_han_or_kana, words, words_by};

use std::borrow::Cow;
use std::sync::LazyLock;

use regex::Regex;

/// A user's text on one line, with its control characters escaped.
pub fn one_line(text: &str) -> String {
    visible(text).replace(['\n', '\t'], " ")
}

/// A user's text with control and direction characters spelt out. Newlines and tabs stay.
pub fn visible(text: &str) -> Cow<'_, str> {
    let acts = |c: char| {
        (c.is_control() && !matches!(c, '\n' | '\t'))
            || matches!(c, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
    };
    if !text.contains(acts) {
        return text.into();
    }
    let mut shown = String::new();
    for c in text.replace("\r\n", "\n").chars() {
        if acts(c) { shown.extend(c.escape_default()) } else { shown.push(c) }
    }
    shown.into()
}

/// A program's output without the codes by which it colours a terminal.
pub fn without_colours(text: &str) -> Cow<'_, str> {
    static COLOUR: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"\x1b(\[[0-9;:]*[mK]|\(B)").expect("a valid pattern"));
    COLOUR.replace_all(text, "")
}

/// The start of a text that is longer than `most_chars`, marked as cut.
pub fn shortened(text: &str, most_chars: usize) -> String {
    match text.char_indices().nth(most_chars) {
        Some((end, _)) => format!("{}…", &text[..end]),
        None => text.to_owned(),
    }
}

/// The two ends of a text that is longer than `most_bytes`, with a note of what is left out between.
pub fn elided(text: &str, most_bytes: usize) -> Cow<'_, str> {
    if text.len() <= most_bytes {
        return text.into();
    }
    let start = text.floor_char_boundary(most_bytes / 2);
    let end = text.ceil_char_boundary(text.len() - most_bytes / 2);
    format!("{} [{} bytes left out] {}", &text[..start], end - start, &text[end..]).into()
}

/// A number with its noun: "1 run", "2 runs".
pub fn count(number: usize, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}

/// The candidate that `word` is most likely a misspelling of, if any is close.
pub fn nearest<'a>(word: &str, candidates: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    let word = word.to_lowercase();
    candidates
        .into_iter()
        .map(|candidate| (strsim::jaro_winkler(&word, &candidate.to_lowercase()), candidate))
        .filter(|(likeness, _)| *likeness > 0.75)
        .max_by(|a, b| a.0.total_cmp(&b.0))
        .map(|(_, candidate)| candidate)
}

/// The help for an unknown name: the nearest valid one, or else all of them.
pub fn suggest(word: &str, valid: &[&str]) -> String {
    match nearest(word, valid.iter().copied()) {
        Some(name) => format!("did you mean `{name}`?"),
        None => format!("use one of: {}", valid.join(", ")),
    }
}

/// Reduces text to lower-case ASCII letters, digits and hyphens, for a file name or a URL.
pub fn slug(text: &str) -> String {
    let words = text.split(|c: char| !c.is_ascii_alphanumeric()).filter(|word| !word.is_empty());
    words.collect::<Vec<_>>().join("-").to_ascii_lowercase()
}

/// A key by which `task-2` sorts before `task-10`, whatever the letter case.
pub fn natural(name: &str) -> (String, String) {
    let runs = name.as_bytes().chunk_by(|a, b| a.is_ascii_digit() == b.is_ascii_digit());
    let runs = runs.map(|run| match String::from_utf8_lossy(run) {
        digits if run[0].is_ascii_digit() => format!("{digits:0>20}"),
        letters => letters.to_lowercase(),
    });
    (runs.collect(), name.to_owned())
}

/// Quotes one word of a shell command that the user may paste.
pub fn shell_word(text: &str) -> String {
    shlex::try_quote(text).map_or_else(|_| one_line(text), Cow::into_owned)
}

/// `name`, or the first of `name-2`, `name-3` and so on that is not taken.
pub fn free_name(name: &str, is_taken: impl Fn(&str) -> bool) -> String {
    let mut free = name.to_owned();
    for number in 2.. {
        if !is_taken(&free) {
            break;
        }
        free = format!("{name}-{number}");
    }
    free
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn escape_sequences_are_spelt_out() {
        assert_eq!(one_line("a\u{1b}[2J\r\nb\u{202e}"), "a\\u{1b}[2J b\\u{202e}");
    }

    #[test]
    fn colours_go_and_other_escape_sequences_stay() {
        assert_eq!(without_colours("\x1b[1;31mno\x1b[m\x1b[K \x1b[2J"), "no \x1b[2J");
    }

    #[test]
    fn a_misspelling_gets_the_nearest_name_and_nonsense_gets_the_list() {
        assert_eq!(suggest("trails", &["tasks", "trials"]), "did you mean `trials`?");
        assert_eq!(suggest("zzz", &["tasks", "trials"]), "use one of: tasks, trials");
    }
}
