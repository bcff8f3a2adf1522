//! `sugarpill demo`.

use std::path::PathBuf;

use crate::base::text;
use crate::error::{Exit, Result, shown};
use crate::report::progress::Progress;
use crate::report::terminal::{self, STRONG, paint};
use crate::report::{self, registration};
use crate::runner::agent::local;
use crate::study::register::{self, Registration};
use crate::study::run;
use crate::study::scaffold::demo;
use crate::study::sequence::Sequence;

#[derive(clap::Args)]
pub struct Args {
    /// A new folder for the collection, or that of a demo to go on with
    #[arg(default_value = "sugarpill-demo")]
    dir: PathBuf,
    /// Grade without a sandbox, on a machine where none can start
    #[arg(long)]
    no_sandbox: bool,
}

pub fn run(args: Args) -> Result<Exit> {
    let step = |title: &str| terminal::note(format!("\n{}", paint(STRONG, title)));
    step(&format!("1. Get the model, {}", local::DEFAULT_MODEL));
    local::pin(local::DEFAULT_MODEL, &args.dir)?;

    step("2. Register each claim, before any run");
    let (collection, studies) = demo::collection(&args.dir)?;
    for study in &studies {
        let outcome = register::register(&collection, study, args.no_sandbox)?;
        registration::warnings(&outcome).iter().for_each(terminal::warn);
        terminal::note(registration::render(&outcome));
        if !matches!(outcome, Registration::Done(_)) {
            return Ok(Exit::Failed);
        }
    }

    step("3. Run every task with no skill, with a placebo and with the skill");
    let options = run::Options { no_sandbox: args.no_sandbox, ..run::Options::default() };
    let mut verdicts = Vec::new();
    for study in &studies {
        let sequence = Sequence { collection: &collection, study, options: &options };
        verdicts.push(sequence.run_to_verdict(&Progress::default())?);
    }
    report::publish::write(&collection)?;
    demo::commit(&collection, "Log the runs of both studies")?;

    step("4. The verdicts");
    for verdict in &verdicts {
        terminal::print(format!("\n{}", report::verdict::render_brief(verdict)));
    }

    step("5. Look around");
    let folder = text::shell_word(&shown(collection.root()).to_string_lossy());
    let program = own_command();
    terminal::print(format!("  cd {folder}"));
    terminal::print("  cat placebos/*/*/SKILL*.md  # what the placebos say");
    terminal::print(format!("  {program} report --html site  # every run"));
    Ok(Exit::Fine)
}

/// How to call this binary from another folder: under `cargo run` it is not on `PATH`.
fn own_command() -> String {
    match std::env::current_exe() {
        Ok(own)
            if which::which("sugarpill")
                .ok()
                .and_then(|found| found.canonicalize().ok())
                .as_ref()
                != Some(&own) =>
        {
            text::shell_word(&own.to_string_lossy())
        }
        _ => "sugarpill".into(),
    }
}
