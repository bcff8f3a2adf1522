//! What a request may ask of the provider.

use std::sync::LazyLock;

use regex::bytes::{Captures, Regex};
use serde_json::Value;

use super::dialect::Dialect;
use crate::base::json::Loose;

/// The types of tool that the agent runs itself. The provider runs any other, with its own network.
const OWN_TOOLS: [&str; 6] =
    ["function", "custom", "namespace", "local_shell", "apply_patch", "tool_search"];
/// The same, for Anthropic's types, which end in a date.
const DATED_OWN_TOOLS: [&str; 5] =
    ["bash_", "text_editor_", "computer_", "memory_", "tool_search_"];
/// Options that search the web, choose another model, or go on spending after the answer.
const OPTIONS: [&str; 7] = [
    "mcp_servers",
    "web_search_options",
    "search_parameters",
    "plugins",
    "models",
    "fallbacks",
    "background",
];
/// Keys whose value the provider downloads, unless it is a `data:` address.
const ADDRESSES: [&str; 5] = ["url", "image_url", "file_url", "fileUri", "file_uri"];
/// Keys that hold a tool's own schema, arguments or result, which the provider does not act on.
const TOOL_DATA: [&str; 8] = [
    "input_schema",
    "parameters",
    "parametersJsonSchema",
    "args",
    "arguments",
    "response",
    "schema",
    "metadata",
];

/// Reads a request's body. Half a surrogate pair, which JavaScript leaves where it cuts text, becomes U+FFFD.
pub fn parse(body: &[u8]) -> Option<Value> {
    static ESCAPE: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"(?i-u)\\\\|\\ud[89ab]..\\ud[c-f]..|(\\ud[89a-f]..)").expect("a valid pattern")
    });
    let whole = |found: &Captures| found.get(1).map_or(found[0].to_vec(), |_| br"\ufffd".to_vec());
    let parsed = serde_json::from_slice(body)
        .or_else(|_| serde_json::from_slice(&ESCAPE.replace_all(body, whole)));
    parsed.ok().filter(Value::is_object)
}

/// Whether a name such as `sonnet` stands for whichever model of that family the program picks.
pub fn is_alias(model: &str) -> bool {
    !without_options(model).contains(|c: char| c.is_ascii_digit())
}

/// Claude Code takes `[1m]` after a name, and sends it as a header.
fn without_options(model: &str) -> &str {
    model.split('[').next().unwrap_or(model)
}

/// Whether a request is for the registered model, a dated release of it, or what its alias stands for.
pub fn is_registered(asked: &str, registered: &str) -> bool {
    let name = without_options(registered);
    let is_date = |end: &str| {
        let digits = end.replace('-', "");
        end.starts_with('-') && digits.len() == 8 && digits.bytes().all(|b| b.is_ascii_digit())
    };
    asked == registered
        || asked.strip_prefix(name).is_some_and(|end| end.is_empty() || is_date(end))
        || is_alias(name) && format!("-{asked}-").contains(&format!("-{name}-"))
}

/// The first thing in a request that would have the provider reach the web or spend unseen.
pub fn forbidden(dialect: Dialect, body: &Value) -> Option<String> {
    let is_set = |value: &Value| match value {
        Value::Null | Value::Bool(false) => false,
        Value::Array(items) => !items.is_empty(),
        _ => true,
    };
    let option = OPTIONS.iter().find(|option| is_set(&body[**option]));
    option.map(|option| format!("the option `{option}`")).or_else(|| forbidden_below(dialect, body))
}

fn forbidden_below(dialect: Dialect, node: &Value) -> Option<String> {
    let in_field = |(key, value): (&str, &Value)| match value {
        _ if TOOL_DATA.contains(&key) => None,
        // An object here is the input of a call. The input of a whole request is a list.
        Value::Object(_) if key == "input" => None,
        Value::String(address) if ADDRESSES.contains(&key) && !address.starts_with("data:") => {
            Some("a file by its address".to_owned())
        }
        _ if key == "tools" => {
            // Gemini takes a lone item for a list of one.
            let lone = value.is_object().then_some(value);
            let hosted = value.items().iter().chain(lone).find_map(|it| hosted_tool(dialect, it));
            let hosted = hosted.map(|name| format!("the provider's own tool `{name:.40}`"));
            hosted.or_else(|| forbidden_below(dialect, value))
        }
        _ => forbidden_below(dialect, value),
    };
    let in_item = |item| forbidden_below(dialect, item);
    node.fields().find_map(in_field).or_else(|| node.items().iter().find_map(in_item))
}

