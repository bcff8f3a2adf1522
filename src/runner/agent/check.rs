//! Checks that an agent would load the skill. If it dropped it, `on` would equal `off`.

use super::invocation::{self, why_hidden};
use super::{frontmatter, layout};
use crate::error::{Error, Result};
use crate::format::skill::Skill;
use crate::format::study::terms::{AgentKind, AgentSpec, Delivery, Program};
use crate::format::task::Task;

use AgentKind::{ClaudeCode, Codex, Gemini, Opencode};

const CODEX_RULES_BYTES: usize = 32 << 10;
const CODEX_NAME_CHARS: usize = 64;

/// Refuses what the agent would silently drop or cut, and warns of what it would alter.
pub fn check(
    spec: &AgentSpec,
    delivery: Delivery,
    skill: &Skill,
    tasks: &[Task],
) -> Result<Vec<String>> {
    let kind = spec.kind();
    if delivery == Delivery::Rules {
        tasks.iter().try_for_each(|task| check_rules(kind, skill, task))?;
    } else if matches!(kind, ClaudeCode | Codex | Gemini | Opencode) {
        check_frontmatter(kind, skill)?;
    }
    let mut warnings = warnings(spec, delivery, skill);
    if let Some(cause) = why_hidden(kind, skill).filter(|_| delivery != Delivery::Rules) {
        if !invocation::is_for_users(kind, skill) {
            return Err(hidden(kind, skill, &format!("{cause}, and turns off `user-invocable`")));
        }
        let call = invocation::call(kind, skill.name()).unwrap_or_default();
        warnings.push(format!(
            "`{kind}` loads the skill `{}` only when a prompt calls it as `{call}`, since {cause}. \
            An arm that holds it is called so, and the result holds only for users who do that",
            skill.name()
        ));
    }
    Ok(warnings)
}

/// Like [`check`] for one of a plugin's skills, which no prompt calls by its name.
pub fn check_member(
    spec: &AgentSpec,
    delivery: Delivery,
    skill: &Skill,
    tasks: &[Task],
) -> Result<Vec<String>> {
    match why_hidden(spec.kind(), skill).filter(|_| delivery != Delivery::Rules) {
        Some(cause) => Err(hidden(spec.kind(), skill, &cause)),
        None => check(spec, delivery, skill, tasks),
    }
}

fn hidden(kind: AgentKind, skill: &Skill, cause: &str) -> Error {
    Error::new(format!("`{kind}` would hide the skill `{}`: {cause}", skill.name()))
        .help("remove that key, or use `delivery: rules`")
}

fn check_frontmatter(kind: AgentKind, skill: &Skill) -> Result<()> {
    let frontmatter = skill.frontmatter();
    let refuse = |effect: &str, cause: &str, help: &str| {
        Err(Error::new(format!("`{kind}` would {effect} the skill `{}`: {cause}", skill.name()))
            .help(format!("{help}, or use `delivery: rules`")))
    };
    let effect = if kind == ClaudeCode { "misread" } else { "silently drop" };
    let description_limit = match kind {
        ClaudeCode => 1536,
        Codex => 1024,
        _ => usize::MAX,
    };
    let description_length = skill.description().map_or(0, |text| text.chars().count());
    let name = frontmatter.get("name").unwrap_or(skill.name());
    if let Some(fault) = frontmatter::fault(kind, skill) {
        refuse(effect, &fault, "write each key of SKILL.md once, with its whole value in quotes")
    } else if description_length == 0 {
        refuse(effect, "it has no description", "open SKILL.md with `name` and `description`")
    } else if frontmatter.get("name").is_none_or(str::is_empty) && matches!(kind, Gemini | Opencode)
    {
        refuse(effect, "it has no name", "add `name` to the frontmatter of SKILL.md")
    } else if frontmatter.has_bom && kind == Codex {
        refuse(effect, "it starts with a byte-order mark", "save SKILL.md as UTF-8 without one")
    } else if name.chars().count() > CODEX_NAME_CHARS && kind == Codex {
        refuse(effect, "its name is longer than 64 characters", "shorten it")
    } else if description_length > description_limit {
        let cause = format!("its description has {description_length} characters");
        refuse("cut", &cause, &format!("shorten it to {description_limit}"))
    } else {
        Ok(())
    }
}

fn check_rules(kind: AgentKind, skill: &Skill, task: &Task) -> Result<()> {
    let ours = layout(kind).rules_file;
    let size = |name: &str| task.environment.get(name).map(|entry| entry.bytes.len());
    let refuse = |fault: String, help: String| Err(Error::new(fault).at(&task.folder).help(help));
    let (outranks, outranked) = match kind {
        ClaudeCode => (None, Some("AGENTS.md")),
        Codex => (Some("AGENTS.override.md"), None),
        Opencode => (None, Some("CLAUDE.md")),
        _ => (None, None),
    };
    if let Some(theirs) = outranks.filter(|name| size(name).is_some()) {
        refuse(
            format!("`{kind}` would read the task's {theirs}, and never the arm's {ours}"),
            format!("rename it to {ours}, to which the arm is appended"),
        )
    } else if let Some(theirs) =
        outranked.filter(|name| size(name).is_some() && size(ours).is_none())
    {
        refuse(
            format!("`{kind}` would read the task's {theirs} only in `off`, which has no {ours}"),
            format!("rename it to {ours}, to which the arm is appended"),
        )
    } else if kind == Codex && size(ours).unwrap_or(0) + skill.body().len() + 2 > CODEX_RULES_BYTES
    {
        refuse(
            format!("`{kind}` would cut the skill `{}`: {ours} would pass 32 KiB", skill.name()),
            "shorten the skill, or use `delivery: skill`".into(),
        )
    } else {
        Ok(())
    }
}

