//! Counts the words in which two versions of a Markdown file differ.

use pulldown_cmark::{Event, Options, Parser, Tag, TagEnd};
use similar::{Algorithm, DiffOp};

use super::meaning;
use super::upkeep::Head;
use crate::base::text::is_han_or_kana;

/// Comparing longer files word by word could take minutes.
const MAX_WORDS: usize = 100_000;
/// The words after these are a command, even where they are not set as code.
const PROGRAMS: [&str; 20] = [
    "git", "gh", "npm", "npx", "pnpm", "yarn", "pip", "uv", "python", "python3", "pytest", "cargo",
    "dotnet", "docker", "kubectl", "curl", "wget", "rm", "sudo", "bash",
];
const COMMAND_WORDS: usize = 3;

pub struct Difference {
    /// The words of prose and of `metadata` that differ.
    pub words: usize,
    /// How many the old text has.
    pub of: usize,
    /// Whether no more than the version and the licence differ.
    pub is_upkeep: bool,
}

/// How two texts differ in their prose; or else what other part of them changed.
pub fn difference(old: &str, new: &str) -> Result<Difference, &'static str> {
    let [old, new] = [old, new].map(|text| text.trim_start_matches('\u{feff}'));
    let (old_head, old_body) = Head::split(old);
    let (new_head, new_body) = Head::split(new);
    if old_head.fixed != new_head.fixed {
        return Err("the frontmatter of");
    }
    let of = weight(&words(old));
    if of.max(words(new).len()) > MAX_WORDS {
        return Err("the very long file");
    }
    let in_metadata = in_metadata(&old_head.metadata_words(), &new_head.metadata_words());
    let is_same_body = old_body == new_body;
    let in_body = if is_same_body { 0 } else { in_body(old_body, new_body)? };
    Ok(Difference { words: in_metadata + in_body, of, is_upkeep: is_same_body && in_metadata == 0 })
}

fn in_metadata(old: &[&str], new: &[&str]) -> usize {
    // A symbol counts as a word, since invisible ones can spell a sentence.
    let is_symbol = |c: &char| !c.is_ascii() && !c.is_alphanumeric();
    let size = |words: &[&str]| weight(words) + words.concat().chars().filter(is_symbol).count();
    let sizes =
        changes(old, new).map(|it| size(&old[it.old_range()]).max(size(&new[it.new_range()])));
    sizes.map(|size| size.max(1)).sum()
}

fn changes(old: &[&str], new: &[&str]) -> impl Iterator<Item = DiffOp> + use<> {
    let all = similar::capture_diff_slices(Algorithm::Myers, old, new);
    all.into_iter().filter(|change| !matches!(change, DiffOp::Equal { .. }))
}

fn in_body(old: &str, new: &str) -> Result<usize, &'static str> {
    if code_and_links(old) != code_and_links(new) {
        return Err("code or a link in");
    }
    let old_words = words(old);
    let new_words = words(new);
    let mut differing = 0;
    let mut last: Option<([&[&str]; 2], usize)> = None;
    for change in changes(&old_words, &new_words) {
        let sides = [(&old_words, change.old_range()), (&new_words, change.new_range())];
        let [gone, come] = sides.clone().map(|(all, range)| &all[range]);
        let is_command = sides.into_iter().any(|(all, range)| {
            let near = &all[range.start.saturating_sub(COMMAND_WORDS - 1)..range.end];
            !range.is_empty() && near.iter().any(|word| PROGRAMS.contains(word) || *word == "$")
        });
        let previous = last.replace(([gone, come], change.old_range().end));
        let crosses_negation = previous.is_some_and(|(before, end)| {
            let between = old_words.get(end..change.old_range().start).unwrap_or_default();
            meaning::crosses_negation(before, between, [gone, come])
        });
        if is_command || !special(gone).eq(special(come)) {
            return Err("a command, path or address in");
        } else if crosses_negation || meaning::is_changed(gone, come) {
            return Err("a negation, quantifier or number in");
        }
        differing += weight(gone).max(weight(come)).max(1);
    }
    Ok(differing)
}

/// The code, HTML and link targets of a Markdown text, in order.
fn code_and_links(text: &str) -> Vec<String> {
    let (mut found, mut is_code) = (Vec::new(), false);
    for event in Parser::new_ext(text, Options::ENABLE_TABLES) {
        match event {
            Event::Start(Tag::CodeBlock(kind)) => {
                found.push(format!("{kind:?}"));
                is_code = true;
            }
            Event::End(TagEnd::CodeBlock) => is_code = false,
            Event::Text(code) if is_code => found.push(code.into_string()),
            Event::Code(code) | Event::Html(code) | Event::InlineHtml(code) => {
                found.push(code.into_string())
            }
            Event::Start(Tag::Link { dest_url, .. } | Tag::Image { dest_url, .. }) => {
                found.push(dest_url.into_string())
            }
            _ => {}
        }
    }
    found
}

/// What lies between spaces. In a script without spaces, each character is a word.
fn words(text: &str) -> Vec<&str> {
    text.split_whitespace().flat_map(|word| word.split_inclusive(is_han_or_kana)).collect()
}

/// The number of words, where those that hyphens join count apart.
fn weight(words: &[&str]) -> usize {
    let parts = words
        .iter()
        .flat_map(|word| word.split(|c: char| !c.is_alphanumeric() && !"'’".contains(c)));
    parts.filter(|part| !part.is_empty()).count()
}

/// The words that are not plain prose, such as paths, flags and variables, without their punctuation.
fn special<'a>(words: &'a [&str]) -> impl Iterator<Item = &'a str> {
    let bare = words.iter().map(|word| {
        word.trim_start_matches(|c| "*_\"'“‘(（「，。、：；！？".contains(c))
            .trim_end_matches(|c| "*_\"'”’)）」.,:;!?…，。、：；！？".contains(c))
    });
    bare.filter(|word| {
        let is_mark = word.chars().all(|c| "-+#–—".contains(c));
        let is_prose = word.starts_with(char::is_alphanumeric)
            && word.chars().all(|c| c.is_alphanumeric() || "-'’–—".contains(c));
        !is_mark && !is_prose
    })
}
