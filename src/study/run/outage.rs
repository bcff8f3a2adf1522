//! Waiting out an outage, or giving up with what to do about it.

use std::time::Duration;

use super::pool::Halt;
use crate::base::{interrupt, text};
use crate::error::{Error, Exit, Result};
use crate::format::transcript::{Ending, Outage};
use crate::runner::agent::Session;

/// How long to wait after this many failures in a row, or else the error to stop with.
pub fn backoff(
    outage: Outage,
    detail: &str,
    failures: u32,
    anything_worked: bool,
) -> Result<Duration> {
    outage.backoff(failures, anything_worked).ok_or_else(|| stopped_by(outage, detail))
}

/// Repeats a session that an outage made void, with backoff, for work that is not journalled.
pub fn until_answered(
    halt: &Halt,
    anything_worked: bool,
    mut try_once: impl FnMut() -> Result<Session>,
) -> Result<Session> {
    let mut failures = 0;
    loop {
        let session = try_once()?;
        let Ending::Void { cause, detail } = &session.summary.ending else { return Ok(session) };
        failures += 1;
        halt.sleep(backoff(*cause, detail, failures, anything_worked)?)?;
    }
}

/// The error for an outage that waiting here will not fix.
pub fn stopped_by(outage: Outage, detail: &str) -> Error {
    let (fault, fix) = match outage {
        Outage::Interrupted => return interrupt::error(),
        Outage::SignIn => ("the agent could not sign in", "check its key or token"),
        Outage::UsageLimit => ("the account's usage limit is reached", "wait until it resets"),
        Outage::UnknownModel => (
            "the provider does not know the model",
            "check its name: a study with no run can be registered again",
        ),
        Outage::Setup => ("the agent could not start as registered", "see `sugarpill doctor`"),
        Outage::DiskFull => ("the disk is full", "free some space, or set TMPDIR to a larger disk"),
        Outage::Budget => ("the budget is spent", "raise it with `--budget`, which is logged"),
        Outage::RateLimit => {
            ("the provider keeps limiting the rate", "wait a little, or use fewer `--jobs`")
        }
        Outage::Overload => ("the provider stays overloaded", "wait a little"),
        Outage::Network => ("the provider cannot be reached", "check the network and the endpoint"),
        Outage::Infrastructure => ("the agent's infrastructure keeps failing", "fix the cause"),
    };
    Error::new(format!("{fault}: {}", text::one_line(detail)))
        .help(format!("{fix}. Then repeat the command: finished runs are kept, and void ones count against no arm"))
        .exit(Exit::Incomplete)
}
