//! The claim's `agent`, `judge` and `replies`.

use super::Resolver;
use crate::error::Result;
use crate::format::network::{Network, NetworkMode};
use crate::format::study::Replies;
use crate::format::study::form::{AgentForm, Form};
use crate::format::study::terms::{AgentKind, AgentSpec, Effort, JudgeSpec, Program};
use crate::format::versions::Version;

const PROGRAMS: &[AgentKind] =
    &[AgentKind::ClaudeCode, AgentKind::Codex, AgentKind::Gemini, AgentKind::Opencode];
const DEFAULT_LOCAL_TOKENS: u32 = 256;

impl Resolver<'_> {
    pub(super) fn agent(
        &self,
        version: Version,
        form: &AgentForm,
        at: &[&str],
    ) -> Result<AgentSpec> {
        use AgentKind::*;
        let keys = |key| [at, &[key]].concat();
        let kind = form.kind;
        let proxied = [ClaudeCode, Codex, Gemini, Opencode, Copilot, Qwen, Acp, Openai];
        let options: [(&str, bool, &[AgentKind]); 9] = [
            ("run", form.run.is_some(), &[Command, Acp]),
            ("temperature", form.temperature.is_some(), &[Openai, Local]),
            ("max_tokens", form.max_tokens.is_some(), &[Openai, Local]),
            ("skill_descriptions", form.skill_descriptions.is_some(), &[Codex]),
            ("max_turns", form.max_turns.is_some(), &proxied),
            ("base_url", form.base_url.is_some(), &proxied),
            ("effort", form.effort.is_some(), &[ClaudeCode, Codex, Gemini, Opencode, Openai]),
            ("subagents", form.subagents.is_some(), PROGRAMS),
            ("mcp", !form.mcp.is_empty(), PROGRAMS),
        ];
        for (key, given, kinds) in options {
            self.require(
                !given || kinds.contains(&kind),
                &keys(key),
                format!("the `{kind}` agent takes no `{key}`"),
                "remove it, or change `kind`",
            )?;
        }
        self.effort(form, &keys("effort"))?;
        self.servers(form, &keys("mcp"))?;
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
        self.require(
            !form.base_url.as_deref().is_some_and(holds_password),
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
        self.require(
            form.network_mode != Some(NetworkMode::Closed) || form.hosts.0.is_empty(),
            &keys("hosts"),
            "`hosts` are listed, but `network_mode` is `no-network`",
            "remove one of the two",
        )?;
        let run = form.run.clone().unwrap_or_default();
        self.require(
            !kind.is_shell_line() || !run.trim().is_empty(),
            &keys("run"),
            format!("the `{kind}` agent needs a shell line"),
            "add `run: \"my-agent --yes\"`",
        )?;
        let program = match kind {
            ClaudeCode => Program::ClaudeCode,
            Codex => Program::Codex { skill_descriptions: form.skill_descriptions.unwrap_or(true) },
            Gemini => Program::Gemini,
            Opencode => Program::Opencode,
            Copilot => Program::Copilot,
            Qwen => Program::Qwen,
            Acp => Program::Acp { run },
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
            effort: form.effort,
            subagents: (version.has_replies_and_subagents && PROGRAMS.contains(&kind))
                .then_some(form.subagents.unwrap_or(true)),
            mcp: form.mcp.clone(),
            network: Network { network_mode: form.network_mode, hosts: form.hosts.0.clone() },
        })
    }

    /// Refuses a level that the program lacks, since it might go on at its default without a word.
    fn effort(&self, form: &AgentForm, keys: &[&str]) -> Result<()> {
        let levels = match form.kind {
            AgentKind::ClaudeCode => Effort::Low..=Effort::Max,
            AgentKind::Gemini => Effort::Minimal..=Effort::High,
            _ => Effort::None..=Effort::Max,
        };
        self.require(
            form.effort.is_none_or(|effort| levels.contains(&effort)),
            keys,
            format!("`{}` has no such level of effort", form.kind),
            format!("use one from `{}` to `{}`", levels.start(), levels.end()),
        )
    }

    fn servers(&self, form: &AgentForm, at: &[&str]) -> Result<()> {
        for (name, server) in &form.mcp {
            let keys = [at, &[name]].concat();
            let is_plain = name.chars().all(|c| c.is_ascii_alphanumeric() || "-_".contains(c));
            self.require(
                is_plain && !name.is_empty() && !server.trim().is_empty(),
                &keys,
                "a server needs a name of letters, digits, `-` and `_`, and a way to reach it",
                "write `docs: python3 servers/docs.py` or `docs: https://example.com/mcp`",
            )?;
            self.require(
                !(server.starts_with("http") && holds_password(server)),
                &keys,
                "this address holds a password, and this file is published",
                "start a local proxy with a shell line, and list the secret's variable under `env`",
            )?;
        }
        Ok(())
    }

    pub(super) fn replies(&self, version: Version, form: &Form) -> Result<Option<Replies>> {
        let (own, usual) = (form.replies.as_ref(), Replies::default());
        let replies = Replies {
            text: own.and_then(|own| own.text.clone()).unwrap_or(usual.text),
            at_most: own.and_then(|own| own.at_most).unwrap_or(usual.at_most),
        };
        self.require(
            replies.at_most <= Replies::LIMIT,
            &["replies", "at_most"],
            format!("{} replies are too many", replies.at_most),
            format!("use 0 to {}", Replies::LIMIT),
        )?;
        self.require(
            !replies.text.trim().is_empty(),
            &["replies", "text"],
            "the reply is empty",
            "write what the agent is told, or `at_most: 0` to tell it nothing",
        )?;
        Ok(version.has_replies_and_subagents.then_some(replies))
    }

    pub(super) fn judge(&self, version: Version, form: &Form) -> Result<Option<JudgeSpec>> {
        let Some(judge) = &form.judge else {
            return Ok(None);
        };
        let own = judge.agent.as_ref();
        let mut agent = self.agent(version, own.unwrap_or(&form.agent), &["judge", "agent"])?;
        // The study's servers are for the work, not for judging it.
        agent.mcp.retain(|_, _| own.is_some());
        Ok(Some(JudgeSpec {
            agent,
            assertions: judge.assertions.0.clone(),
            preference: judge.preference.clone(),
        }))
    }
}

fn holds_password(url: &str) -> bool {
    url.split('/').nth(2).is_some_and(|host| host.contains('@'))
}
