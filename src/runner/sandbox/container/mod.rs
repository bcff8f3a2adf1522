//! The sandbox of a task that has an image, by Podman or Docker.
//!
//! A container is started again for each process. So what one process changes is there for the next,
//! and no descendant outlives it. When other mounts are needed, as for the grader, the container is
//! saved as a snapshot and a new one starts from that.

mod attributes;
mod engine;
mod handover;
mod image;
mod launch;
mod owner;
#[cfg(target_os = "linux")]
mod ports;

pub use engine::Engine;
pub use image::{BuildContext, Image};
pub use owner::remove_all;
#[cfg(target_os = "linux")]
pub use ports::{LISTEN, listen_inside};

use std::ffi::OsString;
use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::sync::{Arc, Mutex, PoisonError};

use super::limits::Watch;
use super::process::Mount;
use super::supervise::{Check, KILLED};
use super::view::View;
use super::{
    Backend, Finished, Limits, Process, SandboxGap, Scratch, Stage, Termination, supervise,
};
use crate::error::{IoContext, Result};
use crate::format::log::SandboxKind;
use crate::format::task::ContainerSettings;
use attributes::Attributes;
use launch::{CONTROL, INPUT, LOGS, Launch, SCRIPT, STARTED};

const ROOT: &str = "0";
const NO_NETWORK: &str = "--network=none";
/// The exit code of an engine that failed, which a program may have too.
const ENGINE_FAILED: i32 = 125;

pub struct Container {
    state: Mutex<State>,
    image: Arc<Image>,
    settings: ContainerSettings,
    stage: Stage,
}

/// The instance comes first, since it must be removed before the snapshot that it runs on.
struct State {
    instance: Option<Instance>,
    snapshot: Option<Arc<Snapshot>>,
    attributes: Arc<Attributes>,
}

/// A container that the engine holds.
struct Instance {
    id: String,
    /// The flags that it was created with, which cannot change afterwards.
    flags: Vec<OsString>,
    control: Scratch,
    engine: &'static Engine,
}

/// A container's files, saved as an image.
struct Snapshot {
    id: String,
    engine: &'static Engine,
    _parent: Option<Arc<Snapshot>>,
}

impl Drop for Instance {
    fn drop(&mut self) {
        let _ = self.engine.ask(["rm", "--force", "--volumes", &self.id]);
    }
}

impl Drop for Snapshot {
    fn drop(&mut self) {
        let _ = self.engine.ask(["rmi", "--no-prune", &self.id]);
    }
}

impl Container {
    pub fn new(image: Image, settings: &ContainerSettings) -> Self {
        let attributes = settings.follows_harbor.then(|| image.attributes.clone());
        let attributes = Arc::new(attributes.unwrap_or_default());
        let state = Mutex::new(State { instance: None, snapshot: None, attributes });
        Self { state, image: Arc::new(image), settings: settings.clone(), stage: Stage::Setup }
    }

