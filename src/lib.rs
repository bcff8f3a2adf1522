//! A pre-registered, placebo-controlled gate that decides whether an agent skill works.
//!
//! The stable interface is the command line: its flags, exit codes, JSON and file formats.
//! Each folder is a layer. `docs/architecture.md` says which may import which, and a test holds them to it.

mod analysis;
mod base;
mod cli;
mod error;
mod execution;
mod format;
mod materials;
mod protocol;
mod provenance;
mod report;
mod workflow;

/// Runs the command that the process's arguments name, and returns its exit code.
pub fn main() -> std::process::ExitCode {
    // SAFETY: this is the program's `main`, so no other thread has started.
    unsafe { base::signature::take_key_variable() };
    cli::main()
}
