//! Reading a model's answer as it passes: its tokens, its model and how it ended.

use serde_json::Value;

use super::dialect::Dialect;
use crate::base::json::Loose;
use crate::format::pricing::Tokens;
use crate::format::transcript::{Ending, Outage};
use crate::runner::agent::ending;

const GEMINI_REFUSALS: [&str; 5] =
    ["SAFETY", "PROHIBITED_CONTENT", "BLOCKLIST", "SPII", "RECITATION"];

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Answer {
    pub tokens: Option<Tokens>,
    pub model: Option<String>,
    /// `Finished` if it is whole, and `None` while more is due.
    pub ending: Option<Ending>,
    /// Whether the model has said that it declines.
    declines: bool,
}

impl Answer {
    pub fn failed(ending: Ending) -> Self {
        Self { ending: Some(ending), ..Self::default() }
    }

    /// Whether the model has had its say, which makes the request a turn.
    pub fn is_whole(&self) -> bool {
        matches!(self.ending, Some(Ending::Finished)) || self.declines && self.ending.is_some()
    }

    /// Reads a body that came at once. Some servers send a stream without saying so.
    pub fn read_body(&mut self, dialect: Dialect, body: &[u8]) {
        match serde_json::from_slice(body) {
            Ok(Value::Array(events)) => events.iter().for_each(|event| self.take(dialect, event)),
            Ok(whole) => self.take(dialect, &whole),
            Err(_) => body.split(|b| *b == b'\n').for_each(|line| self.read_line(dialect, line)),
        }
    }

    /// Reads one line of a stream of server-sent events.
    pub fn read_line(&mut self, dialect: Dialect, line: &[u8]) {
        let Some(data) = line.strip_prefix(b"data:").map(<[u8]>::trim_ascii) else { return };
        if data == b"[DONE]" && dialect == Dialect::Chat {
            self.finish();
        } else if let Ok(event) = serde_json::from_slice(data) {
            self.take(dialect, &event);
        }
    }

    fn take(&mut self, dialect: Dialect, event: &Value) {
        // OpenRouter reports a provider's fault within the choice.
        let errors = [&event["error"], &event["response"]["error"], &event["choices"][0]["error"]];
        let error = errors.into_iter().find(|error| !error.is_null());
        if let Some(error) = error.or((event["type"] == "error").then_some(event)) {
            self.ending = Some(ending::of_api_error(error["code"].as_u64(), &error.to_string()));
        }
        match dialect {
            Dialect::Anthropic => self.anthropic(event),
            Dialect::Responses => self.responses(event),
            Dialect::Chat => self.chat(event),
            Dialect::Gemini => self.gemini(event),
        }
    }

    fn finish(&mut self) {
        let refusal = || ending::refused("the model declined, or its provider's filter stopped it");
        self.ending.get_or_insert(if self.declines { refusal() } else { Ending::Finished });
    }

    fn anthropic(&mut self, event: &Value) {
        let message = event.get("message").unwrap_or(event);
        self.model = message["model"].label().or(self.model.take());
        let usage = &message["usage"];
        if usage.is_object() {
            // Each event gives running totals, and may leave some out.
            let known = self.tokens.unwrap_or_default();
            self.tokens = Some(Tokens {
                fresh_input: known.fresh_input.max(usage.count("/input_tokens")),
                cache_read: known.cache_read.max(usage.count("/cache_read_input_tokens")),
                cache_write: known.cache_write.max(usage.count("/cache_creation_input_tokens")),
                cache_write_1h: (known.cache_write_1h)
                    .max(usage.count("/cache_creation/ephemeral_1h_input_tokens")),
                output: known.output.max(usage.count("/output_tokens")),
            });
        }
        self.declines |= event.get("delta").unwrap_or(message)["stop_reason"] == "refusal";
        if event["type"] == "message_stop" || event["type"] == "message" {
            self.finish();
        }
    }

    fn responses(&mut self, event: &Value) {
        let response = event.get("response").unwrap_or(event);
        self.model = response["model"].label().or(self.model.take());
        let usage = &response["usage"];
        if usage.is_object() {
            self.tokens = Some(Tokens::from_gross(
                usage.count("/input_tokens"),
                usage.count("/input_tokens_details/cached_tokens"),
                usage.count("/input_tokens_details/cache_write_tokens"),
                usage.count("/output_tokens"),
            ));
        }
        let mut parts = response["output"].items().iter().flat_map(|item| item["content"].items());
        self.declines |= parts.any(|part| part["type"] == "refusal")
            || event["type"] == "response.refusal.done"
            || response["incomplete_details"]["reason"] == "content_filter";
        let is_last = matches!(event.text("/type"), "response.completed" | "response.incomplete");
        if is_last || event["object"] == "response" {
            self.finish();
        }
    }

    fn chat(&mut self, event: &Value) {
        self.model = event["model"].label().or(self.model.take());
        self.tokens = chat_tokens(&event["usage"]).or(self.tokens);
        let choice = &event["choices"][0];
        let reason = choice.text("/finish_reason");
        let message = choice.get("message").unwrap_or(&choice["delta"]);
        self.declines |= reason == "content_filter" || !message.text("/refusal").is_empty();
        if reason == "error" {
            let fault = "the server ended its answer with an error";
            self.ending.get_or_insert(ending::void(Outage::Infrastructure, fault));
        } else if !reason.is_empty() || choice["message"].is_object() {
            self.finish();
        }
    }

