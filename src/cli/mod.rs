//! The command line: a file for each command, with its arguments and its printing.

mod analyze;
mod audit;
mod calibrate;
mod completions;
mod demo;
mod dialogue;
mod doctor;
mod gate;
mod help;
mod init;
mod man;
mod new;
mod pilot;
mod placebo;
mod plan;
mod register;
mod report;
mod run;
mod schema;
mod show;
mod status;
mod tasks;
mod test;
mod triggers;
mod verdict;
mod verify;
mod withdraw;

use std::process::ExitCode;

use clap::{CommandFactory, FromArgMatches, Parser, Subcommand, ValueEnum};

use crate::error::{Exit, Result};
use crate::report::terminal;
use crate::runner::sandbox;

/// Decides whether an agent skill works: a claim committed before any run, placebos of the same
/// length, and tests that the agent never saw.
#[derive(Parser)]
#[command(
    name = "sugarpill",
    version,
    max_term_width = 100,
    after_help = "Exit codes: 0 admitted or fine, 1 rejected or a check failed, 2 bad input, 3 incomplete."
)]
struct Cli {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// Take one of your skills from a claim to a committed verdict, or retest it
    Test(test::Args),
    /// Run two whole studies on a small local model, in a new collection
    Demo(demo::Args),
    /// Make this git repository a collection
    Init(init::Args),
    /// Scaffold a study
    New(new::Args),
    /// Test someone else's skill, pinned by commit and digest
    Audit(audit::Args),
    /// Write the placebo arms, or check that they hold no mechanism
    Placebo(placebo::Args),
    /// Check tasks, or mine, import or draft them
    Tasks(tasks::Args),
    /// Make a few logged `off` runs that never count
    Pilot(pilot::Args),
    /// Show a study's power, runs and cost before the money is spent
    Plan(plan::Args),
    /// Lock a study and commit it, before any run
    Register(register::Args),
    /// Run what is missing of a registered study
    Run(run::Args),
    /// Measure when the skill is loaded, on the registered prompts
    Triggers(triggers::Args),
    /// Admit or reject, with the numbers
    Verdict(verdict::Args),
    /// Rewrite the README's results from the raw logs
    Report(report::Args),
    /// Check that each receipt follows from the registered files and the raw logs
    Verify(verify::Args),
    /// Retire a study, or blank a leaked file
    Withdraw(withdraw::Args),
    /// Check that every skill added or changed since a commit has an admitting receipt
    Gate(gate::Args),
    /// Apply the same statistics to results from elsewhere
    Analyze(analyze::Args),
    /// Show one run in full
    Show(show::Args),
    /// Show each skill's standing
    Status(status::Args),
    /// Show which agents, sandbox and git work on this machine
    Doctor(doctor::Args),
    /// Measure the decision rule's error rates and power on simulated studies
    Calibrate(calibrate::Args),
    /// Print shell completions
    Completions(completions::Args),
    /// Print the manual page
    Man(man::Args),
    /// Print the JSON Schema of a pre-registration or the policy
    Schema(schema::Args),
}

/// The `--format` of every command that reports.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, ValueEnum)]
enum Format {
    #[default]
    Text,
    Json,
}

fn parse() -> Cli {
    let matches = help::grouped(Cli::command()).get_matches();
    Cli::from_arg_matches(&matches).unwrap_or_else(|error| error.exit())
}

pub fn main() -> ExitCode {
    if let Some(exit) = sandbox::run_helper() {
        return exit;
    }
    // SAFETY: no other thread has started yet.
    unsafe { sandbox::conceal_variables() };
    let command = parse().command;
    let _cleanup = sandbox::Cleanup::start();
    let exit = dispatch(command).unwrap_or_else(|error| {
        terminal::error(&error);
        error.exit
    });
    ExitCode::from(exit as u8)
}

fn dispatch(command: Command) -> Result<Exit> {
    match command {
        Command::Test(args) => test::run(args),
        Command::Demo(args) => demo::run(args),
        Command::Init(args) => init::run(args),
        Command::New(args) => new::run(args),
        Command::Audit(args) => audit::run(args),
        Command::Placebo(args) => placebo::run(args),
        Command::Tasks(args) => tasks::run(args),
        Command::Pilot(args) => pilot::run(args),
        Command::Plan(args) => plan::run(args),
        Command::Register(args) => register::run(args),
        Command::Run(args) => run::run(args),
        Command::Triggers(args) => triggers::run(args),
        Command::Verdict(args) => verdict::run(args),
        Command::Report(args) => report::run(args),
        Command::Verify(args) => verify::run(args),
        Command::Withdraw(args) => withdraw::run(args),
        Command::Gate(args) => gate::run(args),
        Command::Analyze(args) => analyze::run(args),
        Command::Show(args) => show::run(args),
        Command::Status(args) => status::run(args),
        Command::Doctor(args) => doctor::run(args),
        Command::Calibrate(args) => calibrate::run(args),
        Command::Completions(args) => completions::run(args),
        Command::Man(args) => man::run(args),
        Command::Schema(args) => schema::run(args),
    }
}
