//! A pre-registered, placebo-controlled gate that decides whether an agent skill works.
//!
//! The stable interface is the command line: its flags, exit codes, JSON and file formats.
//! Each folder is a layer. `docs/architecture.md` says which may import which, and a test holds them to it.

mod analyze;
mod base;
mod cli;
mod error;
mod format;
mod history;
mod placebo;
mod receipt;
mod report;
mod rule;
mod runner;
mod study;
mod tasks;

/// Runs the command that the process's arguments name, and returns its exit code.
pub fn main() -> std::process::ExitCode {
    // SAFETY: this is the program's `main`, so no other thread has started.
    unsafe { base::signature::take_key_variable() };
    runner::judge::run_reader().unwrap_or_else(cli::main)
}
