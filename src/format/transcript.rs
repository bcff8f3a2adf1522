//! `transcript.jsonl`: what happened in one run, in one form for every agent.

use serde::{Deserialize, Serialize};

use crate::base::json::Loose;
use crate::base::text::keywords;
use crate::error::{Error, Result};
use crate::format::pricing::{Tokens, is_zero};

/// The tools by which agents load a skill.
pub const SKILL_TOOLS: [&str; 3] = ["Skill", "activate_skill", "skill"];

/// One step of a run.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum Event {
    /// Text from the model.
    Message { text: String },
    /// What we told the agent when it stopped to ask.
    Reply { text: String },
    /// It is directly followed by its result, unless the run was cut off.
    ToolCall { tool: String, input: serde_json::Value },
    ToolResult {
        text: String,
        failed: bool,
        /// For a shell command, where the program tells it.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        exit_code: Option<i32>,
    },
    /// A line of the program's own stream that is none of the above, such as its usage or a retry.
    Raw { line: serde_json::Value },
    /// The program's standard error, or output that was not part of its stream.
    Log { text: String },
}

/// What a tool call acts on.
#[derive(Debug, PartialEq, Eq)]
pub enum Subject<'a> {
    Command(&'a str),
    Paths(Vec<&'a str>),
    None,
}

/// Finds a call's command or paths in its input, under the keys that each program uses.
pub fn subject(input: &serde_json::Value) -> Subject<'_> {
    if let Some(command) = input["command"].as_str() {
        return Subject::Command(command);
    }
    let keys = ["file_path", "filePath", "path", "dir_path"];
    let named = keys.into_iter().filter_map(|key| input[key].as_str());
    let changed = input["changes"].items().iter().filter_map(|change| change["path"].as_str());
    let changed_by_path = input["changes"].fields().map(|(path, _)| path);
    let patched = input
        .text("/patchText")
        .lines()
        .filter_map(|line| Some(line.strip_prefix("*** ")?.split_once(" File: ")?.1.trim()));
    let paths: Vec<&str> = named.chain(changed).chain(changed_by_path).chain(patched).collect();
    if paths.is_empty() { Subject::None } else { Subject::Paths(paths) }
}

keywords! {
    /// A failure of the infrastructure, which says nothing about the skill.
    pub enum Outage {
        SignIn = "sign_in",
        UsageLimit = "usage_limit",
        UnknownModel = "unknown_model",
        /// The agent's program could not start, or was not given the arm as registered.
        Setup = "setup",
        /// The disk that holds the workspaces filled up.
        DiskFull = "disk_full",
        /// The study's budget ran out in the middle of the run.
        Budget = "budget",
        RateLimit = "rate_limit",
        Overload = "overload",
        Network = "network",
        /// A `command` agent exited with 75, or an API failed in some other way.
        Infrastructure = "infrastructure",
        /// sugarpill itself was stopped.
        Interrupted = "interrupted",
    }
}

impl Outage {
    /// How long to wait after this many failures in a row, or `None` to give up. Where nothing
    /// has worked yet, the cause is more likely the set-up than a busy server.
    pub fn backoff(self, failures: u32, anything_worked: bool) -> Option<std::time::Duration> {
        let waits: &[u64] = match self {
            _ if !self.may_pass() => &[],
            _ if !anything_worked => &[1, 2],
            Self::RateLimit | Self::Overload => &[2, 6, 18, 54],
            _ => &[1, 2, 4],
        };
        waits.get(failures.saturating_sub(1) as usize).copied().map(std::time::Duration::from_secs)
    }

    /// Whether trying again shortly can help.
    pub fn may_pass(self) -> bool {
        matches!(self, Self::RateLimit | Self::Overload | Self::Network | Self::Infrastructure)
    }
}

/// How the agent ended. Only `Finished` can pass, and only `Void` is not the agent's own doing.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub enum Ending {
    #[default]
    Finished,
    TimedOut,
    /// It used up its turns or its context.
    TurnLimit,
    /// It printed or wrote more than a run may keep.
    OutputLimit,
    /// The model declined, or its provider's filter stopped the conversation.
    Refused {
        detail: String,
    },
    Crashed {
        detail: String,
    },
    Void {
        cause: Outage,
        detail: String,
    },
}

impl Ending {
    /// Its free text, if it has any.
    pub fn detail_mut(&mut self) -> Option<&mut String> {
        match self {
            Self::Refused { detail } | Self::Crashed { detail } | Self::Void { detail, .. } => {
                Some(detail)
            }
            _ => None,
        }
    }
}

/// The totals of a run, as the proxy or else the agent counted them. What neither knows is `None`.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Summary {
    pub ending: Ending,
    /// The agent's last message.
    pub reply: String,
    pub tokens: Option<Tokens>,
    /// The tokens of each request, where the program tells them. A long one may cost more.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub requests: Vec<Tokens>,
    /// For an agent that reports only one of its two token counts.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub lone_count: Option<LoneCount>,
    /// The program's own estimate.
    pub reported_cost_usd: Option<f64>,
    /// Requests to the model.
    pub turns: Option<u64>,
    /// Whether the skill under test was loaded.
    pub activated: Option<bool>,
    /// The model that really answered.
    pub served_model: Option<String>,
    pub permission_denials: u64,
    /// How often it was answered when it stopped to ask.
    #[serde(skip_serializing_if = "is_zero")]
    pub replies: u64,
    /// The hosts that it tried to reach, and that the study does not list.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub blocked_hosts: Vec<String>,
    /// Why the proxy did not forward some of its requests to the model.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub blocked_requests: Vec<String>,
    pub duration_s: f64,
}

