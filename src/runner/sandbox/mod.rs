//! Confining agents and graders.
//!
//! A confined process sees the system, the user's toolchains and what its [`Process`] names, and
//! nothing else. Each sandbox of this machine is another way to enforce the same [`View`]. In a
//! container, the image takes the place of the system and the toolchains.

#[cfg(target_os = "linux")]
mod bubblewrap;
mod cleanup;
mod container;
mod host;
mod input;
#[cfg(target_os = "linux")]
mod keeper;
#[cfg(target_os = "linux")]
mod landlock;
mod limits;
#[cfg(target_os = "linux")]
mod namespace;
mod process;
mod route;
mod scratch;
mod seatbelt;
mod space;
mod supervise;
mod sweep;
#[cfg(test)]
mod tests;
mod toolchains;
mod usage;
mod variables;
mod view;

pub use cleanup::{Scratch, list, unlock};
pub use container::{BuildContext, Engine, Image};
pub use input::Input;
pub use process::{Finished, Process, Termination};
pub use route::Route;
pub use space::full_disk;
pub use sweep::Cleanup;
pub use variables::conceal_variables;

use std::os::fd::OwnedFd;
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::sync::Arc;

use crate::base::text;
use crate::error::{Error, Result};
use crate::format::log::{SandboxGap, SandboxKind};
use crate::format::study::terms::AgentKind;
use crate::format::task::{ContainerSettings, Resources, Task};
use container::Container;
use host::Host;
use limits::Limits;
use scratch::scratch;
use toolchains::Toolchains;
use view::{Access, View};

/// Where a workspace appears when its task does not say.
pub const DEFAULT_WORKDIR: &str = "/app";
/// The name that a sandbox gives the machine. It tells nothing, and resolves everywhere.
const HOST_NAME: &str = "localhost";
/// The variable that picks one sandbox, in place of the first that starts.
const CHOICE: &str = "SUGARPILL_SANDBOX";

impl SandboxKind {
    /// The sandboxes of this platform, best first.
    pub const NATIVE: &[Self] = if cfg!(target_os = "macos") {
        &[Self::SandboxExec]
    } else {
        &[Self::Bubblewrap, Self::Landlock]
    };

    fn is_container(self) -> bool {
        matches!(self, Self::Podman | Self::Docker)
    }

    fn remaps(self) -> bool {
        self == Self::Bubblewrap || self.is_container()
    }

    fn fix(self) -> &'static str {
        match self {
            #[cfg(target_os = "linux")]
            Self::Bubblewrap => bubblewrap::fix(),
            Self::Landlock => "use Linux 5.19 or later with Landlock enabled",
            _ => "run sugarpill outside any other sandbox",
        }
    }
}

/// Refuses to mount a program for macOS in a container, before any work is paid for.
pub fn require_agent_support(task: &Task, agent: AgentKind) -> Result<()> {
    let is_program = !matches!(agent, AgentKind::Openai | AgentKind::Local | AgentKind::Command);
    if cfg!(target_os = "linux") || !is_program || task.container.is_none() {
        return Ok(());
    }
    let fault =
        format!("the task `{}` has a container, in which a Mac's `{agent}` cannot run", task.name);
    Err(Error::new(fault).at(&task.folder).help("run this study on Linux, or leave the task out"))
}

/// Does the job for which a sugarpill started this one, if that is why it runs.
pub fn run_helper() -> Option<ExitCode> {
    let mut args = std::env::args_os().skip(1);
    match args.next()?.to_str()? {
        sweep::SWEEP => {
            sweep::remove_abandoned();
            Some(ExitCode::SUCCESS)
        }
        #[cfg(target_os = "linux")]
        container::LISTEN => Some(container::listen_inside(args)),
        _ => None,
    }
}

/// A way to run processes apart from this machine.
trait Backend: Send + Sync {
    fn kind(&self) -> SandboxKind;

    fn gaps(&self) -> Vec<SandboxGap>;

    /// The id of the image that processes run in, if they run in one.
    fn image(&self) -> Option<&str>;

    /// A sandbox that starts as this one stands now, and whose changes are its own.
    fn fork(self: Arc<Self>, stage: Stage) -> Result<Arc<dyn Backend>>;

    /// See [`Process::run_while`]. The process's paths are resolved, and `view` shows what it may read.
    fn run(
        &self,
        process: Process,
        view: &View,
        goes_on: &mut dyn FnMut(&[u8]) -> bool,
    ) -> Result<Finished>;
}

/// Whose processes a sandbox runs. A task may give each another user.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stage {
    Setup,
    Agent,
    Grader,
}

#[derive(Clone)]
pub struct Sandbox {
    backend: Arc<dyn Backend>,
    view: View,
    limits: Limits,
}

