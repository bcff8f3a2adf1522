//! Keys and tokens: the values that we know, and the shapes of those that we do not.

use std::sync::LazyLock;

use aho_corasick::AhoCorasick;
use base64::prelude::{BASE64_STANDARD, Engine};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use regex::bytes::{Regex, RegexBuilder};

use super::{Edit, is_whole_word};

const MARK: &str = "[REDACTED]";
const ESCAPED_IN_URLS: &AsciiSet =
    &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_').remove(b'~');
/// From this length on, a value is redacted even inside a longer word.
const UNMISTAKABLE_LENGTH: usize = 8;

/// Patterns of well-known keys. Where one has a group, only the group is the secret.
const SHAPES: &[&str] = &[
    r"\bsk-(?:ant|proj|svcacct|admin|or)-[\w-]{16,}",
    r"\b(?:sk-|xai-|gsk_|hf_|npm_|pplx-)[A-Za-z0-9]{32,}",
    r"\b[sr]k_live_[A-Za-z0-9]{16,}",
    r"\bAIza[\w-]{35,}",
    r"\bya29\.[\w.-]{30,}",
    r"\bgh[pousr]_[A-Za-z0-9]{30,}",
    r"\b(?:github_pat_|glpat-|pypi-AgE)[\w-]{20,}",
    r"\b(?:AKIA|ASIA)[A-Z0-9]{16}\b",
    r"(?i:aws_secret_access_key)[^\w\n]{1,5}([A-Za-z0-9/+]{40})",
    r"\bxox[abeprs]-[A-Za-z0-9-]{10,}",
    r"\beyJ[\w-]{10,}\.eyJ[\w-]{10,}\.[\w-]{10,}",
    r"\bBearer ([\w.~+/-]{32,}=*)",
    r"-----BEGIN [A-Z ]*PRIVATE KEY-----[\w\s+/=\\:,]{40,}(?:-----END [A-Z ]*PRIVATE KEY-----)?",
];

pub fn shapes(bytes: &[u8]) -> Vec<Edit> {
    static SHAPE: LazyLock<Regex> = LazyLock::new(|| {
        RegexBuilder::new(&SHAPES.join("|")).unicode(false).build().expect("valid patterns")
    });
    let secrets = SHAPE.captures_iter(bytes).filter_map(|found| found.iter().flatten().last());
    secrets.map(|secret| (secret.range(), MARK)).collect()
}

#[derive(Clone)]
pub struct Secrets(Option<AhoCorasick>);

impl Secrets {
    pub fn new(values: &[String]) -> Self {
        let lines = values.iter().flat_map(|value| value.lines().chain([value.as_str()]));
        let known = lines.map(str::trim).filter(|value| is_distinctive(value));
        let spellings: Vec<String> = known.flat_map(spellings).collect();
        let matcher = || AhoCorasick::new(&spellings).expect("an environment is small");
        Self((!spellings.is_empty()).then(matcher))
    }

    pub fn find(&self, bytes: &[u8]) -> Vec<Edit> {
        let found = self.0.iter().flat_map(|values| values.find_overlapping_iter(bytes));
        let ranges = found.map(|found| found.range());
        let real = ranges.filter(|at| at.len() >= UNMISTAKABLE_LENGTH || is_whole_word(bytes, at));
        real.map(|range| (range, MARK)).collect()
    }
}

/// Whether a value can be told from code. A short word or number, such as the key `ollama`, cannot.
fn is_distinctive(value: &str) -> bool {
    let is_plain = value.bytes().all(|byte| byte.is_ascii_alphabetic())
        || value.bytes().all(|byte| byte.is_ascii_digit());
    value.len() >= UNMISTAKABLE_LENGTH || (value.len() >= 6 && !is_plain)
}

/// The value as programs print it: plain, in JSON, in a URL, and in base64 at each alignment.
fn spellings(value: &str) -> Vec<String> {
    let json = serde_json::Value::from(value).to_string();
    let in_url = utf8_percent_encode(value, ESCAPED_IN_URLS).to_string();
    let mut spellings = vec![value.to_owned(), json[1..json.len() - 1].to_owned(), in_url];
    let encoded = (0..3).map(|skipped| base64(&value.as_bytes()[skipped..]));
    spellings.extend(encoded.filter(|encoded| encoded.len() >= 12));
    spellings.dedup();
    spellings
}

/// Encodes whole groups of three bytes only, since the last group depends on what follows.
fn base64(bytes: &[u8]) -> String {
    BASE64_STANDARD.encode(&bytes[..bytes.len() / 3 * 3])
}
