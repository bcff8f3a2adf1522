//! task.toml: Harbor's keys, with our own under `[metadata]`.

mod container;
mod judged_files;
mod network;

use std::collections::BTreeMap;
use std::time::Duration;

use serde::de::{Error as _, IgnoredAny};
use serde::{Deserialize, Deserializer};

use super::{ContainerSettings, DraftFrom, Resources, Source};
use crate::base::files;
use crate::error::{Error, Result};
use crate::format::network::{Network, NetworkMode};
use crate::format::versions::Version;
use judged_files::JudgedFiles;

pub const CONFIG: &str = "task.toml";

const MAX_BYTES: usize = 1 << 20;
const MAX_SECONDS: f64 = 7.0 * 24.0 * 3600.0;

/// The keys that are read, by table.
const KEYS: [(&str, &[&str]); 4] = [
    ("agent", &["network_mode", "hosts", "allowed_hosts", "timeout_sec"]),
    ("verifier", &["timeout_sec", "env", "network_mode", "network"]),
    ("environment", &["workdir", "build_timeout_sec", "network_mode", "allow_internet"]),
    (
        "metadata",
        &[
            "assertions",
            "judged_files",
            "written_by",
            "drafted_from",
            "replaces",
            "keep_folders",
            "plain_environment",
            "written",
        ],
    ),
];

/// Folders that the sandbox or the grader needs for something else.
const TAKEN_FOLDERS: [&str; 14] = [
    "bin", "dev", "etc", "grader", "lib", "lib64", "logs", "proc", "sbin", "setup", "solution",
    "sys", "tests", "baseline",
];

