//! Code, flags, paths, URLs, colours and program names, found however they are spaced or encoded.

use std::collections::BTreeMap;
use std::ops::Range;

use aho_corasick::AhoCorasick;
use unicode_normalization::UnicodeNormalization;

use crate::base::text::is_han_or_kana;
use crate::placebo::markup::{self, LineKind, Role};
use crate::placebo::passage::Passage;
use crate::placebo::words::is_invisible;

/// Longer code is left to the rules about phrases.
const MAX_BYTES: usize = 160;

/// Identifiers, each with a number that tells its owner where it stood.
pub struct Identifiers {
    known: Vec<(String, usize)>,
    matcher: AhoCorasick,
}

impl Identifiers {
    pub fn new<'a>(found: impl IntoIterator<Item = (&'a str, usize)>) -> Self {
        let mut known = BTreeMap::new();
        for (identifier, place) in
            found.into_iter().filter(|(identifier, _)| identifier.len() <= MAX_BYTES)
        {
            known.entry(normalise(identifier).0).or_insert(place);
        }
        let known: Vec<(String, usize)> =
            known.into_iter().filter(|(identifier, _)| !identifier.is_empty()).collect();
        let matcher = AhoCorasick::builder()
            .ascii_case_insensitive(true)
            .build(known.iter().map(|(identifier, _)| identifier));
        Self { matcher: matcher.expect("a skill's size is limited"), known }
    }

    /// The bytes of each one in `text`, as it was given, and its number. Of nested ones, the outermost.
    pub fn find(&self, text: &str) -> Vec<(Range<usize>, &str, usize)> {
        let (plain, origins) = normalise(text);
        let joins = |a: Option<char>, b: Option<char>| {
            [a, b].iter().all(|c| c.is_some_and(|c| c.is_alphanumeric() && !is_han_or_kana(c)))
        };
        let mut found = Vec::new();
        for hit in self.matcher.find_overlapping_iter(&plain) {
            let (identifier, place) = &self.known[hit.pattern().as_usize()];
            let is_whole =
                !joins(plain[..hit.start()].chars().next_back(), identifier.chars().next())
                    && !joins(identifier.chars().next_back(), plain[hit.end()..].chars().next());
            // A single word in another case is only a word.
            if is_whole
                && (plain[hit.range()] == **identifier
                    || !core(identifier).chars().all(char::is_alphanumeric))
            {
                found.push((origins[hit.start()]..origins[hit.end()], identifier.as_str(), *place));
            }
        }
        found.sort_by_key(|(span, ..)| (span.start, std::cmp::Reverse(span.end)));
        found.dedup_by(|inner, outer| inner.0.end <= outer.0.end);
        found
    }
}

/// The text in NFKC with single spaces, and for each of its bytes the byte that it came from.
fn normalise(text: &str) -> (String, Vec<usize>) {
    let (mut plain, mut origins) =
        (String::with_capacity(text.len()), Vec::with_capacity(text.len() + 1));
    for (at, c) in text.char_indices() {
        match c {
            _ if c.is_whitespace() => plain.extend((!plain.ends_with(' ')).then_some(' ')),
            _ if c.is_ascii() => plain.push(c),
            _ if is_invisible(c) => {}
            _ => plain.extend(c.nfkc()),
        }
        origins.resize(plain.len(), at);
    }
    origins.push(text.len());
    (plain, origins)
}

fn core(text: &str) -> &str {
    text.trim_matches(|c: char| !c.is_alphanumeric())
}

/// Each code span, code line and name of a passage, with the byte at which it starts.
pub fn identifiers_of(passage: &Passage) -> Vec<(&str, usize)> {
    let mut found = Vec::new();
    for line in &passage.lines {
        let (start, text) = (line.content.start, &passage.text[line.content.clone()]);
        found.extend(names_in(text).map(|name| (name, start)));
        if line.kind == LineKind::Code {
            // A line such as `return` or `else:` belongs to the language, not to the skill.
            let is_keyword = core(text).bytes().all(|byte| byte.is_ascii_lowercase());
            found.extend((!is_keyword && is_telling(text)).then_some((text.trim(), start)));
        } else if text.contains('`') {
            let spans = markup::pieces(text).into_iter().filter(|piece| piece.role == Role::Code);
            found.extend(
                spans
                    .map(|piece| text[piece.span].trim())
                    .filter(|code| is_telling(code))
                    .map(|code| (code, start)),
            );
        }
    }
    found
}

/// Whether code is more than a short plain word or a number.
fn is_telling(code: &str) -> bool {
    let word = core(code);
    let letters = word.chars().filter(|c| c.is_alphabetic()).count();
    let is_plain = word.chars().all(char::is_alphabetic) && !markup::is_camel_case(word);
    let is_marked = word.chars().all(char::is_uppercase)
        || code.starts_with(['-', '<', '@', '$'])
        || code.ends_with("()");
    letters >= if is_plain && !is_marked { 6 } else { 3 }
}

/// The flags, paths, URLs, colours, and dotted, snake or camel names of a line.
pub fn names_in(line: &str) -> impl Iterator<Item = &str> {
    let runs = line.split(|c: char| !(c.is_ascii_alphanumeric() || "_./:#@~-".contains(c)));
    runs.map(|run| run.trim_end_matches(['.', ':', '-', '_']).trim_start_matches(['_', ':']))
        .filter(|run| is_name(run))
}

fn is_name(run: &str) -> bool {
    let has_letters = |part: &str| part.bytes().filter(u8::is_ascii_alphabetic).count() >= 2;
    let joins = |mark: char| run.split(mark).filter(|part| has_letters(part)).count() >= 2;
    if run.len() < 4 {
        return false;
    }
    let is_colour = run.strip_prefix('#').is_some_and(|hex| {
        matches!(hex.len(), 3 | 6 | 8) && hex.bytes().all(|byte| byte.is_ascii_hexdigit())
    });
    let is_flag = run.strip_prefix("--").is_some_and(|name| name.starts_with(char::is_alphabetic));
    // "and/or" is prose, so a path needs more than one slash between two words.
    let is_path = has_letters(run)
        && run.contains('/')
        && (run.starts_with(['/', '.', '~'])
            || run.ends_with('/')
            || run.contains('.')
            || run.matches('/').count() > 1);
    is_colour || is_flag || is_path || joins('.') || joins('_') || markup::is_camel_case(run)
}
