//! Drafting tasks with a study's own agent, and keeping only those that prove fair.

mod answers;
mod prompts;

use std::path::{Path, PathBuf};
use std::time::Duration;

use serde::Serialize;

use super::check::{self, TaskFinding};
use super::{Metadata, Settings, task_name};
use crate::base::files::Tree;
use crate::base::interrupt;
use crate::base::rng::Rng;
use crate::base::text::free_name;
use crate::base::text::keywords;
use crate::error::{Error, Exit, Result, shown};
use crate::format::pricing;
use crate::format::skill::Skill;
use crate::format::study::Terms;
use crate::format::study::lock::ModelPins;
use crate::format::study::terms::{AgentKind, Program};
use crate::format::task::{SETUP, Suite, TESTS, Task};
use crate::format::transcript::Ending;
use crate::runner::agent::{self, Agent};
use crate::runner::redact::Redactor;
use crate::runner::sandbox::Sandbox;
use prompts::Prompts;

/// Drafts tried for each task that is wanted.
const DRAFTS_PER_TASK: usize = 2;
/// The time limit of a drafted script, so that one that hangs does not hold up the other drafts.
const SCRIPT_TIME: Duration = Duration::from_secs(60);
const OPENING_CHARS: usize = 160;
/// The least reply limit for a local model. A whole task is far longer than a study's usual replies.
const REPLY_TOKENS: u32 = 768;

keywords! {
    /// Whether a skill can be tested on tasks with hidden tests.
    pub enum Evaluable {
        Yes = "yes",
        /// Only with services, accounts or data that a workspace lacks.
        Environment = "environment",
        No = "no",
        /// The model's answer could not be read.
        Unclear = "unclear",
    }
}

pub struct DraftRequest<'a> {
    pub collection_root: &'a Path,
    pub skill: &'a Skill,
    pub terms: &'a Terms,
    pub suite: &'a Path,
    pub model: &'a str,
    pub count: usize,
    /// Draft even if the model does not find the skill evaluable.
    pub force: bool,
}

#[derive(Debug, Serialize)]
pub struct Generated {
    pub suite: PathBuf,
    pub model: String,
    pub evaluable: Evaluable,
    pub reason: String,
    pub wanted: usize,
    pub drafts: Vec<Draft>,
    pub questions: usize,
    pub cost_usd: Option<f64>,
}

#[derive(Debug, Serialize)]
pub struct Draft {
    pub name: String,
    pub kept: bool,
    /// The review's reason, or what the checks found.
    pub reason: String,
}

impl Generated {
    pub fn kept(&self) -> usize {
        self.drafts.iter().filter(|draft| draft.kept).count()
    }
}

/// Drafts tasks into the suite. Each is written as soon as it is kept, so an outage loses none.
pub fn generate(
    request: &DraftRequest,
    sandbox: &Sandbox,
    on_draft: &dyn Fn(&Draft),
) -> Result<Generated> {
    let mut drafter = Drafter::new(request, sandbox)?;
    interrupt::listen();
    let answer = drafter.ask(&drafter.prompts.assess())?;
    let evaluable = answers::evaluable(&answer).unwrap_or(Evaluable::Unclear);
    let mut drafts: Vec<Draft> = Vec::new();
    let goes_ahead = request.force || matches!(evaluable, Evaluable::Yes | Evaluable::Unclear);
    while goes_ahead
        && drafts.iter().filter(|draft| draft.kept).count() < request.count
        && drafts.len() < DRAFTS_PER_TASK * request.count
    {
        let draft = drafter.draft(drafts.len() + 1)?;
        on_draft(&draft);
        drafts.push(draft);
    }
    Ok(Generated {
        suite: shown(request.suite).to_owned(),
        model: request.model.to_owned(),
        evaluable,
        reason: answers::reason(&answer),
        wanted: request.count,
        drafts,
        questions: drafter.questions,
        cost_usd: drafter.cost_usd,
    })
}

/// A draft's files and task if it passes `tasks check`, or else its faults.
type Tried = Result<(Tree, Task), String>;

struct Drafter<'a> {
    request: &'a DraftRequest<'a>,
    sandbox: &'a Sandbox,
    agent: Box<dyn Agent>,
    redactor: Redactor,
    prompts: Prompts,
    seeds: Rng,
    /// The suite's own setup.sh and tests/.
    shared: Tree,
    tasks: Vec<Task>,
    questions: usize,
    cost_usd: Option<f64>,
}

impl<'a> Drafter<'a> {
    fn new(request: &'a DraftRequest, sandbox: &'a Sandbox) -> Result<Self> {
        let mut shared =
            if request.suite.exists() { Tree::read(request.suite)? } else { Tree::default() };
        let tasks = Suite::tasks_in(&shared, request.suite)?;
        shared.retain(|path, _| {
            path == SETUP || path.split_once('/').is_some_and(|(part, _)| part == TESTS)
        });

        let (mut spec, mut pins) = (request.terms.agent.clone(), ModelPins::new());
        spec.models = vec![request.model.to_owned()];
        if let Program::Local { max_tokens, temperature } = &mut spec.program {
            // A greedy model would write the same draft every time.
            (*max_tokens, *temperature) = (REPLY_TOKENS.max(*max_tokens), temperature.max(0.3));
            pins.insert(
                request.model.to_owned(),
                agent::local::pin(request.model, request.collection_root)?,
            );
        }
        let agent = agent::open(&spec, &pins, request.collection_root)?;
        Ok(Self {
            request,
            sandbox,
            redactor: Redactor::new(&agent.secrets()),
            agent,
            prompts: Prompts::new(request.skill, request.terms),
            seeds: Rng::new(request.terms.seed, &["tasks generate", &tasks.len().to_string()]),
            shared,
            tasks,
            questions: 0,
            cost_usd: None,
        })
    }

