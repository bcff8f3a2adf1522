//! The sandboxes that run this machine's own programs.

use std::path::{Path, PathBuf};
use std::process::{Child, Command};
use std::sync::Arc;

use super::limits::Watch;
use super::process::HOME;
use super::seatbelt::Lifeline;
use super::supervise::Check;
use super::toolchains::Toolchains;
use super::view::View;
use super::{
    Backend, Finished, Process, SandboxGap, SandboxKind, Scratch, Stage, seatbelt, supervise,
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

    fn gaps(&self) -> Vec<SandboxGap> {
        use SandboxGap::{HostName, Ports, Variables};
        match self.kind {
            #[cfg(target_os = "linux")]
            SandboxKind::Landlock => vec![super::landlock::network_gap(), Ports, HostName],
            SandboxKind::SandboxExec => vec![Ports, HostName, Variables],
            _ => Vec::new(),
        }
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
        let (mut command, _lifeline) = self.confined(&process, view, &home)?;
        command.current_dir(&process.folder.host).env_clear();
        command.envs(self.toolchains.variables.iter().map(|(name, value)| (name, value)));
        command.env("HOME", home).env("TMPDIR", temporary).env("LANG", LOCALE);
        command.env("PWD", if remaps { &process.folder.at } else { &process.folder.host });
        command.envs(&process.variables);
        let started = |child: &mut Child| self.started(child, &process);
        supervise::run(command, &process, self.kind, started, goes_on)
    }
}

impl Host {
    #[cfg_attr(not(target_os = "linux"), expect(unused_variables))]
    fn confined(
        &self,
        process: &Process,
        view: &View,
        home: &Path,
    ) -> Result<(Command, Option<Lifeline>)> {
        Ok(match self.kind {
            #[cfg(target_os = "linux")]
            SandboxKind::Bubblewrap => (super::bubblewrap::command(process, view, home)?, None),
            #[cfg(target_os = "linux")]
            SandboxKind::Landlock => (super::landlock::command(process, view)?, None),
            SandboxKind::SandboxExec => {
                let (command, lifeline) = seatbelt::command(process, view)?;
                (command, Some(lifeline))
            }
            _ => (process.unconfined(), None),
        })
    }

    fn started<'a>(&self, child: &mut Child, process: &'a Process) -> Result<Check<'a>> {
        #[cfg(target_os = "linux")]
        if self.kind == SandboxKind::Bubblewrap {
            return super::bubblewrap::release(child, process);
        }
        let mut watch = Watch::new(process);
        watch.root = Some(child.id().cast_signed());
        Ok(Box::new(move || watch.reached()))
    }
}
