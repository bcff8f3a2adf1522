//! The ways in which programs print a value, as one pattern.

use base64::prelude::{BASE64_STANDARD, Engine};

/// A line break with its indent, as `base64`, `xxd` and `fold` put in: plain, or escaped in JSON.
const BREAK: &str = r"(?:(?:\r?\n|(?:\\r)?\\n)[ \t]*)?";
/// A shorter value could be made by chance from two lines, or turn up in other encoded data.
const SHORTEST_ENCODED: usize = 9;

/// Matches the value plain, with any of its characters escaped, in hex, and in base64 at each alignment.
pub fn pattern(value: &str) -> String {
    if value.len() < SHORTEST_ENCODED {
        return value.chars().map(escapes).collect();
    }
    let bytes = value.as_bytes();
    let in_hex: Vec<String> = bytes.iter().map(|byte| format!("{byte:02x}")).collect();
    let mut spellings = vec![
        wrapped(value.chars().map(escapes)),
        format!("(?i:{})", in_hex.join(r"\s*(?:\\n\s*)?")),
    ];
    let alignments = (0..3).map(|skipped| &bytes[skipped..]);
    spellings.extend(alignments.filter(|rest| rest.len() >= SHORTEST_ENCODED).map(in_base64));
    spellings.join("|")
}

fn wrapped(characters: impl Iterator<Item = String>) -> String {
    characters.collect::<Vec<_>>().join(BREAK)
}

/// Encodes whole groups of three bytes only, since the last group depends on what follows.
fn in_base64(bytes: &[u8]) -> String {
    let encoded = BASE64_STANDARD.encode(&bytes[..bytes.len() / 3 * 3]);
    wrapped(encoded.chars().map(|digit| match digit {
        '+' => format!("(?:-|{})", escapes(digit)),
        '/' => format!("(?:_|{})", escapes(digit)),
        _ => digit.to_string(),
    }))
}

/// One character, plain or escaped for a URL, JSON, a shell or HTML. Each library escapes other ones.
fn escapes(character: char) -> String {
    if character.is_ascii_alphanumeric() {
        return character.to_string();
    }
    let utf8 = character.to_string().into_bytes();
    let plain: String = utf8.iter().map(|byte| format!(r"\x{byte:02x}")).collect();
    let in_url: String = utf8.iter().map(|byte| format!("%(?:25)?{byte:02x}")).collect();
    let in_json: String = (character.encode_utf16(&mut [0; 2]).iter())
        .map(|unit| format!(r"\\+u{unit:04x}"))
        .collect();
    let number = u32::from(character);
    let own = match character {
        ' ' => r"|\+",
        '\n' => r"|\\+n",
        '\r' => r"|\\+r",
        '\t' => r"|\\+t",
        '&' => "|&amp;",
        '"' => "|&quot;",
        '<' => "|&lt;",
        '>' => "|&gt;",
        _ => "",
    };
    // The longer forms go first, so that `&amp;` is taken whole at the end of a value.
    format!(r"(?:(?i:{in_url}|{in_json}|&#0*{number};|&#x0*{number:x};){own}|\\*{plain})")
}
