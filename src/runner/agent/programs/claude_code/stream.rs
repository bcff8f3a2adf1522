//! Reading Claude Code's output.

use std::collections::BTreeSet;

use serde_json::{Value, json};

use crate::base::json::{Loose, content_text};
use crate::format::pricing::Tokens;
use crate::format::transcript::{Ending, Outage};
use crate::runner::agent::programs::reading::{self, Output, Reading};
use crate::runner::agent::{HookOutput, ending};

pub fn read(reading: &mut Reading, output: &Output) {
    // Its totals cover the whole conversation, so those of an earlier turn are out of date.
    let summary = &mut reading.session.summary;
    (summary.tokens, summary.reported_cost_usd) = (None, None);
    let mut stream =
        Stream { reading, latest: "", shell_calls: BTreeSet::new(), error: "", at_limit: false };
    output.lines.iter().for_each(|line| stream.take(line));

    // Only its logs have every request of a subagent or a forked skill.
    let logged = reading::logs(output.home, ".claude/projects").concat();
    for message in logged.iter().filter(|line| is_response(line)).map(|line| &line["message"]) {
        let logged = tokens(&message["usage"]);
        let known = reading.requests.entry(message.text("/id").into()).or_insert(logged);
        known.output = known.output.max(logged.output);
    }
    // A run that was cut off has no totals, but its requests so far were paid for.
    reading.session.summary.tokens = reading.session.summary.tokens.or(reading.total_of_requests());
    reading.session.summary.turns = Some(reading.requests.len() as u64);
}

fn is_response(line: &Value) -> bool {
    line["type"] == "assistant" && line["message"]["model"] != "<synthetic>"
}

fn tokens(usage: &Value) -> Tokens {
    Tokens {
        fresh_input: usage.count("/input_tokens"),
        cache_read: usage.count("/cache_read_input_tokens"),
        cache_write: usage.count("/cache_creation_input_tokens"),
        cache_write_1h: usage.count("/cache_creation/ephemeral_1h_input_tokens"),
        output: usage.count("/output_tokens"),
    }
}

struct Stream<'a> {
    reading: &'a mut Reading,
    /// The id of the response that is being streamed.
    latest: &'a str,
    shell_calls: BTreeSet<&'a str>,
    /// The program's own name for the error that it ended on.
    error: &'a str,
    /// Whether the account's usage limit is reached.
    at_limit: bool,
}

impl<'a> Stream<'a> {
    fn take(&mut self, line: &'a Value) {
        match (line.text("/type"), line.text("/event/type")) {
            ("stream_event", "message_start") => {
                self.latest = line.text("/event/message/id");
                self.request(line, &line["event"]["message"]);
            }
            ("stream_event", "message_delta") => {
                if let Some(tokens) = self.reading.requests.get_mut(self.latest) {
                    tokens.output = line.count("/event/usage/output_tokens");
                }
            }
            ("stream_event", _) => {}
            _ if is_response(line) => self.assistant(line),
            ("user", _) => self.user(line),
            _ => self.other(line),
        }
    }

    /// Counts a request once, though each block of its response repeats it.
    fn request(&mut self, line: &Value, message: &Value) {
        let id = message.text("/id").to_owned();
        self.reading.requests.entry(id).or_insert(tokens(&message["usage"]));
        self.reading.retrying = None;
        if !is_of_subagent(line) {
            self.reading.session.summary.served_model = message["model"].label();
        }
    }

    fn assistant(&mut self, line: &'a Value) {
        self.request(line, &line["message"]);
        for block in line["message"]["content"].items() {
            match block.text("/type") {
                "text" if !is_of_subagent(line) => self.reading.say(block.text("/text")),
                "tool_use" => {
                    self.shell_calls.extend((block["name"] == "Bash").then(|| block.text("/id")));
                    self.reading.call(block.text("/id"), block.text("/name"), &block["input"]);
                }
                kind => {
                    let text = block.get("thinking").unwrap_or(&block["text"]);
                    self.reading.keep(&json!({"type": kind, "text": text}));
                }
            }
        }
    }

    fn user(&mut self, line: &Value) {
        for block in line["message"]["content"].items() {
            let (id, failed) = (block.text("/tool_use_id"), block["is_error"] == true);
            let text = content_text(block.get("content").unwrap_or(&block["text"]));
            let stated = || text.lines().next()?.strip_prefix("Exit code ")?.parse().ok();
            let code = if failed { stated() } else { Some(0) };
            self.reading.answer(id, &text, failed, code.filter(|_| self.shell_calls.contains(id)));
        }
    }

    fn other(&mut self, line: &'a Value) {
        self.reading.keep(line);
        match (line.text("/type"), line.text("/subtype")) {
            ("assistant", _) if !is_of_subagent(line) => self.error = line.text("/error"),
            ("rate_limit_event", _) => {
                self.at_limit = line["rate_limit_info"]["status"] == "rejected"
            }
            ("system", "api_retry") => {
                let status = line["error_status"].as_u64();
                let error = status.map_or("no connection", |_| line.text("/error"));
                self.reading.retrying = Some(ending::of_api_error(status, error));
            }
            ("system", "hook_response") => self.reading.session.hook_outputs.push(HookOutput {
                event: line["hook_event"].label(),
                stdout: line.text("/stdout").to_owned(),
            }),
            // A subagent in the background can start it again after a result.
            ("system", "init") => self.reading.ending = None,
            ("result", _) => self.result(line),
            _ => {}
        }
    }

    fn result(&mut self, line: &Value) {
        let summary = &mut self.reading.session.summary;
        summary.tokens = Tokens::total(line["modelUsage"].fields().map(|(_, usage)| Tokens {
            fresh_input: usage.count("/inputTokens"),
            cache_read: usage.count("/cacheReadInputTokens"),
            cache_write: usage.count("/cacheCreationInputTokens"),
            cache_write_1h: usage.count("/cacheCreationEphemeral1hInputTokens"),
            output: usage.count("/outputTokens"),
        }));
        summary.reported_cost_usd = line["total_cost_usd"].as_f64();
        summary.permission_denials += line["permission_denials"].items().len() as u64;
        let said = line["result"].as_str().unwrap_or(line.text("/errors/0"));
        let reason = line.text("/terminal_reason");
        self.reading.ending = Some(match self.error {
            _ if line["is_error"] != true && line["subtype"] == "success" => Ending::Finished,
            _ if line.text("/subtype").starts_with("error_max") => Ending::TurnLimit,
            _ if reason == "prompt_too_long" => Ending::TurnLimit,
            "max_output_tokens" => Ending::TurnLimit,
            "authentication_failed" => ending::void(Outage::SignIn, said),
            "billing_error" => ending::void(Outage::UsageLimit, said),
            "rate_limit" if self.at_limit => ending::void(Outage::UsageLimit, said),
            "model_not_found" => ending::void(Outage::UnknownModel, said),
            "" if reason != "api_error" && !self.latest.is_empty() => ending::crashed(said),
            _ => ending::of_api_error(line["api_error_status"].as_u64(), said),
        });
    }
}

fn is_of_subagent(line: &Value) -> bool {
    line["parent_tool_use_id"].is_string()
}
