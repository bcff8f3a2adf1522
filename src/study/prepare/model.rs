//! The study's own agent, as it answers the questions of drafting within the budget.

use std::cell::Cell;
use std::path::PathBuf;
use std::time::Duration;

use crate::base::files::{self, Digest};
use crate::base::interrupt;
use crate::error::{Error, Exit, Result};
use crate::format::collection::{Collection, LocalState};
use crate::format::pricing::{self, Price};
use crate::format::study::lock::ModelPins;
use crate::format::study::terms::{AgentKind, Program};
use crate::format::study::{Terms, schedule};
use crate::format::transcript::{Ending, Summary};
use crate::runner::agent::{self, Agent, Prompt};
use crate::runner::budget::{Budget, Purpose};
use crate::runner::redact::Redactor;
use crate::runner::sandbox::Sandbox;
use crate::study::register;
use crate::tasks::generate::{Notebook, TASKS_AT_ONCE};

/// Several tasks make a long answer.
const ANSWER_TIME: Duration = Duration::from_secs(900);
/// The least reply limit for each task. A whole task is far longer than a study's usual replies.
const REPLY_TOKENS: u32 = 768;
/// A greedy model would write the same draft every time.
const LEAST_TEMPERATURE: f64 = 0.3;

pub struct PaidModel {
    pub name: String,
    pub sandbox: Sandbox,
    agent: Box<dyn Agent>,
    kind: AgentKind,
    price: Option<Price>,
    redactor: Redactor,
    budget: Budget,
    /// Where its answers are kept.
    answers: PathBuf,
    pub questions: Cell<usize>,
    pub cost_usd: Cell<Option<f64>>,
}

impl PaidModel {
    pub fn open(
        collection: &Collection,
        terms: &Terms,
        budget: Budget,
        no_sandbox: bool,
    ) -> Result<Self> {
        let name = terms.agent.models[0].clone();
        let mut spec = terms.agent.clone();
        spec.models = vec![name.clone()];
        // The study's servers are for the work, not for writing it.
        spec.mcp.clear();
        let mut pins = ModelPins::new();
        if let Program::Local { max_tokens, temperature } = &mut spec.program {
            *max_tokens = REPLY_TOKENS.max(*max_tokens);
            *temperature = temperature.max(LEAST_TEMPERATURE);
            pins.insert(name.clone(), agent::local::pin(&name, collection.root())?);
        }
        if let Program::Openai { max_tokens, .. } = &mut spec.program {
            *max_tokens = max_tokens.map(|limit| limit.max(REPLY_TOKENS * TASKS_AT_ONCE as u32));
        }
        let agent = agent::open(&spec, &pins, collection.root())?;
        let who = Digest::of(files::json::pretty(&(&spec, agent.version())));
        let own_price = terms.prices.get(&name).or(collection.policy()?.prices.get(&name));
        let price = own_price.copied().or_else(|| pricing::for_agent(spec.kind(), &name));
        let budget = price.iter().fold(budget, |budget, price| budget.with_price(&name, *price));
        interrupt::listen();
        Ok(Self {
            sandbox: register::start_sandbox(collection, &terms.tasks, no_sandbox)?,
            redactor: Redactor::new(&agent.secrets()),
            agent,
            kind: spec.kind(),
            price,
            budget,
            answers: collection.local_state(LocalState::Drafts)?.join(who.short()),
            name,
            questions: Cell::new(0),
            cost_usd: Cell::new(None),
        })
    }

    pub fn with_notebook<T>(&self, work: impl FnOnce(&Notebook) -> Result<T>) -> Result<T> {
        work(&Notebook { folder: self.answers.clone(), ask: &|prompt| self.ask(prompt) })
    }

    /// An answer that has come is returned even after Ctrl-C, so that it is kept.
    fn ask(&self, prompt: &str) -> Result<String> {
        if interrupt::requested() {
            return Err(interrupt::error());
        }
        let call = self.budget.call(Purpose::Draft)?;
        let seed = schedule::fresh_seed()?;
        let prompt = Prompt { timeout: ANSWER_TIME, ..Prompt::question(&self.name, prompt, seed) };
        let summary = agent::ask(&*self.agent, prompt, &self.sandbox)?.summary;
        let cost = self.cost_of(&summary);
        call.settle(cost, &summary.ending)?;
        self.questions.set(self.questions.get() + 1);
        self.cost_usd.set(pricing::total([self.cost_usd.get(), cost]));
        match &summary.ending {
            Ending::Void { .. } | Ending::Crashed { .. } if interrupt::requested() => {
                Err(interrupt::error())
            }
            Ending::Void { detail, .. }
            | Ending::Crashed { detail }
            | Ending::Refused { detail } => {
                let fault = format!("the agent could not answer: {}", self.redactor.text(detail));
                let fix =
                    "see `sugarpill doctor`, then repeat the command; every answer so far is kept";
                Err(Error::new(fault).help(fix).exit(Exit::Incomplete))
            }
            _ => Ok(self.redactor.text(&summary.reply).into_owned()),
        }
    }

    fn cost_of(&self, summary: &Summary) -> Option<f64> {
        let reported = summary.reported_cost_usd.filter(|_| self.kind.reports_cost());
        reported.or_else(|| Some(self.price?.cost(&summary.tokens?, &summary.requests)))
    }
}
