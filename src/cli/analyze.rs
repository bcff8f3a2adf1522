//! `sugarpill analyze`.

use std::path::PathBuf;

use serde::Serialize;

use super::Format;
use super::verdict::Output;
use crate::analyze::{self, Analysis, Assignment, DecimalMark, Inventory, Mapping, Selection};
use crate::error::{Exit, Result};
use crate::format::study::rule::{self, Among, Direction, Margin, MinimumEffect, Rule, Unit};
use crate::format::versions::Version;
use crate::receipt::verdict::{Claims, Verdict};
use crate::report::{self, terminal};

#[derive(clap::Args)]
#[command(after_help = "Examples:
  sugarpill analyze my-skill-workspace
  sugarpill analyze runs.csv --metric lines_added --direction decrease --minimum-effect 10%
  sugarpill analyze out.json --arm on=with-skill --arm off=baseline
  sugarpill analyze stats.jsonl --column task=eval_id --column arm=mode --column score=pass_rate
  sugarpill analyze --arm on=jobs/with-skill --arm off=jobs/baseline")]
pub struct Args {
    /// A folder or file with the results of skill-creator, `claude plugin eval`, Harbor, promptfoo,
    /// Inspect or skill-receipts, or a table with the columns task, arm, trial and pass
    #[arg(value_name = "FILE", required_unless_present = "arm")]
    files: Vec<PathBuf>,
    /// Which arm in FILE is `on`, `off` or `placebo`. With no FILE, an arm's own file or folder
    #[arg(long, value_name = "ARM=NAME|PATH")]
    arm: Vec<Assignment>,
    /// Which column of a table is `task`, `arm`, `trial`, `pass`, `score`, `model`, `status` or a
    /// metric. `score=NAME` also chooses among Harbor's rewards or Inspect's scorers
    #[arg(long, value_name = "NAME=HEADING")]
    column: Vec<Mapping>,
    /// The skill to take from results that hold several
    #[arg(long, visible_alias = "skill", value_name = "NAME")]
    study: Option<String>,
    /// `point` or `comma`, for a table whose numbers could be read both ways
    #[arg(long, value_name = "MARK")]
    decimal_mark: Option<DecimalMark>,
    #[command(flatten)]
    output: Output,
    /// A metric to report that never decides
    #[arg(long, value_name = "METRIC", value_delimiter = ',')]
    secondary: Vec<String>,
    /// How far the pass rate may fall
    #[arg(long, value_name = "POINTS", default_value_t = Version::CURRENT.default_accuracy_margin)]
    accuracy_margin: Margin,
    #[command(flatten)]
    rule: RuleFlags,
}

#[derive(clap::Args)]
#[command(next_help_heading = "The rule")]
pub struct RuleFlags {
    /// The metric that decides. Repeat it, and the next two flags, for several [default: pass]
    #[arg(long)]
    metric: Vec<String>,
    /// `increase` or `decrease` [default for pass and score: increase]
    #[arg(long)]
    direction: Vec<Direction>,
    /// `15 points` of a rate, `10%` of the control, or a number in the metric's unit
    /// [default for pass and score: 15 points]
    #[arg(long, value_name = "EFFECT", allow_hyphen_values = true)]
    minimum_effect: Vec<MinimumEffect>,
    /// The blocks that count: `all`, or those in which both runs `passed` [default for a saving: passed]
    #[arg(long)]
    among: Vec<Among>,
    /// The two-sided level
    #[arg(long, default_value_t = rule::DEFAULT_ALPHA)]
    alpha: f64,
    /// `block` speaks of these tasks, `task` of tasks like them
    #[arg(long, default_value_t = Unit::Block)]
    unit: Unit,
}

impl RuleFlags {
    pub fn rule(&self) -> Result<Rule> {
        let claims = Claims {
            metrics: &self.metric.iter().map(|name| analyze::plain_name(name)).collect::<Vec<_>>(),
            directions: &self.direction,
            minimum_effects: &self.minimum_effect,
            among: &self.among,
        };
        Ok(Rule { alpha: rule::check_alpha(self.alpha)?, unit: self.unit, ..claims.rule()? })
    }
}

/// The JSON: the verdict's keys, if the results could be tested, and what was read.
#[derive(Serialize)]
struct Printed<'a> {
    #[serde(flatten)]
    verdict: Option<&'a Verdict>,
    read: &'a Inventory,
}

pub fn run(args: Args) -> Result<Exit> {
    let secondary = args.secondary.iter().map(|name| analyze::plain_name(name)).collect();
    let rule = Rule { secondary, accuracy_margin: args.accuracy_margin, ..args.rule.rule()? };
    let selection = Selection {
        paths: args.files,
        arms: args.arm,
        columns: args.column,
        study: args.study,
        decimal_mark: args.decimal_mark,
    };
    let Analysis { inventory, mut verdict } = analyze::analyze(&selection, &rule)?;
    match args.output.format {
        Format::Json => {
            if let Ok(verdict) = &mut verdict {
                verdict.remarks.extend(inventory.sentences());
            }
            terminal::print_json(&Printed { verdict: verdict.as_ref().ok(), read: &inventory });
        }
        Format::Text => {
            terminal::print(report::results::render(&inventory, args.output.all));
            terminal::print("");
            verdict.iter().for_each(|verdict| args.output.print(verdict));
        }
    }
    Ok(verdict?.exit())
}
