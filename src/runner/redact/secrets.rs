//! Keys and tokens: the values that we know, and the shapes of those that we do not.

use std::collections::BTreeSet;
use std::sync::LazyLock;

use regex::bytes::{Regex, RegexBuilder};

use super::{Edit, environment, is_whole_word, spellings};

const MARK: &str = "[REDACTED]";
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
pub struct Secrets(Vec<Regex>);

impl Secrets {
    pub fn new(values: &[String]) -> Self {
        let parts = values.iter().flat_map(|value| {
            value.lines().chain([value.as_str()]).chain(environment::tokens_in(value))
        });
        let known: BTreeSet<&str> = parts.map(str::trim).filter(|it| is_distinctive(it)).collect();
        let matcher = |value| {
            let mut builder = RegexBuilder::new(&spellings::pattern(value));
            builder.unicode(false).size_limit(usize::MAX).build().expect("every byte is escaped")
        };
        Self(known.into_iter().map(matcher).collect())
    }

    /// These secrets, and those of the user's variables.
    pub fn and_the_users(mut self) -> Self {
        self.0.extend(environment::OWN.iter().flat_map(|(_, secrets)| secrets.0.clone()));
        self
    }

    pub fn find(&self, bytes: &[u8]) -> Vec<Edit> {
        let found = self.0.iter().flat_map(|value| value.find_iter(bytes));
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