    fn engine(&self) -> &'static Engine {
        self.image.engine
    }

    fn user(&self) -> &str {
        let own = match self.stage {
            Stage::Setup => &None,
            Stage::Agent => &self.settings.agent_user,
            Stage::Grader => &self.settings.grader_user,
        };
        own.as_deref().or(self.image.user.as_deref()).unwrap_or(ROOT)
    }

    /// The flag for a process's network. Without one it gets the engine's, with ports of its own.
    fn network(&self, process: &Process) -> Option<OsString> {
        match self.stage {
            _ if !process.network => Some(NO_NETWORK.into()),
            Stage::Agent if self.settings.is_offline => Some(NO_NETWORK.into()),
            // Like a build, it must reach a proxy or a mirror on the machine's loopback.
            Stage::Setup => Some("--network=host".into()),
            Stage::Agent | Stage::Grader => None,
        }
    }

    fn limits(&self, limits: Limits) -> impl Iterator<Item = OsString> {
        // Docker refuses more cores than the machine has.
        let cores = std::thread::available_parallelism().map_or(1.0, |cores| cores.get() as f64);
        let flags = [
            ("cpu", self.settings.cpus.map(|cpus| format!("--cpus={}", cpus.min(cores)))),
            ("memory", Some(format!("--memory={}m", limits.memory_mb))),
            ("pids", Some(format!("--pids-limit={}", limits.processes))),
        ];
        let possible =
            flags.into_iter().filter(|(controller, _)| self.engine().can_limit(controller));
        possible.filter_map(|(_, flag)| flag.map(OsString::from))
    }

    /// Serves a running container's ports, and watches what it writes. The engine limits the rest.
    fn check<'a>(&'a self, process: &'a Process, instance: &'a Instance) -> Result<Check<'a>> {
        let mut watch = Watch::new(process);
        watch.written_elsewhere = Box::new(|| {
            let size = ["container", "inspect", "--size", "--format={{.SizeRw}}", &instance.id];
            self.engine().ask(size).ok().and_then(|bytes| bytes.parse().ok()).unwrap_or(0)
        });
        #[cfg(target_os = "linux")]
        let mut ports = ports::Ports::awaited_in(instance.control.path(), process)?;
        Ok(Box::new(move || {
            #[cfg(target_os = "linux")]
            if let Err(fault) = ports.serve_new(process) {
                return Some(format!("open files ({fault})"));
            }
            watch.reached()
        }))
    }

    /// Saves the instance, if there is one, and removes it.
    fn save(&self, state: &mut State) -> Result<()> {
        let Some(instance) = &state.instance else { return Ok(()) };
        let (engine, label) = (self.engine(), format!("--change=LABEL {}", self.image.label));
        let printed = engine.ask(["commit", &label, &instance.id])?;
        let id = printed.lines().last().unwrap_or_default().to_owned();
        state.instance = None;
        state.snapshot = Some(Arc::new(Snapshot { id, engine, _parent: state.snapshot.take() }));
        Ok(())
    }

    /// An instance with these flags, which goes on from the present state.
    fn instance<'a>(&self, state: &'a mut State, flags: Vec<OsString>) -> Result<&'a Instance> {
        if let Some(same) = state.instance.take_if(|instance| instance.flags == flags) {
            return Ok(state.instance.insert(same));
        }
        self.save(state)?;
        let (engine, control) = (self.engine(), Scratch::new()?);
        let mount = control_mount(&control);
        let mut words = vec!["create".into()];
        words.extend(flags.iter().cloned().chain([image::volume(&mount)?]));
        words.extend([self.files(state).into(), format!("{CONTROL}/{SCRIPT}").into()]);
        let id = engine.ask(words)?;
        if !handover::is_root(self.user()) {
            make_logs(engine, &id)?;
        }
        Ok(state.instance.insert(Instance { id, flags, control, engine }))
    }

    /// The image that holds the present state, once that is saved.
    fn files<'a>(&'a self, state: &'a State) -> &'a str {
        state.snapshot.as_ref().map_or(&self.image.runnable, |snapshot| &snapshot.id)
    }

    /// Takes back a process's folders, and notes what it made of the workspace's attributes.
    fn take_back(&self, mounts: &[Mount], state: &mut State) -> Result<()> {
        let found = self.image.take_back(mounts)?;
        if self.settings.follows_harbor {
            state.attributes = Arc::new(match self.stage {
                Stage::Setup => found.of_setup(&state.attributes),
                Stage::Agent | Stage::Grader => found.of_agent(),
            });
        }
        Ok(())
    }
}

impl Backend for Container {
    fn kind(&self) -> SandboxKind {
        self.engine().kind
    }

    fn gaps(&self) -> Vec<SandboxGap> {
        let has_limits = self.engine().can_limit("memory") && self.engine().can_limit("pids");
        let mut gaps = Vec::from_iter((!has_limits).then_some(SandboxGap::Limits));
        // Sockets cannot be handed out of the engine's virtual machine.
        gaps.extend((!cfg!(target_os = "linux")).then_some(SandboxGap::ListedHosts));
        gaps
    }

    fn image(&self) -> Option<&str> {
        Some(&self.image.id)
    }

