//! A pre-registered, placebo-controlled gate that decides whether an agent skill works.
//!
//! The stable interface is the command line: its flags, exit codes, JSON and file formats.
//! The modules are listed by layer, and each imports only from its own group or a later one.

// Commands
mod cli;

// Presentation
mod report;

// Workflows
mod audit;
mod cluster;
mod gate;
mod scaffold;

// Protocol
mod register;
mod run;
mod verify;

// Suites
mod judge;
mod suite;

// Steps
mod agent;
mod exposure;
mod grade;
mod history;
mod import;
mod placebo;
mod schedule;
mod upstream;
mod verdict;
mod workspace;

// Records
mod collection;
mod log;
mod patch;
mod policy;
mod skill;
mod study;
mod task;
mod transcript;
mod withdrawal;

// Foundations
mod error;
mod files;
mod git;
mod http;
mod interrupt;
mod pricing;
mod redact;
mod rng;
mod sandbox;
mod stats;
mod text;
mod trial;

/// Runs the command that the process's arguments name, and returns its exit code.
pub fn main() -> std::process::ExitCode {
    cli::main()
}
