//! Podman or Docker, driven through their command line.

use std::ffi::OsStr;
use std::os::unix::process::CommandExt;
use std::path::PathBuf;
use std::process::{Command, Stdio};
use std::sync::OnceLock;

use serde_json::Value;

use super::launch::{CONTROL, SCRIPT};
use crate::base::{interrupt, text};
use crate::error::{Error, IoContext, Result};
use crate::format::log::SandboxKind;
use crate::runner::sandbox::scratch;

/// The variable that names the engine's program, in place of the first that answers.
const CHOICE: &str = "SUGARPILL_ENGINE";

#[derive(Clone, Debug)]
pub struct Engine {
    pub program: PathBuf,
    pub kind: SandboxKind,
    /// Where it keeps its containers' files, which may be inside a virtual machine.
    pub store: Option<PathBuf>,
    /// Which of `cpu`, `memory` and `pids` it can limit. Rootless Podman refuses to try the others.
    controllers: Vec<String>,
}

static FOUND: OnceLock<Result<Engine>> = OnceLock::new();

impl Engine {
    /// The first engine that answers. It is looked for once.
    pub fn find() -> Result<&'static Self> {
        let found = FOUND.get_or_init(|| {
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
        found.as_ref().map_err(Error::clone)
    }

    /// The engine, if a task has needed one.
    pub fn in_use() -> Option<&'static Self> {
        FOUND.get()?.as_ref().ok()
    }

    fn start(name: &str) -> Result<Self> {
        let missing = |_| Error::new(format!("`{name}` is not installed"));
        let engine = Self::at(which::which(name).map_err(missing)?);
        // Docker's client is often there without a daemon, and then this fails.
        engine.ask(["version"])?;
        let info = engine.ask(["info", "--format={{json .}}"])?;
        Ok(engine.described_by(&serde_json::from_str(&info).unwrap_or_default()))
    }

    /// Reads the engine's `info`. Its form tells Podman, which some systems install under Docker's name.
    fn described_by(self, info: &Value) -> Self {
        if let Some(store) = info["store"]["graphRoot"].as_str() {
            let controllers = info["host"]["cgroupControllers"].clone();
            let controllers = serde_json::from_value(controllers).unwrap_or_default();
            return Self {
                kind: SandboxKind::Podman,
                store: Some(store.into()),
                controllers,
                ..self
            };
        }
        let keys = [("cpu", "CpuCfsQuota"), ("memory", "MemoryLimit"), ("pids", "PidsLimit")];
        let limited = keys.into_iter().filter(|(_, key)| info[key] == true);
        let controllers = limited.map(|(controller, _)| controller.to_owned()).collect();
        Self { store: info["DockerRootDir"].as_str().map(PathBuf::from), controllers, ..self }
    }

    pub fn at(program: PathBuf) -> Self {
        let name = program.file_name().unwrap_or_default().to_string_lossy();
        let kind = if name.contains("podman") { SandboxKind::Podman } else { SandboxKind::Docker };
        Self { program, kind, store: None, controllers: Vec::new() }
    }

    pub fn can_limit(&self, controller: &str) -> bool {
        self.controllers.iter().any(|own| own == controller)
    }

    pub fn is_podman(&self) -> bool {
        self.kind == SandboxKind::Podman
    }

    /// Whether our files are root's in a container. Podman's root is its user, but Docker's is the machine's.
    pub fn is_root_us(&self) -> bool {
        self.is_podman() || nix::unistd::geteuid().is_root()
    }

    pub fn command(&self, words: impl IntoIterator<Item = impl AsRef<OsStr>>) -> Command {
        let mut command = Command::new(&self.program);
        // In its own group it gets no Ctrl-C, which would cut a clean-up short.
        command.args(words).process_group(0).stdin(Stdio::null());
        command
    }

    /// Runs a short command to its end, and returns what it printed.
    pub fn ask(&self, words: impl IntoIterator<Item = impl AsRef<OsStr>>) -> Result<String> {
        Ok(String::from_utf8_lossy(&self.output(words)?).trim().to_owned())
    }

    pub fn output(&self, words: impl IntoIterator<Item = impl AsRef<OsStr>>) -> Result<Vec<u8>> {
        let mut command = self.command(words);
        let ended = command.output().cannot("start", &self.program)?;
        if ended.status.success() {
            return Ok(ended.stdout);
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
        // An engine in a virtual machine mounts an empty folder in place of one that it cannot see.
        let is_unseen =
            said.contains(&format!("{CONTROL}/{SCRIPT}")) && said.contains("No such file");
        let fix = match scratch::parent().filter(|_| is_unseen) {
            Some(folder) => format!(
                "let the engine see {0}, as with `colima start --mount {0}:w`",
                folder.display()
            ),
            None => format!("check `{program} info`, then repeat the command"),
        };
        Error::new(format!("`{program} {action}` failed: {said}")).help(fix)
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn an_engine_is_asked_only_for_the_limits_that_it_has() {
        let described = |info| Engine::at("docker".into()).described_by(&info);
        let rootless = described(json!({
            "store": {"graphRoot": "/store"}, "host": {"cgroupControllers": ["memory", "pids"]}
        }));
        assert!(rootless.is_podman() && rootless.can_limit("memory") && !rootless.can_limit("cpu"));

        let docker =
            described(json!({"DockerRootDir": "/store", "CpuCfsQuota": true, "PidsLimit": false}));
        assert!(!docker.is_podman() && docker.can_limit("cpu") && !docker.can_limit("pids"));
        assert_eq!([docker.store, rootless.store], [Some("/store".into()), Some("/store".into())]);
    }
}
