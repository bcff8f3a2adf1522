//! `sugarpill try`.

use std::path::PathBuf;

use super::Format;
use super::dialogue::Dialogue;
use super::new::AgentFlags;
use super::run::SessionFlags;
use crate::error::{Exit, Result};
use crate::report::publish::site;
use crate::report::{practice, terminal};
use crate::study::practice::Trying;
use crate::study::scaffold::{Claim, Placed};

#[derive(clap::Args)]
#[command(after_help = "Examples:
  sugarpill try ~/.claude/skills/release-notes
  sugarpill try ~/.claude/skills/release-notes \"Write the notes for 2.1\"

It runs up to four of the skill's own evals, or four tasks that it drafts once,
and spends $5 at most. After an edit it pays only for the runs with the skill.")]
pub struct Args {
    /// The folder of a skill or a plugin, or a rules file
    skill: PathBuf,
    /// One request to try, in place of the practice tasks
    prompt: Option<String>,
    #[command(flatten)]
    session: SessionFlags,
    #[arg(long, value_enum, default_value_t)]
    format: Format,
    #[command(flatten)]
    agent: AgentFlags,
}

pub fn run(args: Args) -> Result<Exit> {
    let placed = Placed::find(&args.skill)?;
    let mut chosen = Claim::default();
    args.agent.add_to(&mut chosen);
    let dialogue = Dialogue::new(args.format, false);
    let chosen = placed.home.resolve(chosen, None, &dialogue)?;
    let options = args.session.options();
    let trying = Trying { placed: &placed, options: &options, user: &dialogue };
    let tried = trying.practise(args.prompt.as_deref(), &chosen)?;
    let page = site::practice::write(&tried)?;
    match args.format {
        Format::Json => terminal::print_json(&practice::to_json(&tried, &page)),
        Format::Text => terminal::print(format!("\n{}", practice::render(&tried, &page))),
    }
    Ok(Exit::Fine)
}
