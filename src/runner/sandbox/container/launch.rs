//! What a container needs to run one process: its mounts, and a script that starts it.
//!
//! Variables travel in the script and not in the container's settings, so that no key shows in the
//! list of processes or stays in a snapshot.

use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use crate::error::{Error, Result};
use crate::runner::sandbox::Process;
use crate::runner::sandbox::process::Mount;
use crate::runner::sandbox::toolchains::first_line;
use crate::runner::sandbox::view::View;

/// Holds [`SCRIPT`] and [`INPUT`].
pub const CONTROL: &str = "/run/sugarpill";
pub const SCRIPT: &str = "start";
pub const INPUT: &str = "input";
/// The script prints this first, so that a later failure is known to be the program's own.
pub const STARTED: &str = "sugarpill: started\n";

/// Where Harbor lets any user leave files for the grader.
pub const LOGS: [&str; 2] = ["/logs/agent", "/logs/artifacts"];

/// How long after its time limit a container ends by itself.
const SPARE_SECONDS: u64 = 15;

/// Where the agent's program appears, with what it needs from this machine.
const PROGRAM: &str = "/run/program";
const CERTIFICATES: &str = "/etc/ssl/certs/ca-certificates.crt";

pub struct Launch {
    pub mounts: Vec<Mount>,
    pub script: Vec<u8>,
}

impl Launch {
    /// `variables` are the task's, which the process's own replace.
    pub fn new<'a>(
        process: &'a Process,
        view: &View,
        variables: impl Iterator<Item = (&'a OsStr, &'a OsStr)>,
    ) -> Result<Self> {
        // The container's own /tmp lasts from one process to the next, and reaches the grader.
        let mounts = process.all_mounts().filter(|mount| mount.at != Path::new("/tmp")).cloned();
        let program = Path::new(&process.words[0]);
        let brings_program = process.readable.iter().any(|path| path == program);
        let mut launch = Self { mounts: mounts.collect(), script: Vec::new() };

        launch.line(
            &format!("mkdir -p -m 777 {} 2>/dev/null; cd", LOGS.join(" ")),
            [process.folder.at.as_os_str()],
        )?;
        // The mounted workspace may belong to another user than the container's.
        launch.line(
            "export GIT_CONFIG_COUNT=1 GIT_CONFIG_KEY_0=safe.directory",
            ["GIT_CONFIG_VALUE_0=*".as_ref()],
        )?;
        let own =
            process.variables.iter().map(|(name, value)| (name.as_os_str(), value.as_os_str()));
        for (name, value) in variables.chain(own).filter(|(name, _)| is_shell_name(name)) {
            launch.line("export", [&*[name, value].join(OsStr::new("="))])?;
        }
        for path in process.readable.iter().filter(|path| *path != program) {
            launch.show(path, view, &process.folder.at)?;
        }
        let mut words = process.words.clone();
        let mut prefix = "";
        if brings_program {
            (prefix, words[0]) = launch.bring(program)?;
        }
        #[cfg(target_os = "linux")]
        if let ports @ [_, ..] = &process.open_ports()[..] {
            let (mounts, helper) = super::ports::helper(ports)?;
            launch.mounts.extend(mounts);
            launch.line("set -e; LD_PRELOAD=", helper.iter().map(OsString::as_os_str))?;
        }
        // This ends it even if we and our sweeper are both killed.
        let seconds = process.timeout.as_secs().saturating_add(SPARE_SECONDS);
        launch.line(&format!("set +e; (sleep {seconds} && kill -9 -1) >/dev/null 2>&1 &"), [])?;
        launch.line("printf >&2", [STARTED.as_ref()])?;
        let input = process.open_input.is_none().then(|| format!("<{CONTROL}/{INPUT}"));
        launch.line(
            &format!("{} {prefix}", input.unwrap_or_default()),
            words.iter().map(OsString::as_os_str),
        )?;
        // The shell stays as process 1, since signals without a handler do not reach that one.
        launch.line("exit", [])?;
        Ok(launch)
    }

    /// Adds a line of shell `code`, followed by quoted words.
    fn line<'a>(&mut self, code: &str, words: impl IntoIterator<Item = &'a OsStr>) -> Result<()> {
        let quoted = shlex::bytes::try_join(words.into_iter().map(OsStr::as_bytes))
            .map_err(|_| Error::new("a command for a container holds a NUL character"))?;
        self.script.extend([code.as_bytes(), b" ", &quoted, b"\n"].concat());
        Ok(())
    }

    fn mount(&mut self, host: PathBuf, at: PathBuf) {
        self.mounts.push(Mount { host, at, writable: false });
    }

    /// Mounts a path that the agent may read, where it is on this machine.
    fn show(&mut self, path: &Path, view: &View, workdir: &Path) -> Result<()> {
        let Some(real) = path.canonicalize().ok().filter(|real| view.shows(real)) else {
            return Ok(());
        };
        if let Some((hidden, _)) =
            view.boundaries().find(|(at, shown)| !shown && at.starts_with(&real))
        {
            return Err(Error::new(format!(
                "cannot be shown in a container, since it holds {}",
                hidden.display()
            ))
            .at(path)
            .help("list only the folders that the agent needs under `read`"));
        }
        // A mount inside the workspace would become part of the work.
        let at = path
            .strip_prefix(workdir)
            .map_or(path.to_owned(), |rest| Path::new("/agent").join(rest));
        if !self.mounts.iter().any(|mount| mount.at == at) {
            self.mount(real, at);
        }
        Ok(())
    }

    /// Mounts a program with its npm packages. Returns its interpreter, as shell code, and its path.
    fn bring(&mut self, program: &Path) -> Result<(&'static str, OsString)> {
        if !cfg!(target_os = "linux") {
            return Err(Error::new(
                "is a program for macOS, which cannot run in a task's container",
            )
            .at(program)
            .help("run this study on Linux, or use tasks without a Dockerfile"));
        }
        let real = program.canonicalize().unwrap_or(program.to_owned());
        let root =
            real.ancestors().filter(|up| up.ends_with("node_modules")).last().unwrap_or(&real);
        let inside = |path: &Path| {
            Path::new(PROGRAM)
                .join(path.strip_prefix(root.parent().unwrap_or(root)).unwrap_or(path))
        };
        self.mount(root.to_owned(), inside(root));
        // A bare image has no certificates, without which the agent cannot reach its model.
        if let Ok(certificates) = Path::new(CERTIFICATES).canonicalize() {
            self.mount(certificates, Path::new(PROGRAM).join("certificates"));
            self.line(
                &format!("[ -e {CERTIFICATES} ] || export SSL_CERT_FILE={PROGRAM}/certificates"),
                [],
            )?;
        }
        if !first_line(&real).is_some_and(|line| line.contains("node")) {
            return Ok(("", inside(&real).into()));
        }
        if let Some(node) = which::which("node").ok().and_then(|node| node.canonicalize().ok()) {
            self.mount(node, Path::new(PROGRAM).join("node"));
        }
        // This machine's Node is known to suit the program, but may need libraries that the image lacks.
        self.line(
            &format!("node={PROGRAM}/node; $node --version >/dev/null 2>&1 || node=node"),
            [],
        )?;
        Ok(("$node", inside(&real).into()))
    }
}

fn is_shell_name(name: &OsStr) -> bool {
    let name = name.as_bytes();
    name.first().is_some_and(|first| !first.is_ascii_digit())
        && name.iter().all(|byte| byte.is_ascii_alphanumeric() || *byte == b'_')
}
