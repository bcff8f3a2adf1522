//! Telling the agent's own failures from those of the infrastructure.

use crate::sandbox::Termination;
use crate::transcript::{Ending, Outage};

const MAX_DETAIL_CHARS: usize = 600;

pub fn void(cause: Outage, detail: &str) -> Ending {
    Ending::Void { cause, detail: brief(detail) }
}

pub fn crashed(detail: &str) -> Ending {
    Ending::Crashed { detail: brief(detail) }
}

/// The ending of a process that we had to stop, or else its exit code.
pub fn exit_code(exit: Termination) -> Result<i32, Ending> {
    match exit {
        Termination::Code(code) => Ok(code),
        Termination::TimedOut => Err(Ending::TimedOut),
        Termination::OutputLimit => Err(Ending::OutputLimit),
        Termination::Interrupted => Err(void(Outage::Interrupted, "sugarpill was stopped")),
    }
}

/// How a program ended, and the last thing that it said about it.
pub fn last_words(exit: Termination, stderr: &str) -> String {
    match stderr.lines().rfind(|line| !line.trim().is_empty()) {
        Some(line) => format!("the agent {exit}: {}", line.trim()),
        None => format!("the agent {exit}"),
    }
}

/// Cuts between words, since the redactor would not know half a key.
fn brief(detail: &str) -> String {
    let mut room = MAX_DETAIL_CHARS;
    let fits = |word: &&str| room.checked_sub(word.len() + 1).map(|left| room = left).is_some();
    detail.split_whitespace().take_while(fits).collect::<Vec<_>>().join(" ")
}
