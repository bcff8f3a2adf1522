//! A small tool loop against any server that speaks OpenAI's chat completions.

mod client;
mod context;
mod reply;
mod tools;

use std::time::Instant;

use serde_json::{Value, json};

use super::activation::Activation;
use super::conversation::{Conversation, Turn};
use super::endpoint::Endpoint;
use super::grants::Grants;
use super::{Agent, Job, QUESTION_ROLE, Session, ending};
use crate::error::{Error, Result};
use crate::format::study::terms::{AgentKind, AgentSpec};
use crate::format::transcript::{Ending, Event, Outage};
use crate::runner::proxy::{Provider, Proxy};
use context::ContextWindow;
use reply::Reply;
use tools::{Answer, Tools};

pub const KEY: &str = "OPENAI_API_KEY";
pub const URL: &str = "OPENAI_BASE_URL";
const HOSTED: &str = "https://api.openai.com/v1";
const DEFAULT_MAX_TURNS: u32 = 50;
/// Raised whenever the prompt or the tools change, so that a study notices.
const VERSION: &str = "2";

pub struct OpenAi {
    provider: Provider,
    endpoint: Option<Endpoint>,
    grants: Grants,
    /// The keys that every request has.
    options: Value,
    max_turns: u32,
}

/// The state of one run.
struct Chat<'a> {
    request: Value,
    messages: Vec<Value>,
    tools: Tools<'a>,
    proxy: &'a Proxy,
    deadline: Instant,
}

impl OpenAi {
    pub fn new(
        spec: &AgentSpec,
        temperature: Option<f64>,
        max_tokens: Option<u32>,
        mut grants: Grants,
    ) -> Result<Self> {
        let endpoint = Endpoint::find(spec, URL)?;
        let key = grants.hold(&[KEY]).map(|(_, key)| key);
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
        if let Some(effort) = spec.effort {
            options["reasoning_effort"] = effort.as_str().into();
        }
        let max_turns = spec.max_turns.unwrap_or(DEFAULT_MAX_TURNS);
        let provider = Provider::new(base.trim_end_matches(client::PATH), key);
        Ok(Self { provider, endpoint, grants, options, max_turns })
    }

    /// Goes on until the model answers without a tool, and returns how that ended.
    fn take_turn(&self, chat: &mut Chat, turn: &Turn, session: &mut Session) -> Result<Ending> {
        chat.messages.push(json!({"role": "user", "content": turn.prompt}));
        let gateway = chat.proxy.gateway().expect("its proxy serves a model");
        // Some servers drop earlier turns' reasoning, so their count may fall between turns.
        let mut context = ContextWindow::default();
        for _ in 0..turn.max_requests.unwrap_or(self.max_turns) {
            chat.request["messages"] = chat.messages.as_slice().into();
            let (request, deadline) = (&mut chat.request, &mut chat.deadline);
            let reply = match client::complete(gateway, request, deadline, session) {
                Ok(reply) => reply,
                Err(ending) => return Ok(ending),
            };
            record(session, &reply);
            let counted = gateway.latest_input().unwrap_or(0);
            if context.was_cut(&chat.messages, counted) {
                let fault = format!(
                    "the server read only {counted} tokens of a longer prompt; raise its context, \
                     which in Ollama is OLLAMA_CONTEXT_LENGTH"
                );
                return Ok(ending::void(Outage::Setup, &fault));
            }
            chat.messages.push(reply.as_message());
            if reply.calls.is_empty() {
                let was_cut_off = reply.finish.as_deref() == Some("length");
                return Ok(if was_cut_off { Ending::TurnLimit } else { Ending::Finished });
            }
            for call in &reply.calls {
                let (tool, input) = (call.name.clone(), call.input());
                let outcome = chat.tools.call(&tool, &input, chat.deadline)?;
                session.events.push(Event::ToolCall { tool, input });
                let Answer { text, failed, exit_code } = match outcome {
                    Ok(answer) => answer,
                    Err(ending) => return Ok(ending),
                };
                chat.messages
                    .push(json!({"role": "tool", "tool_call_id": call.id, "content": text}));
                session.events.push(Event::ToolResult { text, failed, exit_code });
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

fn record(session: &mut Session, reply: &Reply) {
    session.summary.reply = reply.text.clone();
    if !reply.text.is_empty() {
        session.events.push(Event::Message { text: reply.text.clone() });
    }
    let line = json!({"model": reply.model, "finish_reason": reply.finish, "usage": reply.usage});
    session.events.push(Event::Raw { line });
}

impl Agent for OpenAi {
    fn run(&self, job: &Job) -> Result<Session> {
        let activation = Activation::before_run(job, AgentKind::Openai);
        let proxy = &self.grants.proxy(job, Some((&self.provider, job.model)))?;
        let tools = Tools::new(job, &self.grants, proxy)?;
        let mut request = self.options.clone();
        request["model"] = job.model.into();
        // Some servers take only a 32-bit seed.
        request["seed"] = (job.seed % (1 << 31)).into();
        let mut role = QUESTION_ROLE.to_owned();
        if !job.is_question {
            request["tools"] = tools::definitions();
            role = tools.system_prompt();
        }
        let messages = vec![json!({"role": "system", "content": role})];
        let deadline = Instant::now() + job.timeout;
        let mut chat = Chat { request, messages, tools, proxy, deadline };
        let mut conversation = Conversation::new(job, Some(self.max_turns));
        let mut session = Session::default();
        while let Some(turn) = conversation.next(&mut session)? {
            session.summary.ending = self.take_turn(&mut chat, &turn, &mut session)?;
            proxy.settle(&mut session.summary);
        }
        session.summary.activated = activation.seen_in(&session);
        Ok(session)
    }

    fn version(&self) -> Option<String> {
        Some(VERSION.into())
    }

    fn secrets(&self) -> Vec<String> {
        let in_address = self.endpoint.as_ref().and_then(Endpoint::secret);
        self.grants.secrets().into_iter().chain(in_address).collect()
    }

    fn endpoint(&self) -> Option<String> {
        self.endpoint.as_ref().map(|endpoint| endpoint.host.clone())
    }
}
