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
mod practice;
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

use crate::base::files;
use crate::base::text::one_line;
use crate::error::{Exit, IoContext, Result};
use crate::format::collection::Collection;
use crate::report::terminal::{self, FAINT};
use crate::runner::sandbox;

/// Finds out whether an agent skill works: whether an agent does better with it than with no
/// skill, and than with a text of the same length that holds none of its advice.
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
    /// Take a quick look: run a few tasks with a skill and without it
    Try(practice::Args),
    /// Find out whether a skill works, and get a verdict
    Test(test::Args),
    /// Run two whole studies on a small local model, in a new collection
    Demo(demo::Args),
    /// Make this git repository a collection of tested skills
    Init(init::Args),
    /// Scaffold a study
    New(new::Args),
    /// Test someone else's skill, from its address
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
    /// Check that each skill that a change adds or edits has been tested
    Gate(gate::Args),
    /// Apply the same statistics to results from elsewhere
    Analyze(analyze::Args),
    /// List a study's runs, or show one in full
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

/// The collection that the user is in, or else their personal one, which is then named.
fn collection_to_read() -> Result<Collection> {
    let here = std::env::current_dir().cannot("find", ".")?;
    match (Collection::around(&here)?, Collection::personal()?) {
        (Some(collection), _) => Ok(collection),
        (None, Some(personal)) => {
            let place = one_line(&files::from_home(personal.root()));
            terminal::note(terminal::paint(
                FAINT,
                format!("From your personal collection, {place}"),
            ));
            Ok(personal)
        }
        (None, None) => Collection::find(),
    }
}

fn parse() -> Cli {
    let matches =
        help::with_commands(Cli::command(), std::env::args_os().skip(1).eq(["help"])).get_matches();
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
        Command::Try(args) => practice::run(args),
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
