//! A standard input that stays open while its process runs.

use std::sync::{Arc, Mutex, PoisonError};

/// The bytes that wait to be written to a process. Its clones are the same queue.
#[derive(Clone, Debug, Default)]
pub struct Input(Arc<Mutex<Vec<u8>>>);

impl Input {
    /// Queues bytes. They are written once the process's output so far has been handled.
    pub fn send(&self, bytes: impl AsRef<[u8]>) {
        self.0.lock().unwrap_or_else(PoisonError::into_inner).extend(bytes.as_ref());
    }

    /// Empties the queue.
    pub fn take(&self) -> Vec<u8> {
        std::mem::take(&mut self.0.lock().unwrap_or_else(PoisonError::into_inner))
    }
}
