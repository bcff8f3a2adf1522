//! The claim's `agent` and `judge`.

use super::Resolver;
use crate::error::Result;
use crate::format::study::form::{AgentForm, Form};
use crate::format::study::terms::{AgentKind, AgentSpec, JudgeSpec, Program};

const DEFAULT_LOCAL_TOKENS: u32 = 256;

impl Resolver<'_> {
    pub(super) fn agent(&self, form: &AgentForm, at: &[&str]) -> Result<AgentSpec> {
        use AgentKind::*;
        let keys = |key| [at, &[key]].concat();
        let kind = form.kind;
        let options: [(&str, bool, &[AgentKind]); 6] = [
            ("run", form.run.is_some(), &[Command]),
            ("temperature", form.temperature.is_some(), &[Openai, Local]),
            ("max_tokens", form.max_tokens.is_some(), &[Openai, Local]),
            ("skill_descriptions", form.skill_descriptions.is_some(), &[Codex]),
            ("max_turns", form.max_turns.is_some(), &[ClaudeCode, Codex, Gemini, Opencode, Openai]),
            ("base_url", form.base_url.is_some(), &[ClaudeCode, Codex, Gemini, Opencode, Openai]),
        ];
        for (key, given, kinds) in options {
            self.require(
                !given || kinds.contains(&kind),
                &keys(key),
                format!("the `{kind}` agent takes no `{key}`"),
                "remove it, or change `kind`",
            )?;
        }
        let models = &form.models.0;
        let named = !models.is_empty() && models.iter().all(|model| !model.trim().is_empty());
        self.require(
            named,
            &keys("models"),
            "no model is named",
            "write `models: [NAME]`; a `command` agent takes any label",
        )?;
        let repeated =
            models.iter().enumerate().any(|(index, model)| models[..index].contains(model));
        self.require(!repeated, &keys("models"), "a model is listed twice", "keep one")?;
        let variables = form.env.0.iter().all(|name| {
            !name.is_empty() && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_')
        });
        self.require(
            variables,
            &keys("env"),
            "`env` lists the names of variables, not their values",
            "write `env: [NAME]`, and export the value, since this file is published",
        )?;
        let signed_in = form
            .base_url
            .as_deref()
            .is_some_and(|url| url.split('/').nth(2).is_some_and(|host| host.contains('@')));
        self.require(
            !signed_in,
            &keys("base_url"),
            "this address holds a password, and this file is published",
            "give the key in the agent's usual variable",
        )?;
        self.require(
            form.temperature.is_none_or(|heat| (0.0..=2.0).contains(&heat)),
            &keys("temperature"),
            "the temperature is out of range",
            "use 0 to 2",
        )?;
        for (key, limit) in [("max_turns", form.max_turns), ("max_tokens", form.max_tokens)] {
            self.require(
                limit != Some(0),
                &keys(key),
                format!("a `{key}` of 0 allows no work"),
                "use 1 or more",
            )?;
        }
        let run = form.run.clone().unwrap_or_default();
        self.require(
            kind != Command || !run.trim().is_empty(),
            &keys("run"),
            "a `command` agent needs a shell line",
            "add `run: \"my-agent --yes\"`",
        )?;
        let program = match kind {
            ClaudeCode => Program::ClaudeCode,
            Codex => Program::Codex { skill_descriptions: form.skill_descriptions.unwrap_or(true) },
            Gemini => Program::Gemini,
            Opencode => Program::Opencode,
            Openai => {
                Program::Openai { temperature: form.temperature, max_tokens: form.max_tokens }
            }
            Local => Program::Local {
                temperature: form.temperature.unwrap_or(0.0),
                max_tokens: form.max_tokens.unwrap_or(DEFAULT_LOCAL_TOKENS),
            },
            Command => Program::Command { run },
        };
        Ok(AgentSpec {
            program,
            models: models.clone(),
            env: form.env.0.clone(),
            read: form.read.0.clone(),
            base_url: form.base_url.clone(),
            max_turns: form.max_turns,
        })
    }

    pub(super) fn judge(&self, form: &Form) -> Result<Option<JudgeSpec>> {
        let Some(judge) = &form.judge else {
            return Ok(None);
        };
        let agent = self.agent(judge.agent.as_ref().unwrap_or(&form.agent), &["judge", "agent"])?;
        Ok(Some(JudgeSpec {
            agent,
            assertions: judge.assertions.0.clone(),
            preference: judge.preference.clone(),
        }))
    }
}
