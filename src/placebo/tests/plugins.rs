//! Placebos of a plugin.

use super::*;
use crate::base::files::Digest;
use crate::format::part::Part;
use crate::format::skill::plugin::{HOOKS_FILE, HookText, MANIFEST};

const SKILL: &str = include_str!("../../../tests/placebo/release-notes/SKILL.md");
const HOOKS: &str = r#"{"hooks": {
    "SessionStart": [{"matcher": "startup", "hooks": [{"type": "command", "command": "sh start.sh"}]}],
    "PreToolUse": [{"matcher": "Bash", "hooks": [{"type": "command", "command": "sh guard.sh"}]}]}}"#;
const SCOUT: &str = "---\nname: scout\ndescription: Finds merged changes.\ntools: Grep\ncolor: red\n---\n\
List every merged pull request since the last tag, oldest first.\n";
const SPOKEN: &str =
    "Every answer ends with the house signature OKAPI, written in capitals on its own line.";

fn kit() -> (Skill, [HookText; 2]) {
    let files = [
        (MANIFEST, r#"{"name": "kit", "description": "Signs answers"}"#),
        ("skills/notes/SKILL.md", SKILL),
        ("commands/ship.md", "Tag the release, then push that tag to the main remote.\n"),
        ("agents/scout.md", SCOUT),
        (HOOKS_FILE, HOOKS),
        (".mcp.json", r#"{"docs": {"command": "serve"}}"#),
    ];
    let start = HookText { event: "SessionStart".into(), text: SPOKEN.into(), is_json: true };
    let files = files.map(|(path, text)| (path, Entry::file(text)));
    (read(&Tree::from_iter(files)), [start, HookText::of("PreToolUse", "")])
}

#[test]
fn a_placebo_has_the_plugins_members_and_hooks_and_none_of_its_text() {
    let (kit, hook_texts) = kit();
    let context = Context { hook_texts: &hook_texts, ..Context::default() };
    let shape = |skill: &Skill| {
        let plugin = skill.plugin(None).unwrap().unwrap();
        let members = plugin.members.iter().map(|one| {
            format!("{} {:?}", one.path, one.skill.description().map(description::kept))
        });
        let hooks = plugin.hooks.iter().map(|hook| format!("{} {:?}", hook.event, hook.matcher));
        members.chain(hooks).collect::<Vec<_>>()
    };
    let (generated, mut digests) = (generate(&kit, &context).unwrap(), String::new());
    for (name, files) in generated.folders() {
        assert_eq!(shape(&read(files)), shape(&kit), "{name}");
        assert_eq!(failures(&kit, files, &context), [], "{name}");
        assert!(files.iter().all(|(_, entry)| !entry.text().unwrap().contains("OKAPI")));
        let given =
            HookText::of("SessionStart", files.get("hooks/output-1.txt").unwrap().text().unwrap());
        assert!(given.is_json && Length::of(&given.text).matches(Length::of(SPOKEN)), "{given:?}");
        digests += &files.digest().to_string();
    }
    // Locks pin these bytes.
    assert_eq!(Digest::of(digests).short(), "4f1ff93b5d1f");
}

#[test]
fn the_lint_reads_a_hooks_text_and_refuses_a_hook_or_a_file_of_the_authors() {
    let (kit, hook_texts) = kit();
    let context = Context { hook_texts: &hook_texts, ..Context::default() };
    let matched = matched(&generate(&kit, &context).unwrap());
    for (path, text, rule) in [
        ("hooks/output-1.txt", SPOKEN, LintRule::Sentence),
        ("agents/scout.md", SCOUT, LintRule::Sentence),
        (HOOKS_FILE, HOOKS, LintRule::Skeleton),
        (".mcp.json", "{}", LintRule::Skeleton),
    ] {
        let mut edited = matched.clone();
        edited.insert(path, Entry::file(text));
        let found = failures(&kit, &edited, &context);
        assert!(found.iter().any(|found| found.file == path && found.rule == rule), "{found:?}");
    }
}

#[test]
fn a_hooks_text_that_the_model_would_get_only_a_preview_of_is_warned_of() {
    let (kit, mut hook_texts) = kit();
    let is_warned = |hook_texts: &[HookText]| {
        let context =
            Context { hook_texts, agent: Some(AgentKind::ClaudeCode), ..Context::default() };
        generate(&kit, &context).unwrap().warnings.iter().any(|one| one.contains("only a preview"))
    };
    assert!(!is_warned(&hook_texts));
    hook_texts[0].text = format!("{SPOKEN}\n\n").repeat(115);
    assert!(is_warned(&hook_texts));
}

#[test]
fn what_has_no_placebo_is_named_only_where_the_agent_loads_it() {
    let plugin = kit().0.plugin(None).unwrap().unwrap();
    assert_eq!(
        without_a_placebo(&plugin, |_| true),
        [
            "whatever the PreToolUse hook does besides giving text",
            "the tools of the MCP server `docs`"
        ]
    );
    assert_eq!(without_a_placebo(&plugin, |part| part == Part::Skills), [""; 0]);
}
