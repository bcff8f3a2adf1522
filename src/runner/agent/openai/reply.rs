//! A model's response, whether the server sent it whole or as a stream.

use std::collections::BTreeMap;

use serde_json::{Map, Value, json};

use crate::base::json::{Loose, content_text};
use crate::format::transcript::{Ending, Outage};
use crate::runner::agent::ending;

#[derive(Debug, Default, PartialEq)]
pub struct Reply {
    pub text: String,
    pub calls: Vec<Call>,
    pub model: Option<String>,
    pub finish: Option<String>,
    pub usage: Option<Value>,
    /// The message's other keys, such as its reasoning, which servers expect back.
    extras: Map<String, Value>,
}

#[derive(Debug, Default, PartialEq)]
pub struct Call {
    pub id: String,
    pub name: String,
    arguments: String,
    /// Its other keys, such as a signature.
    extras: Map<String, Value>,
}

impl Call {
    /// The parsed arguments. Those that are not JSON stay text, which each tool then refuses.
    pub fn input(&self) -> Value {
        serde_json::from_str(&self.arguments).unwrap_or_else(|_| self.arguments.as_str().into())
    }
}

impl Reply {
    pub fn parse(body: &str) -> Result<Self, Ending> {
        let streamed = body.lines().filter_map(|line| line.strip_prefix("data:"));
        let chunks: Vec<Value> = match serde_json::from_str(body) {
            Ok(whole) => vec![whole],
            Err(_) => streamed.flat_map(serde_json::from_str).collect(),
        };
        // OpenRouter reports a provider's fault within the choice, under a status of 200.
        let mut errors =
            chunks.iter().flat_map(|chunk| [&chunk["error"], &chunk["choices"][0]["error"]]);
        if let Some(error) = errors.find(|error| !error.is_null()) {
            return Err(ending::of_api_error(error["code"].as_u64(), &error.to_string()));
        }
        let (mut reply, mut calls) = (Self::default(), BTreeMap::new());
        chunks.iter().for_each(|chunk| reply.take(chunk, &mut calls));
        let is_whole = chunks.iter().any(|chunk| chunk["choices"][0]["message"].is_object());
        if !is_whole && reply.finish.is_none() && !body.trim_end().ends_with("[DONE]") {
            let fault = format!("the server's answer is not a whole chat completion: {body}");
            return Err(ending::void(Outage::Infrastructure, &fault));
        }
        if reply.finish.as_deref() == Some("error") {
            return Err(ending::void(
                Outage::Infrastructure,
                "the server ended its answer with an error",
            ));
        }
        for (index, mut call) in calls {
            if call.id.is_empty() {
                call.id = format!("call_{index}");
            }
            reply.calls.push(call);
        }
        Ok(reply)
    }

    fn take(&mut self, chunk: &Value, calls: &mut BTreeMap<u64, Call>) {
        let choice = &chunk["choices"][0];
        let message = choice.get("message").unwrap_or(&choice["delta"]);
        let named =
            |value: &Value| value.as_str().filter(|name| !name.is_empty()).map(String::from);
        self.text += &content_text(&message["content"]);
        keep_extras(&mut self.extras, message, &["role", "content", "tool_calls"]);
        self.model = named(&chunk["model"]).or(self.model.take());
        self.finish = named(&choice["finish_reason"]).or(self.finish.take());
        if chunk["usage"].is_object() {
            self.usage = Some(chunk["usage"].clone());
        }
        for (position, part) in (0..).zip(message["tool_calls"].items()) {
            let streamed_index = part["index"].as_u64().filter(|_| choice.get("message").is_none());
            let call = calls.entry(streamed_index.unwrap_or(position)).or_default();
            call.id = named(&part["id"]).unwrap_or(std::mem::take(&mut call.id));
            call.name = named(&part["function"]["name"]).unwrap_or(std::mem::take(&mut call.name));
            keep_extras(&mut call.extras, part, &["index", "id", "type", "function"]);
            match &part["function"]["arguments"] {
                Value::String(piece) => call.arguments += piece,
                Value::Null => {}
                whole => call.arguments = whole.to_string(),
            }
        }
    }

