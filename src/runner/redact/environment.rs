//! The secrets among the user's variables, whether or not an agent is given them.

use std::path::Path;
use std::sync::LazyLock;

use super::secrets::Secrets;

/// A variable holds a secret if its name ends in one of these words.
const ENDINGS: [&str; 4] = ["KEY", "TOKEN", "SECRET", "PASSWORD"];
/// A shorter value is often a placeholder, such as `postgres`, which is also a word in code.
const SHORTEST_KEY: usize = 16;
const SHORTEST_TOKEN: usize = 12;

/// Where one of the user's secrets was found.
#[derive(Debug, PartialEq, Eq)]
pub struct Leak {
    pub variable: String,
    /// Counted from 1.
    pub line: usize,
}

/// Each such variable's name, with the spellings of its value.
pub(super) static OWN: LazyLock<Vec<(String, Secrets)>> = LazyLock::new(|| {
    let text = |(name, value): (std::ffi::OsString, std::ffi::OsString)| {
        name.into_string().ok().zip(value.into_string().ok())
    };
    of_variables(std::env::vars_os().filter_map(text))
});

fn of_variables(variables: impl Iterator<Item = (String, String)>) -> Vec<(String, Secrets)> {
    let secrets = variables.filter(|(name, value)| is_secret(name, value.trim()));
    secrets.map(|(name, value)| (name, Secrets::new(&[value]))).collect()
}

/// Finds the value of any of the user's keys and tokens, in any spelling.
///
/// Whatever a [`Redactor`](super::Redactor) has redacted has none, and a made-up key in a task is none.
pub fn find_secret(bytes: &[u8]) -> Option<Leak> {
    find_among(&OWN, bytes)
}

fn find_among(secrets: &[(String, Secrets)], bytes: &[u8]) -> Option<Leak> {
    secrets.iter().find_map(|(variable, secret)| {
        let (place, _) = secret.find(bytes).into_iter().next()?;
        Some(Leak { variable: variable.clone(), line: super::line_at(bytes, place.start) })
    })
}

fn is_secret(name: &str, value: &str) -> bool {
    let name = name.to_uppercase();
    ENDINGS.iter().any(|ending| name.ends_with(ending))
        && !name.contains("PUBLIC")
        && value.len() >= SHORTEST_KEY
        && value.bytes().any(|byte| byte.is_ascii_digit() || byte.is_ascii_uppercase())
        && !Path::new(value).exists()
}

/// The parts of an address's path and query that look random, as the token of a package mirror does.
pub fn tokens_in(address: &str) -> impl Iterator<Item = &str> {
    let after_host = address.split_once("://").and_then(|(_, rest)| rest.split_once(['/', '?']));
    let parts = after_host.into_iter().flat_map(|(_, path)| path.split(['/', '?', '&', '=', ',']));
    parts.filter(|part| part.split(['-', '_', '.']).any(looks_random))
}

fn looks_random(word: &str) -> bool {
    let count = |is: fn(&u8) -> bool| word.bytes().filter(is).count();
    let (digits, capitals) = (count(u8::is_ascii_digit), count(u8::is_ascii_uppercase));
    let has_inner_digit =
        word.trim_matches(|c: char| c.is_ascii_digit()).contains(char::is_numeric);
    word.len() >= SHORTEST_TOKEN
        && digits < word.len()
        && (has_inner_digit || capitals * 4 > word.len())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_key_is_found_by_its_variable_and_a_setting_is_not() {
        let variables = [
            ("MAPS_API_KEY", "made-up-0123456789"),
            ("DB_PASSWORD", "postgres"),
            ("GIT_AUTHOR_NAME", "A Name Of Some Length"),
            ("SIGNING_PUBLIC_KEY", "public-0123456789"),
        ];
        let secrets = of_variables(variables.into_iter().map(|(a, b)| (a.into(), b.into())));
        let leak = Leak { variable: "MAPS_API_KEY".into(), line: 2 };
        assert_eq!(find_among(&secrets, b"a\r\nb=made%2Dup%2D0123456789"), Some(leak));
        let harmless = b"postgres, A Name Of Some Length, public-0123456789";
        assert_eq!(find_among(&secrets, harmless), None);
    }

    #[test]
    fn a_token_is_told_from_the_names_in_an_address() {
        let tokens = |address| tokens_in(address).collect::<Vec<_>>();
        assert_eq!(tokens("https://a.example/MadeUp9f8e7d6c5b/team/simple/"), ["MadeUp9f8e7d6c5b"]);
        assert_eq!(tokens("https://a.example/1a2B-qWeRtYuIoPaS/x"), ["1a2B-qWeRtYuIoPaS"]);
        assert_eq!(tokens("https://a.example?token=0f1e2d3c4b5a6978"), ["0f1e2d3c4b5a6978"]);
        for address in [
            "https://a1b2c3d4e5f6a7.example/artifactory/api/pypi/pypi-remote-2024/simple",
            "https://a.example/PlatformEngineering/snapshot20240101/api/v4/projects/123456789012",
            "https://proxy.example,direct",
        ] {
            assert_eq!(tokens(address), [""; 0], "{address}");
        }
    }
}
