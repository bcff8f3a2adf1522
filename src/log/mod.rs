//! `logs/<study>/`: a folder for each run, and the journal.

mod grading;
mod record;

pub use grading::{Grade, Grading};
pub use record::{AgentStamp, Flag, Outcome, Run, SandboxKind};
