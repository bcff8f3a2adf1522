//! Which of the user's credentials a program uses.

use super::acp::Known;
use super::grants::variable;
use super::programs::{ChatGpt, ClaudeCode, Codex, Driver, Gemini, Opencode, Package};
use crate::format::study::terms::{AgentKind, AgentSpec};

const SUBSCRIPTIONS: [&str; 4] =
    ["CLAUDE_CODE_OAUTH_TOKEN", "CODEX_ACCESS_TOKEN", "COPILOT_GITHUB_TOKEN", ChatGpt::NAME];

/// The agents that are programs of their own, and how each is installed.
pub(super) fn programs() -> [(AgentKind, Package); 6] {
    [
        (AgentKind::ClaudeCode, ClaudeCode::PACKAGE),
        (AgentKind::Codex, Codex::PACKAGE),
        (AgentKind::Gemini, Gemini::PACKAGE),
        (AgentKind::Opencode, Opencode::PACKAGE),
        (AgentKind::Copilot, Known::Copilot.package()),
        (AgentKind::Qwen, Known::Qwen.package()),
    ]
}

/// The names of the credentials that the user has for a program, in the order in which it prefers them.
pub(super) fn available(kind: AgentKind) -> Vec<&'static str> {
    let package = programs().into_iter().filter(|(own, _)| *own == kind);
    let keys = package.flat_map(|(_, package)| package.keys.iter().copied());
    let chatgpt = (kind == AgentKind::Codex && ChatGpt::read().is_some()).then_some(ChatGpt::NAME);
    keys.filter(|key| variable(key).is_some()).chain(chatgpt).collect()
}

/// Says who pays, where the user may expect otherwise.
pub fn note(spec: &AgentSpec) -> Option<String> {
    // With its own endpoint or cloud, a study has made the choice.
    let is_chosen = spec.base_url.is_some() || spec.env.iter().any(|name| name.contains("_USE_"));
    choice(spec.kind(), &available(spec.kind())).filter(|_| !is_chosen)
}

fn choice(kind: AgentKind, available: &[&str]) -> Option<String> {
    let (used, others) = available.split_first()?;
    let is_subscription = |name: &&str| SUBSCRIPTIONS.contains(name);
    match others.iter().find(|other| is_subscription(other) != is_subscription(used)) {
        Some(other) => {
            Some(format!("`{kind}` uses {used}, and not {other}. Unset it to change that"))
        }
        None => (*used == ChatGpt::NAME)
            .then(|| format!("`{kind}` uses {used}, whose access token a skill can read")),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_choice_between_a_key_and_a_subscription_is_pointed_out() {
        let said = |available: &[&str]| choice(AgentKind::Codex, available).unwrap_or_default();
        assert_eq!(said(&["CODEX_API_KEY", "OPENAI_API_KEY"]), "");
        let both = said(&["CODEX_API_KEY", "OPENAI_API_KEY", ChatGpt::NAME]);
        assert!(both.contains("uses CODEX_API_KEY, and not your ChatGPT sign-in"), "{both}");
        let both = said(&["CODEX_ACCESS_TOKEN", "OPENAI_API_KEY"]);
        assert!(both.contains("uses CODEX_ACCESS_TOKEN, and not OPENAI_API_KEY"), "{both}");
    }
}
