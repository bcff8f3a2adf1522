//! The sandboxes that run this machine's own programs.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::Arc;

use super::process::HOME;
use super::toolchains::Toolchains;
use super::view::View;
use super::{
    Backend, Finished, Process, SandboxKind, Scratch, Stage, bubblewrap, seatbelt, supervise,
};
use crate::base::files;
use crate::error::Result;

const LOCALE: &str = if cfg!(target_os = "macos") { "en_US.UTF-8" } else { "C.UTF-8" };

pub struct Host {
    pub kind: SandboxKind,
    pub toolchains: Toolchains,
}

impl Backend for Host {
    fn kind(&self) -> SandboxKind {
        self.kind
    }

    fn image(&self) -> Option<&str> {
        None
    }

    /// A process changes nothing here but its mounts, so there is no state to copy.
    fn fork(self: Arc<Self>, _: Stage) -> Result<Arc<dyn Backend>> {
        Ok(self)
    }

    fn run(
        &self,
        mut process: Process,
        view: &View,
        goes_on: &mut dyn FnMut(&[u8]) -> bool,
    ) -> Result<Finished> {
        let remaps = self.kind.remaps();
        let own = if remaps { None } else { Some(Scratch::new()?) };
        let (mut home, mut temporary) = (PathBuf::from(HOME), PathBuf::from("/tmp"));
        if let Some(own) = &own {
            (home, temporary) = (own.path().join("home"), own.path().join("tmp"));
            files::create_folder(&home)?;
            files::create_folder(&temporary)?;
            process = process.writable(own.path(), own.path());
        }
        let mut command = self.confined(&process, view, &home)?;
        command.current_dir(&process.folder.host).env_clear();
        command.envs(self.toolchains.variables.iter().map(|(name, value)| (name, value)));
        command.env("HOME", home).env("TMPDIR", temporary).env("LANG", LOCALE);
        command.env("PWD", if remaps { &process.folder.at } else { &process.folder.host });
        command.envs(&process.variables);
        let finished = supervise::run(command, &process, self.kind, goes_on)?;
        if remaps { bubblewrap::check_started(finished) } else { Ok(finished) }
    }
}

impl Host {
    fn confined(&self, process: &Process, view: &View, home: &Path) -> Result<Command> {
        match self.kind {
            SandboxKind::Bubblewrap => bubblewrap::command(process, view, home),
            SandboxKind::SandboxExec => Ok(seatbelt::command(process, view)),
            #[cfg(target_os = "linux")]
            SandboxKind::Landlock => super::landlock::command(process, view),
            _ => Ok(process.unconfined()),
        }
    }
}
