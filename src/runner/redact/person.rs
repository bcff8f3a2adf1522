//! The user's home and name.

use std::path::{Path, PathBuf};

use regex::bytes::{Regex, RegexBuilder};

use super::{Edit, is_whole_word, is_word_byte};

/// Accounts that name no person, and whose names are common in code.
const ROLES: &str = "root user admin administrator agent app builder circleci codespace container \
    coder debian default dev developer docker ec2-user git github gitlab-runner guest jenkins jovyan \
    nobody node nonroot postgres python runner sandbox service student test tester testuser ubuntu \
    username vagrant vscode worker www-data";

#[derive(Clone, Default)]
pub struct Person {
    homes: Option<Regex>,
    names: Option<Regex>,
}

impl Person {
    pub fn current() -> Self {
        let account = nix::unistd::User::from_uid(nix::unistd::getuid()).ok().flatten();
        let (name, registered_home) = account.map(|account| (account.name, account.dir)).unzip();
        let home = std::env::home_dir();
        let real_home = home.as_ref().and_then(|home| home.canonicalize().ok());
        let homes: Vec<PathBuf> =
            [home, real_home, registered_home].into_iter().flatten().collect();
        let named = ["USER", "LOGNAME", "SUDO_USER"].map(|variable| std::env::var(variable).ok());
        let names: Vec<String> = named.into_iter().chain([name]).flatten().collect();
        Self::new(&homes, &names)
    }

    pub fn new(homes: &[PathBuf], names: &[String]) -> Self {
        let homes = homes.iter().filter(|home| home.is_absolute()).filter_map(|home| home.to_str());
        let mut homes: Vec<&str> = homes.map(|home| home.trim_end_matches('/')).collect();
        homes.retain(|home| !["", "/tmp", "/app", "/workspace"].contains(home));
        homes.sort_by_key(|home| std::cmp::Reverse(home.len()));
        let is_personal =
            |name: &&String| !name.is_empty() && !ROLES.split(' ').any(|r| r == *name);
        Self {
            homes: any_of(homes.into_iter().map(regex::escape)),
            names: any_of(names.iter().filter(is_personal).map(|name| places_of(name))),
        }
    }

    pub fn find(&self, bytes: &[u8]) -> Vec<Edit> {
        let homes = self.homes.iter().flat_map(|homes| homes.find_iter(bytes));
        let homes = homes.map(|home| home.range()).filter(|range| is_home(bytes, range));
        let names = self.names.iter().flat_map(|names| names.captures_iter(bytes));
        let names = names.flat_map(|found| found.iter().skip(1).flatten().collect::<Vec<_>>());
        let names = names.map(|name| name.range()).filter(|range| is_whole_word(bytes, range));
        homes.map(|range| (range, "~")).chain(names.map(|range| (range, "user"))).collect()
    }
}

fn any_of(patterns: impl Iterator<Item = String>) -> Option<Regex> {
    let patterns: Vec<String> = patterns.collect();
    let build = || RegexBuilder::new(&patterns.join("|")).unicode(false).build().ok();
    (!patterns.is_empty()).then(build)?
}

/// A pattern for a user name. One that may be a word, such as `mark`, matches only as an account.
fn places_of(name: &str) -> String {
    let group = format!("({})", regex::escape(name));
    let may_be_a_word = name.len() < 7 && name.bytes().all(|byte| byte.is_ascii_alphabetic());
    if !may_be_a_word {
        return group;
    }
    let places = [
        r"/(?:home|Users)/NAME",
        r"\b(?:USER|LOGNAME|USERNAME)=NAME",
        r"\b(?:[ug]id|groups)=\d+\(NAME\)",
        r"[-dl][-rwxsStT]{9}\S? +\d+ NAME(?: +NAME)?",
        r"(?m:^)NAME:x:\d",
        r"NAME@[a-z][\w-]+(?:\.[a-z]|:)",
        r"\ANAME\s*\z",
    ];
    places.join("|").replace("NAME", &group)
}

fn is_home(bytes: &[u8], range: &std::ops::Range<usize>) -> bool {
    let in_name = |byte: &u8| is_word_byte(*byte) || *byte == b'-';
    if bytes.get(range.end).is_some_and(in_name) {
        return false;
    }
    if bytes[range.start + 1..range.end].contains(&b'/') {
        return true;
    }
    // `/root` is also a closing tag, a route and an XPath, so it must lead to something in the home.
    let before = bytes[..range.start].last();
    let Some(rest) = bytes[range.end..].strip_prefix(b"/") else {
        return bytes[..range.start].ends_with(b"HOME=");
    };
    let length = rest.iter().take_while(|byte| in_name(byte) || **byte == b'.').count();
    let path = String::from_utf8_lossy(&bytes[range.start..range.end + 1 + length]);
    length > 0
        && !before.is_some_and(|byte| in_name(byte) || *byte == b'.')
        && Path::new(&*path).exists()
}
