//! Confining agents and graders.
//!
//! A confined process sees the system, the user's toolchains and what its [`Process`] names, and
//! nothing else. Each backend is another way to enforce the same [`View`].

mod bubblewrap;
mod cleanup;
#[cfg(target_os = "linux")]
mod keeper;
#[cfg(target_os = "linux")]
mod landlock;
mod process;
mod scratch;
mod seatbelt;
mod supervise;
#[cfg(test)]
mod tests;
mod toolchains;
mod view;

pub use cleanup::{Scratch, list, unlock};
pub use process::{Finished, Process, Termination};
pub use scratch::scratch;

use std::path::{Path, PathBuf};

use crate::base::text;
use crate::error::{Error, Result};
use crate::format::log::SandboxKind;
use toolchains::Toolchains;
use view::View;

/// Where a workspace appears when its task does not say.
pub const DEFAULT_WORKDIR: &str = "/app";
/// The variable that picks one sandbox, in place of the first that starts.
const CHOICE: &str = "SUGARPILL_SANDBOX";

impl SandboxKind {
    /// The sandboxes of this platform, best first.
    pub const NATIVE: &[Self] = if cfg!(target_os = "macos") {
        &[Self::SandboxExec]
    } else {
        &[Self::Bubblewrap, Self::Landlock]
    };

    fn fix(self) -> &'static str {
        match self {
            Self::Bubblewrap => bubblewrap::fix(),
            Self::Landlock => "use Linux 5.19 or later with Landlock enabled",
            Self::SandboxExec | Self::None => "run sugarpill outside any other sandbox",
        }
    }
}

pub struct Sandbox {
    kind: SandboxKind,
    view: View,
    toolchains: Toolchains,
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
        let mut view = View::of_system(hidden);
        let toolchains = Toolchains::find(&mut view);
        let sandbox = Self { kind, view, toolchains };
        let folder = scratch()?;
        let fault = match Process::shell(":", folder.path()).run(&sandbox) {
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
        let mut view = View::of_system(&[]);
        let toolchains = Toolchains::find(&mut view);
        Self { kind: SandboxKind::None, view, toolchains }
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
        self.kind
    }

    /// Whether a folder can appear at another path, as `/app`, `/tests` and `/logs` need.
    pub fn remaps(&self) -> bool {
        self.kind == SandboxKind::Bubblewrap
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
