//! The turns of a run: the prompt, then a reply each time that the agent stops to ask.

use std::time::{Duration, Instant};

use super::{Job, Session, question};
use crate::error::Result;
use crate::format::transcript::{Ending, Event};

/// What the agent is told when it stops to ask.
#[derive(Clone, Copy)]
pub struct Replier<'a> {
    pub text: &'a str,
    pub at_most: u32,
    /// Whether the task and the state of the workspace allow a reply now.
    pub is_allowed: &'a dyn Fn() -> Result<bool>,
}

/// One message to the agent, with what is left of the run's limits.
pub struct Turn<'a> {
    pub prompt: &'a str,
    /// Counted from 1.
    pub number: u32,
    pub timeout: Duration,
    pub max_requests: Option<u32>,
}

pub struct Conversation<'a> {
    job: &'a Job<'a>,
    max_requests: Option<u32>,
    started: Instant,
    turns: u32,
}

impl<'a> Conversation<'a> {
    pub fn new(job: &'a Job, max_requests: Option<u32>) -> Self {
        Self { job, max_requests, started: Instant::now(), turns: 0 }
    }

    /// The next turn, or `None` if the run is over. A reply is recorded in `session`.
    pub fn next(&mut self, session: &mut Session) -> Result<Option<Turn<'a>>> {
        let prompt = if self.turns == 0 { Some(self.job.prompt) } else { self.reply(session)? };
        let Some(prompt) = prompt else { return Ok(None) };
        let used = u32::try_from(session.summary.turns.unwrap_or(0)).unwrap_or(u32::MAX);
        let max_requests = self.max_requests.map(|limit| limit.saturating_sub(used));
        if max_requests == Some(0) {
            session.summary.ending = Ending::TurnLimit;
            return Ok(None);
        }
        if self.turns > 0 {
            session.events.push(Event::Reply { text: prompt.to_owned() });
            session.summary.replies += 1;
            session.summary.reply.clear();
        }
        self.turns += 1;
        let timeout = self.job.timeout.saturating_sub(self.started.elapsed());
        Ok(Some(Turn { prompt, number: self.turns, timeout, max_requests }))
    }

    fn reply(&self, session: &Session) -> Result<Option<&'a str>> {
        let Some(replier) = self.job.replier else { return Ok(None) };
        let is_due = self.turns <= replier.at_most
            && session.summary.ending == Ending::Finished
            && question::ends_by_asking(&session.summary.reply)
            && (replier.is_allowed)()?;
        Ok(is_due.then_some(replier.text))
    }
}
