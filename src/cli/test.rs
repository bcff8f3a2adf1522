//! `sugarpill test`.

use std::path::PathBuf;

use serde_json::json;

use super::Format;
use super::dialogue::Dialogue;
use super::new::ClaimFlags;
use super::run::SessionFlags;
use crate::base::text::{count, one_line};
use crate::error::{Exit, Result, shown};
use crate::format::collection::{Collection, POLICY};
use crate::format::study::StudyName;
use crate::receipt::standing::Survey;
use crate::report::status::batch;
use crate::report::{self, publish, terminal};
use crate::rule::decision::Decision;
use crate::study::evidence;
use crate::study::run::Options;
use crate::study::scaffold::{Fallback, Home};
use crate::study::sequence::{Ending, Sequence};
use crate::study::test::batch::Batch;
use crate::study::test::{self, Test};

#[derive(clap::Args)]
#[command(after_help = "Examples:
  sugarpill test skills/notes --metric pass --direction increase --minimum-effect \"15 points\"
  sugarpill test skills/notes                   # after an edit: an update study, on the last claim
  sugarpill test --all --model NEW --budget 50  # every admitted skill, on a new model

It asks before it spends, and repeating the command goes on from wherever it stopped.")]
pub struct Args {
    /// The folder of a skill or a plugin, or a rules file
    #[arg(required_unless_present = "all")]
    skill: Option<PathBuf>,
    /// Retest every admitted skill on `--model`, with `--budget` for all of them together
    #[arg(long, requires = "models", conflicts_with_all = ["skill", "study", "tasks", "metric", "claim", "mechanism"])]
    all: bool,
    /// A name for the study [default: the skill's]
    #[arg(long, value_name = "NAME")]
    study: Option<StudyName>,
    /// A suite's folder, or `starter` [default: the last claim's, the policy's, or holdout/SKILL]
    #[arg(long, value_name = "SUITE")]
    tasks: Option<PathBuf>,
    /// Pilot, register and run without asking
    #[arg(long, short)]
    yes: bool,
    #[command(flatten)]
    session: SessionFlags,
    #[arg(long, value_enum, default_value_t)]
    format: Format,
    #[command(flatten)]
    claim: ClaimFlags,
}

pub fn run(args: Args) -> Result<Exit> {
    let home = Home::find(Fallback::Repository)?;
    let collection = &home.collection;
    let options = args.session.options();
    let models = args.claim.models.clone();
    let chosen = home.resolve(args.claim.into_claim(options.budget_usd)?, args.tasks.as_deref())?;
    let dialogue = Dialogue::new(args.format, args.yes);
    let Some(skill) = &args.skill else {
        return all(&Batch::of(&home, &chosen, &dialogue)?, &models, &options, &dialogue);
    };

    let test = Test::of(&home, skill, args.study.as_ref(), &chosen, &dialogue)?;
    home.create()?;
    if home.is_new {
        dialogue.say(format!(
            "Made this repository a collection, with the policy {}.",
            path(collection, POLICY)
        ));
    }
    evidence::check_can_commit(collection, &test.study)?;
    test.write_claim(&home)?;
    if let Some(why) = &test.full_because {
        dialogue.say(terminal::wrap(
            "",
            &format!("This takes a full study and not an update, since {}.", one_line(why)),
        ));
    }
    let study = &test.study;
    let ending =
        Sequence { collection, study, options: &options }.complete(test.purpose(), &dialogue)?;
    let exit =
        dialogue.conclude(study, &ending, json!({"study": study, "collection": collection.root()}));
    if let Ending::Decided(verdict) = &ending {
        publish_and_commit(collection, &format!("Publish the receipt of {study}"))?;
        terminal::note(format!(
            "\nThe evidence is committed, with the receipt {}.",
            path(collection, &study.receipt_page())
        ));
        let next = match verdict.decision {
            Decision::Admit => {
                Some("Next: commit the skill if you have not, and open a pull request.".into())
            }
            _ => report::verdict::next_step(verdict),
        };
        next.iter().for_each(terminal::note);
    }
    Ok(exit)
}

fn all(batch: &Batch, models: &[String], options: &Options, dialogue: &Dialogue) -> Result<Exit> {
    dialogue.say(batch::proposal(batch, models, batch.spending()?.total_usd));
    let studies = batch.undecided().count();
    if studies > 0 && !dialogue.confirms(&format!("Register and run {}?", count(studies, "retest")))
    {
        if dialogue.format == Format::Json {
            terminal::print_json(&json!({"stopped": "declined"}));
        }
        terminal::note(
            "\nNothing was registered or spent. To go on without being asked, repeat with `--yes`.",
        );
        return Ok(Exit::Incomplete);
    }
    let outcomes = batch.complete(options, dialogue);
    let models = one_line(&models.join(", "));
    publish_and_commit(&batch.home.collection, &format!("Publish the retests on {models}"))?;
    match dialogue.format {
        Format::Json => {
            terminal::print_json(&batch::to_json(batch, &outcomes, batch.spending()?.total_usd))
        }
        Format::Text => terminal::print(format!("\n{}", batch::results(batch, &outcomes))),
    }
    let mut errors = outcomes.iter().filter_map(|outcome| outcome.as_ref().err());
    if let Some(stop) = errors.find(|error| error.exit == Exit::Incomplete) {
        return Err(stop.clone());
    }
    terminal::note(
        "\nThe evidence is committed. Next: `sugarpill status` shows what can be retired.",
    );
    Ok(Exit::fine_if(
        outcomes
            .iter()
            .all(|outcome| outcome.as_ref().is_ok_and(|it| it.decision == Decision::Admit)),
    ))
}

/// Brings the receipt pages and the README up to date. The commit goes first, so that a repeat finds the rest.
fn publish_and_commit(collection: &Collection, message: &str) -> Result<()> {
    let changes = publish::drift(collection, &Survey::of(collection)?)?;
    let pages = changes
        .iter()
        .filter_map(|it| Some((it.path.as_path(), it.old.as_deref(), it.new.as_deref()?)));
    test::commit_pages(collection, pages, message)?;
    changes.iter().try_for_each(publish::Change::apply)
}

fn path(collection: &Collection, relative: &str) -> String {
    one_line(&shown(&collection.path(relative)).to_string_lossy())
}
