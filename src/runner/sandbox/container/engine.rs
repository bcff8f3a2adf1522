//! Podman or Docker, driven through their command line.

use std::ffi::OsStr;
use std::os::unix::process::CommandExt;
use std::path::PathBuf;
use std::process::{Command, Stdio};
use std::sync::LazyLock;

use crate::base::{interrupt, text};
use crate::error::{Error, IoContext, Result};
use crate::format::log::SandboxKind;

/// The variable that names the engine's program, in place of the first that answers.
const CHOICE: &str = "SUGARPILL_ENGINE";

#[derive(Clone, Debug)]
pub struct Engine {
    pub program: PathBuf,
    pub kind: SandboxKind,
}

impl Engine {
    /// The first engine that answers. It is looked for once.
    pub fn find() -> Result<&'static Self> {
        static FOUND: LazyLock<Result<Engine>> = LazyLock::new(|| {
            let choice = std::env::var(CHOICE).ok().filter(|choice| !choice.is_empty());
            let mut faults = Vec::new();
            for name in choice.as_deref().map_or(vec!["podman", "docker"], |name| vec![name]) {
                match Engine::start(name) {
                    Ok(engine) => return Ok(engine),
                    Err(fault) => faults.push(fault.message),
                }
            }
            Err(Error::new(format!("no container engine works here: {}", faults.join("; ")))
                .help(format!("install Podman, or start Docker; {CHOICE} names the one to use")))
        });
        FOUND.as_ref().map_err(Error::clone)
    }

    fn start(name: &str) -> Result<Self> {
        let missing = |_| Error::new(format!("`{name}` is not installed"));
        let engine = Self::at(which::which(name).map_err(missing)?);
        // Docker's client is often there without a daemon, and then this fails.
        engine.ask(["version"])?;
        // Some systems install Podman under Docker's name.
        let is_podman = engine.ask(["--version"])?.to_lowercase().starts_with("podman");
        Ok(if is_podman { Self { kind: SandboxKind::Podman, ..engine } } else { engine })
    }

    pub fn at(program: PathBuf) -> Self {
        let name = program.file_name().unwrap_or_default().to_string_lossy();
        let kind = if name.contains("podman") { SandboxKind::Podman } else { SandboxKind::Docker };
        Self { program, kind }
    }

    pub fn is_podman(&self) -> bool {
        self.kind == SandboxKind::Podman
    }

    pub fn command(&self, words: impl IntoIterator<Item = impl AsRef<OsStr>>) -> Command {
        let mut command = Command::new(&self.program);
        // In its own group it gets no Ctrl-C, which would cut a clean-up short.
        command.args(words).process_group(0).stdin(Stdio::null());
        command
    }

    /// Runs a short command to its end, and returns what it printed.
    pub fn ask(&self, words: impl IntoIterator<Item = impl AsRef<OsStr>>) -> Result<String> {
        let mut command = self.command(words);
        let ended = command.output().cannot("start", &self.program)?;
        if ended.status.success() {
            return Ok(String::from_utf8_lossy(&ended.stdout).trim().to_owned());
        }
        let action = command.get_args().next().unwrap_or_default().to_string_lossy();
        Err(if interrupt::requested() {
            interrupt::error()
        } else {
            self.fault(&action, &ended.stderr)
        })
    }

    /// The error for a failure of the engine itself.
    pub fn fault(&self, action: &str, stderr: &[u8]) -> Error {
        let said = String::from_utf8_lossy(stderr);
        let said = text::one_line(said.trim().lines().last().unwrap_or("it gave no reason"));
        let program = self.program.file_name().unwrap_or_default().display();
        Error::new(format!("`{program} {action}` failed: {said}"))
            .help(format!("check `{program} info`, then repeat the command"))
    }
}
