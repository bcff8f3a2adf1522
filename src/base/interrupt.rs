//! Ctrl-C as a request, so that children are ended and finished work is kept.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, LazyLock};

use signal_hook::consts::{SIGHUP, SIGINT, SIGTERM};

use crate::error::{Error, Exit};

static REQUESTED: LazyLock<Arc<AtomicBool>> = LazyLock::new(Arc::default);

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
    });
}

pub fn requested() -> bool {
    REQUESTED.load(Ordering::Relaxed)
}

/// The error that a command ends in once it has been interrupted.
pub fn error() -> Error {
    Error::new("interrupted").help("repeat the command to go on").exit(Exit::Incomplete)
}
