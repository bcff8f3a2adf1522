//! What a commit says of itself: its message and its changelog entries, without the paperwork.

use std::sync::LazyLock;

use regex::Regex;

use super::fix::Fix;
use super::paths::Part;

/// A commit with more entries than this bundles several changes, or only moves the entries.
const MAX_ENTRIES: usize = 4;

fn pattern(text: &str) -> Regex {
    Regex::new(text).expect("a valid pattern")
}

/// The paragraphs of its message, then the entries that it adds to the changelog.
pub fn paragraphs(fix: &Fix) -> Vec<String> {
    static TRAILER: LazyLock<Regex> = LazyLock::new(|| {
        pattern(r"(?im)^([a-z-]+-(by|id|on|to|url)):.*$|^\(cherry picked.*$|^-{3,}$")
    });
    static TYPE: LazyLock<Regex> =
        LazyLock::new(|| pattern(r"^(fix|feat|bug|bugfix)(\(.*?\))?!?: *"));
    let message = fix.message.replace('\r', "");
    let message = TRAILER.replace_all(message.trim(), "");
    let message = TYPE.replace(&message, "");
    let added = fix.texts(Part::Changelog).flat_map(|(old, new)| {
        let known = entries(old);
        entries(new).into_iter().filter(move |entry| !known.contains(entry))
    });
    let added = Some(added.collect::<Vec<_>>()).filter(|added| added.len() <= MAX_ENTRIES);
    let mut paragraphs: Vec<String> = Vec::new();
    for text in message.split("\n\n").chain(added.iter().flatten().map(String::as_str)) {
        let text = without_references(text);
        let plain = |text: &str| text.to_lowercase().trim_end_matches('.').to_owned();
        if text.contains(char::is_alphabetic)
            && !paragraphs.iter().any(|said| plain(said) == plain(&text))
        {
            paragraphs.push(text);
        }
    }
    paragraphs
}

/// The items of a changelog, each on one line, without its headings.
fn entries(changelog: &str) -> Vec<String> {
    static HEADING: LazyLock<Regex> = LazyLock::new(|| {
        pattern(
            r#"(?i)^(#|[-=~^`]{3,}$|\.\. |version\b|v?\d+\.\d|(un)?released\b|\[.*\]:|["'].*: (patch|minor|major)$)"#,
        )
    });
    let (mut entries, mut is_open) = (Vec::<String>::new(), false);
    for line in changelog.lines() {
        let item =
            line.trim_start().strip_prefix(['-', '*', '+']).filter(|rest| rest.starts_with(' '));
        let words = item.unwrap_or(line).split_whitespace().collect::<Vec<_>>().join(" ");
        let is_text = !words.is_empty() && !HEADING.is_match(line.trim_end());
        match entries.last_mut() {
            Some(entry) if is_text && is_open && item.is_none() => *entry += &format!(" {words}"),
            _ => entries.extend(is_text.then_some(words)),
        }
        is_open = is_text;
    }
    entries
}

/// The text without numbers of issues and pull requests, which an agent could use to look the fix up.
fn without_references(text: &str) -> String {
    static REFERENCE: LazyLock<Regex> = LazyLock::new(|| {
        let one = r"([:{](issue|pr|user|ghsa)[:}]`[^`]*`|\[#?\d+\](\([^)]*\))?|https?://[^\s)]*/(issues?|pull|commit|discussions)/[^\s)]*|([\w.-]+/[\w.-]+)?#\d+|\bgh-\d+|\b[0-9a-f]{40}\b)";
        let lead = r"\b(fix(es|ed)?|close[sd]?|resolve[sd]?|refs?|see( also)?|related( to)?|follow[- ]?up( to| on)?|issue|pr|in|for)\b:? *";
        pattern(&format!(
            r"(?i)[ \t]*(({lead}){{0,3}}{one}(,? +(and +)?{one})*|\(({lead})*{one}([, ]+{one})*\))"
        ))
    });
    static ROLE: LazyLock<Regex> =
        LazyLock::new(|| pattern(r"[:{][a-z:]+[:}]`[~.!]*([^`]+)`|``([^`\n]+)``"));
    let text = REFERENCE.replace_all(text, "");
    let text = ROLE.replace_all(&text, "`$1$2`");
    let lines = text
        .lines()
        .map(str::trim_end)
        .filter(|line| !line.trim_matches([' ', '.', ',', '*', '-']).is_empty());
    lines.collect::<Vec<_>>().join("\n").trim_start_matches([':', ' ']).replace("..\n", ".\n")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn references_and_markup_are_taken_out() {
        for (text, plain) in [
            ("Keep the order (#12)", "Keep the order"),
            ("Keep the order\nCloses #12, #13.", "Keep the order"),
            (":class:`~Shelf` keeps ``None``. :issue:`12` :pr:`13`", "`Shelf` keeps `None`."),
            ("Keep the order, see https://example.org/a/b/issues/12", "Keep the order,"),
        ] {
            assert_eq!(without_references(text), plain);
        }
    }

    #[test]
    fn a_changelog_is_read_as_whole_entries() {
        let text = "Version 2.0\n-----------\n\nUnreleased\n\n-   Keeps the\n    order.\n* Drops tabs.\n## 1.0\n";
        assert_eq!(entries(text), ["Keeps the order.", "Drops tabs."]);
    }
}