impl Sandbox {
    /// Starts the best sandbox that works here. It hides `hidden`, the home and all other runs.
    pub fn start(hidden: &[PathBuf]) -> Result<Self> {
        let mut faults = Vec::new();
        for kind in Self::candidates()? {
            match Self::of_kind(kind, hidden) {
                Ok(sandbox) => return Ok(sandbox),
                Err(fault) if crate::base::interrupt::requested() => return Err(fault),
                Err(fault) => faults.push(Error { message: format!("{kind}: {fault}"), ..fault }),
            }
        }
        let reasons: Vec<String> = faults.iter().map(Error::to_string).collect();
        let fixes: Vec<&str> = faults.iter().filter_map(|fault| fault.help.as_deref()).collect();
        Err(Error::new(format!("no sandbox can start here: {}", reasons.join("; "))).help(format!(
            "{}. With `--no-sandbox` the agent can read the hidden tests and your files, \
             and the receipt says so",
            fixes.join(", or ")
        )))
    }

    /// Starts one kind of sandbox, and tests it by running a shell in it.
    pub fn of_kind(kind: SandboxKind, hidden: &[PathBuf]) -> Result<Self> {
        let sandbox = Self::on_host(kind, hidden);
        let folder = scratch()?;
        let route = sandbox.route(drop)?;
        let fault = match Process::shell(":", folder.path()).through(&route).run(&sandbox) {
            Ok(done) if done.exit.success() => return Ok(sandbox),
            Ok(done) if done.exit == Termination::Interrupted => {
                return Err(crate::base::interrupt::error());
            }
            Ok(done) => format!("a shell {}: {}", done.exit, String::from_utf8_lossy(&done.stderr)),
            Err(fault) => fault.to_string(),
        };
        Err(Error::new(text::one_line(fault.trim())).help(kind.fix()))
    }

    /// No confinement. A process still gets a clean environment and home, and its descendants end with it.
    pub fn none() -> Self {
        Self::on_host(SandboxKind::None, &[])
    }

    fn on_host(kind: SandboxKind, hidden: &[PathBuf]) -> Self {
        let mut view = View::of_system(hidden);
        let toolchains = Toolchains::find(&mut view);
        view.join_full_folders();
        Self {
            backend: Arc::new(Host { kind, toolchains }),
            view,
            limits: Limits::of_this_machine(),
        }
    }

    /// This sandbox with a task's own limits in place of the usual ones.
    pub fn with_resources(&self, resources: Resources) -> Self {
        let limits = Limits {
            memory_mb: resources.memory_mb.unwrap_or(self.limits.memory_mb),
            disk_mb: resources.storage_mb.unwrap_or(self.limits.disk_mb),
            ..self.limits
        };
        Self { limits, ..self.clone() }
    }

    /// A container of `image`, which is given nothing that this sandbox hides.
    pub fn in_container(&self, image: Image, settings: &ContainerSettings) -> Self {
        Self { backend: Arc::new(Container::new(image, settings)), ..self.clone() }
    }

    /// A sandbox that starts as this one stands now, and whose changes are its own.
    pub fn fork(&self, stage: Stage) -> Result<Self> {
        Ok(Self { backend: self.backend.clone().fork(stage)?, ..self.clone() })
    }

    /// Opens a [`Route`]. Until that is dropped, `serve` gets each connection to it, and must return at once.
    pub fn route(&self, serve: impl Fn(OwnedFd) + Send + Sync + 'static) -> Result<Route> {
        Route::open(serve)
    }

    /// Hides these resolved paths too.
    pub fn hide(&mut self, paths: &[PathBuf]) {
        let shown = paths.iter().filter(|path| self.view.shows(path));
        let rules: Vec<_> = shown.map(|path| (path.clone(), Access::Hide)).collect();
        self.view.rules.extend(rules);
    }

    /// The id of its image, if it is a container.
    pub fn image(&self) -> Option<&str> {
        self.backend.image()
    }

    /// The sandboxes that [`Sandbox::start`] tries, in order.
    pub fn candidates() -> Result<Vec<SandboxKind>> {
        let Some(choice) = std::env::var(CHOICE).ok().filter(|choice| !choice.is_empty()) else {
            return Ok(SandboxKind::NATIVE.to_vec());
        };
        let chosen = choice.parse().ok().filter(|kind| SandboxKind::NATIVE.contains(kind));
        chosen.map(|kind| vec![kind]).ok_or_else(|| {
            let names: Vec<&str> = SandboxKind::NATIVE.iter().map(|kind| kind.as_str()).collect();
            Error::new(format!("{CHOICE} is `{choice}`, which is not a sandbox of this system"))
                .help(format!("set it to {}; only `--no-sandbox` turns it off", names.join(" or ")))
        })
    }

    pub fn kind(&self) -> SandboxKind {
        self.backend.kind()
    }

    /// What it cannot do on this machine. Having no sandbox at all is told by its kind.
    pub fn gaps(&self) -> Vec<SandboxGap> {
        self.backend.gaps()
    }

    /// Whether a folder can appear at another path, as `/app`, `/tests` and `/logs` need.
    pub fn remaps(&self) -> bool {
        self.kind().remaps()
    }

    /// The path of a folder once it is a process's [home](Process::home).
    pub fn home_inside(&self, host: &Path) -> PathBuf {
        self.inside(host, process::HOME)
    }

    /// The path by which a process reaches `host`, once it is mounted at `wanted`.
    pub fn inside(&self, host: &Path, wanted: impl AsRef<Path>) -> PathBuf {
        if self.remaps() { wanted.as_ref() } else { host }.to_owned()
    }
}
