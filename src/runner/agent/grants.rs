//! What an agent gets of the user's: variables, and files to read.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use super::Job;
use crate::base::{files, signature};
use crate::error::{Error, Result};
use crate::format::collection::{EVIDENCE, LOCAL_STATE, SKILLS};
use crate::format::study::terms::AgentSpec;
use crate::runner::sandbox::Process;

/// The sandbox sets these, and the user's values would undo it.
const RESERVED: [&str; 4] = ["HOME", "PATH", "PWD", "TMPDIR"];
const SECRET_NAMES: [&str; 7] = ["KEY", "TOKEN", "SECRET", "PASS", "CREDENTIAL", "AUTH", "COOKIE"];

pub struct Grants {
    pub collection_root: PathBuf,
    pub variables: BTreeMap<String, String>,
    pub readable: Vec<PathBuf>,
}

impl Grants {
    /// What the study's `env` and `read` list.
    pub fn new(spec: &AgentSpec, collection_root: &Path) -> Result<Self> {
        let mut grants = Self {
            collection_root: collection_root.canonicalize().unwrap_or(collection_root.to_owned()),
            variables: BTreeMap::new(),
            readable: Vec::new(),
        };
        for name in spec.env.iter().filter(|name| !RESERVED.contains(&name.as_str())) {
            let value = std::env::var(name).map_err(|_| {
                Error::new(format!("the study gives the agent `{name}`, which is not set"))
                    .help(format!("run `export {name}=...` first"))
            })?;
            grants.variables.insert(name.clone(), value);
        }
        for typed in &spec.read {
            let path = grants.path(typed);
            grants.check_readable(typed, &path)?;
            grants.readable.push(path);
        }
        Ok(grants)
    }

    /// A path as a study writes it: absolute, below `~`, or relative to the collection.
    pub fn path(&self, typed: &str) -> PathBuf {
        // A sandbox hides the collection, so a path that climbs out of it would lead nowhere.
        files::normalise(&self.collection_root.join(files::expand_home(typed)))
    }

    fn check_readable(&self, typed: &str, path: &Path) -> Result<()> {
        let refuse = |fault: &str, help: &str| {
            Err(Error::new(format!("the agent's `read` lists `{typed}`, which {fault}")).help(help))
        };
        let Ok(real) = path.canonicalize() else {
            return refuse("is not there", "create it, or correct the path");
        };
        let home = std::env::home_dir().and_then(|home| home.canonicalize().ok());
        if signature::key_lies_in(&real) {
            refuse("would show it the signing key", "keep the key in another folder")
        } else if self.holds_evidence(&real) {
            refuse(
                "would show it the collection, with the hidden tests or the arms",
                "list only the files and folders that the agent needs",
            )
        } else if home.is_some_and(|home| home.starts_with(&real)) {
            refuse("would show it your whole home", "list only the folders that the agent needs")
        } else {
            Ok(())
        }
    }

    /// Whether reading below a path without links could reveal hidden tests, arms or other runs.
    pub fn holds_evidence(&self, real: &Path) -> bool {
        let local_state = [SKILLS, ".git", LOCAL_STATE];
        let mut folders = EVIDENCE.iter().chain(&local_state);
        self.collection_root.starts_with(real)
            || folders.any(|folder| real.starts_with(self.collection_root.join(folder)))
    }

    /// Passes on those of the user's variables that are set, and tells whether any is.
    pub fn pass(&mut self, names: &[&str]) -> bool {
        let set = names.iter().filter_map(|name| Some((name.to_string(), variable(name)?)));
        self.variables.extend(set);
        names.iter().any(|name| self.variables.contains_key(*name))
    }

    /// Gives a process the job's place and time, the network, and all that is granted.
    pub fn apply(&self, process: Process, job: &Job) -> Process {
        process
            .workdir(job.workdir)
            .timeout(job.timeout)
            .network(true)
            .envs(&self.variables)
            .reading(&self.readable)
            .also_inside(&self.collection_root)
    }

    pub fn secrets(&self) -> Vec<String> {
        self.variables.iter().flat_map(|(name, value)| secrets_in(name, value)).collect()
    }
}

/// One of the user's variables, unless it is unset or empty.
pub fn variable(name: &str) -> Option<String> {
    std::env::var(name).ok().map(|value| value.trim().to_owned()).filter(|value| !value.is_empty())
}

/// The text to redact for a variable. A setting such as `production` is also a word in code.
pub fn secrets_in(name: &str, value: &str) -> Vec<String> {
    let named_secret = SECRET_NAMES.iter().any(|word| name.to_uppercase().contains(word));
    let is_word = value.len() < 16 && value.bytes().all(|byte| byte.is_ascii_lowercase());
    let is_path = value.starts_with('/') && Path::new(value).exists();
    let is_setting = value.len() < 8 || is_word || is_path;
    let in_address = value.split_once("://").and_then(|(_, rest)| rest.rsplit_once('@'));
    let password = in_address.and_then(|(sign_in, _)| Some(sign_in.split_once(':')?.1.to_owned()));
    let mut secrets = Vec::from_iter(password);
    if !is_path && (named_secret || !is_setting) {
        secrets.push(value.to_owned());
    }
    // The redactor cannot look for so short a value by itself.
    if named_secret && (1..8).contains(&value.len()) {
        secrets.push(format!("{name}={value}"));
    }
    secrets
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_value_is_secret_unless_it_is_plainly_a_setting() {
        assert_eq!(secrets_in("MY_THING", "a81f-c3d9-77"), ["a81f-c3d9-77"]);
        assert_eq!(secrets_in("DB_PASSWORD", "swordfish"), ["swordfish"]);
        assert_eq!(secrets_in("PIN_KEY", "1234"), ["1234", "PIN_KEY=1234"]);
        assert_eq!(secrets_in("DB", "pg://me:s3cr3t@db"), ["s3cr3t", "pg://me:s3cr3t@db"]);
        for setting in ["production", "1", "true", "/usr/bin"] {
            assert!(secrets_in("MODE", setting).is_empty(), "{setting}");
        }
    }
}