    fn fork(self: Arc<Self>, stage: Stage) -> Result<Arc<dyn Backend>> {
        let mut state = self.state.lock().unwrap_or_else(PoisonError::into_inner);
        self.save(&mut state)?;
        let state = Mutex::new(State {
            instance: None,
            snapshot: state.snapshot.clone(),
            attributes: state.attributes.clone(),
        });
        Ok(Arc::new(Self {
            state,
            image: self.image.clone(),
            settings: self.settings.clone(),
            stage,
        }))
    }

    fn run(
        &self,
        mut process: Process,
        view: &View,
        goes_on: &mut dyn FnMut(&[u8]) -> bool,
    ) -> Result<Finished> {
        let input = std::mem::take(&mut process.stdin);
        let variables =
            self.settings.variables.iter().map(|(name, value)| (name.as_ref(), value.as_ref()));
        let launch = Launch::new(&process, view, variables)?;
        let (engine, user) = (self.engine(), self.user());
        let mut flags = self.image.flags(user, launch.mounts.iter())?;
        flags.extend(self.network(&process).into_iter().chain(self.limits(process.limits)));
        let interactive = process.open_input.as_ref().map(|_| "--interactive");
        flags.extend(interactive.map(OsString::from));
        let mut state = self.state.lock().unwrap_or_else(PoisonError::into_inner);
        self.image.hand_over(&launch.mounts, user, &state.attributes)?;
        let instance = self.instance(&mut state, flags)?;
        let Instance { id, control, .. } = instance;
        write_control(control, &[(SCRIPT, &launch.script), (INPUT, &input)])?;

        let mut start = engine.command(["start", "--attach"]);
        start.args(interactive).args(engine.is_podman().then_some("--sig-proxy=false")).arg(id);
        let check = self.check(&process, instance)?;
        let mut finished = supervise::run(start, &process, engine.kind, |_| Ok(check), goes_on)?;
        // Ending the engine's client leaves the container running.
        if finished.exit == KILLED || !matches!(finished.exit, Termination::Code(_)) {
            engine.ask(["stop", id])?;
        }
        if finished.exit == Termination::Code(ENGINE_FAILED)
            && engine.ask(["inspect", "--format={{.State.ExitCode}}", id])?
                != ENGINE_FAILED.to_string()
        {
            return Err(engine.fault("start", &finished.stderr));
        }
        self.take_back(&launch.mounts, &mut state)?;
        match finished.stderr.windows(STARTED.len()).position(|bytes| bytes == STARTED.as_bytes()) {
            Some(at) => drop(finished.stderr.drain(..at + STARTED.len())),
            None if finished.exit == Termination::Interrupted => {}
            None => return Err(engine.fault("start", &finished.stderr)),
        }
        Ok(finished)
    }
}

/// Writes files that any user of the container can read.
fn write_control(control: &Scratch, files: &[(&str, &[u8])]) -> Result<()> {
    let open = || fs::Permissions::from_mode(0o755);
    fs::set_permissions(control.path(), open()).cannot("write", control.path())?;
    files.iter().try_for_each(|(name, bytes)| {
        let path = control.path().join(name);
        fs::write(&path, bytes)
            .and_then(|()| fs::set_permissions(&path, open()))
            .cannot("write", &path)
    })
}

fn control_mount(control: &Scratch) -> Mount {
    Mount { host: control.path().to_owned(), at: CONTROL.into(), writable: false }
}

/// Makes Harbor's folders in a container whose user could not make them.
fn make_logs(engine: &Engine, container: &str) -> Result<()> {
    let folders = Scratch::new()?;
    for name in LOGS {
        let folder = folders.path().join(name.trim_start_matches('/'));
        fs::create_dir_all(&folder)
            .and_then(|()| fs::set_permissions(&folder, fs::Permissions::from_mode(0o777)))
            .cannot("create the folder", &folder)?;
    }
    let logs = folders.path().join("logs");
    engine.ask(["cp".as_ref(), logs.as_os_str(), format!("{container}:/").as_ref()]).map(drop)
}
