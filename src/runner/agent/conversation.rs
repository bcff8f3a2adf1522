//! The turns of a run: the prompt, then a reply each time that the agent stops to ask.

use std::time::{Duration, Instant};

use super::{Job, Session, question};
use crate::error::Result;
use crate::format::transcript::{Ending, Event};

/// The longest last message that may be a mere sign-off.
const SIGN_OFF_CHARS: usize = 200;
/// How many times longer than the sign-off the message before it must be to count as the answer.
const ANSWER_FACTOR: usize = 4;
/// The most tool calls between an answer and its sign-off. More than that is the work itself.
const CLOSING_CALLS: usize = 2;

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
        restore_answer(session);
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

/// A model may give its answer beside a last tool call, and then sign off in a few words. The user
/// reads both, so both are the reply.
fn restore_answer(session: &mut Session) {
    let this_turn = session.events.iter().rev().take_while(|it| !matches!(it, Event::Reply { .. }));
    let mut earlier = this_turn.skip_while(|event| !matches!(event, Event::Message { .. })).skip(1);
    let mut calls = 0;
    let before = earlier.find_map(|event| {
        calls += usize::from(matches!(event, Event::ToolCall { .. }));
        if let Event::Message { text } = event { Some(text) } else { None }
    });
    let sign_off = session.summary.reply.chars().count();
    let shortest_answer = SIGN_OFF_CHARS.max(sign_off * ANSWER_FACTOR);
    if let Some(answer) = before.filter(|text| text.chars().count() > shortest_answer)
        && sign_off <= SIGN_OFF_CHARS
        && calls <= CLOSING_CALLS
    {
        session.summary.reply = format!("{answer}\n\n{}", session.summary.reply);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn reply_after(said: &str, calls: usize, last: &str) -> String {
        let call = Event::ToolCall { tool: "todo".into(), input: serde_json::Value::Null };
        let mut session = Session::default();
        session.events.push(Event::Message { text: said.into() });
        session.events.extend(vec![call; calls]);
        session.events.push(Event::Message { text: last.into() });
        session.summary.reply = last.into();
        restore_answer(&mut session);
        session.summary.reply
    }

    #[test]
    fn an_answer_beside_the_last_call_is_part_of_the_reply() {
        let answer = "The wall has moved. ".repeat(20);
        assert_eq!(reply_after(&answer, 1, "Ticked off."), format!("{answer}\n\nTicked off."));
    }

    #[test]
    fn narration_a_plan_or_a_draft_is_not() {
        let long = "The wall has moved. ".repeat(20);
        assert_eq!(reply_after("I will look at the wall first.", 1, "Done."), "Done.");
        assert_eq!(reply_after(&long, 3, "Done."), "Done.");
        assert_eq!(reply_after(&long, 1, &long), long);
    }
}
