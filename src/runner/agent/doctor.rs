//! What works on this machine, and the fix for what does not. No model is called.

use std::path::Path;
use std::process::Command;

use serde::Serialize;

use super::endpoint::Endpoint;
use super::grants::variable;
use super::openai;
use super::programs::{Installed, Package};
use super::sign_in;
use crate::base::git::Repo;
use crate::error::{Error, Result};
use crate::format::log::SandboxKind;
use crate::format::study::terms::AgentKind;
use crate::runner::sandbox::Sandbox;

#[derive(Serialize)]
pub struct Checkup {
    /// The first that is usable is the one that a study gets.
    pub sandboxes: Vec<Capability>,
    pub git: Vec<Capability>,
    pub agents: Vec<Capability>,
}

#[derive(Serialize)]
pub struct Capability {
    pub name: &'static str,
    pub usable: bool,
    pub detail: String,
    pub fix: Option<String>,
    /// An agent program's npm package, at the tested version. The workflows install it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub package: Option<String>,
}

impl Capability {
    fn new(name: &'static str, found: Result<String>) -> Self {
        let usable = found.is_ok();
        let (detail, fix) = match found {
            Ok(detail) => (detail, None),
            Err(fault) => (fault.to_string(), fault.help),
        };
        Self { name, usable, detail, fix, package: None }
    }
}

impl Checkup {
    pub fn of_this_machine(collection_root: Option<&Path>) -> Result<Self> {
        let sandboxes = Sandbox::candidates()?.into_iter();
        let mut git = vec![Capability::new("program", git_version())];
        git.extend(collection_root.map(|root| Capability::new("collection", repository(root))));
        let programs = sign_in::programs().map(|(kind, package)| Capability {
            package: Some(format!("{}@{}", package.npm_name, package.tested)),
            ..Capability::new(kind.as_str(), program(kind, package))
        });
        let others = [
            (AgentKind::Acp, Ok("runs any agent that speaks ACP".into())),
            (AgentKind::Openai, server()),
            (AgentKind::Local, local()),
            (AgentKind::Command, Ok("runs any shell line".into())),
        ];
        Ok(Self {
            sandboxes: sandboxes
                .map(|kind| Capability::new(kind.as_str(), sandbox(kind)))
                .collect(),
            git,
            agents: (programs.into_iter())
                .chain(others.map(|(kind, found)| Capability::new(kind.as_str(), found)))
                .collect(),
        })
    }

    /// Whether a sandbox and git work. Agents may be missing, since a study needs only one.
    pub fn can_run_studies(&self) -> bool {
        self.sandboxes.iter().any(|found| found.usable) && self.git.iter().all(|found| found.usable)
    }
}

fn sandbox(kind: SandboxKind) -> Result<String> {
    let gaps = Sandbox::of_kind(kind, &[])?.gaps();
    let mut lacks: Vec<&str> = gaps.iter().map(|gap| gap.words()).collect();
    lacks.extend((kind != SandboxKind::Bubblewrap).then_some("run Harbor's graders"));
    let starts =
        if kind == SandboxKind::SandboxExec { "starts, and is untested" } else { "starts" };
    Ok(match lacks.is_empty() {
        true => starts.to_owned(),
        false => format!("{starts}; cannot {}", lacks.join(", nor ")),
    })
}

fn git_version() -> Result<String> {
    let output = Command::new("git").arg("--version").output().ok();
    let output = output.filter(|output| output.status.success());
    let output = output.ok_or_else(|| Error::new("`git` is not on PATH").help("install git"))?;
    Ok(String::from_utf8_lossy(&output.stdout).trim().to_owned())
}

fn repository(root: &Path) -> Result<String> {
    Repo::open(root)?.head()?;
    Ok("its repository can be read".into())
}

fn program(kind: AgentKind, package: Package) -> Result<String> {
    let mut version = Installed::find(package)?.version()?;
    if version != package.tested {
        version += &format!(" (tested: {})", package.tested);
    }
    match sign_in::available(kind).first() {
        Some(key) => Ok(format!("{version}, with {key}")),
        None => Err(Error::new(format!("{version}, with no key")).help(package.sign_in)),
    }
}

fn server() -> Result<String> {
    match (variable(openai::URL), variable(openai::KEY)) {
        (Some(url), _) => Ok(format!("set to {}", Endpoint::parse(&url, openai::URL)?.host)),
        (None, Some(_)) => Ok(format!("set to OpenAI, with {}", openai::KEY)),
        (None, None) => Err(openai::no_server()),
    }
}

fn local() -> Result<String> {
    if cfg!(feature = "local") {
        return Ok("built in; downloads its model on first use".into());
    }
    Err(Error::new("left out of this build").help("install without `--no-default-features`"))
}
