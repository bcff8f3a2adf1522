//! The real coding agents. Each is a [`Driver`]: how to start the program, and how to read it.

mod chatgpt;
mod claude_code;
mod clouds;
mod codex;
mod gemini;
mod installed;
mod mcp;
mod opencode;
pub mod reading;
#[cfg(test)]
mod tests;

pub use chatgpt::ChatGpt;
pub use claude_code::ClaudeCode;
pub use codex::Codex;
pub use gemini::Gemini;
pub use installed::{Installed, Package};
pub use opencode::Opencode;

use std::path::{Path, PathBuf};

use serde_json::Value;

use super::activation::Activation;
use super::conversation::{Conversation, Turn};
use super::endpoint::Endpoint;
use super::grants::Grants;
use super::{Agent, Job, Session, ending};
use crate::base::files;
use crate::error::{Error, IoContext, Result};
use crate::format::study::terms::AgentSpec;
use crate::format::transcript::{Ending, Outage};
use crate::runner::proxy::{Provider, Proxy};
use crate::runner::sandbox::{Process, Scratch};
use mcp::{Server, Servers};
use reading::{Output, Reading};

const MAX_STREAM_BYTES: usize = 64 << 20;

pub trait Driver: Send + Sync + Sized + 'static {
    const PACKAGE: Package;
    /// The key under which its stream names the conversation.
    const SESSION_KEY: &str;
    /// What it prints when an MCP server does not start, if it goes on without that server.
    const MCP_FAULT: Option<&str> = None;

    /// Takes the user's key through `grants`, or says which to set.
    fn new(spec: &AgentSpec, grants: &mut Grants) -> Result<Self>;

    fn endpoint(&self) -> Option<&Endpoint>;

    /// The API that the proxy serves a model from, with its name there. `None` if the program keeps
    /// its own credential, and so gives its own account of tokens and outages.
    fn provider<'a>(&'a self, model: &'a str) -> Option<(&'a Provider, &'a str)>;

    /// Writes its settings and the plugin into the home. This comes before the first turn only,
    /// since the agent may leave links there.
    fn install(&self, _run: &Run) -> Result<()> {
        Ok(())
    }

    /// Adds the program's arguments and variables. `resumed` names the conversation to go on with.
    fn prepare(&self, process: Process, run: &Run, turn: &Turn, resumed: Option<&str>) -> Process;

    /// Sees each line of a turn as it comes, and may end the run.
    fn watcher(&self, run: &Run, turn: &Turn) -> impl FnMut(&Value) -> Option<Stop>;

    /// The arguments that make it print, as JSON lines, what this turn's stream left out.
    fn query(&self, _output: &Output) -> Option<[&'static str; 3]> {
        None
    }

    /// Adds one turn to what has been read of the earlier ones.
    fn read(reading: &mut Reading, output: &Output);
}

/// Why a watcher ends a run.
pub enum Stop {
    Ends(Ending),
    /// The driver has corrected its settings, so the program starts again. The ending is for a repeat.
    StartsOver(Ending),
}

/// What stays the same over the turns of one run.
pub struct Run<'a> {
    job: &'a Job<'a>,
    spec: &'a AgentSpec,
    servers: Vec<(&'a str, Server)>,
    home: Scratch,
    proxy: Proxy,
}

impl Run<'_> {
    fn write_in_home(&self, name: &str, content: &str) -> Result<()> {
        let path = self.home.path().join(name);
        files::create_folder(path.parent().unwrap_or(&path))?;
        std::fs::write(&path, content).cannot("write", &path)
    }

    fn home(&self) -> &Path {
        self.home.path()
    }

    /// The home as the program sees it.
    fn home_inside(&self) -> PathBuf {
        self.job.sandbox.home_inside(self.home())
    }
}

struct Driven<D> {
    driver: D,
    program: Installed,
    spec: AgentSpec,
    grants: Grants,
    servers: Servers,
}

pub fn open<D: Driver>(spec: &AgentSpec, mut grants: Grants) -> Result<Box<dyn Agent>> {
    let program = Installed::find(D::PACKAGE)?;
    let driver = D::new(spec, &mut grants)?;
    if let Some(endpoint) = driver.endpoint()
        && spec.models.iter().any(|model| driver.provider(model).is_none())
    {
        grants.open(&endpoint.url);
    }
    program.version()?;
    grants.readable.push(program.path.clone());
    let servers = Servers::new(spec, &mut grants)?;
    Ok(Box::new(Driven { driver, program, spec: spec.clone(), grants, servers }))
}

