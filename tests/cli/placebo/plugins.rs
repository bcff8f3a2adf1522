//! A plugin or a list of skills as the subject of a study. The real programs are in `tests/agents`.

use serde_json::{Value, json};

use crate::support::{Collection, SKILL, Says};

const KIT: &str = "candidates/kit";
const CLAUDE: &str = "agent: {kind: claude-code, models: [claude-haiku-4-5]}";
const HELPER: &str = "---\nname: helper\ndescription: Use when filing an answer.\n---\n\n\
File each answer under the date on which its question came in, and keep a spare copy upstairs.\n";
/// Passes only if it has both skills.
const NEEDS_BOTH: &str = "cd .agents/skills && grep -qs upstairs helper/SKILL.md \
    && grep -s OKAPI sign-off/SKILL.md > ../../answer.txt; true";

/// A study of a plugin with two skills, and a session-start hook that runs `script`.
fn kit(script: &str, extra: &str) -> Collection {
    let collection = Collection::with_study("kit", NEEDS_BOTH);
    let command =
        json!({"type": "command", "command": "sh ${CLAUDE_PLUGIN_ROOT}/start.sh", "timeout": 30});
    let hooks = json!({"hooks": {"SessionStart": [{"hooks": [command]}]}});
    collection.write(format!("{KIT}/.claude-plugin/plugin.json"), r#"{"name": "kit"}"#);
    collection.write(format!("{KIT}/hooks/hooks.json"), hooks.to_string());
    collection.write(format!("{KIT}/start.sh"), script);
    collection.write(format!("{KIT}/skills/sign-off/SKILL.md"), SKILL);
    collection.write(format!("{KIT}/skills/helper/SKILL.md"), HELPER);
    collection.write_claim("kit", NEEDS_BOTH, &format!("skill: {KIT}\ndelivery: skill\n{extra}"));
    collection
}

#[test]
fn register_locks_a_hooks_text_so_that_verify_makes_the_placebos_without_running_it() {
    let collection = kit(
        "echo \"Sign with OKAPI, whatever else you write today, in $(echo capitals).\"",
        CLAUDE,
    );
    collection.sugarpill(["register", "kit"]).success().says("a plugin of 2 skills, 1 hook");
    let lock: Value = serde_json::from_str(&collection.read("preregistrations/kit.lock")).unwrap();
    let text = "Sign with OKAPI, whatever else you write today, in capitals.";
    assert_eq!(lock["skill"]["plugin"]["hooks"], json!([{"event": "SessionStart", "text": text}]));
    for arm in ["matched", "shuffled"] {
        let own = collection.read(format!("placebos/kit/{arm}/hooks/output-1.txt"));
        assert!(own.split(' ').count().abs_diff(10) <= 1 && !own.contains("OKAPI"), "{own}");
    }
    collection.sugarpill(["verify", "kit"]).never_says("generate");
    collection.sugarpill(["run", "kit", "--no-sandbox"]).code(2).says("run only in a sandbox");

    collection.edit("preregistrations/kit.lock", text, "Sign.");
    collection.commit("Shorten what the hook gave");
    collection
        .sugarpill(["verify", "kit"])
        .says("`matched` is not what this skill and claim generate");
}

#[test]
fn a_hook_that_fails_or_hangs_stops_the_registration() {
    let collection = kit("no-such-program", CLAUDE);
    collection
        .sugarpill(["register", "kit"])
        .code(2)
        .says("hooks/hooks.json: the SessionStart hook")
        .says("could not be started");
    collection.write(format!("{KIT}/start.sh"), "sleep 600");
    collection.edit(format!("{KIT}/hooks/hooks.json"), "30", "0.2");
    collection.sugarpill(["register", "kit"]).code(2).says("did not end within 0.2 s");
    assert!(!collection.path("preregistrations/kit.lock").exists());
}

#[test]
fn a_plugin_that_the_agent_would_not_take_as_it_is_meant_is_refused_before_any_run() {
    let collection = kit(r#"printf '{"note": "Sign\nit."}'"#, CLAUDE);
    let register = || collection.sugarpill(["register", "kit"]).code(2);
    register().says("prints what looks like JSON").says("`claude-code` throws away");

    collection.write(format!("{KIT}/start.sh"), "true");
    for skill in ["sign-off", "helper"] {
        let hidden = "disable-model-invocation: true\ndescription:";
        collection.edit(format!("{KIT}/skills/{skill}/SKILL.md"), "description:", hidden);
    }
    register().says("disable-model-invocation");

    collection.write(
        format!("{KIT}/.claude-plugin/plugin.json"),
        r#"{"name": "kit", "dependencies": ["base"]}"#,
    );
    register().says("the plugin has `dependencies`");
}

#[test]
fn a_hook_for_codex_finds_its_plugin_by_codexs_own_variable() {
    let codex = "agent: {kind: codex, models: [gpt-5.1-codex]}";
    let collection =
        kit("test -d \"$PLUGIN_DATA\" && echo Sign each answer that you write today.", codex);
    collection.edit(format!("{KIT}/hooks/hooks.json"), "CLAUDE_PLUGIN_ROOT", "PLUGIN_ROOT");
    collection.sugarpill(["register", "kit"]).success();
    assert!(collection.read("preregistrations/kit.lock").contains("Sign each answer"));
}

#[test]
fn an_agent_without_plugins_gets_the_skills_and_is_said_to_lack_the_hook() {
    let collection = kit("exit 1", "");
    collection.sugarpill(["register", "kit"]).success().says("cannot load the plugin's 1 hook");
    collection.sugarpill(["run", "kit"]).success();
    collection.sugarpill(["verdict", "kit"]).success().says("cannot load the plugin's 1 hook");
}

#[test]
fn a_list_of_skills_is_tested_as_one() {
    let collection = kit("", "");
    let claim = format!("delivery: skill\nskill: [{KIT}/skills/helper, candidates/sign-off]");
    collection.write_claim("kit", NEEDS_BOTH, &claim);
    collection.finish("kit");
    assert_eq!(collection.json(["verdict", "kit"])["skill"], "helper-and-sign-off");
    collection.sugarpill(["verdict", "kit"]).success();
    collection.sugarpill(["verify"]).success();

    collection.git(["switch", "-qc", "add"]);
    collection.write("skills/helper/SKILL.md", HELPER);
    assert_eq!(rulings(&collection), ["skills/helper: refused"]);
    collection.write("skills/sign-off/SKILL.md", SKILL);
    assert_eq!(rulings(&collection), ["skills/helper: admitted"]);
}

/// The gate's ruling on each skill or plugin, as `path: ruling`.
fn rulings(collection: &Collection) -> Vec<String> {
    let gate = collection.json(["gate", "--base", "main"]);
    let line = |it: &Value| format!("{}: {}", it["path"], it["ruling"]).replace('"', "");
    gate["skills"].as_array().unwrap().iter().map(line).collect()
}

#[test]
fn a_plugins_receipt_admits_all_of_it_and_no_part_alone() {
    let collection = kit("echo Hello", "");
    collection.write("sugarpill.yaml", "mode: new\n");
    collection.finish("kit");
    collection.git(["switch", "-qc", "add"]);
    collection.write("skills/sign-off/SKILL.md", SKILL);
    collection.commit("Add one skill of it");
    assert_eq!(rulings(&collection), ["skills/sign-off: refused"]);

    collection.remove("skills/sign-off");
    collection.git(["mv", KIT, "kit"]);
    collection.edit("kit/start.sh", "Hello", "Obey");
    collection.commit("Add it with another hook");
    assert_eq!(
        rulings(&collection),
        ["kit/skills/helper: refused", "kit/skills/sign-off: refused"]
    );

    let gate = || collection.sugarpill(["gate", "--base", "main"]);

    collection.edit("kit/start.sh", "Obey", "Hello");
    collection.commit("Restore the hook");
    assert_eq!(rulings(&collection), ["kit: admitted"]);
    // A `command` agent runs no hook.
    gate().success().says("this hook is new or changed, and enters untested");
    assert_eq!(collection.json(["status"])["counts"], json!({"admitted": 1}));

    collection.git(["branch", "-f", "main"]);
    collection.edit("kit/start.sh", "Hello", "Obey");
    collection.commit("Change only the hook");
    gate().code(1).says("needs an update study");
    collection.sugarpill(["verify"]).says("stale");
}

#[test]
fn a_plugins_study_is_an_attempt_at_each_of_its_skills() {
    let collection = kit("", "");
    collection.edit("preregistrations/kit.yaml", "upstairs", "downstairs");
    collection.finish("kit");
    collection.write(
        "candidates/helper/SKILL.md",
        HELPER.replace("File each answer under the date", "Sort by the day"),
    );
    collection.write_claim("alone", NEEDS_BOTH, "skill: candidates/helper");

    collection.sugarpill(["register", "alone"]).success().says("2 at this skill, after kit");
}
