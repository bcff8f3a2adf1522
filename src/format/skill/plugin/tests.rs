use super::*;

const NAMED: (&str, &str) = (MANIFEST, r#"{"name": "kit"}"#);
const HOOKS: &str = r#"{"description": "d", "hooks": {"SessionStart": [{"matcher": "startup",
    "hooks": [{"type": "command", "command": "sh \"${CLAUDE_PLUGIN_ROOT}/hooks/start.sh\" now"}]}]}}"#;

fn tree(files: &[(&str, &str)]) -> Tree {
    files.iter().map(|(path, text)| (*path, Entry::file(text))).collect()
}

fn fault(files: &[(&str, &str)]) -> String {
    Skill::from_tree(tree(files), "folder").unwrap_err().to_string()
}

#[test]
fn parts_are_found_in_their_usual_places_and_where_the_manifest_says() {
    let manifest = r#"{"name": "kit", "skills": ["./more/"], "agents": "./crew/scout.md",
        "hooks": {"Stop": [{"hooks": [{"type": "prompt", "prompt": "Done?"}]}]}}"#;
    let plugin = Plugin::read(
        &tree(&[
            (MANIFEST, &format!("\u{feff}{}", manifest.replace('\n', "\r\n"))),
            ("skills/a/SKILL.md", "A"),
            ("skills/a/examples/b/SKILL.md", "Only an example"),
            ("more/c/SKILL.md", "C"),
            ("commands/git/ship.md", "Ship"),
            ("crew/scout.md", "Scout"),
            (HOOKS_FILE, HOOKS),
            ("hooks/start.sh", ""),
            (".mcp.json", r#"{"mcpServers": {"docs": {"command": "serve"}}}"#),
            ("bin/tool", ""),
        ]),
        None,
    )
    .unwrap();
    let paths: Vec<&str> = plugin.members.iter().map(|member| member.path.as_str()).collect();
    assert_eq!(paths, ["more/c", "skills/a", "commands/git/ship.md", "crew/scout.md"]);
    let events: Vec<&str> = plugin.hooks.iter().map(|hook| hook.event.as_str()).collect();
    assert_eq!(events, ["Stop", "SessionStart"]);
    assert_eq!((plugin.servers, plugin.extras), (vec!["docs".into()], vec!["programs in bin/"]));
}

#[test]
fn codex_follows_its_own_manifest() {
    let codex = (CODEX_MANIFEST, r#"{"name": "kit", "hooks": {}}"#);
    let files = tree(&[NAMED, codex, (HOOKS_FILE, HOOKS), ("hooks/start.sh", "")]);
    let hooks = |agent| Plugin::read(&files, Some(agent)).unwrap().hooks.len();
    assert_eq!([AgentKind::ClaudeCode, AgentKind::Codex].map(hooks), [1, 0]);
}

#[test]
fn a_broken_plugin_is_refused_with_the_file_that_is_at_fault() {
    let broken = |files: &[(&str, &str)], expected: &str| {
        assert!(fault(files).starts_with(expected), "{}", fault(files));
    };
    broken(
        &[(MANIFEST, "{\n\"name\": \"kit\",\n}")],
        ".claude-plugin/plugin.json:3: is not a valid JSON",
    );
    broken(&[(MANIFEST, r#"{"name": "../up"}"#)], ".claude-plugin/plugin.json: has no `name`");
    broken(
        &[(MANIFEST, r#"{"name": "kit", "hooks": "./h.json"}"#)],
        ".claude-plugin/plugin.json: `hooks` names",
    );
    broken(
        &[NAMED, (HOOKS_FILE, HOOKS)],
        "hooks/hooks.json: the SessionStart hook runs `hooks/start.sh`",
    );
    broken(
        &[NAMED, (HOOKS_FILE, r#"{"hooks": {"Stop": "x"}}"#)],
        "hooks/hooks.json: `Stop` is not a list",
    );
    broken(&[NAMED], ".claude-plugin/plugin.json: the plugin has no skill");
}

#[test]
fn a_collection_inside_a_plugin_is_not_part_of_it() {
    let identity = |more: &[(&str, &str)]| {
        let files = tree(&[&[NAMED, ("skills/a/SKILL.md", "A")], more].concat());
        Skill::from_tree(files, "kit").unwrap().identity()
    };
    assert_eq!(
        identity(&[]),
        identity(&[(POLICY, ""), ("logs/s/run.json", ""), ("README.md", "")])
    );
    assert_eq!(identity(&[]), identity(&[("proof/sugarpill.yaml", ""), ("proof/notes.md", "")]));
    assert_ne!(identity(&[]), identity(&[(POLICY, ""), ("scripts/start.sh", "")]));
}

#[test]
fn only_what_an_agent_would_show_the_model_counts_as_a_hooks_text() {
    let context =
        r#"{"hookSpecificOutput": {"hookEventName": "PostToolUse", "additionalContext": "Hello"}}"#;
    for (event, stdout, text) in [
        ("SessionStart", "Hello\n", "Hello"),
        ("PostToolUse", "Hello\n", ""),
        ("PostToolUse", context, "Hello"),
        ("SessionStart", r#"{"systemMessage": "For the user"}"#, ""),
    ] {
        let given = HookText::of(event, stdout);
        assert_eq!(given.text, text, "{event}: {stdout}");
        assert_eq!(HookText::of(event, &given.output_for(text)), given);
    }
}

#[test]
fn each_agent_drops_what_it_takes_for_faulty_json() {
    let for_stop =
        r#"{"hookSpecificOutput": {"hookEventName": "Stop", "additionalContext": "Hi"}}"#;
    for (stdout, dropped) in [
        ("{\"note\": \"two\nlines\"}\n", [true, true]),
        (for_stop, [true, true]),
        ("[note] Sign it.", [false, true]),
        ("{ Sign it.", [false, true]),
        ("{\"a\": 1}\n{\"b\": 2}", [false, true]),
        ("Sign it.", [false, false]),
    ] {
        let drops = |agent| HookText::why_dropped("SessionStart", stdout, agent).is_some();
        assert_eq!([AgentKind::ClaudeCode, AgentKind::Codex].map(drops), dropped, "{stdout}");
        assert_eq!(HookText::of("SessionStart", stdout).text.is_empty(), dropped[0], "{stdout}");
    }
}

#[test]
fn a_hook_that_was_silent_matches_no_text_however_short() {
    let [silent, spoke] = ["", "Sign it."].map(|stdout| HookText::of("SessionStart", stdout));
    assert!(silent.matches("") && spoke.matches("Sign it twice."));
    assert!(!silent.matches("Sign."));
}
