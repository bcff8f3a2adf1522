//! `sugarpill tasks`.

use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};

use super::Format;
use super::dialogue::Dialogue;
use super::new::AgentFlags;
use crate::base::git::Repo;
use crate::base::text;
use crate::error::{Error, Exit, Result};
use crate::format::collection::LocalState;
use crate::format::collection::{Collection, HOLDOUT};
use crate::format::skill::Skill;
use crate::format::study::terms::{STARTER_SUITE, SkillSource};
use crate::format::study::{Preregistration, Terms};
use crate::format::task::DraftFrom;
use crate::format::task::Suite;
use crate::report::{mined, tasks, terminal};
use crate::runner::sandbox::Sandbox;
use crate::study::prepare::{self, Order};
use crate::study::register;
use crate::study::scaffold::{Claim, Placed};
use crate::tasks::generate::{DraftRequest, Unaided};
use crate::tasks::{check, import, mine, starter};

#[derive(clap::Args)]
pub struct Args {
    #[command(subcommand)]
    command: Command,
    #[arg(long, global = true, value_enum, default_value_t)]
    format: Format,
}

#[derive(clap::Subcommand)]
enum Command {
    /// Check that each reference passes, each untouched workspace fails, and nothing leaks
    Check(CheckArgs),
    /// Draft tasks with an agent, and keep those that pass a review and the check
    Generate(GenerateArgs),
    /// Make tasks of the evals of skill-creator, promptfoo, Vally, waza, Tessl and others
    Import(ImportArgs),
    /// Make tasks of a repository's own fixes, with no model and no key
    Mine(MineArgs),
}

#[derive(clap::Args)]
struct CheckArgs {
    /// A folder of tasks, or `starter` [default: the study's]
    #[arg(required_unless_present = "study")]
    suite: Option<PathBuf>,
    /// Also look for this study's skill and mechanism in the tasks
    #[arg(long)]
    study: Option<String>,
    /// Check only this task; may be repeated
    #[arg(long = "task", value_name = "NAME")]
    only: Vec<String>,
    /// How often to grade the reference and the untouched workspace
    #[arg(long, value_name = "N", default_value_t = check::REPEATS)]
    repeats: NonZeroUsize,
    /// Run the tasks' scripts unconfined
    #[arg(long)]
    no_sandbox: bool,
}

#[derive(clap::Args)]
struct GenerateArgs {
    /// A skill's folder, or a study
    #[arg(value_name = "SKILL_OR_STUDY")]
    subject: String,
    /// What the model is shown: the whole `skill`, or its `description` alone
    #[arg(long, value_name = "TEXT", default_value_t = DraftFrom::Skill)]
    draft_from: DraftFrom,
    /// How many tasks to add
    #[arg(long, value_name = "N", default_value_t = 5, value_parser = clap::value_parser!(u8).range(1..=100))]
    count: u8,
    #[command(flatten)]
    agent: AgentFlags,
    /// The suite to add them to [default: the study's, or holdout/SKILL]
    #[arg(long, value_name = "DIR")]
    out: Option<PathBuf>,
    /// Draft even if the model finds that the skill cannot be evaluated
    #[arg(long)]
    force: bool,
    /// Run the agent, and the scripts that it writes, unconfined
    #[arg(long)]
    no_sandbox: bool,
}

#[derive(clap::Args)]
struct ImportArgs {
    /// A skill or plugin, or a folder or file of evals [default: the study's skill]
    #[arg(required_unless_present = "study")]
    source: Option<PathBuf>,
    /// The study whose suite gets the tasks
    #[arg(long)]
    study: Option<String>,
    /// The suite to write [default: the study's, or else holdout/<skill>]
    #[arg(long, value_name = "DIR")]
    out: Option<PathBuf>,
    /// Replace tasks of the same name
    #[arg(long)]
    force: bool,
}

#[derive(clap::Args)]
struct MineArgs {
    /// A folder or a git URL [default: this repository]
    repository: Option<String>,
    /// The shell line that runs its tests from its top folder, with no network
    #[arg(long, value_name = "CMD")]
    test: String,
    /// The suite to write
    #[arg(long, value_name = "DIR")]
    out: PathBuf,
    /// A shell line that installs what the tests need, with the network
    #[arg(long, value_name = "CMD")]
    setup: Option<String>,
    /// Ask for tests of the fixed code, which must fail when the real bug is put back
    #[arg(long)]
    write_tests: bool,
    /// Stop at this many tasks, newest first
    #[arg(long, value_name = "N", default_value = "100")]
    count: NonZeroUsize,
}

pub fn run(Args { command, format }: Args) -> Result<Exit> {
    match command {
        Command::Check(args) => run_check(args, format),
        Command::Generate(args) => run_generate(args, format),
        Command::Import(args) => run_import(args, format),
        Command::Mine(args) => run_mine(args, format),
    }
}

/// A study whose suite need not exist yet.
struct Study {
    collection: Collection,
    terms: Terms,
    /// As it is installed.
    skill: Skill,
    suite: PathBuf,
}

impl Study {
    fn open(typed: &str) -> Result<Self> {
        let collection = Collection::find()?;
        let claim = Preregistration::read(&collection, &collection.study(typed)?)?;
        let (skill, _) =
            register::skill_of(&collection, &claim)?.installed(&claim.terms.exclude)?;
        let (suite, _) = register::locate_suite(&collection, &claim.terms.tasks);
        Ok(Self { collection, terms: claim.terms, skill, suite })
    }