#[derive(Debug, Default, PartialEq)]
pub(super) struct Config {
    pub agent_timeout: Option<Duration>,
    pub grader_timeout: Option<Duration>,
    pub setup_timeout: Option<Duration>,
    pub workdir: Option<String>,
    pub agent_network: Network,
    pub grader_has_network: bool,
    pub grader_variables: BTreeMap<String, String>,
    pub assertions: Vec<String>,
    pub judged_files: Option<JudgedFiles>,
    pub written_by: Option<String>,
    pub drafted_from: Option<DraftFrom>,
    pub replaces: Option<String>,
    pub is_imported: bool,
    pub is_mined: bool,
    pub kept_folders: Vec<String>,
    /// A Dockerfile in the environment is a file like any other.
    pub plain_environment: bool,
    pub written: Option<jiff::Timestamp>,
    pub source: Option<Source>,
    /// Present if the task runs in a container.
    pub container: Option<ContainerSettings>,
    pub resources: Resources,
    pub unhonoured: Option<&'static str>,
    pub image: Option<String>,
    pub has_steps: bool,
    pub unmet_need: Option<&'static str>,
    pub unheeded: Vec<String>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct File {
    agent: Agent,
    verifier: Verifier,
    environment: Environment,
    metadata: Metadata,
    steps: Vec<IgnoredAny>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Agent {
    timeout_sec: Option<Seconds>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Verifier {
    timeout_sec: Option<Seconds>,
    env: BTreeMap<String, toml::Spanned<String>>,
    network_mode: Option<NetworkMode>,
    network: Option<bool>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Environment {
    build_timeout_sec: Option<Seconds>,
    workdir: Option<Workdir>,
    network_mode: Option<NetworkMode>,
    allow_internet: Option<bool>,
    docker_image: Option<String>,
    env: BTreeMap<String, IgnoredAny>,
    gpus: Option<u32>,
    mcp_servers: Vec<IgnoredAny>,
    skills_dir: Option<String>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Metadata {
    assertions: Vec<String>,
    judged_files: Option<JudgedFiles>,
    written_by: Option<String>,
    drafted_from: Option<DraftFrom>,
    replaces: Option<String>,
    imported_from: Option<String>,
    mined_from: Option<IgnoredAny>,
    keep_folders: Vec<String>,
    plain_environment: bool,
}

struct Seconds(Duration);

impl<'de> Deserialize<'de> for Seconds {
    fn deserialize<D: Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
        match f64::deserialize(from) {
            Ok(seconds) if seconds > 0.0 && seconds <= MAX_SECONDS => {
                Ok(Self(Duration::from_secs_f64(seconds)))
            }
            _ => Err(D::Error::custom(
                "this is not a time limit; write a number of seconds above 0 and up to a week, such as 300",
            )),
        }
    }
}

struct Workdir(String);

impl<'de> Deserialize<'de> for Workdir {
    fn deserialize<D: Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
        let path = String::deserialize(from)?;
        let below_root =
            path.trim_end_matches('/').strip_prefix('/').filter(|rest| files::stays_inside(rest));
        let is_free = |rest: &&str| {
            !["usr", "tmp"].contains(rest)
                && !TAKEN_FOLDERS.contains(&rest.split('/').next().unwrap_or(rest))
        };
        match below_root.filter(is_free) {
            Some(rest) => Ok(Self(format!("/{rest}"))),
            None => Err(D::Error::custom(format!(
                "`{path}` cannot be the workdir; write an absolute path of its own, such as \"/app\""
            ))),
        }
    }
}

/// A variable's value. Harbor's `${NAME:-default}` is always its default, and `${NAME}` has no value,
/// since the user's variables are not passed on.
fn expand(value: &str) -> Option<String> {
    match value.strip_prefix("${").and_then(|rest| rest.strip_suffix('}')) {
        None => Some(value.to_owned()),
        Some(template) => template.split_once(":-").map(|(_, default)| default.to_owned()),
    }
}

/// A day, or a moment with its offset, as a TOML date or as text.
fn moment(value: &toml::Value) -> Option<jiff::Timestamp> {
    let text =
        value.as_str().map(str::to_owned).or(value.as_datetime().map(ToString::to_string))?;
    text.parse().or_else(|_| format!("{text}T00:00:00Z").parse()).ok()
}

impl Config {
    pub fn parse(bytes: &[u8], version: Version, has_dockerfile: bool) -> Result<Self> {
        if bytes.len() > MAX_BYTES {
            return Err(Error::new("is larger than the limit of 1 MiB").help("shorten it"));
        }
        let text = files::decode(bytes)?;
        let File { agent, verifier, environment, metadata, steps } =
            toml::from_str(&text).map_err(|cause| explain(&cause, &text))?;
        let network = verifier.network_mode.or(environment.network_mode);
        let allowed = verifier.network.or(network.map(|mode| mode == NetworkMode::Public));
        let file: toml::Table = text.parse().unwrap_or_default();
        let has_container = version.tasks_have_sources
            && (environment.docker_image.is_some()
                || has_dockerfile && !metadata.plain_environment);
        let source = file.get("source").and_then(Source::of);
        let written = file.get("metadata").and_then(|metadata| metadata.get("written")).map(moment);
        let ignored = [
            (
                environment.docker_image.is_some() && !has_container,
                "`docker_image` is not used: the task runs on this machine's programs",
            ),
            (
                !environment.env.is_empty() && !has_container,
                "`environment.env` is not passed on: a grader's variables go in `verifier.env`",
            ),
            (
                network == Some(NetworkMode::Allowlist),
                "hosts cannot be allowed one by one, so the grader has no network",
            ),
            (
                written == Some(None),
                "`metadata.written` is not read: write a date such as 2024-05-01",
            ),
        ];
        let needs = [
            (!environment.mcp_servers.is_empty(), "MCP servers"),
            (environment.gpus.is_some_and(|gpus| gpus > 0), "a GPU"),
            (environment.skills_dir.is_some(), "skills from an image (`skills_dir`)"),
        ];
        let mut unheeded: Vec<String> = ignored
            .into_iter()
            .filter(|(is_set, _)| *is_set)
            .map(|(_, note)| note.to_owned())
            .collect();
        let agent_network = network::of_agent(&file, &mut unheeded);
        let agents_mode = agent_network.network_mode.filter(|_| version.follows_harbor);
        let is_open = agents_mode
            .or(environment.network_mode)
            .map(|mode| mode == NetworkMode::Public)
            .or(environment.allow_internet);
        let container = has_container
            .then(|| container::settings(&file, version, is_open == Some(false), &mut unheeded));
        let resources = container::resources(&file, version, has_container, &mut unheeded);
        let unhonoured = container::unhonoured(&file).filter(|_| version.follows_harbor);
        let grader_variables =
            grader_variables(verifier.env, &text, has_container.then_some(&mut unheeded))?;
        unheeded.extend(near_misses(file));
        let stated = metadata.assertions.iter().map(|assertion| assertion.trim().to_owned());
        Ok(Self {
            agent_timeout: agent.timeout_sec.map(|limit| limit.0),
            grader_timeout: verifier.timeout_sec.map(|limit| limit.0),
            setup_timeout: environment.build_timeout_sec.map(|limit| limit.0),
            workdir: environment.workdir.map(|path| path.0),
            agent_network,
            // Harbor's containers have the network unless they say otherwise.
            grader_has_network: allowed.or(environment.allow_internet).unwrap_or(has_container),
            grader_variables,
            assertions: stated.filter(|assertion| !assertion.is_empty()).collect(),
            judged_files: metadata.judged_files,
            is_mined: metadata.mined_from.is_some(),
            written_by: metadata.written_by,
            drafted_from: metadata.drafted_from,
            replaces: metadata.replaces,
            is_imported: metadata.imported_from.is_some(),
            kept_folders: metadata
                .keep_folders
                .iter()
                .map(|folder| folder.trim_start_matches("./").trim_end_matches('/').to_owned())
                .collect(),
            plain_environment: metadata.plain_environment,
            written: written.flatten(),
            source: source.filter(|_| version.tasks_have_sources),
            container,
            resources,
            unhonoured,
            image: environment.docker_image,
            has_steps: !steps.is_empty(),
            unmet_need: needs.into_iter().find(|(is_set, _)| *is_set).map(|(_, need)| need),
            unheeded,
        })
    }
}

/// The values of `verifier.env`. One that has none is an error, or else a line in `notes`.
fn grader_variables(
    given: BTreeMap<String, toml::Spanned<String>>,
    text: &str,
    mut notes: Option<&mut Vec<String>>,
) -> Result<BTreeMap<String, String>> {
    let mut variables = BTreeMap::new();
    for (name, value) in given {
        match (expand(value.get_ref()), &mut notes) {
            (Some(value), _) => drop(variables.insert(name, value)),
            (None, Some(notes)) => notes.push(container::unset("verifier", &name)),
            (None, None) => {
                let fault = format!(
                    "a grader gets none of your variables, so `{}` has no value",
                    value.get_ref()
                );
                return Err(Error::new(fault)
                    .line(line_at(text, value.span().start))
                    .help("write the value itself, or let a `judge` grade the task"));
            }
        }
    }
    Ok(variables)
}

fn line_at(text: &str, byte: usize) -> Option<usize> {
    Some(text.get(..byte)?.matches('\n').count() + 1)
}

fn explain(cause: &toml::de::Error, text: &str) -> Error {
    let (fault, fix) = cause.message().split_once("; ").unwrap_or((
        cause.message(),
        "write `key = value` lines under headings such as [verifier], with text in double quotes",
    ));
    Error::new(fault.trim()).line(cause.span().and_then(|span| line_at(text, span.start))).help(fix)
}

/// Notes on keys that look misspelt. Other unknown keys pass, since Harbor has many that we ignore.
fn near_misses(file: toml::Table) -> Vec<String> {
    let mut given: Vec<(String, String)> = Vec::new();
    for (name, value) in file {
        match value {
            toml::Value::Table(table) => {
                given.extend(table.into_iter().map(|(key, _)| (name.clone(), key)))
            }
            _ => given.push((String::new(), name)),
        }
    }
    let known = || KEYS.iter().flat_map(|(table, keys)| keys.iter().map(move |key| (*table, *key)));
    let likeness = |a: &str, b: &str| strsim::jaro_winkler(&a.to_lowercase(), b);
    let slip = |(table, key): &(String, String)| {
        if key == "env" || known().any(|known| known == (table, key)) {
            return None;
        }
        let close = known().filter(|known| {
            likeness(key, known.1) > 0.92 && (table.is_empty() || likeness(table, known.0) > 0.85)
        });
        let meant = close.max_by(|a, b| likeness(key, a.1).total_cmp(&likeness(key, b.1)))?;
        let written = format!("{table}.{key}");
        Some(format!(
            "`{}` is not read: did you mean `{}` under [{}]?",
            written.trim_start_matches('.'),
            meant.1,
            meant.0
        ))
    };
    given.iter().filter_map(slip).collect()
}

#[cfg(test)]
mod tests;