fn warnings(spec: &AgentSpec, delivery: Delivery, skill: &Skill) -> Vec<String> {
    let (kind, body, installed) = (spec.kind(), skill.body(), delivery != Delivery::Rules);
    let imports = body.split_whitespace().any(|word| word.starts_with('@') && word.contains('.'));
    let cautions = [
        (
            installed && spec.program == Program::Codex { skill_descriptions: false },
            "shows the model only the skill's name and path, since `skill_descriptions` is off",
        ),
        (
            installed && kind == ClaudeCode && skill.frontmatter().get("paths").is_some(),
            "offers the skill only after it has touched a file that the skill's `paths` match",
        ),
        (
            installed && kind == ClaudeCode && body.contains("!`"),
            "runs each !`command` in the skill when it loads it, and the placebos have none",
        ),
        (
            installed && kind == ClaudeCode && (body.contains("$ARGUMENTS") || body.contains("$1")),
            "replaces `$ARGUMENTS` and `$1` in the skill when it loads it",
        ),
        (
            !installed && kind == ClaudeCode && body.contains("<!--"),
            "leaves the skill's HTML comments out of its rules file",
        ),
        (
            !installed && matches!(kind, ClaudeCode | Gemini) && imports,
            "reads each `@path` in its rules file as a file to import",
        ),
    ];
    let found = cautions.into_iter().filter(|(applies, _)| *applies);
    found.map(|(_, caution)| format!("`{kind}` {caution}")).collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::base::files::{Entry, Tree};

    const CODEX: Program = Program::Codex { skill_descriptions: true };
    const PLAIN: &str = "---\nname: notes\ndescription: Use when: noting.\n---\nTake notes.\n";

    /// The agents that refuse.
    fn refusing(text: &str, delivery: Delivery, task_files: &[&str]) -> Vec<AgentKind> {
        let files = Tree::from_iter([("SKILL.md", Entry::file(text))]);
        let skill = Skill::from_tree(files, "notes").unwrap();
        let mut task = Task::example(&[]);
        task_files.iter().for_each(|name| task.environment.insert(*name, Entry::file("Be brief.")));
        let tasks = [task];
        let specs =
            [Program::ClaudeCode, CODEX, Program::Gemini, Program::Opencode].map(|program| {
                let mut spec = serde_json::to_value(program).unwrap();
                spec["models"] = serde_json::json!([]);
                serde_json::from_value::<AgentSpec>(spec).unwrap()
            });
        let refused = specs.iter().filter(|spec| check(spec, delivery, &skill, &tasks).is_err());
        refused.map(AgentSpec::kind).collect()
    }

    #[test]
    fn a_skill_is_refused_by_just_the_agents_that_would_drop_or_cut_it() {
        let described = |description: &str| PLAIN.replace("Use when: noting.", description);
        let cases: [(String, &[AgentKind]); 15] = [
            (PLAIN.replace('\n', "\r\n"), &[]),
            (format!("\u{feff}{PLAIN}"), &[Codex]),
            (described("\"Use it"), &[ClaudeCode, Codex, Opencode]),
            ("Take notes.\n".into(), &[ClaudeCode, Codex, Gemini, Opencode]),
            (described(&"x".repeat(1025)), &[Codex]),
            (described(&"x".repeat(1537)), &[ClaudeCode, Codex]),
            (described("Notes.\ndisable-model-invocation: true"), &[]),
            (
                described("Notes.\ndisable-model-invocation: Yes\nuser-invocable: false"),
                &[ClaudeCode],
            ),
            (described("Notes.\nargument-hint: [place] [date]"), &[Opencode]),
            (described("Notes.\nglobs: *.py"), &[Codex, Opencode]),
            (described("Notes.\nmetadata:\n\ta: b"), &[Codex]),
            (described("Notes.\nname: notes"), &[Codex, Opencode]),
            (described("\"Notes\" and more"), &[ClaudeCode, Codex, Opencode]),
            (described("One: two\n  three: four"), &[ClaudeCode, Codex]),
            (PLAIN.replace("name: notes", &format!("name: {}", "n".repeat(65))), &[Codex]),
        ];
        for (text, expected) in cases {
            assert_eq!(refusing(&text, Delivery::Skill, &[]), expected, "{text}");
            assert_eq!(refusing(&text, Delivery::Rules, &[]), [], "{text}");
        }
    }

    #[test]
    fn rules_are_refused_where_one_file_would_hide_or_cut_another() {
        assert_eq!(refusing(PLAIN, Delivery::Rules, &["AGENTS.md"]), [ClaudeCode]);
        assert_eq!(refusing(PLAIN, Delivery::Rules, &["CLAUDE.md"]), [Opencode]);
        assert_eq!(refusing(PLAIN, Delivery::Rules, &["AGENTS.md", "CLAUDE.md"]), []);
        assert_eq!(refusing(PLAIN, Delivery::Rules, &["AGENTS.override.md"]), [Codex]);
        assert_eq!(refusing(&"Take notes.\n".repeat(3000), Delivery::Rules, &[]), [Codex]);
    }
}
