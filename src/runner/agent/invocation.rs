//! Calling a skill by its name in a prompt, as a user does. The program then puts the skill's text
//! into the request itself, and no tool call shows it.

use crate::base::files;
use crate::format::skill::Skill;
use crate::format::study::terms::AgentKind;

const CODEX_SETTINGS: &str = "agents/openai.yaml";

/// What a prompt puts before a skill's name to call it, if the program has a way.
fn sign(kind: AgentKind) -> Option<char> {
    match kind {
        AgentKind::ClaudeCode | AgentKind::Copilot | AgentKind::Qwen => Some('/'),
        AgentKind::Codex => Some('$'),
        _ => None,
    }
}

/// The word that calls a skill.
pub fn call(kind: AgentKind, name: &str) -> Option<String> {
    sign(kind).map(|sign| format!("{sign}{name}"))
}

/// The names that a prompt calls. A `/name` counts only as the first word, and a `$name` anywhere.
pub fn called_in(kind: AgentKind, prompt: &str) -> Vec<&str> {
    let is_in_name = |c: char| c.is_alphanumeric() || "-_:".contains(c);
    match sign(kind) {
        Some('/') => Vec::from_iter(
            prompt.strip_prefix('/').and_then(|rest| rest.split(char::is_whitespace).next()),
        ),
        Some(sign) => (prompt.split(sign).skip(1))
            .filter_map(|rest| rest.split(|c| !is_in_name(c)).next())
            .collect(),
        None => Vec::new(),
    }
}

/// Whether the program lets a user call the skill.
pub fn is_for_users(kind: AgentKind, skill: &Skill) -> bool {
    let setting = skill.frontmatter().get("user-invocable");
    kind == AgentKind::Codex || setting.is_none_or(|value| value.eq_ignore_ascii_case("true"))
}

/// The setting that keeps the skill from the model until a user calls it, if it has one.
pub fn why_hidden(kind: AgentKind, skill: &Skill) -> Option<String> {
    if kind == AgentKind::Codex {
        let text = files::decode(&skill.files().get(CODEX_SETTINGS)?.bytes).ok()?;
        let settings: serde_yaml::Value = serde_yaml::from_str(&text).ok()?;
        let is_hidden = settings["policy"]["allow_implicit_invocation"] == false;
        return is_hidden
            .then(|| format!("its {CODEX_SETTINGS} turns off `allow_implicit_invocation`"));
    }
    let value = skill.frontmatter().get("disable-model-invocation")?.to_lowercase();
    let is_hidden = sign(kind).is_some() && ["true", "yes", "on", "1"].contains(&value.as_str());
    is_hidden.then(|| "it sets `disable-model-invocation`".into())
}

#[cfg(test)]
mod tests {
    use super::AgentKind::{ClaudeCode, Codex, Gemini};
    use super::*;
    use crate::base::files::{Entry, Tree};

    #[test]
    fn each_program_has_its_own_way_to_call_a_skill() {
        let prompt = "/notes Look at /tmp, with $tidy-up.";
        let called = [ClaudeCode, Codex, Gemini].map(|kind| called_in(kind, prompt));
        assert_eq!(called, [vec!["notes"], vec!["tidy-up"], vec![]]);
        assert_eq!(called_in(ClaudeCode, "Use /notes."), [""; 0]);
    }

    #[test]
    fn each_program_hides_a_skill_by_its_own_setting() {
        let hiding = |line: &str, settings: &str| {
            let text = format!("---\nname: notes\ndescription: Notes.\n{line}\n---\nTake notes.\n");
            let files = [("SKILL.md", Entry::file(text)), (CODEX_SETTINGS, Entry::file(settings))];
            let skill = Skill::from_tree(Tree::from_iter(files), "notes").unwrap();
            [ClaudeCode, Codex, Gemini].map(|kind| why_hidden(kind, &skill).is_some())
        };
        assert_eq!(hiding("disable-model-invocation: Yes", ""), [true, false, false]);
        let settings = "policy:\r\n  allow_implicit_invocation: false\r\n";
        assert_eq!(hiding("disable-model-invocation: false", settings), [false, true, false]);
    }
}
