//! Which faults in a skill's frontmatter each agent program forgives.

use serde_yaml::Value;

use crate::format::skill::{Skill, Syntax};
use crate::format::study::terms::AgentKind;

/// Why the program cannot read the frontmatter, or `None` if it can. Each repairs some lines that
/// are not YAML by putting their values in quotes.
pub fn fault(kind: AgentKind, skill: &Skill) -> Option<String> {
    let frontmatter = skill.frontmatter();
    if kind == AgentKind::Gemini || matches!(frontmatter.syntax, Syntax::Absent | Syntax::Valid) {
        return None;
    }
    let mut is_repaired = false;
    for (index, field) in frontmatter.fields.iter().enumerate() {
        let (key, written) = (&field.key, &skill.text()[field.written.clone()]);
        let is_repeated = frontmatter.fields[..index].iter().any(|earlier| earlier.key == *key);
        if is_repeated && kind != AgentKind::ClaudeCode {
            return Some(format!("line {} repeats `{key}`", field.line));
        }
        let is_valid = is_yaml(written);
        if !is_valid && !repairs(kind, written) {
            return Some(format!("its `{key}` on line {} is not YAML", field.line));
        }
        is_repaired |= is_repeated || !is_valid;
    }
    (!is_repaired).then(|| "its frontmatter is not YAML".into())
}

fn is_yaml(written: &str) -> bool {
    serde_yaml::from_str::<Value>(&format!("key:{written}\n")).is_ok()
}

fn repairs(kind: AgentKind, written: &str) -> bool {
    let value = written.trim();
    let is_one_line = !written.contains('\n');
    let has_colon = value.starts_with(char::is_alphanumeric) && value.contains(':');
    let has_only_tabs = || is_yaml(&written.replace("\n\t", "\n  "));
    match kind {
        AgentKind::ClaudeCode => is_one_line && !value.starts_with(['"', '\'']) || has_only_tabs(),
        AgentKind::Codex => is_one_line && (has_colon || value.starts_with(['[', '{', '@', '`'])),
        _ => has_colon || has_only_tabs(),
    }
}
