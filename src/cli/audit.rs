//! `sugarpill audit`.

use std::num::NonZeroUsize;
use std::path::PathBuf;

use serde_json::json;

use super::Format;
use super::new::ClaimFlags;
use crate::analysis::plan;
use crate::base::text;
use crate::error::{Exit, Result, shown};
use crate::format::log;
use crate::format::study::StudyName;
use crate::format::study::terms::{AgentKind, Upstream};
use crate::materials::upstream;
use crate::protocol::register::Registration;
use crate::protocol::run;
use crate::report::progress::Progress;
use crate::report::{self, registration, terminal};
use crate::workflow::audit::Audit;
use crate::workflow::sequence::Sequence;

#[derive(clap::Args)]
#[command(
    after_help = "With --metric, --direction and --minimum-effect it shows the plan, asks, and \
goes on to a verdict. Without them it only scaffolds the study. Outside a collection it makes one."
)]
pub struct Args {
    /// A git URL, OWNER/REPO on GitHub, a link to a folder there, or a local path
    url: String,
    /// A branch, tag or commit [default: the default branch]
    #[arg(long = "ref", value_name = "REF")]
    reference: Option<String>,
    /// The skill's folder, its name, or a rules file, where the source holds several
    #[arg(long)]
    path: Option<String>,
    /// A name for the study [default: audit-SKILL]
    #[arg(long, value_name = "NAME")]
    study: Option<StudyName>,
    /// A suite's folder, or `starter` [default: starter]
    #[arg(long, value_name = "SUITE")]
    tasks: Option<PathBuf>,
    /// Keep the skill's text out of the collection, whatever its licence allows
    #[arg(long)]
    withhold: bool,
    /// Register and run without asking
    #[arg(long, short, requires = "metric")]
    yes: bool,
    /// Runs at the same time
    #[arg(long, short, value_name = "N")]
    jobs: Option<NonZeroUsize>,
    /// Run without a sandbox, on a machine where none can start; the receipt shows it
    #[arg(long)]
    no_sandbox: bool,
    #[arg(long, value_enum, default_value_t)]
    format: Format,
    #[command(flatten)]
    claim: ClaimFlags,
}

pub fn run(args: Args) -> Result<Exit> {
    terminal::note(format!("Looking for a skill in {}", text::one_line(without_user(&args.url))));
    let mut found = upstream::find(&args.url, args.reference.as_deref(), args.path.as_deref())?;
    found.source.may_copy &= !args.withhold;
    let audit = Audit::scaffold(&found, args.study.clone(), args.tasks.clone(), |skill, tasks| {
        args.claim.clone().into_claim(skill, tasks)
    })?;
    let (collection, study) = (&audit.collection, &audit.study);
    // Under `--format json` standard output holds one object, so the rest goes beside the progress.
    let say = |text: String| match args.format {
        Format::Text => terminal::print(text),
        Format::Json => terminal::note(text),
    };
    say(describe(&audit, found.skill.name(), &found.source));
    let stop = |next: String, exit| {
        if args.format == Format::Json {
            terminal::print_json(
                &json!({"study": study, "collection": collection.root(), "source": found.source}),
            );
        }
        terminal::note(format!("\n{next}{}.", elsewhere(&audit)));
        Ok(exit)
    };
    if args.claim.metric.is_none() {
        return stop(
            format!(
                "Next: write the publisher's claim there, then `sugarpill plan {study}` and `sugarpill register {study}`"
            ),
            Exit::Fine,
        );
    }

    say(plan(&audit)?);
    if !args.yes && !confirmed() {
        return stop(
            format!(
                "Nothing was registered or spent. Repeat with `--yes`, or `sugarpill register {study}`"
            ),
            Exit::Incomplete,
        );
    }
    let options = run::Options {
        jobs: args.jobs,
        budget_usd: audit.new_budget_usd,
        no_sandbox: args.no_sandbox,
        ..run::Options::default()
    };
    let show = |registration: &Registration| {
        if args.format == Format::Text || !matches!(registration, Registration::Done(_)) {
            registration::print(registration);
        }
    };
    let sequence = Sequence { collection, study, options: &options };
    let Some(verdict) = sequence.complete(show, &Progress::default())? else {
        return Ok(Exit::Failed);
    };
    match args.format {
        Format::Text => terminal::print(format!("\n{}", report::verdict::render(&verdict))),
        Format::Json => terminal::print_json(&verdict),
    }
    terminal::note(format!(
        "\nThe runs are committed. Next: `sugarpill verify` and `sugarpill report`{}.",
        elsewhere(&audit)
    ));
    Ok(verdict.exit())
}

/// A URL without the part before `@`, which may be a token.
fn without_user(url: &str) -> &str {
    url.split_once("://").and_then(|(_, rest)| rest.rsplit_once('@')).map_or(url, |(_, host)| host)
}

fn describe(audit: &Audit, name: &str, source: &Upstream) -> String {
    let licence = source.licence.as_deref().unwrap_or("none recognised");
    let copies = if source.may_copy {
        "a copy is committed, with its notice"
    } else {
        "its text is never committed, and is known by digest"
    };
    let claim = audit.collection.path(audit.study.claim_file());
    let made = if audit.is_new_collection { " (in a new collection)" } else { "" };
    let rows = [
        ("source", source.url.clone()),
        ("path", source.path.clone()),
        ("commit", source.commit.clone().unwrap_or("none: no commit holds these files".into())),
        ("digest", source.digest.to_string()),
        ("licence", format!("{licence}: {copies}")),
        ("study", format!("{}{made}", shown(&claim).display())),
    ];
    format!("{} {name}\n{}", terminal::paint(terminal::GOOD, "Pinned"), labelled(&rows))
}

fn plan(audit: &Audit) -> Result<String> {
    let lock = audit.preview()?;
    let pilots = log::pilots(&audit.collection, &audit.study)?;
    let plan = report::verdict::plan::render(&plan::of(&lock, &pilots)?);
    let terms = &lock.terms;
    let budget = match (audit.new_budget_usd.or(terms.budget_usd), terms.agent.kind()) {
        (Some(usd), _) => format!("${usd:.2} at most"),
        (None, AgentKind::Local) => "nothing: the model runs here".into(),
        (None, _) => "no cap: `--budget USD` sets one".into(),
    };
    let rows = [
        ("claim", terms.claim.clone()),
        ("agent", format!("{} with {}", terms.agent.kind(), terms.agent.models.join(", "))),
        ("delivery", terms.delivery.to_string()),
        ("tasks", terms.tasks.clone()),
        ("spends", budget),
    ];
    Ok(format!(
        "\n{}\n{}\n\n{plan}",
        terminal::paint(terminal::STRONG, "To register"),
        labelled(&rows)
    ))
}

fn labelled(rows: &[(&str, String)]) -> String {
    let lines = rows.iter().map(|(label, value)| format!("  {label:9}{}", text::one_line(value)));
    lines.collect::<Vec<_>>().join("\n")
}

/// Asks whether to go on. Without input, the answer is no.
fn confirmed() -> bool {
    terminal::note("\nRegister this claim and run it? [y/N]");
    let answer = std::io::stdin().lines().next().and_then(Result::ok).unwrap_or_default();
    ["y", "yes"].contains(&answer.trim().to_lowercase().as_str())
}

/// Says where the next commands are run, if not here.
fn elsewhere(audit: &Audit) -> String {
    let root = audit.collection.root();
    if std::env::current_dir().is_ok_and(|here| here.starts_with(root)) {
        return String::new();
    }
    format!(", after `cd {}`", text::shell_word(&shown(root).to_string_lossy()))
}
