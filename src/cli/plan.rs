//! `sugarpill plan`.

use clap::builder::RangedI64ValueParser;
use clap::value_parser;

use super::Format;
use super::analyze::RuleFlags;
use crate::error::{Exit, Result};
use crate::format::collection::Collection;
use crate::format::log::{self, Logs};
use crate::format::study::rule::MinimumEffect;
use crate::format::study::{Dollars, Lock};
use crate::format::versions::Version;
use crate::report::{self, terminal};
use crate::rule::plan::{self, Assumptions, Design, Evidence};
use crate::study::planning;

#[derive(clap::Args)]
#[command(after_help = "Examples:
  sugarpill plan release-notes
  sugarpill plan release-notes --budget 20
  sugarpill plan --tasks 12 --trials 10 --baseline 40% --cost-per-run 0.10")]
pub struct Args {
    /// A study, registered or not. Without one, the flags describe the design
    #[arg(conflicts_with_all = ["RuleFlags", "models"])]
    study: Option<String>,
    /// Find the best design that so many US dollars can finish
    #[arg(long, value_name = "USD", conflicts_with = "trials")]
    budget: Option<Dollars>,
    /// Take spread and cost from this study's logs, in place of the pilot
    #[arg(long, value_name = "STUDY")]
    from: Option<String>,
    #[arg(long, value_enum, default_value_t)]
    format: Format,
    #[command(flatten)]
    design: DesignFlags,
    #[command(flatten)]
    assumptions: AssumptionFlags,
    #[command(flatten)]
    rule: RuleFlags,
}

#[derive(clap::Args)]
#[command(next_help_heading = "The design, where it is not the study's")]
struct DesignFlags {
    /// The number of tasks [default: 12]
    #[arg(long, value_name = "N", value_parser = value_parser!(u32).range(1..))]
    tasks: Option<u32>,
    /// The most blocks of each task [default: enough for 120 blocks]
    #[arg(long, value_name = "N", value_parser = value_parser!(u32).range(1..))]
    trials: Option<u32>,
    /// The most times that the study may stop [default: 20]
    #[arg(long, value_name = "N", value_parser = looks())]
    looks: Option<u32>,
    /// The number of models, on each of which the skill must work [default: 1]
    #[arg(long, value_name = "N", value_parser = value_parser!(u8).range(1..=100))]
    models: Option<u8>,
    /// The placebo runs in a block: one generated text, then your own [default: 1]
    #[arg(long, value_name = "N")]
    placebos: Option<u8>,
    /// 1 plus the earlier studies of this skill, each of which halves the level [default: 1]
    #[arg(long, value_name = "N", value_parser = value_parser!(u32).range(1..))]
    attempt: Option<u32>,
}

#[derive(clap::Args)]
#[command(next_help_heading = "Assumptions, which override a pilot")]
struct AssumptionFlags {
    /// The skill's true effect, once for each primary metric [default: twice the minimum]
    #[arg(long, allow_hyphen_values = true)]
    effect: Vec<MinimumEffect>,
    /// A rate's mean with no skill [default: 40%]
    #[arg(long, value_name = "RATE", value_parser = rate)]
    baseline: Option<f64>,
    /// How much a task's runs vary, as a share of their mean, for a relative minimum [default: 40%]
    #[arg(long, value_name = "SHARE", value_parser = amount)]
    cv: Option<f64>,
    /// The standard deviation of a block's difference, for a minimum in the metric's own unit
    #[arg(long, value_name = "AMOUNT", value_parser = amount)]
    sd: Option<f64>,
    /// The share of runs that pass, for a saving [default: 90%]
    #[arg(long, value_name = "RATE", value_parser = rate)]
    pass_rate: Option<f64>,
    /// What one run costs
    #[arg(long, value_name = "USD", value_parser = amount)]
    cost_per_run: Option<f64>,
}

fn amount(text: &str) -> Result<f64, String> {
    let text = text.trim().trim_start_matches('$');
    let (number, divisor) = text.strip_suffix('%').map_or((text, 1.0), |number| (number, 100.0));
    let amount = number.trim().parse().ok().filter(|number| (0.0..=1e12).contains(number));
    amount.map(|number: f64| number / divisor).ok_or("write a number from 0 to 1e12".into())
}

fn rate(text: &str) -> Result<f64, String> {
    amount(text).ok().filter(|rate| *rate <= 1.0).ok_or("write a rate as `40%` or `0.4`".into())
}

fn looks() -> RangedI64ValueParser<u32> {
    value_parser!(u32).range(1..=i64::from(Version::CURRENT.rule.most_looks()))
}

pub fn run(args: Args) -> Result<Exit> {
    let (mut design, pilots) = match &args.study {
        Some(typed) => {
            let collection = Collection::find()?;
            let study = collection.study(typed)?;
            (planning::design(&collection, &study)?, log::pilots(&collection, &study)?)
        }
        None => (
            Design::usual(args.rule.rule()?, args.design.tasks.map(|tasks| tasks as usize)),
            Vec::new(),
        ),
    };
    let earlier = args.from.as_deref().map(earlier_study).transpose()?;
    if let (None, Some((lock, _))) = (&args.study, &earlier) {
        design.models.clone_from(&lock.terms.agent.models);
    }
    let design = args.design.applied_to(design);
    let evidence = match &earlier {
        Some((lock, logs)) => Evidence::logs(&lock.study, &logs.runs, &design.models)?,
        None => Evidence::pilot(&pilots),
    };
    let AssumptionFlags { effect: effects, baseline, cv, sd, pass_rate, cost_per_run } =
        args.assumptions;
    let stated = Assumptions { effects, baseline, cv, sd, pass_rate, cost_per_run };
    let plan = plan::plan(design, &stated, &evidence, args.budget.map(|budget| budget.0))?;
    match args.format {
        Format::Json => terminal::print_json(&plan),
        Format::Text => terminal::print(report::verdict::plan::render(&plan)),
    }
    plan.warnings.iter().for_each(terminal::warn);
    Ok(Exit::Fine)
}

fn earlier_study(typed: &str) -> Result<(Lock, Logs)> {
    let collection = Collection::find()?;
    let lock = Lock::read(&collection, &collection.study(typed)?)?;
    Logs::read(&collection, &lock).map(|logs| (lock, logs))
}

impl DesignFlags {
    fn applied_to(&self, mut design: Design) -> Design {
        design.tasks = self.tasks.map_or(design.tasks, |tasks| tasks as usize);
        design.trials = self.trials.unwrap_or(design.trials);
        design.rule.looks = self.looks.unwrap_or(design.rule.looks);
        design.attempt = self.attempt.unwrap_or(design.attempt);
        if let Some(models) = self.models {
            design.models = (1..=models).map(|number| format!("model {number}")).collect();
        }
        match self.placebos {
            Some(placebos) => design.with_placebos(placebos.into()),
            None => design,
        }
    }
}
