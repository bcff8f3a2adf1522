//! `sugarpill run`.

use std::num::NonZeroUsize;
use std::path::PathBuf;

use crate::error::{Exit, Result};
use crate::format::collection::Collection;
use crate::format::study::Dollars;
use crate::format::study::schedule::Shard;
use crate::report::progress::Progress;
use crate::report::terminal;
use crate::study::cluster;
use crate::study::run::{self, Ended, Options};

#[derive(clap::Args)]
pub struct Args {
    study: String,
    #[command(flatten)]
    session: SessionFlags,
    /// Go on although the agent's version or the model that answers has changed; the verdict shows it
    #[arg(long)]
    accept_change: bool,
    /// Run the registered skill and tasks although they have changed since
    #[arg(long)]
    as_registered: bool,
    /// Sign the runs with this OpenSSH private key [default: the key in SUGARPILL_SIGNING_KEY, if any]
    #[arg(long, value_name = "KEY_FILE")]
    sign: Option<PathBuf>,
    /// Run only this share of the blocks of the current look
    #[arg(long, value_name = "I/N", conflicts_with = "on", help_heading = "Many machines")]
    shard: Option<Shard>,
    /// Submit the shards to a cluster, and wait for them
    #[arg(long, value_name = "SCHEDULER", help_heading = "Many machines")]
    on: Option<Scheduler>,
    /// The size of each look's job array
    #[arg(
        long,
        value_name = "N",
        default_value = "40",
        requires = "on",
        help_heading = "Many machines"
    )]
    shards: NonZeroUsize,
    /// An option for sbatch, such as --sbatch=--partition=gpu; repeat it for several
    #[arg(
        long,
        value_name = "OPTION",
        requires = "on",
        allow_hyphen_values = true,
        help_heading = "Many machines"
    )]
    sbatch: Vec<String>,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Scheduler {
    Slurm,
}

/// The flags of every command that starts an agent.
#[derive(clap::Args)]
pub struct SessionFlags {
    /// Runs at the same time
    #[arg(long, short, value_name = "N")]
    jobs: Option<NonZeroUsize>,
    /// A cap on spending in US dollars, in place of the study's
    #[arg(long, value_name = "USD")]
    budget: Option<Dollars>,
    /// Run without a sandbox, on a machine where none can start; the receipt shows it
    #[arg(long)]
    no_sandbox: bool,
}

impl SessionFlags {
    pub fn options(&self) -> Options {
        Options {
            jobs: self.jobs,
            budget_usd: self.budget.map(|budget| budget.0),
            no_sandbox: self.no_sandbox,
            ..Options::default()
        }
    }
}

pub fn run(args: Args) -> Result<Exit> {
    let collection = Collection::find()?;
    let study = collection.study(&args.study)?;
    let options = Options {
        shard: args.shard,
        accept_change: args.accept_change,
        as_registered: args.as_registered,
        sign: args.sign,
        ..args.session.options()
    };
    if collection.unignore_logs(&study)? {
        terminal::note(
            "Added `!/logs/` to .gitignore. Of that folder, git will take only the studies' runs.",
        );
    }
    let ended = match args.on {
        Some(Scheduler::Slurm) => cluster::run(
            &collection,
            &study,
            &options,
            args.shards,
            &args.sbatch,
            &Progress::default(),
        )?,
        None => run::run(&collection, &study, &options, &Progress::of_study(&collection, &study))?,
    };
    match ended {
        Ended::ShareDone => {
            terminal::print(format!("This shard's share of the current look of {study} is done."))
        }
        Ended::Complete { stopped_after } => {
            let early = stopped_after
                .map(|extent| format!(": its rule stopped it after {extent}"))
                .unwrap_or_default();
            terminal::print(format!("{study} is complete{early}."));
            terminal::note(format!(
                "\nNext: `sugarpill verdict {study}`, and commit {}.",
                study.logs_folder()
            ));
        }
    }
    Ok(Exit::Fine)
}