    fn ask(&mut self, prompt: &str) -> Result<String> {
        let DraftRequest { terms, model, .. } = self.request;
        let stopped = |why: String, fix: &str| {
            Error::new(why)
                .help(format!("{fix}; the tasks kept so far are in the suite"))
                .exit(Exit::Incomplete)
        };
        if let Some(budget) =
            terms.budget_usd.filter(|budget| self.cost_usd.is_some_and(|spent| spent >= *budget))
        {
            return Err(stopped(
                format!("drafting has spent the study's budget of ${budget}"),
                "raise `budget_usd`",
            ));
        }
        let summary =
            agent::ask(&*self.agent, model, prompt, self.seeds.next_u64() >> 33, self.sandbox)?
                .summary;
        if interrupt::requested() {
            return Err(interrupt::error());
        }
        let price = terms
            .prices
            .get(*model)
            .copied()
            .or_else(|| pricing::for_agent(terms.agent.kind(), model));
        let reported =
            summary.reported_cost_usd.filter(|_| terms.agent.kind() == AgentKind::Command);
        let cost = reported.or_else(|| Some(price?.cost(&summary.tokens?, &summary.requests)));
        self.cost_usd = pricing::total([self.cost_usd, cost]);
        self.questions += 1;
        match &summary.ending {
            Ending::Void { detail, .. }
            | Ending::Crashed { detail }
            | Ending::Refused { detail } => Err(stopped(
                format!("the agent could not answer: {}", self.redactor.text(detail)),
                "see `sugarpill doctor`, then repeat the command",
            )),
            _ => Ok(self.redactor.text(&summary.reply).into_owned()),
        }
    }

    /// Drafts, checks and reviews one task. A failed check gets one repair, and a failed review none.
    fn draft(&mut self, number: usize) -> Result<Draft> {
        let opening = |task: &Task| {
            crate::base::text::one_line(task.instruction.trim())
                .chars()
                .take(OPENING_CHARS)
                .collect()
        };
        let taken: Vec<String> = self.tasks.iter().map(opening).collect();
        let mut answer = self.ask(&self.prompts.draft(&taken))?;
        let mut tried = self.try_out(&answer, number)?;
        if let (_, Err(faults)) = &tried {
            answer = self.ask(&self.prompts.repair(&taken, &answer, faults))?;
            tried = self.try_out(&answer, number)?;
        }
        let (name, (files, task)) = match tried {
            (name, Ok(sound)) => (name, sound),
            (name, Err(reason)) => return Ok(Draft { name, kept: false, reason }),
        };
        let review = self.ask(&self.prompts.review(&files))?;
        let objection =
            match (answers::yes_or_no(&review, "leaks"), answers::yes_or_no(&review, "matters")) {
                (Some(false), Some(true)) => "",
                (Some(true), _) => "the review found a leak: ",
                (_, Some(false)) => "the review found that the skill cannot matter: ",
                _ => "the review could not be read: ",
            };
        if objection.is_empty() {
            files.replace(&task.folder)?;
            self.tasks.push(task);
        }
        Ok(Draft {
            name,
            kept: objection.is_empty(),
            reason: format!("{objection}{}", answers::reason(&review)),
        })
    }

    /// Names the draft in `answer`, and runs `tasks check` on it.
    fn try_out(&self, answer: &str, number: usize) -> Result<(String, Tried)> {
        let DraftRequest { skill, terms, suite, model, .. } = self.request;
        let name = task_name(
            answers::field(answer, "name").unwrap_or_default(),
            &format!("draft-{number}"),
        );
        let name = free_name(&name, |name| {
            suite.join(name).exists()
                || self.tasks.iter().any(|task| task.name.eq_ignore_ascii_case(name))
        });
        let read = answers::task_files(answer).and_then(|mut files| {
            let metadata =
                Metadata { written_by: Some((*model).to_owned()), ..Metadata::default() };
            Settings { metadata, ..Settings::default() }.add_to(&mut files);
            let mut alone = self.shared.clone();
            alone.graft(&name, &files);
            let alone =
                Suite::from_tree(alone, Path::new("")).map_err(|error| error.to_string())?;
            match self
                .tasks
                .iter()
                .find(|task| task.problem_digest() == alone.tasks[0].problem_digest())
            {
                Some(same) => Err(format!("it repeats the task `{}`", same.name)),
                None => Ok((files, alone)),
            }
        });
        let (files, mut alone) = match read {
            Ok(read) => read,
            Err(fault) => return Ok((name, Err(fault))),
        };

        let mut task = alone.tasks[0].clone();
        alone.tasks[0].grader_timeout = SCRIPT_TIME;
        alone.tasks[0].agent_timeout = Some(SCRIPT_TIME);
        task.folder = suite.join(&name);
        let checked = match check::check(&alone, Some((skill, terms)), self.sandbox) {
            Err(refusal) if refusal.exit == Exit::BadInput => {
                return Ok((name, Err(refusal.message)));
            }
            other => other?,
        };
        let findings = checked.grouped().into_iter().map(|(finding, _)| finding);
        let faults: Vec<String> = findings
            .filter(|finding| finding.spoils_a_draft())
            .map(TaskFinding::to_string)
            .collect();
        Ok((name, if faults.is_empty() { Ok((files, task)) } else { Err(faults.join("\n")) }))
    }
}
