//! Running one of a task's scripts in a workspace: setup.sh, test.sh or solve.sh.

use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::time::Duration;

use super::{Scratch, disk};
use crate::base::files::Tree;
use crate::base::interrupt;
use crate::error::Result;
use crate::format::task::{Task, script};
use crate::runner::redact::tokens_in;
use crate::runner::sandbox::{Process, Sandbox, Termination};

const OUTPUT_KEPT: usize = 1 << 20;
const LAST_LINES: usize = 8;
const LAST_LINE_CHARS: usize = 200;

/// The variables that name the user's proxy and package mirrors.
const ROUTES: [&str; 11] = [
    "HTTP_PROXY",
    "HTTPS_PROXY",
    "NO_PROXY",
    "http_proxy",
    "https_proxy",
    "no_proxy",
    "PIP_INDEX_URL",
    "UV_DEFAULT_INDEX",
    "NPM_CONFIG_REGISTRY",
    "npm_config_registry",
    "GOPROXY",
];

#[must_use]
pub struct Script<'a> {
    sandbox: &'a Sandbox,
    process: Process,
    own_folder: PathBuf,
    _scratch: Scratch,
}

pub struct Ended {
    exit: Termination,
    time_limit: Duration,
    pub stdout: String,
    pub stderr: String,
}

impl<'a> Script<'a> {
    /// Prepares to run `main`, one of `files`. They get a fresh folder that appears as `/<folder>`.
    pub fn new(
        task: &Task,
        sandbox: &'a Sandbox,
        (folder, files, main): (&str, &Tree, &str),
        workspace: &Path,
    ) -> Result<Self> {
        let (scratch, files) = (Scratch::new()?, script::runnable(files));
        let (host, wanted) = (scratch.path().join(folder), Path::new("/").join(folder));
        disk::write_new(&files, &host)?;
        let own_folder = sandbox.inside(&host, &wanted);
        let (program, args) = script::interpreter(
            files.get(main).map_or(&[], |main| &main.bytes),
            sandbox.image().is_some(),
        );
        let process = Process::new(program, workspace).args(args).args([own_folder.join(main)]);
        let process = process
            .workdir(task.workdir.as_deref())
            .writable(&host, wanted)
            .output_kept(OUTPUT_KEPT);
        Ok(Self { sandbox, process, own_folder, _scratch: scratch })
    }

    /// The path at which the script finds its own files.
    pub fn own_folder(&self) -> &Path {
        &self.own_folder
    }

    pub fn variables(
        self,
        variables: impl IntoIterator<Item = (impl AsRef<OsStr>, impl AsRef<OsStr>)>,
    ) -> Self {
        self.with(|process| process.envs(variables))
    }

    /// Gives it the network, by way of the user's proxy and package mirrors.
    pub fn online(self) -> Self {
        self.variables(routes()).with(|process| process.network(true))
    }

    pub fn with(mut self, change: impl FnOnce(Process) -> Process) -> Self {
        self.process = change(self.process);
        self
    }

    pub fn run(self, time_limit: Duration) -> Result<Ended> {
        let finished = self.process.timeout(time_limit).run(self.sandbox)?;
        if finished.exit == Termination::Interrupted {
            return Err(interrupt::error());
        }
        let text = |bytes: &[u8]| String::from_utf8_lossy(bytes).into_owned();
        Ok(Ended {
            exit: finished.exit,
            time_limit,
            stdout: text(&finished.stdout),
            stderr: text(&finished.stderr),
        })
    }
}

/// The user's proxy and package mirrors.
pub fn routes() -> Vec<(&'static str, String)> {
    let given = ROUTES.into_iter().filter_map(|name| Some((name, std::env::var(name).ok()?)));
    // An address with a password or a token is not passed on, since a stranger may have written the task.
    let is_open = |address: &str| !address.contains('@') && tokens_in(address).next().is_none();
    given.filter(|(_, address)| is_open(address)).collect()
}

impl Ended {
    /// The exit code, or `None` if the script had to be stopped.
    pub fn code(&self) -> Option<i32> {
        match self.exit {
            Termination::Code(code) => Some(code),
            _ => None,
        }
    }

    pub fn succeeded(&self) -> bool {
        self.exit.success()
    }

    /// Completes a sentence that starts with the script's name.
    pub fn how(&self) -> String {
        match self.exit {
            Termination::TimedOut => {
                format!("ran past its limit of {} s", self.time_limit.as_secs_f64())
            }
            Termination::Code(127) => "exited with 127, as when a program is missing".into(),
            other => other.to_string(),
        }
    }

    pub fn output(&self) -> String {
        let gap = if self.stdout.is_empty() || self.stdout.ends_with('\n') { "" } else { "\n" };
        format!("{}{gap}{}", self.stdout, self.stderr)
    }
}

/// The end of a script's output, to follow a sentence about its failure.
pub fn last_words(output: &str) -> String {
    let lines: Vec<&str> = output.lines().filter(|line| !line.trim().is_empty()).collect();
    let last = lines[lines.len().saturating_sub(LAST_LINES)..].iter();
    last.map(|line| format!("\n  | {}", line.chars().take(LAST_LINE_CHARS).collect::<String>()))
        .collect()
}
