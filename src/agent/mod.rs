//! The agents under which a skill is tested: one trait, and a file or folder for each.

mod command;
pub mod local;

use std::path::Path;
use std::time::Duration;

use crate::error::Result;
use crate::sandbox::Sandbox;
use crate::transcript::{Event, Summary};

/// One run's worth of work. Nothing here names the arm.
pub struct Job<'a> {
    pub model: &'a str,
    pub prompt: &'a str,
    /// Equal across a block.
    pub seed: u64,
    pub timeout: Duration,
    /// The task's files, with the arm already installed.
    pub workspace: &'a Path,
    /// Where the task wants the workspace to appear, if it says.
    pub workdir: Option<&'a str>,
    /// The skill whose loading counts as `activated`. `None` under `rules` delivery.
    pub skill_name: Option<&'a str>,
    /// Every skill installed in the workspace, so that an agent can check that it sees these alone.
    pub installed_skills: &'a [String],
    pub sandbox: &'a Sandbox,
}

/// What an agent did. The caller measures `duration_s`, and redacts.
pub struct Session {
    pub events: Vec<Event>,
    pub summary: Summary,
}

pub trait Agent: Send + Sync {
    /// Runs until the agent's last process has ended. An outage is a void ending, and an error is a
    /// fault of this machine, such as a full disk.
    fn run(&self, job: &Job) -> Result<Session>;

    /// The version of the program as it is now.
    fn version(&self) -> Option<String>;

    /// The exact keys and tokens that it was given, to be redacted.
    fn secrets(&self) -> Vec<String> {
        Vec::new()
    }

    /// The host of an endpoint other than its own.
    fn endpoint(&self) -> Option<String> {
        None
    }

    /// How many runs it takes at once when the user does not say.
    fn default_jobs(&self) -> usize {
        1
    }
}

/// Where an agent looks for an arm, relative to the workspace.
#[derive(Clone, Copy, Debug)]
pub struct Layout {
    pub skills_folder: &'static str,
    pub rules_file: &'static str,
}
