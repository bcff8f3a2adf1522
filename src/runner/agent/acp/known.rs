//! The ACP agents that have a name of their own, with the settings that keep their arms clean.

use std::path::Path;

use serde_json::{Value, json};

use super::api::{self, Api};
use crate::base::files;
use crate::base::json::Loose;
use crate::error::Result;
use crate::format::pricing::Tokens;
use crate::format::study::terms::{AgentKind, AgentSpec};
use crate::format::transcript::{Ending, Summary};
use crate::runner::agent::ending;
use crate::runner::agent::grants::variable;
use crate::runner::agent::programs::Package;
use crate::runner::proxy::Proxy;

/// `GH_TOKEN` would work too, but it usually opens the user's repositories.
const COPILOT_TOKEN: &str = "COPILOT_GITHUB_TOKEN";
const COPILOT_HOSTS: &[&str] = &["api.github.com", "*.githubcopilot.com"];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Known {
    Copilot,
    Qwen,
}

impl Known {
    /// The program that a shell line starts by its plain name.
    pub fn of_line(line: &str) -> Option<Self> {
        let program = line.split_whitespace().next()?;
        [Self::Copilot, Self::Qwen].into_iter().find(|known| known.package().program == program)
    }

    pub fn kind(self) -> AgentKind {
        match self {
            Self::Copilot => AgentKind::Copilot,
            Self::Qwen => AgentKind::Qwen,
        }
    }

    pub fn line(self) -> &'static str {
        match self {
            Self::Copilot => {
                "copilot --acp --no-ask-user --disable-builtin-mcps --excluded-tools web_fetch web_search"
            }
            Self::Qwen => "qwen --acp",
        }
    }

    pub fn package(self) -> Package {
        match self {
            Self::Copilot => Package {
                program: "copilot",
                npm_name: "@github/copilot",
                tested: "1.0.102",
                keys: &[
                    api::COPILOT.url_variable,
                    COPILOT_TOKEN,
                    api::OPENAI.key_variable,
                    api::ANTHROPIC.key_variable,
                ],
                sign_in: "set OPENAI_API_KEY or ANTHROPIC_API_KEY, or for a subscription \
                    COPILOT_GITHUB_TOKEN, to a fine-grained token with Copilot Requests",
            },
            Self::Qwen => Package {
                program: "qwen",
                npm_name: "@qwen-code/qwen-code",
                tested: "0.24.4",
                keys: &[api::OPENAI.key_variable, api::OPENAI.url_variable],
                sign_in: "set OPENAI_API_KEY and OPENAI_BASE_URL to those of your provider or coding plan",
            },
        }
    }

    pub fn apis(self) -> &'static [Api] {
        match self {
            Self::Copilot => &[api::COPILOT, api::ANTHROPIC, api::OPENAI],
            Self::Qwen => &[api::OPENAI],
        }
    }

    /// The variable and the hosts of a subscription, if the user has one and names no provider.
    pub fn subscription(self, spec: &AgentSpec) -> Option<(&'static str, &'static [&'static str])> {
        let has_provider = spec.base_url.is_some() || variable(api::COPILOT.url_variable).is_some();
        let is_used = self == Self::Copilot && !has_provider && variable(COPILOT_TOKEN).is_some();
        is_used.then_some((COPILOT_TOKEN, COPILOT_HOSTS))
    }

    pub fn write_settings(self, home: &Path) -> Result<()> {
        let (folder, settings) = match self {
            Self::Copilot => (".copilot", json!({"memory": false})),
            // Its classifier for permissions, its memory and its suggestions each make requests.
            Self::Qwen => (
                ".qwen",
                json!({
                    "general": {"enableAutoUpdate": false},
                    "privacy": {"usageStatisticsEnabled": false},
                    "security": {"auth": {"selectedType": "openai"}},
                    "skills": {"disabledLevels": ["bundled"]},
                    "tools": {"approvalMode": "yolo"},
                    "permissions": {"deny": ["web_fetch", "web_search", "ask_user_question"]},
                    "memory": {
                        "enableManagedAutoMemory": false,
                        "enableManagedAutoDream": false,
                        "enableAutoSkill": false,
                    },
                    "ui": {"enableFollowupSuggestions": false},
                    "context": {"fileFiltering": {"respectGitIgnore": false}},
                    "model": {"generationConfig": {"maxRetries": 1}},
                }),
            ),
        };
        files::write_atomically(&home.join(folder).join("settings.json"), settings.to_string())
    }

    /// Its variables, which the study's `env` may replace. `api` is the one that the proxy serves.
    pub fn variables(self, model: &str, api: Option<Api>) -> Vec<(&'static str, String)> {
        let mut variables = Vec::new();
        if self == Self::Copilot {
            variables.extend([("COPILOT_ALLOW_ALL", "true"), ("COPILOT_AUTO_UPDATE", "false")]);
            variables.push(("COPILOT_MODEL", model));
            variables.extend(api.map(|_| ("COPILOT_OFFLINE", "true")));
            if api.is_some_and(Api::speaks_anthropic) {
                variables.push(("COPILOT_PROVIDER_TYPE", "anthropic"));
            } else if api.is_some() && needs_responses(model) {
                variables.push(("COPILOT_PROVIDER_WIRE_API", "responses"));
            }
        }
        variables.into_iter().map(|(name, value)| (name, value.to_owned())).collect()
    }

    /// The variables that lead it to the proxy, where it does not read the API's usual ones.
    pub fn route(self, proxy: &Proxy, is_served: bool) -> Vec<(&'static str, String)> {
        if self != Self::Copilot || !is_served {
            return Vec::new();
        }
        vec![
            (api::COPILOT.url_variable, proxy.url()),
            (api::COPILOT.key_variable, proxy.stand_in().to_owned()),
        ]
    }

    /// Takes Copilot CLI's own account of a run that the proxy did not see. Its `usage` covers all turns
    /// so far, and it tells of an outage only in its last message.
    pub fn read_subscription(self, usage: &Value, summary: &mut Summary) {
        summary.tokens = usage.is_object().then(|| {
            Tokens::from_gross(
                usage.count("/inputTokens"),
                usage.count("/cachedReadTokens"),
                usage.count("/cachedWriteTokens"),
                usage.count("/outputTokens"),
            )
        });
        let has_failed = summary.reply.starts_with("Error: ") || usage.count("/outputTokens") == 0;
        if summary.ending == Ending::Finished && has_failed {
            summary.ending = ending::of_api_error(None, &summary.reply);
        }
    }
}

/// From GPT-5 on, OpenAI's models keep their reasoning between tool calls only in that API.
fn needs_responses(model: &str) -> bool {
    model.strip_prefix("gpt-").is_some_and(|rest| rest.starts_with(['5', '6', '7', '8', '9']))
}