impl<D: Driver> Driven<D> {
    /// Makes a whole run, and tells whether a watcher asked to start over.
    fn converse(&self, job: &Job) -> Result<(Session, bool)> {
        let servers = self.servers.for_job(job);
        let proxy = self.grants.proxy(job, self.driver.provider(job.model))?;
        let run = Run { job, spec: &self.spec, servers, home: Scratch::new()?, proxy };
        self.driver.install(&run)?;
        let mut conversation = Conversation::new(job, self.spec.max_turns);
        let (mut reading, mut session_id) = (Reading::default(), None);
        while let Some(turn) = conversation.next(&mut reading.session)? {
            let (output, stop) = self.take_turn(&run, &turn, session_id.as_deref())?;
            let named = output.lines.iter().find_map(|line| line[D::SESSION_KEY].as_str());
            session_id = session_id.or(Some(named.unwrap_or_default().to_owned()));
            let stop = stop.or_else(|| missing_server::<D>(&run, &output).map(Stop::Ends));
            D::read(&mut reading, &output);
            // The proxy knows whether an outage is still on, which a program's log may leave open.
            reading.retrying.take_if(|_| run.proxy.gateway().is_some());
            reading.end_turn(output);
            run.proxy.settle(&mut reading.session.summary);
            let starts_over = turn.number == 1 && matches!(stop, Some(Stop::StartsOver(_)));
            if let Some(Stop::Ends(ending) | Stop::StartsOver(ending)) = stop {
                reading.session.summary.ending = ending;
                return Ok((reading.session, starts_over));
            }
        }
        Ok((reading.session, false))
    }

    fn take_turn<'a>(
        &self,
        run: &'a Run,
        turn: &Turn,
        resumed: Option<&str>,
    ) -> Result<(Output<'a>, Option<Stop>)> {
        let process = self.process(run).timeout(turn.timeout).stdin(turn.prompt);
        let process = self.driver.prepare(process, run, turn, resumed);
        let (mut watch, mut stop) = (self.driver.watcher(run, turn), None);
        let finished = process.run_while(run.job.sandbox, &mut |line| {
            stop = serde_json::from_slice(line).ok().and_then(|line| watch(&line));
            stop.is_none() && !run.proxy.has_stopped()
        })?;
        let mut output = Output::new(&finished, run.home());
        if let Some(args) = self.driver.query(&output) {
            let query = self.process(run).network(false).timeout(super::QUESTION_TIMEOUT);
            let answer = query.args(args).run(run.job.sandbox)?;
            output.queried = answer.exit.success().then(|| reading::json_lines(&answer.stdout));
        }
        Ok((output, stop))
    }

    fn process(&self, run: &Run) -> Process {
        let job = run.job;
        let process = Process::new(&self.program.path, job.workspace);
        let process = self.grants.apply(process, job, &run.proxy);
        self.servers.show(process, job).home(run.home(), job.sandbox).output_cap(MAX_STREAM_BYTES)
    }
}

fn missing_server<D: Driver>(run: &Run, output: &Output) -> Option<Ending> {
    let fault = D::MCP_FAULT.filter(|_| !run.servers.is_empty())?;
    let line = output.log.lines().find(|line| line.contains(fault))?;
    Some(ending::void(Outage::Setup, &format!("an MCP server did not start: {line}")))
}

impl<D: Driver> Agent for Driven<D> {
    fn run(&self, job: &Job) -> Result<Session> {
        let activation = Activation::before_run(job, self.spec.kind());
        let (mut session, starts_over) = self.converse(job)?;
        if starts_over {
            (session, _) = self.converse(job)?;
        }
        session.summary.activated = activation.seen_in(&session);
        Ok(session)
    }

    fn version(&self) -> Option<String> {
        let program = self.program.version().ok()?;
        Some(match self.servers.digest() {
            Some(digest) => format!("{program}, MCP scripts {digest}"),
            None => program,
        })
    }

    fn secrets(&self) -> Vec<String> {
        let in_address = self.driver.endpoint().and_then(Endpoint::secret);
        self.grants.secrets().into_iter().chain(in_address).collect()
    }

    fn endpoint(&self) -> Option<String> {
        self.driver.endpoint().map(|endpoint| endpoint.host.clone())
    }
}

pub fn no_key(package: Package) -> Error {
    Error::new(format!("`{}` has no key or token that a run can use", package.program))
        .help(package.sign_in)
}