    /// Where new tasks go, unless the user says.
    fn destination(&self) -> Result<PathBuf> {
        register::suite_to_add_to(&self.collection, &self.terms, &self.skill)
    }
}

fn run_check(args: CheckArgs, format: Format) -> Result<Exit> {
    let study = args.study.as_deref().map(Study::open).transpose()?;
    let typed =
        args.suite.or_else(|| study.as_ref().map(|study| study.suite.clone())).unwrap_or_default();
    let suite = find_suite(&typed, &args.only)?;
    let against = study.as_ref().map(|study| (&study.skill, &study.terms));
    let cache = Collection::find().and_then(|it| it.local_state(LocalState::Checked)).ok();
    let caller = check::Caller::Anyone { repeats: args.repeats, cache: cache.as_deref() };
    let sandbox = start_sandbox(&suite.folder, args.no_sandbox)?;
    let checked = check::check_for(caller, &suite, against, &sandbox)?;
    print(format, &checked, tasks::render);
    Ok(Exit::fine_if(checked.passed()))
}

/// A path from here, a path from the top of the collection, or a name in holdout/.
fn find_suite(typed: &Path, only: &[String]) -> Result<Suite> {
    let in_collection = Collection::find()
        .into_iter()
        .flat_map(|collection| [collection.path(typed), collection.path(HOLDOUT).join(typed)]);
    match [typed.to_owned()].into_iter().chain(in_collection).find(|folder| folder.is_dir()) {
        None if typed == Path::new(STARTER_SUITE)
            || typed.ends_with(Path::new(HOLDOUT).join(STARTER_SUITE)) =>
        {
            Suite::only_from_tree(starter::files(), Path::new(STARTER_SUITE), only)
        }
        found => Suite::read_only(found.as_deref().unwrap_or(typed), only),
    }
}

/// Tasks can be checked outside any collection or repository.
fn start_sandbox(suite: &Path, no_sandbox: bool) -> Result<Sandbox> {
    register::sandbox_hiding(Repo::open(Path::new(".")).ok().as_ref(), suite, no_sandbox)
}

fn run_generate(args: GenerateArgs, format: Format) -> Result<Exit> {
    let mut chosen = Claim::default();
    args.agent.add_to(&mut chosen);
    let is_study = Collection::find().is_ok_and(|it| {
        it.studies().is_ok_and(|all| all.iter().any(|study| study.as_str() == args.subject))
    });
    let path = Path::new(&args.subject);
    let order = if !is_study && path.exists() && path.extension().is_none_or(|it| it != "yaml") {
        Order::for_skill(&Placed::find(path)?, chosen, &Dialogue::new(format, false))?
    } else {
        Order::for_study(Collection::find()?, &args.subject, &chosen)?
    };
    let suite = args.out.map_or_else(|| order.suite(), Ok)?;
    let count = args.count.into();
    terminal::note(format!(
        "Asking {} for {}.",
        text::one_line(order.model()),
        text::count(count, "task")
    ));
    let model = order.open_model(args.no_sandbox)?;
    let request = DraftRequest {
        skill: &order.skill,
        from: args.draft_from,
        terms: &order.terms,
        suite: &suite,
        model: &model.name,
        count,
        unaided: &Unaided::default(),
        force: args.force,
    };
    let generated =
        prepare::draft(&model, &request, &|draft| terminal::note(tasks::progress(draft)))?;
    print(format, &generated, tasks::render_generated);
    Ok(Exit::fine_if(generated.kept() > 0))
}

fn run_import(args: ImportArgs, format: Format) -> Result<Exit> {
    let study = args.study.as_deref().map(Study::open).transpose()?;
    let own_skill = study.as_ref().and_then(|study| match &study.terms.skill {
        SkillSource::Path(path) => Some(study.collection.path(path)),
        SkillSource::List(_) | SkillSource::Audit(_) => None,
    });
    let source = args.source.or(own_skill).ok_or_else(|| {
        Error::new("an audit keeps no folder of its skill's evals")
            .help("clone the skill, and name its folder")
    })?;
    let suite = match (args.out, &study) {
        (Some(out), _) => out,
        (None, Some(study)) => study.destination()?,
        (None, None) => {
            let collection = Collection::find()
                .map_err(|error| error.help("give `--out DIR`, or run this in a collection"))?;
            collection.path(HOLDOUT).join(import::suite_name(&source)?)
        }
    };
    let imported = import::import(&source, &suite, args.force)?;
    print(format, &imported, tasks::render_imported);
    Ok(Exit::fine_if(imported.kept().next().is_some()))
}

fn run_mine(args: MineArgs, format: Format) -> Result<Exit> {
    let request = mine::MineRequest {
        repository: args.repository.as_deref().unwrap_or("."),
        test: &args.test,
        setup: args.setup.as_deref(),
        suite: &args.out,
        goal: if args.write_tests { mine::Goal::Tests } else { mine::Goal::Fix },
        count: args.count.get(),
    };
    let found = mine::mine(&request, &|commit| terminal::note(mined::progress(commit)))?;
    print(format, &found, mined::render);
    Ok(Exit::fine_if(found.kept() > 0))
}

fn print<T: serde::Serialize>(format: Format, result: &T, render: fn(&T) -> String) {
    match format {
        Format::Text => terminal::print(render(result)),
        Format::Json => terminal::print_json(result),
    }
}
