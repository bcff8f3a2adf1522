//! The MCP servers that a study gives to every arm.

use crate::error::Result;
use crate::format::study::terms::AgentSpec;
use crate::runner::agent::Job;
use crate::runner::agent::grants::Grants;
use crate::runner::agent::scripts::{self, ScriptLine};
use crate::runner::sandbox::Process;

/// How a program reaches one server.
pub enum Server {
    Url(String),
    /// The arguments of [`Server::SHELL`], which the program starts inside the sandbox.
    Command([String; 2]),
}

impl Server {
    pub const SHELL: &str = "/bin/sh";
}

pub struct Servers {
    urls: Vec<(String, String)>,
    lines: Vec<(String, ScriptLine)>,
}

impl Servers {
    pub fn new(spec: &AgentSpec, grants: &mut Grants) -> Result<Self> {
        let is_url = |text: &str| text.starts_with("http://") || text.starts_with("https://");
        let (urls, lines): (Vec<_>, Vec<_>) =
            spec.mcp.clone().into_iter().partition(|(_, text)| is_url(text));
        urls.iter().for_each(|(_, url)| grants.open(url));
        let lines =
            lines.into_iter().map(|(name, line)| Ok((name, ScriptLine::new(&line, grants)?)));
        Ok(Self { urls, lines: lines.collect::<Result<_>>()? })
    }

    pub fn for_job(&self, job: &Job) -> Vec<(&str, Server)> {
        let urls = self.urls.iter().map(|(name, url)| (name.as_str(), Server::Url(url.clone())));
        let commands = (self.lines.iter())
            .map(|(name, line)| (name.as_str(), Server::Command(["-c".into(), line.text(job)])));
        urls.chain(commands).collect()
    }

    /// Lets a process read the servers' scripts.
    pub fn show(&self, process: Process, job: &Job) -> Process {
        self.lines.iter().fold(process, |process, (_, line)| line.show(process, job))
    }

    pub fn digest(&self) -> Option<String> {
        scripts::digest(self.lines.iter().map(|(_, line)| line))
    }
}
