//! The real coding agents. Each is a [`Driver`]: how to start the program, and how to read it.

mod claude_code;
mod codex;
mod gemini;
mod installed;
mod opencode;
mod reading;
#[cfg(test)]
mod tests;

pub use claude_code::ClaudeCode;
pub use codex::Codex;
pub use gemini::Gemini;
pub use installed::{Installed, Package};
pub use opencode::Opencode;

use std::path::{Path, PathBuf};

use serde_json::Value;

use super::endpoint::Endpoint;
use super::grants::Grants;
use super::{Agent, Job, Session};
use crate::base::files;
use crate::error::{Error, IoContext, Result};
use crate::execution::sandbox::{Process, Scratch};
use crate::format::study::terms::AgentSpec;
use crate::format::transcript::Ending;
use reading::{Output, Reading};

const MAX_STREAM_BYTES: usize = 64 << 20;

pub trait Driver: Send + Sync + Sized + 'static {
    const PACKAGE: Package;

    /// Adds the user's key to `grants`, or says which to set.
    fn new(spec: &AgentSpec, grants: &mut Grants) -> Result<Self>;

    fn endpoint(&self) -> Option<&Endpoint>;

    /// Adds the program's arguments and variables, and writes its settings into `home`.
    fn prepare(&self, process: Process, job: &Job, home: &Home) -> Result<Process>;

    /// Sees each line as it comes, and may end the run.
    fn watcher(&self, _job: &Job, _home: &Home) -> impl FnMut(&Value) -> Option<Stop> {
        |_| None
    }

    fn read(output: &Output) -> Reading;
}

/// Why a watcher ends a run.
pub enum Stop {
    Ends(Ending),
    /// The driver has corrected its settings, so the program starts again. The ending is for a repeat.
    StartsOver(Ending),
}

/// A home folder that lasts for one run.
pub struct Home {
    folder: Scratch,
    /// Its path as the program sees it.
    inside: PathBuf,
}

impl Home {
    fn write(&self, name: &str, content: &str) -> Result<()> {
        let path = self.folder.path().join(name);
        files::create_folder(path.parent().unwrap_or(&path))?;
        std::fs::write(&path, content).cannot("write", &path)
    }

    fn path(&self) -> &Path {
        self.folder.path()
    }
}

struct Driven<D> {
    driver: D,
    program: Installed,
    grants: Grants,
}

pub fn open<D: Driver>(spec: &AgentSpec, mut grants: Grants) -> Result<Box<dyn Agent>> {
    let program = Installed::find(D::PACKAGE)?;
    let driver = D::new(spec, &mut grants)?;
    program.version()?;
    grants.readable.push(program.path.clone());
    Ok(Box::new(Driven { driver, program, grants }))
}

impl<D: Driver> Driven<D> {
    fn start(&self, job: &Job) -> Result<(Session, Option<Stop>)> {
        let folder = Scratch::new()?;
        let home = Home { inside: job.sandbox.home_inside(folder.path()), folder };
        let process = (self.grants.apply(Process::new(&self.program.path, job.workspace), job))
            .home(home.path(), job.sandbox)
            .stdin(job.prompt)
            .output_cap(MAX_STREAM_BYTES);
        let process = self.driver.prepare(process, job, &home)?;
        let (mut watch, mut stop) = (self.driver.watcher(job, &home), None);
        let finished = process.run_while(job.sandbox, &mut |line| {
            stop = serde_json::from_slice(line).ok().and_then(|line| watch(&line));
            stop.is_none()
        })?;
        let output = Output::new(&finished, job.skill_name, home.path());
        Ok((D::read(&output).into_session(output), stop))
    }
}

impl<D: Driver> Agent for Driven<D> {
    fn run(&self, job: &Job) -> Result<Session> {
        let (mut session, mut stop) = self.start(job)?;
        if let Some(Stop::StartsOver(_)) = stop {
            (session, stop) = self.start(job)?;
        }
        if let Some(Stop::Ends(ending) | Stop::StartsOver(ending)) = stop {
            session.summary.ending = ending;
        }
        Ok(session)
    }

    fn version(&self) -> Option<String> {
        self.program.version().ok()
    }

    fn secrets(&self) -> Vec<String> {
        let in_address = self.driver.endpoint().and_then(Endpoint::secret);
        self.grants.secrets().into_iter().chain(in_address).collect()
    }

    fn endpoint(&self) -> Option<String> {
        self.driver.endpoint().map(|endpoint| endpoint.host.clone())
    }
}

fn no_key(package: Package) -> Error {
    Error::new(format!("`{}` has no key, and a run's empty home holds no sign-in", package.program))
        .help(package.sign_in)
}
