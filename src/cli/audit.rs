//! `sugarpill audit`.

use std::path::PathBuf;

use serde_json::json;

use super::Format;
use super::dialogue::Dialogue;
use super::new::ClaimFlags;
use super::run::SessionFlags;
use crate::base::text;
use crate::error::{Exit, Result, shown};
use crate::format::study::StudyName;
use crate::format::task::DraftFrom;
use crate::report::terminal::{self, labelled};
use crate::runner::budget::StudyLock;
use crate::study::audit::Audit;
use crate::study::evidence;
use crate::study::run::Options;
use crate::study::sequence::{Ending, Purpose, Sequence};
use crate::study::upstream::{self, Found};

#[derive(clap::Args)]
#[command(
    after_help = "With --metric, --direction and --minimum-effect it shows the study, asks, pilots \
and goes on to a verdict. Without them it only scaffolds the study. Outside a collection it makes one."
)]
pub struct Args {
    /// A git URL, OWNER/REPO on GitHub, a link to a folder there, or a local path
    url: String,
    /// A branch, tag or commit [default: the default branch]
    #[arg(long = "ref", value_name = "REF")]
    reference: Option<String>,
    /// The folder or the name of a skill or a plugin, or a rules file, where the source holds several
    #[arg(long)]
    path: Option<String>,
    /// A name for the study [default: audit-SKILL]
    #[arg(long, value_name = "NAME")]
    study: Option<StudyName>,
    /// A suite's folder, evals of another tool, or `starter` [default: the policy's, or drafted ones]
    #[arg(long, value_name = "SUITE")]
    tasks: Option<PathBuf>,
    /// What the agent is shown to draft tasks: description, or skill [default: description]
    #[arg(long, value_name = "TEXT", conflicts_with = "tasks", requires = "metric")]
    draft_from: Option<DraftFrom>,
    /// Keep the skill's text out of the collection, whatever its licence allows
    #[arg(long)]
    withhold: bool,
    /// Pilot, register and run without asking, even if the pilot leaves no room for the effect
    #[arg(long, short, requires = "metric")]
    yes: bool,
    #[command(flatten)]
    session: SessionFlags,
    #[arg(long, value_enum, default_value_t)]
    format: Format,
    #[command(flatten)]
    claim: ClaimFlags,
}

pub fn run(args: Args) -> Result<Exit> {
    terminal::note(format!("Looking for a skill in {}", text::one_line(without_user(&args.url))));
    let mut found = upstream::find(&args.url, args.reference.as_deref(), args.path.as_deref())?;
    found.source.may_copy &= !args.withhold;
    let options = args.session.options();
    let chosen = args.claim.into_claim(options.budget_usd)?;
    let has_claim = chosen.has("primary");
    let dialogue = Dialogue::new(args.format, args.yes);
    let tasks = args.tasks.as_deref();
    let audit = Audit::scaffold(&found, args.study, tasks, chosen, args.draft_from, &dialogue)?;
    let (collection, study) = (&audit.home.collection, &audit.study);
    dialogue.say(describe(&audit, &found));
    let about = json!({"study": study, "collection": collection.root(), "source": found.source});
    let next = |commands: &str| {
        terminal::note(format!(
            "\n{}",
            terminal::wrap("", &format!("{commands}{}.", elsewhere(&audit)))
        ))
    };
    if !has_claim {
        if args.format == Format::Json {
            terminal::print_json(&about);
        }
        next(&format!(
            "Next: write the publisher's claim there, then `sugarpill plan {study}` and `sugarpill register {study}`"
        ));
        return Ok(Exit::Fine);
    }

    evidence::check_can_commit(collection, study)?;
    let _held = StudyLock::acquire(collection, study)?;
    let options = Options { budget_usd: audit.new_budget_usd, ..options };
    let purpose = Purpose::Audit { stops_at_ceiling: !args.yes };
    let ending = Sequence { collection, study, options: &options }.prepare_and_complete(
        Some(&audit.preparation()),
        purpose,
        &dialogue,
    )?;
    let exit = dialogue.conclude(collection, study, &ending, about)?;
    if matches!(ending, Ending::Decided(_)) {
        next("The runs are committed. Next: `sugarpill verify` and `sugarpill report`");
    }
    Ok(exit)
}

/// A URL without the part before `@`, which may be a token.
fn without_user(url: &str) -> &str {
    url.split_once("://").and_then(|(_, rest)| rest.rsplit_once('@')).map_or(url, |(_, host)| host)
}

fn describe(audit: &Audit, Found { skill, source, .. }: &Found) -> String {
    let licence = source.licence.as_deref().unwrap_or("none recognised");
    let copies = if source.may_copy {
        "a copy is committed, with its notice"
    } else {
        "its text is never committed, and is known by digest"
    };
    let claim = audit.home.collection.path(audit.study.claim_file());
    let made = if audit.home.is_new { " (in a new collection)" } else { "" };
    let mut rows = vec![
        ("source", source.url.clone()),
        ("path", source.path.clone()),
        ("commit", source.commit.clone().unwrap_or("none: no commit holds these files".into())),
        ("digest", source.digest.to_string()),
        ("licence", format!("{licence}: {copies}")),
        ("study", format!("{}{made}", shown(&claim).display())),
    ];
    if let Ok(Some(plugin)) = skill.plugin(None) {
        let parts: Vec<String> =
            plugin.parts().into_iter().map(|(part, number)| part.counted(number)).collect();
        rows.push((
            "subject",
            format!(
                "the whole plugin, as its users install it: {}. `--path` takes one skill of it",
                parts.join(", ")
            ),
        ));
    }
    rows.extend(source.left_out.clone().map(|rest| ("left out", rest)));
    format!("{} {}\n{}", terminal::paint(terminal::GOOD, "Pinned"), skill.name(), labelled(&rows))
}

/// Says where the next commands are run, if not here.
fn elsewhere(audit: &Audit) -> String {
    let root = audit.home.collection.root();
    if std::env::current_dir().is_ok_and(|here| here.starts_with(root)) {
        return String::new();
    }
    format!(", after `cd {}`", text::shell_word(&shown(root).to_string_lossy()))
}
