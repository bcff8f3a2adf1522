//! Feeding a child, reading it within limits, and ending it.

use std::collections::VecDeque;
use std::fs::File;
use std::io::{self, ErrorKind, Read, Write};
use std::os::fd::{AsFd, OwnedFd};
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

use nix::fcntl::{FcntlArg, OFlag, fcntl};
use nix::poll::{PollFd, PollFlags, poll};
use nix::sys::signal::{Signal, killpg};
use nix::unistd::Pid;

use super::Input;
use super::{Finished, Process, SandboxKind, Termination};
use crate::base::interrupt;
use crate::error::{IoContext, Result};

/// How often to check for Ctrl-C while a child prints nothing.
const TICK: Duration = Duration::from_millis(100);
/// How long ended processes get to close their pipes.
const GRACE: Duration = Duration::from_secs(2);
/// How a process ends that we kill for a line of its output, or at a limit.
pub const KILLED: Termination = Termination::Code(128 + Signal::SIGKILL as i32);

/// What to do when a stream passes this many bytes: end the process, or drop the middle.
#[derive(Clone, Copy, Debug)]
pub enum Overflow {
    Stop(usize),
    Elide(usize),
}

struct Stream {
    pipe: Option<File>,
    kept: Vec<u8>,
    overflow: Overflow,
    dropped: usize,
}

impl Stream {
    fn new(pipe: Option<impl Into<OwnedFd>>, overflow: Overflow) -> Self {
        Self { pipe: pipe.map(non_blocking), kept: Vec::new(), overflow, dropped: 0 }
    }

    fn read(&mut self, buffer: &mut [u8]) {
        let Some(pipe) = &mut self.pipe else { return };
        match pipe.read(buffer) {
            Err(cause) if is_transient(&cause) => {}
            Ok(0) | Err(_) => self.pipe = None,
            Ok(count) => self.kept.extend(&buffer[..count]),
        }
        let (cap, from) = match self.overflow {
            Overflow::Stop(cap) => (cap, cap),
            Overflow::Elide(cap) => (cap, cap / 2),
        };
        if let Some(excess @ 1..) = self.kept.len().checked_sub(cap) {
            self.kept.drain(from..from + excess);
            self.dropped += excess;
        }
    }

    fn is_past_its_cap(&self) -> bool {
        self.dropped > 0 && matches!(self.overflow, Overflow::Stop(_))
    }

    fn finish(mut self) -> Vec<u8> {
        if let (Overflow::Elide(cap), 1..) = (self.overflow, self.dropped) {
            let note = format!("\n[{} bytes left out]\n", self.dropped);
            self.kept.splice(cap / 2..cap / 2, note.bytes());
        }
        self.kept
    }
}

struct Pipes<'a> {
    stdin: Option<File>,
    unsent: VecDeque<u8>,
    open_input: Option<&'a Input>,
    stdout: Stream,
    stderr: Stream,
    buffer: Vec<u8>,
}

impl Pipes<'_> {
    fn are_open(&self) -> bool {
        self.stdout.pipe.is_some() || self.stderr.pipe.is_some()
    }

    /// Sleeps until a pipe is ready or `patience` runs out, then moves what it can.
    fn pump(&mut self, patience: Duration) {
        match self.open_input {
            Some(input) => self.unsent.extend(input.take()),
            None if self.unsent.is_empty() => self.stdin = None,
            None => {}
        }
        let mut stdin = self.stdin.as_ref().filter(|_| !self.unsent.is_empty());
        let wanted = [
            (stdin, PollFlags::POLLOUT),
            (self.stdout.pipe.as_ref(), PollFlags::POLLIN),
            (self.stderr.pipe.as_ref(), PollFlags::POLLIN),
        ];
        let mut waits: Vec<PollFd> = wanted
            .into_iter()
            .filter_map(|(pipe, flags)| Some(PollFd::new(pipe?.as_fd(), flags)))
            .collect();
        let _ = poll(&mut waits, patience.min(TICK).as_millis() as u16 + 1);
        match stdin.as_mut().map(|stdin| stdin.write(self.unsent.as_slices().0)) {
            Some(Ok(count)) => drop(self.unsent.drain(..count)),
            Some(Err(cause)) if !is_transient(&cause) => self.unsent.clear(),
            _ => {}
        }
        self.stdout.read(&mut self.buffer);
        self.stderr.read(&mut self.buffer);
    }
}

/// Looks at a running child now and then, and names the limit that it has reached.
pub type Check<'a> = Box<dyn FnMut() -> Option<String> + 'a>;

