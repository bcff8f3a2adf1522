//! Ctrl-C as a request, so that children are ended and finished work is kept.

use std::cell::Cell;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, LazyLock};

use signal_hook::consts::{SIGHUP, SIGINT, SIGTERM};

use crate::error::{Error, Exit};

static REQUESTED: LazyLock<Arc<AtomicBool>> = LazyLock::new(Arc::default);

/// Whether the system asks for a stop, which unlike a person will not wait.
static TERMINATED: LazyLock<Arc<AtomicBool>> = LazyLock::new(Arc::default);

thread_local! {
    static IS_DEFERRING: Cell<bool> = const { Cell::new(false) };
}

/// From now on a first signal sets [`requested`], and a second Ctrl-C ends the process.
pub fn listen() {
    static LISTENING: std::sync::Once = std::sync::Once::new();
    LISTENING.call_once(|| {
        // If a handler cannot be set the signal keeps its default, which the journal survives.
        let code = Exit::Incomplete as i32;
        let _ = signal_hook::flag::register_conditional_shutdown(SIGINT, code, REQUESTED.clone());
        for signal in [SIGINT, SIGTERM, SIGHUP] {
            let _ = signal_hook::flag::register(signal, REQUESTED.clone());
        }
        for signal in [SIGTERM, SIGHUP] {
            let _ = signal_hook::flag::register(signal, TERMINATED.clone());
        }
    });
}

/// Whether this thread should stop what it does.
pub fn requested() -> bool {
    if IS_DEFERRING.get() { TERMINATED.load(Ordering::Relaxed) } else { has_come() }
}

/// Whether any signal has come, even one that this thread defers.
pub fn has_come() -> bool {
    REQUESTED.load(Ordering::Relaxed)
}

/// Does work that a first Ctrl-C should not cut short, such as grading a run that is paid for.
pub fn deferred<T>(work: impl FnOnce() -> T) -> T {
    let before = IS_DEFERRING.replace(true);
    let result = work();
    IS_DEFERRING.set(before);
    result
}

/// The error that a command ends in once it has been interrupted.
pub fn error() -> Error {
    Error::new("interrupted").help("repeat the command to go on").exit(Exit::Incomplete)
}
