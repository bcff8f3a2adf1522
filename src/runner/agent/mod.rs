//! The agents under which a skill is tested: one trait, and a file or folder for each.

mod acp;
mod activation;
mod check;
mod command;
mod conversation;
pub mod doctor;
pub(super) mod ending;
mod endpoint;
mod frontmatter;
mod grants;
pub mod invocation;
pub mod local;
mod openai;
mod plugin;
mod programs;
mod question;
mod scripts;
pub mod sign_in;

pub use check::{check, check_member};
pub use conversation::Replier;
pub use plugin::{HookOutput, PLUGIN_FOLDER};
pub use scripts::with_absolute_scripts;

use std::path::Path;
use std::time::Duration;

use crate::base::files::{self, Tree};
use crate::error::Result;
use crate::format::network::Network;
use crate::format::study::lock::ModelPins;
use crate::format::study::terms::{AgentKind, AgentSpec, Program};
use crate::format::transcript::{Event, Summary};
use crate::runner::proxy::Allowance;
use crate::runner::sandbox::{Sandbox, Scratch};

pub const QUESTION_TIMEOUT: Duration = Duration::from_secs(300);
/// The system prompt of a question, in place of a coding agent's.
const QUESTION_ROLE: &str = "Answer the question in the form that it asks for.";

/// What an agent needs for one run. Nothing here names the arm.
pub struct Job<'a> {
    pub model: &'a str,
    pub prompt: &'a str,
    /// Whether only a reply is wanted, as of a judge. Tools would then cost tokens and distract a
    /// small model, so an agent that can leave them out does.
    pub is_question: bool,
    /// The sampling seed, which is the same for every arm of a block.
    pub seed: u64,
    pub timeout: Duration,
    /// The task's files, with the arm already installed.
    pub workspace: &'a Path,
    /// Where the task wants the workspace to appear, if it says.
    pub workdir: Option<&'a str>,
    /// The skills whose loading counts as `activated`. Empty under `rules` delivery.
    pub tested_skills: &'a [String],
    /// The arm, if it is a plugin and the agent [takes plugins](crate::format::study::terms::AgentKind::takes_plugins).
    pub plugin: Option<&'a Tree>,
    /// Every skill installed in the workspace, so that an agent can check that it sees these alone.
    pub installed_skills: &'a [String],
    pub replier: Option<Replier<'a>>,
    pub sandbox: &'a Sandbox,
    /// What the task lets the agent reach, if there is a task.
    pub network: Option<&'a Network>,
    /// What the run may spend, where there is a budget and a price.
    pub allowance: Option<Allowance>,
}

/// What an agent did. The caller fills in `duration_s` and redacts the text.
#[derive(Default)]
pub struct Session {
    pub events: Vec<Event>,
    pub summary: Summary,
    pub hook_outputs: Vec<HookOutput>,
}

impl Session {
    /// This session with an earlier one's events before its own, and with the cost of both.
    pub fn after(mut self, earlier: Self) -> Self {
        self.summary.add_effort(earlier.summary);
        self.events.splice(0..0, earlier.events);
        self
    }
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

    /// The host of its API, if that is not the default one.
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

pub fn layout(kind: AgentKind) -> Layout {
    let (skills_folder, rules_file) = match kind {
        AgentKind::ClaudeCode => (".claude/skills", "CLAUDE.md"),
        AgentKind::Gemini => (".agents/skills", "GEMINI.md"),
        _ => (".agents/skills", "AGENTS.md"),
    };
    Layout { skills_folder, rules_file }
}

/// Sets up the agent that a study names. A missing program, key or variable fails here, before any run.
pub fn open(spec: &AgentSpec, pins: &ModelPins, collection_root: &Path) -> Result<Box<dyn Agent>> {
    let grants = || grants::Grants::new(spec, collection_root);
    Ok(match &spec.program {
        Program::Local { .. } => local::open(spec, pins, collection_root)?,
        Program::Command { run } => Box::new(command::Command::new(run, grants()?)?),
        Program::Openai { temperature, max_tokens } => {
            Box::new(openai::OpenAi::new(spec, *temperature, *max_tokens, grants()?)?)
        }
        Program::Copilot | Program::Qwen | Program::Acp { .. } => {
            Box::new(acp::Acp::new(spec, grants()?)?)
        }
        Program::ClaudeCode => programs::open::<programs::ClaudeCode>(spec, grants()?)?,
        Program::Codex { .. } => programs::open::<programs::Codex>(spec, grants()?)?,
        Program::Gemini => programs::open::<programs::Gemini>(spec, grants()?)?,
        Program::Opencode => programs::open::<programs::Opencode>(spec, grants()?)?,
    })
}

/// One prompt, outside any task.
pub struct Prompt<'a> {
    pub model: &'a str,
    pub text: &'a str,
    pub seed: u64,
    pub timeout: Duration,
    /// See [`Job::is_question`].
    pub is_question: bool,
}

impl<'a> Prompt<'a> {
    pub fn question(model: &'a str, text: &'a str, seed: u64) -> Self {
        Self { model, text, seed, timeout: QUESTION_TIMEOUT, is_question: true }
    }
}

/// Gives an agent one prompt, in an empty workspace.
pub fn ask(agent: &dyn Agent, prompt: Prompt, sandbox: &Sandbox) -> Result<Session> {
    let Prompt { model, text, seed, timeout, is_question } = prompt;
    let workspace = Scratch::new()?;
    // Agents stop looking upwards for skills at a git root.
    for folder in [".git/objects", ".git/refs"] {
        files::create_folder(&workspace.path().join(folder))?;
    }
    files::write_atomically(&workspace.path().join(".git/HEAD"), "ref: refs/heads/main\n")?;
    agent.run(&Job {
        model,
        prompt: text,
        is_question,
        seed,
        timeout,
        workspace: workspace.path(),
        workdir: None,
        tested_skills: &[],
        plugin: None,
        replier: None,
        installed_skills: &[],
        sandbox,
        network: None,
        allowance: crate::runner::budget::allowance(model),
    })
}
