//! Telling the agent's own failures from those of the infrastructure.

use std::sync::LazyLock;

use regex::Regex;

use crate::format::transcript::{Ending, Outage};
use crate::runner::sandbox::Termination;

const MAX_DETAIL_CHARS: usize = 600;

const FULL_CONTEXT: &str = "context length|context_length|context window|context size|\
    prompt is too long|exceeds the maximum number of tokens|contextoverflow";
/// Ollama, llama.cpp and Groq answer with an error when their own model writes a malformed call.
const BROKEN_CALL: &str = "error parsing tool call|failed to parse tool call|xml syntax error|\
    expected element type|tool call parsing failed|tool_use_failed";
/// What providers say when their filter stops a conversation.
const FILTERED: &str = "content_filter|content filter|content management policy|content_policy|\
    invalid_prompt|cyber_policy|usage polic|requires moderation|prohibited_content";
const SPENT: &str = "usage limit|usage_limit|insufficient_quota|daily quota|credit balance|\
    spend limit|out of credits|quota exceeded. check";
const UNKNOWN_MODEL: &str = "model_?not_?found|(unknown|invalid|unsupported|no such|not a valid) model|\
    model[^,;]{0,80}(not found|does not exist)|model (id |identifier )?is (not supported|invalid)";
const UNREACHABLE: &str = "connect|fetch failed|error sending request|timed out|network|dns|\
    enotfound|econn|socket|certificate";

pub fn void(cause: Outage, detail: &str) -> Ending {
    Ending::Void { cause, detail: brief(detail) }
}

pub fn interrupted() -> Ending {
    void(Outage::Interrupted, "sugarpill was interrupted")
}

pub fn crashed(detail: &str) -> Ending {
    Ending::Crashed { detail: brief(detail) }
}

pub fn refused(detail: &str) -> Ending {
    Ending::Refused { detail: brief(detail) }
}

/// What a provider's error means, from its HTTP status where we have it, and else from its words.
pub fn of_api_error(status: Option<u64>, message: &str) -> Ending {
    static STATUS: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r#"(?:status|code|error)["':\s]{1,4}([45]\d\d)\b"#).expect("a valid pattern")
    });
    static UNKNOWN: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(UNKNOWN_MODEL).expect("a valid pattern"));
    let lower = message.to_lowercase();
    let says = |phrases: &str| phrases.split('|').any(|phrase| lower.contains(phrase));
    let cause = match status.or_else(|| STATUS.captures(&lower)?[1].parse().ok()) {
        None | Some(400 | 413 | 422 | 500) if says(FULL_CONTEXT) => return Ending::TurnLimit,
        None | Some(400 | 500) if says(BROKEN_CALL) => return crashed(message),
        None | Some(400 | 403 | 422) if says(FILTERED) => return refused(message),
        Some(402) => Outage::UsageLimit,
        None | Some(400 | 403 | 429) if says(SPENT) => Outage::UsageLimit,
        Some(401 | 403) => Outage::SignIn,
        Some(404) => Outage::UnknownModel,
        Some(429) => Outage::RateLimit,
        Some(408) => Outage::Network,
        Some(500..) => Outage::Overload,
        _ if says("api key|api-key|unauthorized|not logged in|authentication") => Outage::SignIn,
        _ if UNKNOWN.is_match(&lower) => Outage::UnknownModel,
        Some(_) => Outage::Infrastructure,
        None if says("rate limit|too many requests|been exhausted") => Outage::RateLimit,
        None if says("overloaded|high demand|at capacity|unavailable") => Outage::Overload,
        None if says(UNREACHABLE) => Outage::Network,
        None => Outage::Infrastructure,
    };
    void(cause, message)
}

/// The ending of a process that we had to stop, or else its exit code.
pub fn exit_code(exit: Termination) -> Result<i32, Ending> {
    match exit {
        Termination::Code(code) => Ok(code),
        Termination::TimedOut => Err(Ending::TimedOut),
        Termination::OutputLimit => Err(Ending::OutputLimit),
        Termination::Interrupted => Err(interrupted()),
    }
}

/// Describes how a program ended, with the last line of its standard error.
pub fn last_words(exit: Termination, stderr: &str) -> String {
    match stderr.lines().rfind(|line| !line.trim().is_empty()) {
        Some(line) => format!("the agent {exit}: {}", line.trim()),
        None => format!("the agent {exit}"),
    }
}

/// Shortens a message. It cuts between words, since the redactor would not recognise half a key.
fn brief(detail: &str) -> String {
    let mut room = MAX_DETAIL_CHARS;
    let fits = |word: &&str| room.checked_sub(word.len() + 1).map(|left| room = left).is_some();
    detail.split_whitespace().take_while(fits).collect::<Vec<_>>().join(" ")
}

#[cfg(test)]
mod tests {
    use super::*;

    fn cause(status: Option<u64>, message: &str) -> Option<Outage> {
        match of_api_error(status, message) {
            Ending::Void { cause, .. } => Some(cause),
            _ => None,
        }
    }

    #[test]
    fn a_spent_account_is_told_from_a_rate_limit() {
        assert_eq!(cause(Some(429), "slow down"), Some(Outage::RateLimit));
        assert_eq!(cause(Some(429), "code: insufficient_quota"), Some(Outage::UsageLimit));
        assert_eq!(cause(Some(400), "Your credit balance is too low"), Some(Outage::UsageLimit));
    }

    #[test]
    fn a_status_is_found_in_the_message_but_not_in_a_port() {
        assert_eq!(cause(None, "unexpected status 503, url: x"), Some(Outage::Overload));
        assert_eq!(cause(None, "error sending request to localhost:401"), Some(Outage::Network));
    }

    #[test]
    fn a_full_context_is_the_agents_own_failure() {
        let ending = of_api_error(Some(400), "the request exceeds the available context size");
        assert_eq!(ending, Ending::TurnLimit);
    }

    #[test]
    fn a_filtered_conversation_is_the_agents_own_failure() {
        for said in ["Output blocked by content filtering policy", r#"{"code": "invalid_prompt"}"#]
        {
            assert_eq!(of_api_error(Some(400), said), refused(said));
        }
    }

    #[test]
    fn a_malformed_tool_call_is_the_agents_own_failure() {
        assert_eq!(cause(Some(500), "error parsing tool call: raw='{'"), None);
        assert_eq!(cause(Some(500), "Failed to parse tool call arguments as JSON"), None);
        assert_eq!(cause(Some(500), "XML syntax error on line 8: unexpected EOF"), None);
    }

    #[test]
    fn a_bad_request_that_mentions_the_model_is_not_an_unknown_model() {
        let refusal = "invalid_request_error: 'temperature' is not supported with this model.";
        assert_eq!(cause(Some(400), refusal), Some(Outage::Infrastructure));
        for unknown in ["gpt-9 is not a valid model ID", "The model `m` does not exist."] {
            assert_eq!(cause(Some(400), unknown), Some(Outage::UnknownModel));
        }
    }

    #[test]
    fn a_long_detail_is_not_cut_inside_a_word() {
        let detail = format!("{} sk-{}", "a".repeat(590), "b".repeat(40));
        assert_eq!(brief(&detail), "a".repeat(590));
    }
}
