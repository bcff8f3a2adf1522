//! Models that grade what tests cannot, without being told the arm.

mod answer;
mod changes;
mod document;
mod prompt;
mod work;

pub use document::run_reader;
pub use prompt::reason;

use std::path::Path;

use crate::base::interrupt;
use crate::error::{Error, Exit, Result};
use crate::format::log::{self, Choice, Judged, Judgement, Ranked, Ranking};
use crate::format::pricing;
use crate::format::study::Lock;
use crate::format::study::terms::JudgeSpec;
use crate::format::transcript::Ending;
use crate::format::trial::Block;
use crate::runner::agent::{self, Agent, Prompt};
use crate::runner::redact::Redactor;
use crate::runner::sandbox::Sandbox;
use crate::runner::workspace::Prepared;
use prompt::Question;

/// Tries at getting a judge to answer in the form that was asked for.
const MAX_UNREADABLE: u64 = 3;

/// The work that is judged: the final reply and the patch, never the transcript, which shows the arm.
#[derive(Clone, Copy)]
pub struct Submission<'a> {
    pub reply: &'a str,
    pub patch: &'a [u8],
}

pub struct Judges<'a> {
    lock: &'a Lock,
    spec: &'a JudgeSpec,
    agent: Box<dyn Agent>,
}

/// A series of questions, with what they have cost so far.
struct Sitting<'a> {
    judges: &'a Judges<'a>,
    sandbox: &'a Sandbox,
    redactor: &'a Redactor,
    seed: u64,
    cost_usd: Option<f64>,
}

/// An answer with the judge's whole reply, or why there is none.
type Answered<T> = Result<(T, String), String>;