    /// The reply as the next request repeats it. Servers refuse a history with broken arguments.
    pub fn as_message(&self) -> Value {
        let calls = self.calls.iter().map(|call| {
            let arguments = if call.input().is_object() { &call.arguments } else { "{}" };
            let function = json!({"name": call.name, "arguments": arguments});
            with(json!({"id": call.id, "type": "function", "function": function}), &call.extras)
        });
        let mut message = with(json!({"role": "assistant", "content": self.text}), &self.extras);
        if !self.calls.is_empty() {
            message["tool_calls"] = calls.collect();
        }
        message
    }
}

/// Collects the keys that we do not read. A stream sends a text or a list in pieces.
fn keep_extras(extras: &mut Map<String, Value>, object: &Value, known: &[&str]) {
    let is_empty = |value: &Value| value.is_null() || value == "" || *value == json!([]);
    for (key, piece) in object.fields().filter(|(key, new)| !known.contains(key) && !is_empty(new))
    {
        match (extras.entry(key).or_insert(Value::Null), piece) {
            (Value::String(text), Value::String(more)) => *text += more,
            (Value::Array(list), Value::Array(more)) => list.extend(more.iter().cloned()),
            (kept, _) => *kept = piece.clone(),
        }
    }
}

fn with(mut object: Value, extras: &Map<String, Value>) -> Value {
    extras.iter().for_each(|(key, value)| object[key] = value.clone());
    object
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    const STREAM: &str = r#"data: {"model":"m","choices":[{"delta":{"content":"On ","tool_calls":[{"index":0,"id":"a","function":{"name":"read","arguments":"{\"path\""}}]}}]}

data: {"choices":[{"delta":{"content":"it.","tool_calls":[{"index":0,"function":{"arguments":":\"x\"}"}}]}}]}

data: {"choices":[{"delta":{},"finish_reason":"tool_calls"}]}

data: {"choices":[],"usage":{"prompt_tokens":10,"completion_tokens":2}}
"#;

    #[test]
    fn a_stream_reads_like_the_whole_response() {
        let call = json!({"id": "a", "function": {"name": "read", "arguments": {"path": "x"}}});
        let whole = json!({
            "model": "m",
            "choices": [{"message": {"content": "On it.", "tool_calls": [call]}, "finish_reason": "tool_calls"}],
            "usage": {"prompt_tokens": 10, "completion_tokens": 2},
        });
        let streamed = Reply::parse(STREAM).unwrap();
        assert_eq!(streamed.calls[0].input(), json!({"path": "x"}));
        assert_eq!(Ok(streamed), Reply::parse(&whole.to_string()));
    }

    #[test]
    fn a_stream_that_breaks_off_or_a_web_page_is_an_outage() {
        for body in [STREAM.lines().next().unwrap(), "<html>Sign in</html>", "{}"] {
            assert!(matches!(Reply::parse(body), Err(Ending::Void { .. })), "{body}");
        }
    }

    #[test]
    fn an_error_within_a_choice_is_an_outage() {
        let ending = |choice| Reply::parse(&json!({"choices": [choice]}).to_string());
        let down = ending(json!({"message": {"content": ""}, "error": {"code": 502}}));
        assert!(matches!(down, Err(Ending::Void { cause: Outage::Overload, .. })));
        let unexplained = ending(json!({"message": {"content": "Ha"}, "finish_reason": "error"}));
        assert!(matches!(unexplained, Err(Ending::Void { .. })));
    }

    #[test]
    fn the_message_goes_back_with_every_key_that_the_server_added() {
        let function = json!({"name": "read", "arguments": "{}"});
        let signed = json!({"google": {"thought_signature": "c2ln"}});
        let call =
            json!({"id": "a", "type": "function", "function": function, "extra_content": signed});
        let message = json!({
            "role": "assistant", "content": "", "reasoning": "Hm.", "reasoning_details": [{"data": "x"}],
            "tool_calls": [call],
        });
        let reply = Reply::parse(&json!({"choices": [{"message": message}]}).to_string());
        assert_eq!(reply.unwrap().as_message(), message);
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

        #[test]
        fn a_damaged_stream_is_an_outage_or_a_reply(at in 0..STREAM.len(), junk in ".{0,6}") {
            match Reply::parse(&format!("{}{junk}{}", &STREAM[..at], &STREAM[at + 1..])) {
                Ok(reply) => prop_assert!(reply.as_message()["content"].is_string()),
                Err(ending) => prop_assert!(matches!(ending, Ending::Void { .. }), "not void"),
            }
        }
    }
}