    fn gemini(&mut self, event: &Value) {
        self.model = event["modelVersion"].label().or(self.model.take());
        let usage = &event["usageMetadata"];
        if let Some(input) = usage["promptTokenCount"].as_u64() {
            let answer = usage.count("/candidatesTokenCount");
            let output = answer.saturating_add(usage.count("/thoughtsTokenCount"));
            let cached = usage.count("/cachedContentTokenCount");
            self.tokens = Some(Tokens::from_gross(input, cached, 0, output));
        }
        let reason = event.text("/candidates/0/finishReason");
        self.declines |= GEMINI_REFUSALS.iter().any(|refusal| reason.ends_with(refusal))
            || event["promptFeedback"]["blockReason"].is_string();
        if self.declines || !reason.is_empty() {
            self.finish();
        }
    }
}

fn chat_tokens(usage: &Value) -> Option<Tokens> {
    let input = usage["prompt_tokens"].as_u64()?;
    let answer = usage["completion_tokens"].as_u64()?;
    // Some servers count reasoning beside the answer's tokens, and not among them.
    let reasoning = usage.count("/completion_tokens_details/reasoning_tokens");
    let at_least = if reasoning > answer { answer.saturating_add(reasoning) } else { answer };
    Some(Tokens::from_gross(
        input,
        usage.count("/prompt_tokens_details/cached_tokens"),
        usage.count("/prompt_tokens_details/cache_write_tokens"),
        usage.count("/total_tokens").saturating_sub(input).max(at_least),
    ))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::Dialect::{Anthropic, Chat, Gemini, Responses};
    use super::*;

    fn read(dialect: Dialect, events: &[Value]) -> Answer {
        let stream: String = events.iter().map(|event| format!("data: {event}\r\n\r\n")).collect();
        let mut answer = Answer::default();
        answer.read_body(dialect, stream.as_bytes());
        answer
    }

    #[test]
    fn every_dialect_gives_the_same_tokens_and_is_whole_only_at_its_last_event() {
        let opening =
            json!({"input_tokens": 100, "cache_read_input_tokens": 900, "output_tokens": 1});
        let cached = json!({"cached_tokens": 900});
        let gross =
            json!({"input_tokens": 1000, "input_tokens_details": cached, "output_tokens": 20});
        let chat = json!({"prompt_tokens": 1000, "prompt_tokens_details": cached, "completion_tokens": 20});
        let gemini = json!({
            "promptTokenCount": 1000, "cachedContentTokenCount": 900,
            "candidatesTokenCount": 15, "thoughtsTokenCount": 5,
        });
        let streams = [
            (
                Anthropic,
                vec![
                    json!({"type": "message_start", "message": {"model": "m", "usage": opening}}),
                    json!({"type": "message_delta", "delta": {}, "usage": {"output_tokens": 20}}),
                    json!({"type": "message_stop"}),
                ],
            ),
            (
                Responses,
                vec![
                    json!({"type": "response.created", "response": {"model": "m", "error": null}}),
                    json!({"type": "response.completed", "response": {"usage": gross}}),
                ],
            ),
            (
                Chat,
                vec![
                    json!({"model": "m", "choices": [{"delta": {"content": "Hi"}}]}),
                    json!({"choices": [{"finish_reason": "stop"}], "usage": chat}),
                ],
            ),
            (
                Gemini,
                vec![
                    json!({"modelVersion": "m", "candidates": [{}]}),
                    json!({"candidates": [{"finishReason": "STOP"}], "usageMetadata": gemini}),
                ],
            ),
        ];
        for (dialect, events) in streams {
            let answer = read(dialect, &events);
            assert_eq!(answer.tokens, Some(Tokens::from_gross(1000, 900, 0, 20)), "{dialect:?}");
            assert_eq!((answer.model.as_deref(), answer.is_whole()), (Some("m"), true));
            assert_eq!(read(dialect, &events[..events.len() - 1]).ending, None, "{dialect:?}");
        }
    }

    #[test]
    fn a_refusal_in_any_dialect_is_not_an_outage() {
        let filtered = json!({"incomplete_details": {"reason": "content_filter"}});
        let flagged = json!({"error": {"code": "invalid_prompt", "message": "Flagged."}});
        for (dialect, event) in [
            (Anthropic, json!({"type": "message", "stop_reason": "refusal"})),
            (Responses, json!({"type": "response.incomplete", "response": filtered})),
            (Responses, json!({"type": "response.failed", "response": flagged})),
            (Chat, json!({"choices": [{"finish_reason": "content_filter"}]})),
            (Chat, json!({"choices": [{"message": {"refusal": "I cannot."}}]})),
            (Gemini, json!({"candidates": [{"finishReason": "SAFETY"}]})),
            (Gemini, json!({"promptFeedback": {"blockReason": "OTHER"}})),
        ] {
            let ending = read(dialect, std::slice::from_ref(&event)).ending;
            assert!(matches!(ending, Some(Ending::Refused { .. })), "{event}: {ending:?}");
        }
    }

    #[test]
    fn an_error_within_a_stream_is_an_outage() {
        let overloaded = json!({"type": "error", "error": {"type": "overloaded_error"}});
        let down = json!({"choices": [{"message": {}, "error": {"code": 502}}]});
        for answer in [read(Anthropic, &[overloaded]), read(Chat, &[down])] {
            assert!(matches!(answer.ending, Some(Ending::Void { cause: Outage::Overload, .. })));
        }
    }

    #[test]
    fn reasoning_counts_once_wherever_the_server_puts_it() {
        let output = |answer: u64, total: Option<u64>| {
            let usage = json!({
                "prompt_tokens": 300, "completion_tokens": answer, "total_tokens": total,
                "completion_tokens_details": {"reasoning_tokens": 900},
            });
            chat_tokens(&usage).unwrap().output
        };
        assert_eq!([output(920, Some(1220)), output(20, Some(1220)), output(20, None)], [920; 3]);
        assert_eq!(output(1000, Some(2200)), 1900);
    }
}
