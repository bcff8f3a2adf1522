//! What an agent gets of the user's: variables, files to read, and a way out to its model.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use super::Job;
use crate::base::{files, signature};
use crate::error::{Error, Result};
use crate::format::collection::{EVIDENCE, LOCAL_STATE, SKILLS};
use crate::format::network::{Host, Network};
use crate::format::study::terms::AgentSpec;
use crate::runner::proxy::{Gateway, Limits, Provider, Proxy};
use crate::runner::sandbox::Process;

/// The sandbox sets these, and the user's values would undo it.
const RESERVED: [&str; 4] = ["HOME", "PATH", "PWD", "TMPDIR"];
const SECRET_NAMES: [&str; 7] = ["KEY", "TOKEN", "SECRET", "PASS", "CREDENTIAL", "AUTH", "COOKIE"];
/// The variable that refuses any credential which the agent itself would hold.
const PROTECT: &str = "SUGARPILL_PROTECT_KEYS";

pub struct Grants {
    pub collection_root: PathBuf,
    pub variables: BTreeMap<String, String>,
    pub readable: Vec<PathBuf>,
    pub network: Network,
    /// The variables that stay outside the sandbox, though they are used.
    held: BTreeMap<String, String>,
    max_turns: Option<u32>,
}

impl Grants {
    /// What the study's `env`, `read` and `hosts` list.
    pub fn new(spec: &AgentSpec, collection_root: &Path) -> Result<Self> {
        let mut grants = Self {
            collection_root: collection_root.canonicalize().unwrap_or(collection_root.to_owned()),
            variables: BTreeMap::new(),
            readable: Vec::new(),
            network: spec.network.clone(),
            held: BTreeMap::new(),
            max_turns: spec.max_turns,
        };
        for name in spec.env.iter().filter(|name| !RESERVED.contains(&name.as_str())) {
            if is_named_secret(name) {
                refuse_if_protected(name)?;
            }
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

    /// The first of these variables that is set, with its value, for the proxy to hold. The agent
    /// gets none of them, even if the study lists it, nor the key under another name.
    pub fn hold<'a>(&mut self, names: &[&'a str]) -> Option<(&'a str, String)> {
        let (name, key) = names.iter().find_map(|name| Some((*name, variable(name)?)))?;
        self.variables
            .retain(|other, value| !names.contains(&other.as_str()) && value.trim() != key);
        self.held.insert(name.to_owned(), key.clone());
        Some((name, key))
    }

    /// Gives the agent a credential that the proxy cannot swap, and opens its provider's hosts.
    pub fn keep(&mut self, name: &str, hosts: &[impl AsRef<str>]) -> Result<()> {
        refuse_if_protected(name)?;
        self.variables.extend(variable(name).map(|value| (name.to_owned(), value)));
        self.network.hosts.extend(hosts.iter().flat_map(|host| host.as_ref().parse::<Host>()));
        Ok(())
    }

    /// Has a secret redacted that the agent gets by another way than a variable.
    pub fn add_secret(&mut self, name: &str, value: &str) {
        self.held.insert(name.to_owned(), value.to_owned());
    }

    /// Opens the host of an HTTP address.
    pub fn open(&mut self, url: &str) {
        self.network.hosts.extend(Host::of_url(url));
    }

    /// Starts a run's proxy. `model` is the one that it serves, as its API names it.
    pub fn proxy(&self, job: &Job, model: Option<(&Provider, &str)>) -> Result<Proxy> {
        let network = job.network.map_or(self.network.clone(), |task| self.network.on_task(task));
        let allowance = job.allowance.clone();
        let limits = Limits { max_turns: self.max_turns, allowance, timeout: job.timeout };
        let gateway = model.map(|(provider, model)| Gateway::new(provider, model, limits));
        Proxy::start(job.sandbox, network, gateway.transpose()?)
    }

    /// Gives a process the job's place and time, all that is granted, and the way to its proxy.
    pub fn apply(&self, process: Process, job: &Job, proxy: &Proxy) -> Process {
        let process = process
            .workdir(job.workdir)
            .timeout(job.timeout)
            .envs(&self.variables)
            .reading(&self.readable)
            .also_inside(&self.collection_root);
        proxy.connect(process)
    }

    pub fn secrets(&self) -> Vec<String> {
        let all = self.variables.iter().chain(&self.held);
        all.flat_map(|(name, value)| secrets_in(name, value)).collect()
    }
}

fn refuse_if_protected(name: &str) -> Result<()> {
    if variable(PROTECT).is_none_or(|value| value == "0") {
        return Ok(());
    }
    Err(Error::new(format!(
        "with `{name}` the skill could read a credential, and {PROTECT} is set"
    ))
    .help("use an agent and an API key that the proxy serves, and list no secret under `env`"))
}

fn is_named_secret(name: &str) -> bool {
    SECRET_NAMES.iter().any(|word| name.to_uppercase().contains(word))
}

/// One of the user's variables, unless it is unset or empty.
pub fn variable(name: &str) -> Option<String> {
    std::env::var(name).ok().map(|value| value.trim().to_owned()).filter(|value| !value.is_empty())
}

/// The text to redact for a variable. A setting such as `production` is also a word in code.
pub fn secrets_in(name: &str, value: &str) -> Vec<String> {
    let named_secret = is_named_secret(name);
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
