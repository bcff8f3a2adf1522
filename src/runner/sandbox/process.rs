//! One program to run, and all that it is given.

use std::collections::{BTreeMap, BTreeSet};
use std::ffi::{OsStr, OsString};
use std::fmt;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;

use super::Input;
use super::supervise::Overflow;
use super::toolchains::Finder;
use super::view::Access;
use super::{DEFAULT_WORKDIR, Limits, Route, Sandbox};
use crate::error::{IoContext, Result};

/// A process's home. Below `/home` it could cover the user's home and its toolchains.
pub(super) const HOME: &str = "/run/agent";

/// How a process ended. Whichever it is, none of its descendants is left.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Termination {
    /// Its exit code as a shell gives it: 128 plus a fatal signal, or 127 for a missing program.
    Code(i32),
    TimedOut,
    /// It printed more than [`Process::output_cap`].
    OutputLimit,
    /// sugarpill itself was asked to stop.
    Interrupted,
}

impl Termination {
    pub fn success(self) -> bool {
        self == Self::Code(0)
    }
}

/// Completes a sentence that starts with the program's name.
impl fmt::Display for Termination {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Code(code) => write!(f, "exited with {code}"),
            Self::TimedOut => f.write_str("ran out of time"),
            Self::OutputLimit => f.write_str("printed too much"),
            Self::Interrupted => f.write_str("was interrupted"),
        }
    }
}

#[derive(Clone, Debug)]
pub struct Finished {
    pub exit: Termination,
    pub stdout: Vec<u8>,
    pub stderr: Vec<u8>,
}

#[derive(Clone, Debug)]
pub(super) struct Mount {
    pub host: PathBuf,
    /// Where it appears, if the sandbox [remaps](Sandbox::remaps).
    pub at: PathBuf,
    pub writable: bool,
}

/// A program to run in a sandbox. By default it has no network, no input and ten minutes, and gets only
/// `PATH`, `LANG`, the toolchains' variables, and an empty `HOME` and `TMPDIR` of its own.
#[derive(Clone, Debug)]
#[must_use]
pub struct Process {
    /// The program, then its arguments.
    pub(super) words: Vec<OsString>,
    pub(super) folder: Mount,
    pub(super) mounts: Vec<Mount>,
    pub(super) network: bool,
    pub(super) route: Option<Route>,
    pub(super) local_ports: BTreeSet<u16>,
    /// Those of its sandbox, once it runs.
    pub(super) limits: Limits,
    pub(super) stdin: Vec<u8>,
    pub(super) open_input: Option<Input>,
    pub(super) timeout: Duration,
    pub(super) overflow: Overflow,
    pub(super) readable: Vec<PathBuf>,
    opened: Option<PathBuf>,
    pub(super) variables: BTreeMap<OsString, OsString>,
}

impl Process {
    /// `program` works in `folder`, which it may write to.
    pub fn new(program: impl AsRef<OsStr>, folder: &Path) -> Self {
        Self {
            words: vec![program.as_ref().to_owned()],
            folder: Mount { host: folder.to_owned(), at: DEFAULT_WORKDIR.into(), writable: true },
            mounts: Vec::new(),
            network: false,
            route: None,
            local_ports: BTreeSet::new(),
            limits: Limits::NONE,
            stdin: Vec::new(),
            open_input: None,
            timeout: Duration::from_secs(600),
            overflow: Overflow::Stop(16 << 20),
            readable: Vec::new(),
            opened: None,
            variables: BTreeMap::new(),
        }
    }

    pub fn shell(line: &str, folder: &Path) -> Self {
        Self::new("/bin/sh", folder).args(["-c", line])
    }

    pub fn args(mut self, args: impl IntoIterator<Item = impl AsRef<OsStr>>) -> Self {
        self.words.extend(args.into_iter().map(|arg| arg.as_ref().to_owned()));
        self
    }

    /// Where its folder appears, if not at [`DEFAULT_WORKDIR`].
    pub fn workdir(mut self, at: Option<&str>) -> Self {
        self.folder.at = at.unwrap_or(DEFAULT_WORKDIR).into();
        self
    }

    pub fn env(mut self, name: impl AsRef<OsStr>, value: impl AsRef<OsStr>) -> Self {
        self.variables.insert(name.as_ref().to_owned(), value.as_ref().to_owned());
        self
    }

    pub fn envs(
        self,
        variables: impl IntoIterator<Item = (impl AsRef<OsStr>, impl AsRef<OsStr>)>,
    ) -> Self {
        variables.into_iter().fold(self, |process, (name, value)| process.env(name, value))
    }

