//! A small tool loop against any server that speaks OpenAI's chat completions.

mod client;
mod reply;
mod tools;

use std::time::Instant;

use serde_json::{Value, json};

use super::endpoint::Endpoint;
use super::grants::{Grants, secrets_in, variable};
use super::{Agent, Job, Session};
use crate::error::{Error, Result};
use crate::format::pricing::Tokens;
use crate::format::study::terms::AgentSpec;
use crate::format::transcript::{Ending, Event, Summary};
use client::Client;
use reply::Reply;
use tools::Tools;

pub const KEY: &str = "OPENAI_API_KEY";
pub const URL: &str = "OPENAI_BASE_URL";
const HOSTED: &str = "https://api.openai.com/v1";
const DEFAULT_MAX_TURNS: u32 = 50;
/// Raised whenever the prompt or the tools change, so that a study notices.
const VERSION: &str = "1";

pub struct OpenAi {
    client: Client,
    endpoint: Option<Endpoint>,
    grants: Grants,
    /// The keys that every request has.
    options: Value,
    max_turns: u32,
}

impl OpenAi {
    pub fn new(
        spec: &AgentSpec,
        temperature: Option<f64>,
        max_tokens: Option<u32>,
        grants: Grants,
    ) -> Result<Self> {
        let (endpoint, key) = (Endpoint::find(spec, URL)?, variable(KEY));
        if endpoint.is_none() && key.is_none() {
            return Err(no_server());
        }
        let base = endpoint.as_ref().map_or(HOSTED.into(), Endpoint::versioned);
        let mut options = json!({});
        if let Some(temperature) = temperature {
            options["temperature"] = temperature.into();
        }
        if let Some(max_tokens) = max_tokens {
            // OpenAI's newer models refuse the name that every other server knows.
            let name = if base == HOSTED { "max_completion_tokens" } else { "max_tokens" };
            options[name] = max_tokens.into();
        }
        let max_turns = spec.max_turns.unwrap_or(DEFAULT_MAX_TURNS);
        Ok(Self { client: Client::new(&base, key), endpoint, grants, options, max_turns })
    }

    /// Goes on until the model answers without a tool, and returns how that ended.
    fn converse(&self, job: &Job, session: &mut Session) -> Result<Ending> {
        let mut deadline = Instant::now() + job.timeout;
        let mut tools = Tools::new(job, &self.grants)?;
        let mut request = self.options.clone();
        request["model"] = job.model.into();
        // Some servers take only a 32-bit seed.
        request["seed"] = (job.seed % (1 << 31)).into();
        request["tools"] = tools::definitions();
        let mut messages = vec![
            json!({"role": "system", "content": tools.system_prompt()}),
            json!({"role": "user", "content": job.prompt}),
        ];
        for turn in 1..=self.max_turns {
            request["messages"] = messages.as_slice().into();
            let reply = match self.client.complete(&request, &mut deadline, turn > 1) {
                Ok(reply) => reply,
                Err(ending) => return Ok(ending),
            };
            record(session, &reply, turn);
            if reply.calls.is_empty() {
                return Ok(Ending::Finished);
            }
            messages.push(reply.as_message());
            for call in &reply.calls {
                let input = call.input();
                session
                    .events
                    .push(Event::ToolCall { tool: call.name.clone(), input: input.clone() });
                let (text, failed) = match tools.call(&call.name, &input, deadline)? {
                    Ok(result) => result,
                    Err(ending) => return Ok(ending),
                };
                session.summary.activated = job.skill_name.map(|_| tools.loaded_skill);
                messages.push(json!({"role": "tool", "tool_call_id": call.id, "content": text}));
                session.events.push(Event::ToolResult { text, failed });
            }
        }
        Ok(Ending::TurnLimit)
    }
}

pub fn no_server() -> Error {
    Error::new("the `openai` agent has no server").help(format!(
        "set {URL} or `base_url`, as in `http://localhost:11434/v1`, or {KEY} for OpenAI's own"
    ))
}

fn record(session: &mut Session, reply: &Reply, turn: u32) {
    let summary = &mut session.summary;
    summary.turns = Some(turn.into());
    // A sum that lacks a turn would read as a saving.
    let before = if turn == 1 { Some(Tokens::default()) } else { summary.tokens };
    summary.tokens = before.zip(reply.tokens()).and_then(|(sum, next)| Tokens::total([sum, next]));
    summary.served_model = reply.model.clone().or(summary.served_model.take());
    summary.reply = reply.text.clone();
    if !reply.text.is_empty() {
        session.events.push(Event::Message { text: reply.text.clone() });
    }
    let line = json!({"model": reply.model, "finish_reason": reply.finish, "usage": reply.usage});
    session.events.push(Event::Raw { line });
}

impl Agent for OpenAi {
    fn run(&self, job: &Job) -> Result<Session> {
        let summary = Summary { activated: job.skill_name.map(|_| false), ..Summary::default() };
        let mut session = Session { events: Vec::new(), summary };
        session.summary.ending = self.converse(job, &mut session)?;
        Ok(session)
    }

    fn version(&self) -> Option<String> {
        Some(VERSION.into())
    }

    fn secrets(&self) -> Vec<String> {
        let key = self.client.key.iter().flat_map(|key| secrets_in(KEY, key));
        let in_address = self.endpoint.as_ref().and_then(Endpoint::secret);
        key.chain(in_address).chain(self.grants.secrets()).collect()
    }

    fn endpoint(&self) -> Option<String> {
        self.endpoint.as_ref().map(|endpoint| endpoint.host.clone())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn tokens_are_unknown_if_any_turn_reports_none() {
        let total = |reported: [bool; 3]| {
            let mut session = Session { events: Vec::new(), summary: Summary::default() };
            for (turn, is_reported) in (1..).zip(reported) {
                let mut reply = Reply::default();
                reply.usage =
                    is_reported.then(|| json!({"prompt_tokens": 100, "completion_tokens": 1}));
                record(&mut session, &reply, turn);
            }
            session.summary.tokens.map(|tokens| tokens.input())
        };
        assert_eq!([total([true; 3]), total([true, false, true])], [Some(300), None]);
    }
}
