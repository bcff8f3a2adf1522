//! The user's home and name, and the name of their machine.

use std::ops::Range;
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
    machine: Option<Regex>,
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
        let system = nix::sys::utsname::uname().ok();
        let machine = system.as_ref().and_then(|system| system.nodename().to_str());
        Self::new(&homes, &names).at_machine(machine.unwrap_or_default())
    }

    /// Also finds the machine's name, whole or up to its first dot.
    pub fn at_machine(self, name: &str) -> Self {
        let spellings = [name, name.split('.').next().unwrap_or(name)].into_iter();
        let is_own = |name: &&str| !name.starts_with("localhost") && !is_role(name);
        Self { machine: any_of(spellings.filter(is_own).map(places_of_machine)), ..self }
    }

    pub fn new(homes: &[PathBuf], names: &[String]) -> Self {
        let homes = homes.iter().filter(|home| home.is_absolute()).filter_map(|home| home.to_str());
        let mut homes: Vec<&str> = homes.map(|home| home.trim_end_matches('/')).collect();
        homes.retain(|home| !["", "/tmp", "/app", "/workspace"].contains(home));
        homes.sort_by_key(|home| std::cmp::Reverse(home.len()));
        Self {
            homes: any_of(homes.into_iter().map(regex::escape)),
            names: any_of(names.iter().filter(|name| !is_role(name)).map(|name| places_of(name))),
            machine: None,
        }
    }

    pub fn find(&self, bytes: &[u8]) -> Vec<Edit> {
        let homes = self.homes.iter().flat_map(|homes| homes.find_iter(bytes));
        let homes = homes.map(|home| home.range()).filter(|range| is_home(bytes, range));
        let names = words(&self.names, bytes).map(|range| (range, "user"));
        let machine = words(&self.machine, bytes).map(|range| (range, "host"));
        homes.map(|range| (range, "~")).chain(names).chain(machine).collect()
    }
}

fn is_role(name: &str) -> bool {
    name.is_empty() || ROLES.split(' ').any(|role| role == name)
}

/// The places of a pattern's groups that are whole words.
fn words(pattern: &Option<Regex>, bytes: &[u8]) -> impl Iterator<Item = Range<usize>> {
    let found = pattern.iter().flat_map(|pattern| pattern.captures_iter(bytes));
    let groups = found.flat_map(|found| found.iter().skip(1).flatten().collect::<Vec<_>>());
    groups.map(|group| group.range()).filter(|range| is_whole_word(bytes, range))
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

/// A pattern for a machine's name. One that may be a word, such as `workstation` or `db1`, matches
/// only where systems print a host.
fn places_of_machine(name: &str) -> String {
    let group = format!("({})", regex::escape(name));
    if name.len() >= 7 && !name.bytes().all(|byte| byte.is_ascii_alphabetic()) {
        return group;
    }
    let places = [
        r"\b(?:HOST|HOSTNAME)={}",
        r"\b(?:Linux|Darwin) {} \d",
        r"(?m:^)[\d.:]{3,}[ \t]+{}",
        r"\w@{}[:.>]",
        r"\A{}\s*\z",
    ];
    places.join("|").replace("{}", &group)
}

fn is_home(bytes: &[u8], range: &Range<usize>) -> bool {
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