    pub fn stdin(mut self, bytes: impl AsRef<[u8]>) -> Self {
        self.stdin = bytes.as_ref().to_owned();
        self
    }

    /// Keeps its standard input open, and writes to it whatever is sent to `input`.
    pub fn open_input(mut self, input: &Input) -> Self {
        self.open_input = Some(input.clone());
        self
    }

    /// Lets it read these absolute paths where they are. What is hidden stays hidden.
    pub fn reading(mut self, paths: impl IntoIterator<Item = impl Into<PathBuf>>) -> Self {
        self.readable.extend(paths.into_iter().map(Into::into));
        self
    }

    /// Lets [`Process::reading`] name paths inside this one hidden folder.
    pub fn also_inside(mut self, hidden: &Path) -> Self {
        self.opened = Some(hidden.to_owned());
        self
    }

    /// Lets it read a file or folder, which it finds at [`Sandbox::inside`].
    pub fn read_only(mut self, host: &Path, at: impl Into<PathBuf>) -> Self {
        self.mounts.push(Mount { host: host.to_owned(), at: at.into(), writable: false });
        self
    }

    /// Lets it write to a folder, which it finds at [`Sandbox::inside`].
    pub fn writable(mut self, host: &Path, at: impl Into<PathBuf>) -> Self {
        self.mounts.push(Mount { host: host.to_owned(), at: at.into(), writable: true });
        self
    }

    /// Makes `host` its home, in place of an empty one.
    pub fn home(self, host: &Path, sandbox: &Sandbox) -> Self {
        self.writable(host, HOME).env("HOME", sandbox.home_inside(host))
    }

    pub fn network(mut self, allowed: bool) -> Self {
        self.network = allowed;
        self
    }

    /// Lets it reach the route's address, with or without the network.
    pub fn through(mut self, route: &Route) -> Self {
        self.route = Some(route.clone());
        self
    }

    /// Lets it reach these ports of the machine's loopback, at the same address.
    pub fn local_ports(mut self, ports: impl IntoIterator<Item = u16>) -> Self {
        self.local_ports.extend(ports);
        self
    }

    pub fn timeout(mut self, timeout: Duration) -> Self {
        self.timeout = timeout;
        self
    }

    /// Ends it once either stream passes this many bytes. The default is 16 MiB.
    pub fn output_cap(mut self, bytes: usize) -> Self {
        self.overflow = Overflow::Stop(bytes);
        self
    }

    /// Lets it print without limit, and keeps this many bytes of each stream: the start and the end.
    pub fn output_kept(mut self, bytes: usize) -> Self {
        self.overflow = Overflow::Elide(bytes);
        self
    }

    /// Runs until its last descendant is gone. An error means that it could not be started.
    pub fn run(self, sandbox: &Sandbox) -> Result<Finished> {
        self.run_while(sandbox, &mut |_| true)
    }

    /// Like [`Process::run`], but kills it as soon as `goes_on` refuses a line of its output.
    pub fn run_while(
        mut self,
        sandbox: &Sandbox,
        goes_on: &mut dyn FnMut(&[u8]) -> bool,
    ) -> Result<Finished> {
        for mount in self.mounts.iter_mut().chain([&mut self.folder]) {
            mount.host = mount.host.canonicalize().cannot("open", &mount.host)?;
        }
        self.limits = sandbox.limits;
        let mut view = sandbox.view.clone();
        if let Some(rule) = self.opened.as_ref().and_then(|folder| view.rules.get_mut(folder)) {
            *rule = Access::Private;
        }
        let mut finder = Finder::new(&mut view);
        self.readable.iter().for_each(|path| finder.named_path(path));
        sandbox.backend.run(self, &view, goes_on)
    }

    /// The command without confinement. On Linux a [keeper](super::keeper) ends its descendants.
    pub(super) fn unconfined(&self) -> Command {
        let mut command = Command::new(&self.words[0]);
        command.args(&self.words[1..]);
        #[cfg(target_os = "linux")]
        super::keeper::attach(&mut command);
        command
    }

    /// The ports of the loopback that lead out of its sandbox.
    pub(super) fn open_ports(&self) -> Vec<u16> {
        let mut ports = self.local_ports.clone();
        ports.extend(self.route.as_ref().map(|route| route.address().port()));
        ports.into_iter().collect()
    }

    pub(super) fn all_mounts(&self) -> impl Iterator<Item = &Mount> {
        [&self.folder].into_iter().chain(&self.mounts)
    }
}
