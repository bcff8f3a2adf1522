//! `sugarpill new`.

use std::path::PathBuf;

use super::Format;
use super::dialogue::Dialogue;
use crate::base::text;
use crate::error::{Exit, Result, shown};
use crate::format::study::rule::{Direction, MinimumEffect, Primary};
use crate::format::study::terms::{AgentKind, Delivery};
use crate::format::study::{Dollars, StudyName};
use crate::report::terminal;
use crate::study::scaffold::{self, Claim, Fallback, Home};

#[derive(clap::Args)]
pub struct Args {
    /// A name for the study, such as release-notes
    study: StudyName,
    /// The skill's folder, or a rules file. One outside the collection is copied to candidates/
    #[arg(long, value_name = "PATH")]
    skill: PathBuf,
    /// A suite's folder, or `starter` [default: the skill's own, the policy's, or one example task]
    #[arg(long, value_name = "SUITE")]
    tasks: Option<PathBuf>,
    #[command(flatten)]
    claim: ClaimFlags,
    /// A cap on spending, in US dollars
    #[arg(long, value_name = "USD")]
    budget: Option<Dollars>,
}

/// The parts of a claim that `new`, `test` and `audit` take as flags.
#[derive(Clone, clap::Args)]
#[command(next_help_heading = "The claim")]
pub struct ClaimFlags {
    /// What the skill changes, in one sentence
    #[arg(long, value_name = "SENTENCE")]
    pub claim: Option<String>,
    /// The primary metric, such as pass or lines_added
    #[arg(long, requires_all = ["direction", "minimum_effect"])]
    pub metric: Option<String>,
    /// increase or decrease
    #[arg(long, requires = "metric")]
    pub direction: Option<Direction>,
    /// `15 points` of a rate, `10%` of the control, or a number in the metric's unit
    #[arg(long, requires = "metric", value_name = "EFFECT")]
    pub minimum_effect: Option<MinimumEffect>,
    #[command(flatten)]
    pub agent: AgentFlags,
    /// The skill's key terms, which no placebo may hold
    #[arg(long, value_name = "TERMS", value_delimiter = ',')]
    pub mechanism: Vec<String>,
    /// The most times that each task is run with the skill
    #[arg(long)]
    pub trials: Option<u32>,
}

/// The flags that choose the agent, and how it gets the skill.
#[derive(Clone, clap::Args)]
pub struct AgentFlags {
    /// claude-code, codex, gemini, opencode, copilot, qwen, openai, local or command [default: the policy's, or one that works here]
    #[arg(long)]
    pub agent: Option<AgentKind>,
    /// The model; repeat it for several
    #[arg(long = "model", value_name = "MODEL")]
    pub models: Vec<String>,
    /// The shell line of a `command` agent
    #[arg(long, value_name = "LINE")]
    pub run: Option<String>,
    /// skill, forced or rules
    #[arg(long)]
    pub delivery: Option<Delivery>,
    /// The model that grades what no script can [default: the policy's, or the agent's]
    #[arg(long, value_name = "MODEL")]
    pub judge: Option<String>,
}

impl AgentFlags {
    pub fn add_to(self, claim: &mut Claim) {
        let kind = self.agent.or(self.run.is_some().then_some(AgentKind::Command));
        claim.set_agent("kind", kind.map(AgentKind::as_str));
        claim.set_agent("run", self.run);
        claim.set_agent("models", Some(self.models).filter(|models| !models.is_empty()));
        claim.set("delivery", self.delivery.map(Delivery::as_str));
        claim.choose_judge(self.judge);
    }
}

impl ClaimFlags {
    /// The keys that the user chose.
    pub fn into_claim(self, budget_usd: Option<f64>) -> Result<Claim> {
        let mut claim = Claim::default();
        if let (Some(metric), Some(direction), Some(minimum)) =
            (&self.metric, self.direction, self.minimum_effect)
        {
            claim.set_primary(&Primary::new(metric, direction, minimum, None)?);
        }
        self.agent.add_to(&mut claim);
        claim.set("claim", self.claim);
        claim.set("mechanism", Some(self.mechanism).filter(|terms| !terms.is_empty()));
        claim.set("trials", self.trials);
        claim.set("budget_usd", budget_usd);
        Ok(claim)
    }
}

pub fn run(args: Args) -> Result<Exit> {
    let home = Home::find(Fallback::None)?;
    let study = &args.study;
    let chosen = args.claim.into_claim(args.budget.map(|budget| budget.0))?;
    let dialogue = Dialogue::new(Format::Text, false);
    let chosen = home.resolve(chosen, args.tasks.as_deref(), &dialogue)?;
    for path in &scaffold::new_study(&home, study, &args.skill, &chosen, &dialogue)? {
        terminal::print(format!("Wrote {}", text::one_line(&shown(path).to_string_lossy())));
    }
    terminal::note(format!(
        "\nNext: write the claim and the tasks, then `sugarpill plan {study}` and `sugarpill register {study}`."
    ));
    Ok(Exit::Fine)
}