fn hosted_tool(dialect: Dialect, tool: &Value) -> Option<&str> {
    if dialect == Dialect::Gemini {
        let own = ["functionDeclarations", "function_declarations"];
        return tool.fields().map(|(kind, _)| kind).find(|kind| !own.contains(kind));
    }
    tool["type"].as_str().filter(|kind| {
        !OWN_TOOLS.contains(kind) && !DATED_OWN_TOOLS.iter().any(|own| kind.starts_with(own))
    })
}

/// Whether a request is part of the agent's work. A side request, such as for a title, offers no tools.
pub fn offers_tools(body: &Value) -> bool {
    let offers = |holder: &Value| !holder["tools"].items().is_empty();
    offers(body) || body["input"].items().iter().any(offers)
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::Dialect::{Anthropic, Chat, Gemini, Responses};
    use super::*;

    #[test]
    fn a_model_is_the_registered_one_only_by_its_name_its_date_or_its_alias() {
        let same = [
            ("claude-haiku-4-5-20251001", "claude-haiku-4-5"),
            ("gpt-5-2025-08-07", "gpt-5"),
            ("claude-sonnet-5-6", "sonnet[1m]"),
            ("claude-opus-4-6", "claude-opus-4-6[1m]"),
        ];
        let others = [
            ("claude-opus-5-6", "claude-opus-4-1"),
            ("gpt-5-pro", "gpt-5"),
            ("gpt-5.4", "gpt-5"),
            ("qwen3:online", "qwen3"),
            ("claude-opus-5-6", "sonnet"),
            ("", "m"),
        ];
        assert_eq!(same.map(|(asked, registered)| is_registered(asked, registered)), [true; 4]);
        assert_eq!(others.map(|(asked, registered)| is_registered(asked, registered)), [false; 6]);
    }

    #[test]
    fn each_way_to_the_providers_web_is_forbidden() {
        let page = "https://example.com/tests.py";
        let search = json!({"type": "web_search"});
        for (dialect, body) in [
            (Anthropic, json!({"tools": [{"type": "web_fetch_20250910", "name": "web_fetch"}]})),
            (Anthropic, json!({"mcp_servers": [{"name": "far"}]})),
            (Anthropic, json!({"messages": [{"content": [{"source": {"url": page}}]}]})),
            (Responses, json!({"input": [{"type": "additional_tools", "tools": [search]}]})),
            (Responses, json!({"input": [{"content": [{"file_url": page}]}]})),
            (Responses, json!({"background": true})),
            (Chat, json!({"web_search_options": {}})),
            (Gemini, json!({"tools": [{"functionDeclarations": [], "googleSearch": {}}]})),
            (Gemini, json!({"tools": {"urlContext": {}}})),
        ] {
            assert!(forbidden(dialect, &body).is_some(), "{body}");
        }
    }

    #[test]
    fn the_agents_own_tools_and_their_data_pass() {
        let data = json!({"url": "https://example.com", "tools": [{"type": "hammer"}]});
        let call = json!({"content": [{"type": "tool_use", "input": data}]});
        let image = json!({"content": [{"image_url": {"url": "data:image/png;base64,AA"}}]});
        for (dialect, body) in [
            (
                Anthropic,
                json!({"tools": [{"name": "get", "input_schema": data}], "messages": [call]}),
            ),
            (Chat, json!({"tools": [{"type": "function"}], "messages": [image], "plugins": []})),
            (Gemini, json!({"contents": [{"parts": [{"functionCall": {"args": data}}]}]})),
        ] {
            assert_eq!(forbidden(dialect, &body), None, "{body}");
        }
    }

    #[test]
    fn half_a_surrogate_pair_is_replaced_and_a_whole_one_kept() {
        let parsed = parse(br#"{"a": "\ud83d\ude00 \\ud83d \ud83d"}"#).unwrap();
        assert_eq!(parsed["a"], "\u{1f600} \\ud83d \u{fffd}");
    }
}