impl<'a> Judges<'a> {
    pub fn open(lock: &'a Lock, collection_root: &Path) -> Result<Option<Self>> {
        let open = |spec: &'a JudgeSpec| {
            Ok(Self {
                lock,
                spec,
                agent: agent::open(&spec.agent, &lock.model_files, collection_root)?,
            })
        };
        lock.terms.judge.as_ref().map(open).transpose()
    }

    pub fn version(&self) -> Option<String> {
        self.agent.version()
    }

    pub fn secrets(&self) -> Vec<String> {
        self.agent.secrets()
    }

    fn sit(&'a self, seed: u64, sandbox: &'a Sandbox, redactor: &'a Redactor) -> Sitting<'a> {
        Sitting { judges: self, sandbox, redactor, seed, cost_usd: None }
    }

    /// Checks that each judge can answer at all, before any run is paid for. Returns what that cost.
    pub fn probe(&self, sandbox: &Sandbox, redactor: &Redactor) -> Result<Option<f64>> {
        let work = r#"{"reply":"Hello!"}"#;
        let question = prompt::assertion("Say hello.", work, "The reply is a greeting.");
        let mut sitting = self.sit(self.lock.terms.seed, sandbox, redactor);
        for model in &self.spec.agent.models {
            sitting.ask(model, &question)?.map_err(|outage| {
                Error::new(format!("the judge `{model}` could not answer: {outage}"))
                    .help("check its key and name, or register a stronger judge; no run was made")
                    .exit(Exit::Incomplete)
            })?;
        }
        Ok(sitting.cost_usd)
    }

    /// Asks every judge about each assertion on its own.
    pub fn assess(
        &self,
        prepared: &Prepared,
        submission: Submission,
        seed: u64,
        sandbox: &Sandbox,
        redactor: &Redactor,
    ) -> Result<Judged> {
        let task = prepared.task();
        let mut judged = Judged { version: log::VERSION, ..Judged::default() };
        if task.assertions.is_empty() && self.spec.assertions.is_empty() {
            return Ok(judged);
        }
        let work = work::quote(submission, prepared, &self.lock.skill.name, redactor)?;
        let mut sitting = self.sit(seed, sandbox, redactor);
        'assertions: for assertion in task.assertions.iter().chain(&self.spec.assertions) {
            if judged.judgements.iter().any(|earlier| earlier.assertion == *assertion) {
                continue;
            }
            let question = prompt::assertion(&task.instruction, &work, assertion);
            for judge in &self.spec.agent.models {
                match sitting.ask(judge, &question)? {
                    Ok((holds, reply)) => judged.judgements.push(Judgement {
                        judge: judge.clone(),
                        assertion: assertion.clone(),
                        holds,
                        reply,
                    }),
                    Err(outage) => {
                        judged.outage = Some(outage);
                        break 'assertions;
                    }
                }
            }
        }
        Ok(Judged { cost_usd: sitting.cost_usd, ..judged })
    }

    /// Has every judge compare every pair of arms in both orders. With an outage, the ranking is partial.
    pub fn rank(
        &self,
        prepared: &Prepared,
        block: &Block,
        seed: u64,
        arms: &[(&str, Submission)],
        sandbox: &Sandbox,
        redactor: &Redactor,
    ) -> Result<(Ranked, Option<String>)> {
        let criterion = self.spec.preference.as_deref().unwrap_or_default();
        let task = prepared.task();
        let quote = |work| work::quote(work, prepared, &self.lock.skill.name, redactor);
        let works = arms.iter().map(|(arm, work)| Ok((*arm, quote(*work)?)));
        let works: Vec<(&str, String)> = works.collect::<Result<_>>()?;
        let pairs = works
            .iter()
            .flat_map(|first| works.iter().map(move |second| (first, second)))
            .filter(|(first, second)| first.0 != second.0);
        let mut sitting = self.sit(seed, sandbox, redactor);
        let (mut rankings, mut outage) = (Vec::new(), None);
        for ((first, second), judge) in
            pairs.flat_map(|pair| self.spec.agent.models.iter().map(move |judge| (pair, judge)))
        {
            let answered = if first.1 == second.1 {
                Ok((Choice::Tie, "Not asked: the two are the same.".to_owned()))
            } else {
                sitting.ask(
                    judge,
                    &prompt::preference(&task.instruction, &first.1, &second.1, criterion),
                )?
            };
            match answered {
                Ok((choice, reply)) => {
                    let reply = if self.lock.is_private() { String::new() } else { reply };
                    rankings.push(Ranking {
                        judge: judge.clone(),
                        first: first.0.into(),
                        second: second.0.into(),
                        choice,
                        reply,
                    });
                }
                Err(cause) => {
                    outage = Some(cause);
                    break;
                }
            }
        }
        Ok((Ranked { block: block.clone(), rankings, cost_usd: sitting.cost_usd }, outage))
    }
}

impl Sitting<'_> {
    fn ask<T: Copy + PartialEq>(
        &mut self,
        model: &str,
        question: &Question<T>,
    ) -> Result<Answered<T>> {
        let Judges { lock, spec, agent } = self.judges;
        let (mut outages, mut unreadable) = (0, 0);
        loop {
            let text = if unreadable == 0 { question.text() } else { question.text_again() };
            let prompt = Prompt::question(model, &text, self.seed + unreadable);
            let summary = agent::ask(&**agent, prompt, self.sandbox)?.summary;
            if interrupt::requested() {
                return Err(interrupt::error());
            }
            let cost_usd = lock.cost_usd(spec.agent.kind(), model, &summary);
            self.cost_usd = pricing::total([self.cost_usd, cost_usd]);
            if let Ending::Void { cause, detail } = &summary.ending {
                outages += 1;
                let Some(wait) = cause.backoff(outages, false) else {
                    return Ok(Err(format!("{cause}: {}", self.redactor.text(detail))));
                };
                std::thread::sleep(wait);
                continue;
            }
            if let Some(answer) = answer::read(question, &summary.reply)
                .filter(|_| summary.ending == Ending::Finished)
            {
                return Ok(Ok((answer, self.redactor.text(&summary.reply).into_owned())));
            }
            unreadable += 1;
            if unreadable == MAX_UNREADABLE {
                return Ok(Err(format!("{MAX_UNREADABLE} replies in a row held no clear answer")));
            }
        }
    }
}