/// Runs a command to its end. `started` gets the child before any of its input or output has moved.
pub fn run<'a>(
    mut command: Command,
    process: &Process,
    kind: SandboxKind,
    started: impl FnOnce(&mut Child) -> Result<Check<'a>>,
    goes_on: &mut dyn FnMut(&[u8]) -> bool,
) -> Result<Finished> {
    // In its own group it gets no Ctrl-C from the terminal, which would read as a crash.
    command.process_group(0).stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
    let mut child = match command.spawn() {
        Ok(child) => child,
        Err(cause) => return not_started(&command, cause),
    };
    let mut check = started(&mut child).inspect_err(|_| {
        end(&child, kind);
        let _ = child.wait();
    })?;
    let mut pipes = Pipes {
        stdin: child.stdin.take().map(non_blocking),
        unsent: process.stdin.clone().into(),
        open_input: process.open_input.as_ref(),
        stdout: Stream::new(child.stdout.take(), process.overflow),
        stderr: Stream::new(child.stderr.take(), process.overflow),
        buffer: vec![0; 64 << 10],
    };
    let mut limit = None;
    let mut is_within_limits = || {
        limit = check();
        limit.is_none()
    };
    let stopped = watch(&mut child, &mut pipes, process.timeout, &mut is_within_limits, goes_on);
    match stopped {
        Some(_) if kind.is_container() => end_client(&mut child),
        Some(_) => end(&child, kind),
        None => {}
    }
    let status = child.wait().cannot("wait for", command.get_program())?;
    if pipes.are_open() || !cfg!(target_os = "linux") {
        let _ = killpg(pid(&child), Signal::SIGKILL);
    }
    let ended = Instant::now();
    while pipes.are_open() && ended.elapsed() < GRACE {
        pipes.pump(TICK);
    }
    let code = status.code().or(status.signal().map(|signal| 128 + signal)).unwrap_or(1);
    let flooded = pipes.stdout.is_past_its_cap() || pipes.stderr.is_past_its_cap();
    let own_end = if flooded { Termination::OutputLimit } else { Termination::Code(code) };
    // A scheduler signals every process of a job, so the child may die before we notice.
    let is_interrupted = (code != 0 && interrupt::requested())
        || (code == 128 + Signal::SIGINT as i32 && interrupt::has_come());
    let own_end = if is_interrupted { Termination::Interrupted } else { own_end };
    let mut stderr = pipes.stderr.finish();
    if let Some(limit) = limit {
        stderr.extend(format!("\nsugarpill: ended at the limit of {limit}\n").bytes());
    }
    Ok(Finished { exit: stopped.unwrap_or(own_end), stdout: pipes.stdout.finish(), stderr })
}

/// Returns once the child has ended by itself, or with the reason to end it.
fn watch(
    child: &mut Child,
    pipes: &mut Pipes,
    timeout: Duration,
    is_within_limits: &mut dyn FnMut() -> bool,
    goes_on: &mut dyn FnMut(&[u8]) -> bool,
) -> Option<Termination> {
    let (started, mut line_start) = (Instant::now(), 0);
    loop {
        if interrupt::requested() {
            return Some(Termination::Interrupted);
        }
        let Some(left) = timeout.checked_sub(started.elapsed()) else {
            return Some(Termination::TimedOut);
        };
        let seen = pipes.stdout.kept.len();
        pipes.pump(left);
        if pipes.stdout.is_past_its_cap() || pipes.stderr.is_past_its_cap() {
            return Some(Termination::OutputLimit);
        }
        let output = &pipes.stdout.kept;
        for line_end in (seen..output.len()).filter(|at| output[*at] == b'\n') {
            if !goes_on(&output[line_start..line_end]) {
                return Some(KILLED);
            }
            line_start = line_end + 1;
        }
        // On Linux the child is bubblewrap or a keeper, which holds the pipes until it exits.
        let is_exiting = cfg!(target_os = "linux") && !pipes.are_open();
        if is_exiting || !matches!(child.try_wait(), Ok(None)) {
            return None;
        }
        if !is_within_limits() {
            return Some(KILLED);
        }
    }
}

/// Ends a container engine's client, after a moment in which it may clean up.
fn end_client(child: &mut Child) {
    let (_, asked) = (killpg(pid(child), Signal::SIGTERM), Instant::now());
    while matches!(child.try_wait(), Ok(None)) {
        if asked.elapsed() > GRACE {
            let _ = killpg(pid(child), Signal::SIGKILL);
        }
        std::thread::sleep(TICK / 10);
    }
}

/// Makes the child exit, which on Linux it does only after its last descendant.
#[cfg(target_os = "linux")]
fn end(child: &Child, kind: SandboxKind) {
    if kind != SandboxKind::Bubblewrap {
        let _ = nix::sys::signal::kill(pid(child), Signal::SIGTERM);
    } else if super::keeper::kill_children(pid(child).as_raw()) == 0 {
        let _ = killpg(pid(child), Signal::SIGKILL);
    }
}

#[cfg(not(target_os = "linux"))]
fn end(child: &Child, _: SandboxKind) {
    let _ = killpg(pid(child), Signal::SIGKILL);
}

/// A program that is missing or cannot be run ends as it would in a shell, whatever the sandbox.
fn not_started(command: &Command, cause: io::Error) -> Result<Finished> {
    let code = match cause.kind() {
        ErrorKind::NotFound => 127,
        ErrorKind::PermissionDenied => 126,
        _ => return Err(cause).cannot("start", command.get_program()),
    };
    let stderr = format!("{}: {cause}\n", command.get_program().display()).into_bytes();
    Ok(Finished { exit: Termination::Code(code), stdout: Vec::new(), stderr })
}

fn pid(child: &Child) -> Pid {
    Pid::from_raw(child.id().cast_signed())
}

fn non_blocking(pipe: impl Into<OwnedFd>) -> File {
    let pipe = pipe.into();
    let _ = fcntl(&pipe, FcntlArg::F_SETFL(OFlag::O_NONBLOCK));
    pipe.into()
}

fn is_transient(cause: &io::Error) -> bool {
    matches!(cause.kind(), ErrorKind::WouldBlock | ErrorKind::Interrupted)
}
