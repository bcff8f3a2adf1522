//! `sugarpill test`.

use std::path::{Path, PathBuf};

use serde_json::json;

use super::Format;
use super::dialogue::Dialogue;
use super::new::ClaimFlags;
use super::run::SessionFlags;
use crate::base::files;
use crate::base::text::{count, one_line, shell_word};
use crate::error::{Error, Exit, Result, shown};
use crate::format::collection::Collection;
use crate::format::policy::Allowed;
use crate::format::study::StudyName;
use crate::format::task::DraftFrom;
use crate::receipt::standing::Survey;
use crate::receipt::verdict::Verdict;
use crate::report::status::batch;
use crate::report::{self, publish, terminal};
use crate::rule::decision::Decision;
use crate::runner::budget::StudyLock;
use crate::study::evidence;
use crate::study::run::Options;
use crate::study::scaffold::{Home, Placed};
use crate::study::sequence::{Ending, Sequence};
use crate::study::test::batch::Batch;
use crate::study::test::{self, Asker, Test};

#[derive(clap::Args)]
#[command(after_help = "Examples:
  sugarpill test ~/.claude/skills/notes         # any skill, from anywhere
  sugarpill test skills/notes                   # again after an edit
  sugarpill test --all --model NEW --budget 50  # every admitted skill

It asks before it spends, and again before it fixes the claim. It spends $20 at
most, unless told otherwise. Repeat the command to go on from where it stopped.")]
pub struct Args {
    /// The folder of a skill or a plugin, or a rules file
    #[arg(required_unless_present = "all")]
    skill: Option<PathBuf>,
    /// Retest each admitted skill whose tasks changed, or every one on `--model`, under one `--budget`
    #[arg(long, conflicts_with_all = ["skill", "study", "tasks", "metric", "claim", "mechanism"])]
    all: bool,
    /// A name for the study [default: the skill's]
    #[arg(long, value_name = "NAME")]
    study: Option<StudyName>,
    /// A folder of tasks, evals of another tool, or `starter` [default: the skill's own, or drafted ones]
    #[arg(long, value_name = "SUITE")]
    tasks: Option<PathBuf>,
    /// Draft tasks even if there are others: from the `skill`, or from its `description` alone
    #[arg(long, value_name = "TEXT", conflicts_with_all = ["tasks", "all"])]
    draft_from: Option<DraftFrom>,
    /// For a maintainer's comment: take the skill's evals from this checkout of the pull request,
    /// draft from its description, and stop once the study is registered
    #[arg(long, value_name = "CHECKOUT", hide = true, conflicts_with_all = ["all", "no_sandbox"])]
    contributed: Option<PathBuf>,
    /// Answer yes to both questions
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
    let options = args.session.options();
    let models = args.claim.agent.models.clone();
    let chosen = args.claim.into_claim(options.budget_usd)?;
    let dialogue = Dialogue::new(args.format, args.yes);
    let Some(skill) = &args.skill else {
        let home = Home::of_collection(super::collection_to_read()?)?;
        let chosen = home.resolve(chosen, None, &dialogue)?;
        return all(&Batch::of(&home, &chosen)?, &models, &options, &dialogue);
    };

    let placed = Placed::find(skill)?;
    let (placed, asker, usual_source) = match &args.contributed {
        Some(checkout) => {
            (placed.with_evals_in(checkout)?, Asker::Maintainer, DraftFrom::Description)
        }
        None => (placed, Asker::Author, DraftFrom::Skill),
    };
    let home = &placed.home;
    let collection = &home.collection;
    let mut chosen = home.resolve(chosen, args.tasks.as_deref(), &dialogue)?;
    if let Some(from) = args.draft_from {
        if home.policy.require.suites != Allowed::Any {
            return Err(Error::new("the policy's `require.suites` takes no drafted tasks")
                .help("leave out `--draft-from`"));
        }
        chosen.set("tasks", Some(format!("{}-from-{from}", placed.own_suite(&placed.skill()?))));
    }
    let test = Test::of(&placed, args.study.as_ref(), &chosen, asker, &dialogue)?;
    evidence::check_can_commit(collection, &test.study)?;
    let _held = StudyLock::acquire(collection, &test.study)?;
    let preparation = test.prepare(home, args.draft_from.unwrap_or(usual_source))?;
    if let Some(why) = &test.full_because {
        dialogue.say(terminal::wrap(
            "",
            &format!("This takes a full study and not an update, since {}.", one_line(why)),
        ));
    }
    let study = &test.study;
    let ending = Sequence { collection, study, options: &options }.prepare_and_complete(
        Some(&preparation),
        test.purpose(asker),
        &dialogue,
    )?;
    let exit = dialogue.conclude(
        collection,
        study,
        &ending,
        json!({"study": study, "collection": collection.root()}),
    )?;
    if let Ending::Decided(verdict) = &ending {
        publish_if_personal(collection, &format!("Publish the receipt of {study}"))?;
        let receipt = path(collection, &study.receipt_page());
        terminal::note(match collection.is_personal() {
            true => format!(
                "\nThe runs are committed. Their receipt, a page to show to others, is\n  {receipt}"
            ),
            false => format!(
                "\nThe runs are committed. After the merge, the README's job or `sugarpill report` \
                writes\n  {receipt}"
            ),
        });
        next_step(collection, skill, verdict).into_iter().for_each(terminal::note);
    }
    Ok(exit)
}

fn next_step(collection: &Collection, skill: &Path, verdict: &Verdict) -> Option<String> {
    let step = match verdict.decision {
        Decision::Admit if collection.is_personal() => return None,
        Decision::Admit => "commit the skill if you have not, and open a pull request".to_owned(),
        Decision::Reject if collection.is_personal() => {
            let skill = shell_word(&files::from_home(skill));
            format!(
                "after an edit, `sugarpill try {skill}` takes a quick look, and is no new attempt"
            )
        }
        Decision::Reject | Decision::Incomplete => return report::verdict::next_step(verdict),
    };
    Some(terminal::wrap("", &format!("Next: {step}.")))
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
    publish_if_personal(&batch.home.collection, "Publish the retests")?;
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

/// Brings a personal collection's pages up to date. In a shared one, pull requests would conflict over them.
fn publish_if_personal(collection: &Collection, message: &str) -> Result<()> {
    if !collection.is_personal() {
        return Ok(());
    }
    let changes = publish::drift(collection, &Survey::of(collection)?)?;
    let pages = changes
        .iter()
        .filter_map(|it| Some((it.path.as_path(), it.old.as_deref(), it.new.as_deref()?)));
    // The commit goes first, so that a repeat finds the rest.
    test::commit_pages(collection, pages, message)?;
    changes.iter().try_for_each(publish::Change::apply)
}

fn path(collection: &Collection, relative: &str) -> String {
    one_line(&files::from_home(shown(&collection.path(relative))))
}
