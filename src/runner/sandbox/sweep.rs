//! Removing a sugarpill's containers and scratch folders, however it ends.

use std::io::Write;
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::{Child, Command, Stdio};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Mutex, PoisonError};

use super::{cleanup, container, scratch};
use crate::error::{IoContext, Result};

/// The argument with which sugarpill only sweeps.
pub const SWEEP: &str = "--internal-sweep";

/// Waits for a line. If its input ends without one, we were killed, and our children soon will be.
const SWEEPER: &str = r#"read done || { sleep 1; exec "$0" "$1"; }"#;
/// How the names start of the variables that lead it to the folders and the engine. It gets no key.
const VARIABLES: [&str; 6] = ["PATH", "HOME", "TMPDIR", "XDG_", "DOCKER_", "CONTAINER"];

/// Only the program itself has a sweeper, since a test's binary cannot sweep.
static IS_GUARDED: AtomicBool = AtomicBool::new(false);
static RUNNING: Mutex<Option<Child>> = Mutex::new(None);

/// Lives as long as a command. What that leaves is removed when this is dropped, or after a kill.
#[must_use]
pub struct Cleanup(());

impl Cleanup {
    /// Also removes what was left when a sweeper died with its sugarpill.
    pub fn start() -> Self {
        remove_abandoned();
        IS_GUARDED.store(true, Ordering::Relaxed);
        Self(())
    }
}

impl Drop for Cleanup {
    fn drop(&mut self) {
        scratch::used_folder().into_iter().for_each(remove);
        if let Some(mut sweeper) = RUNNING.lock().unwrap_or_else(PoisonError::into_inner).take() {
            let _ = sweeper.stdin.as_ref().map(|mut input| input.write_all(b"\n"));
            let _ = sweeper.wait();
        }
    }
}

pub fn start_sweeper() -> Result<()> {
    if !IS_GUARDED.load(Ordering::Relaxed) {
        return Ok(());
    }
    let program = std::env::current_exe().cannot("find", "sugarpill")?;
    let needed = std::env::vars_os().filter(|(name, _)| {
        VARIABLES.iter().any(|start| name.to_string_lossy().starts_with(start))
    });
    let mut sweeper = Command::new("/bin/sh");
    sweeper.args(["-c", SWEEPER]).arg(program).arg(SWEEP).env_clear().envs(needed);
    sweeper.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null());
    // In its own group it survives a kill of ours.
    let sweeper = sweeper.process_group(0).spawn().cannot("start", "/bin/sh")?;
    *RUNNING.lock().unwrap_or_else(PoisonError::into_inner) = Some(sweeper);
    Ok(())
}

pub fn remove_abandoned() {
    scratch::abandoned().for_each(|(folder, _lock)| remove(&folder));
}

fn remove(folder: &Path) {
    if container::remove_all(folder).is_ok() {
        return cleanup::remove(folder);
    }
    // The engine is down. The note that names it stays, so that the next command tries again.
    let inside = cleanup::list(folder).into_iter().flatten().flatten().map(|entry| entry.path());
    inside.filter(|path| path.is_dir()).for_each(|path| cleanup::remove(&path));
}
