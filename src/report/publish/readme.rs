//! The README's block: finding its markers, and replacing only what lies between them.

use std::ops::Range;
use std::path::PathBuf;
use std::sync::LazyLock;

use pulldown_cmark::{Event, Parser};
use regex::Regex;

use crate::base::files;
use crate::error::{Error, Result};
use crate::format::collection::Collection;

const NAME: &str = "README.md";
const BEGIN: &str = "<!-- sugarpill:begin -->";
const END: &str = "<!-- sugarpill:end -->";
const BYTE_ORDER_MARK: &[u8] = b"\xef\xbb\xbf";

static MARKER: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"(?i-u)<!--\s*sugarpill:\s*(?:(begin)|end)\s*-->").expect("a valid pattern")
});

/// The README in whatever letter case it has. If it is a link, the file that it leads to.
pub fn path(collection: &Collection) -> Result<PathBuf> {
    let names = files::names_in(collection.root())?;
    let name = names.iter().map(String::as_str).find(|name| name.eq_ignore_ascii_case(NAME));
    let path = collection.path_inside(name.unwrap_or(NAME))?;
    Ok(path.canonicalize().unwrap_or(path))
}

/// `readme` with `block` between its markers, in its own line ends. Missing markers are appended.
pub fn with_block(readme: &[u8], block: &str) -> Result<Vec<u8>> {
    if readme.starts_with(b"\xff\xfe") || readme.starts_with(b"\xfe\xff") {
        return Err(Error::new("is saved as UTF-16").help("save it as UTF-8"));
    }
    let first_line = readme.split_inclusive(|byte| *byte == b'\n').next().unwrap_or_default();
    let newline = if first_line.ends_with(b"\r\n") { "\r\n" } else { "\n" };
    let body = format!("\n\n{block}\n\n");
    let (place, text) = match between_markers(readme)? {
        Some(place) => (place, body),
        None => {
            let gap = match readme.strip_prefix(BYTE_ORDER_MARK).unwrap_or(readme) {
                [] | [.., b'\n', b'\n'] | [.., b'\n', b'\r', b'\n'] => "",
                [.., b'\n'] => "\n",
                _ => "\n\n",
            };
            (readme.len()..readme.len(), format!("{gap}{BEGIN}{body}{END}\n"))
        }
    };
    let text = text.replace('\n', newline);
    let updated = [&readme[..place.start], text.as_bytes(), &readme[place.end..]].concat();
    match between_markers(&updated) {
        Ok(Some(_)) => Ok(updated),
        _ => Err(Error::new("ends inside a code block, which would hide the results")
            .help(format!("close it, or put {BEGIN} and {END} where the results belong"))),
    }
}

fn between_markers(readme: &[u8]) -> Result<Option<Range<usize>>> {
    let fault = |message: &str, at: &Range<usize>| {
        Error::new(message)
            .line(readme[..at.start].iter().filter(|byte| **byte == b'\n').count() + 1)
            .help(format!("keep one {BEGIN} and after it one {END}, each on a line of its own and outside code"))
    };
    match markers(readme).as_slice() {
        [] => Ok(None),
        [(true, begin), (false, end)] => Ok(Some(begin.end..end.start)),
        [(true, begin)] => Err(fault("this begin marker has no end marker", begin)),
        [(false, end), ..] => Err(fault("this end marker has no begin marker before it", end)),
        [_, (true, extra), ..] | [_, _, (_, extra), ..] => {
            Err(fault("this marker is one too many", extra))
        }
    }
}

/// Each marker that is not quoted as code, and whether it is the begin marker.
fn markers(readme: &[u8]) -> Vec<(bool, Range<usize>)> {
    let start = if readme.starts_with(BYTE_ORDER_MARK) { BYTE_ORDER_MARK.len() } else { 0 };
    // Markdown's syntax is ASCII, so this keeps both it and every offset, in any encoding.
    let ascii = |byte: &u8| if byte.is_ascii() { char::from(*byte) } else { 'x' };
    let text: String = readme[start..].iter().map(ascii).collect();
    let html = Parser::new(&text).into_offset_iter();
    let html = html.filter(|(event, _)| matches!(event, Event::Html(_) | Event::InlineHtml(_)));
    let mut markers = Vec::new();
    for (_, place) in html {
        let offset = start + place.start;
        markers.extend(MARKER.captures_iter(&text[place]).map(|found| {
            let whole = found.get_match();
            (found.get(1).is_some(), offset + whole.start()..offset + whole.end())
        }));
    }
    markers
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn updated(readme: &str) -> String {
        String::from_utf8(with_block(readme.as_bytes(), "new").unwrap()).unwrap()
    }

    #[test]
    fn quoted_markers_are_passed_over() {
        let quoted =
            format!("`{BEGIN}` and ``{END}``\n\n~~~\n{BEGIN}\n{END}\n~~~\n\n    {BEGIN}\n\n");
        let with = |block| format!("{quoted}{BEGIN}{block}{END}\n{quoted}");
        assert_eq!(updated(&with("\nold\n")), with("\n\nnew\n\n"));
        assert_eq!(updated(&quoted), format!("{quoted}{BEGIN}\n\nnew\n\n{END}\n"));
    }

    #[test]
    fn markers_are_found_however_they_are_set() {
        for (before, after) in [
            (format!("\u{feff}{BEGIN}"), END.to_owned()),
            (format!("<details>\n{BEGIN}"), format!("{END}\n</details>")),
            (format!("Results: {BEGIN}"), format!("{END} and more")),
            ("<!--Sugarpill:BEGIN-->".into(), "<!--  sugarpill: end -->".into()),
        ] {
            assert_eq!(updated(&format!("{before}{after}")), format!("{before}\n\nnew\n\n{after}"));
        }
    }

    #[test]
    fn another_encoding_and_windows_line_ends_are_kept() {
        let readme = with_block(b"Caf\xe9\r\nend", "a\nb").unwrap();
        let added = format!("\r\n\r\n{BEGIN}\r\n\r\na\r\nb\r\n\r\n{END}\r\n");
        assert_eq!(readme, [b"Caf\xe9\r\nend", added.as_bytes()].concat());
    }

    #[test]
    fn unpaired_markers_are_refused_with_their_line() {
        for (readme, line) in [
            (format!("a\n\n{BEGIN}\ntext"), 3),
            (format!("{END}\n{BEGIN}"), 1),
            (format!("{BEGIN}\n{BEGIN}\n{END}"), 2),
            (format!("{BEGIN}\n{END}\n{BEGIN}\n{END}"), 3),
        ] {
            assert_eq!(with_block(readme.as_bytes(), "new").unwrap_err().line, Some(line));
        }
        assert!(with_block(b"```\nopen", "new").unwrap_err().message.contains("code block"));
    }

    proptest! {
        #![proptest_config(ProptestConfig { cases: 2000, rng_seed: prop::test_runner::RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn writing_twice_changes_nothing_more(readme in "(<!-- sugarpill:(begin|end) -->|```|`|\n|\n\n|> |- |    |<div>|é|a){0,12}") {
            if let Ok(once) = with_block(readme.as_bytes(), "new") {
                prop_assert_eq!(with_block(&once, "new").unwrap(), once);
            }
        }
    }
}