impl Summary {
    /// Adds what an earlier part of the run took. A total that either part lacks is unknown.
    pub fn add_effort(&mut self, earlier: Self) {
        use LoneCount::{InputTokens, OutputTokens};
        self.tokens = self.tokens.zip(earlier.tokens).and_then(|(a, b)| Tokens::total([a, b]));
        self.requests.splice(0..0, earlier.requests);
        self.lone_count = match self.lone_count.zip(earlier.lone_count) {
            Some((InputTokens(a), InputTokens(b))) => Some(InputTokens(a.saturating_add(b))),
            Some((OutputTokens(a), OutputTokens(b))) => Some(OutputTokens(a.saturating_add(b))),
            _ => None,
        };
        self.reported_cost_usd =
            self.reported_cost_usd.zip(earlier.reported_cost_usd).map(|(a, b)| a + b);
        self.turns = self.turns.zip(earlier.turns).map(|(a, b)| a.saturating_add(b));
        self.replies += earlier.replies;
        self.duration_s += earlier.duration_s;
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum LoneCount {
    InputTokens(u64),
    OutputTokens(u64),
}

#[derive(Clone, Debug, PartialEq)]
pub struct Transcript {
    /// The id of the run that the agent was started for, which ties the file to its folder.
    pub run: String,
    pub prompt: String,
    pub events: Vec<Event>,
    pub summary: Summary,
}

/// The first and the last line of the file.
#[derive(Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
enum Frame {
    Start { run: String, prompt: String },
    End(Box<Summary>),
}

/// Stands for the message that is the reply, which the last line holds.
const FINAL_MESSAGE: &str = r#"{"type":"final_message"}"#;
/// A reply up to this size also stays among the events, where it is easier to read.
const SHORT_REPLY_BYTES: usize = 4 << 10;

impl Event {
    /// Its free text, if it has any.
    pub fn text(&self) -> Option<&str> {
        match self {
            Self::Message { text }
            | Self::Reply { text }
            | Self::ToolResult { text, .. }
            | Self::Log { text } => Some(text),
            Self::ToolCall { .. } | Self::Raw { .. } => None,
        }
    }
}

impl Transcript {
    /// Passes every piece of free text through `text`, and every piece of JSON through `json`.
    pub fn rewrite(&mut self, text: impl Fn(&mut String), json: impl Fn(&mut serde_json::Value)) {
        for event in &mut self.events {
            match event {
                Event::Message { text: said }
                | Event::Reply { text: said }
                | Event::ToolResult { text: said, .. }
                | Event::Log { text: said } => text(said),
                Event::ToolCall { tool, input } => {
                    text(tool);
                    json(input);
                }
                Event::Raw { line } => json(line),
            }
        }
        [&mut self.prompt, &mut self.summary.reply]
            .into_iter()
            .chain(self.summary.ending.detail_mut())
            .chain(&mut self.summary.served_model)
            .chain(&mut self.summary.blocked_hosts)
            .chain(&mut self.summary.blocked_requests)
            .for_each(text);
    }

    /// The place among the events of the message that is the reply.
    pub fn final_message(&self) -> Option<usize> {
        let reply = &self.summary.reply;
        self.events
            .iter()
            .rposition(|event| matches!(event, Event::Message { text } if text == reply))
    }

    pub fn to_jsonl(&self) -> String {
        fn line(value: &impl Serialize) -> String {
            serde_json::to_string(value).expect("events have only string keys") + "\n"
        }
        let start = line(&Frame::Start { run: self.run.clone(), prompt: self.prompt.clone() });
        let is_long = self.summary.reply.len() > SHORT_REPLY_BYTES;
        let final_message = self.final_message().filter(|_| is_long);
        let stored = |(index, event)| {
            if Some(index) == final_message { format!("{FINAL_MESSAGE}\n") } else { line(event) }
        };
        let events: String = self.events.iter().enumerate().map(stored).collect();
        start + &events + &line(&Frame::End(self.summary.clone().into()))
    }

    pub fn parse(bytes: &[u8]) -> Result<Self> {
        let mut transcript = Self::parse_without_events(bytes)?;
        let lines: Vec<&[u8]> = bytes.trim_ascii_end().split(|byte| *byte == b'\n').collect();
        // Only one line may stand for the reply, or a small file could fill the memory.
        let mut reply = Some(transcript.summary.reply.clone());
        for (index, line) in lines.iter().enumerate().take(lines.len() - 1).skip(1) {
            let event = match reply.take_if(|_| *line == FINAL_MESSAGE.as_bytes()) {
                Some(text) => Ok(Event::Message { text }),
                None => serde_json::from_slice(line),
            };
            transcript.events.push(event.map_err(|cause| {
                Error::new(format!("is not a transcript event: {cause}")).line(index + 1)
            })?);
        }
        Ok(transcript)
    }

    /// Reads only the first and the last line, which is all that a verdict rests on.
    pub fn parse_without_events(bytes: &[u8]) -> Result<Self> {
        let mut lines = bytes.trim_ascii_end().split(|byte| *byte == b'\n');
        let frame = |line: Option<&[u8]>| serde_json::from_slice(line?).ok();
        match (frame(lines.next()), frame(lines.next_back())) {
            (Some(Frame::Start { run, prompt }), Some(Frame::End(summary))) => {
                Ok(Self { run, prompt, events: Vec::new(), summary: *summary })
            }
            _ => Err(Error::new(
                "is not a whole transcript: it must open with a `start` line and close with an `end` line",
            )),
        }
    }
}
