//! Snapshots of what programs rely on: every command's flags, and the JSON that it prints.
//!
//! A release may add to them and reword their sentences. It may not drop a flag or a key.

use std::collections::BTreeSet;

use serde_json::Value;

use crate::support::{Collection, FOLLOWS_THE_SKILL, SKILL};

/// Each command as it is typed after `sugarpill`, found by following `--help` down from the top.
fn commands(collection: &Collection, parent: &[String]) -> Vec<(Vec<String>, String)> {
    let asking = if parent.is_empty() { "help" } else { "--help" };
    let output = collection.command(parent).arg(asking).output().unwrap();
    let help = String::from_utf8(output.stdout).unwrap();
    let listed = help.lines().skip_while(|line| !line.starts_with("Usage:")).skip(1);
    let listed = listed.take_while(|line| !["Arguments:", "Options:"].contains(line));
    let names: Vec<String> = listed
        .filter_map(|line| line.strip_prefix("  ")?.split(' ').next())
        .filter(|name| !["", "help"].contains(name))
        .map(String::from)
        .collect();
    let mut found = vec![(parent.to_vec(), help)];
    for name in names {
        found.extend(commands(collection, &[parent, &[name]].concat()));
    }
    found
}

#[test]
fn no_flag_changes_by_accident() {
    let found = commands(&Collection::bare_folder(), &[]);

    assert!(found.len() > 24);
    for (command, help) in found {
        let name = [&["help".to_owned()], &command[..]].concat().join("-");
        insta::with_settings!({ prepend_module_to_snapshot => false, omit_expression => true }, {
            insta::assert_snapshot!(name, help);
        });
    }
}

const JSON_COMMANDS: [(&str, &str); 11] = [
    ("analyze", "analyze ../results.csv --metric pass --direction increase --minimum-effect 15pp"),
    ("calibrate", "calibrate --studies 2"),
    ("gate", "gate --base HEAD~3"),
    ("placebo-lint", "placebo lint signing"),
    ("plan", "plan signing"),
    ("report", "report --check"),
    ("show", "show signing/task-1.t1.on"),
    ("status", "status"),
    ("tasks-check", "tasks check --study signing --task task-1"),
    ("verdict", "verdict signing"),
    ("verify", "verify"),
];

/// Adds the path of every key in a value. The values themselves differ from run to run.
fn add_keys(value: &Value, path: &str, keys: &mut BTreeSet<String>) {
    match value {
        Value::Object(fields) if !fields.is_empty() => {
            fields.iter().for_each(|(key, value)| add_keys(value, &format!("{path}.{key}"), keys));
        }
        Value::Array(items) if !items.is_empty() => {
            items.iter().for_each(|item| add_keys(item, &format!("{path}[]"), keys));
        }
        _ => drop(keys.insert(path.to_owned())),
    }
}

#[test]
fn no_json_key_changes_by_accident() {
    let collection = Collection::with_finished_study("signing", FOLLOWS_THE_SKILL);
    collection.write("skills/sign-off/SKILL.md", SKILL);
    collection.sugarpill(["report"]).success();
    collection.commit("Add the skill");
    let rows = (1..=8).map(|task| format!("t{task},on,1\nt{task},off,{}\n", u8::from(task == 1)));
    collection.write("../results.csv", format!("task,arm,pass\n{}", rows.collect::<String>()));

    for (name, line) in JSON_COMMANDS {
        let output =
            collection.command(line.split(' ')).args(["--format", "json"]).output().unwrap();
        let mut keys = BTreeSet::new();
        add_keys(&serde_json::from_slice(&output.stdout).expect(line), "", &mut keys);
        // What a sandbox cannot do depends on the machine, and so does the remark on it.
        keys.retain(|key| !key.contains("sandbox_gaps"));
        let keys = keys.iter().map(|key| key.replace("remarks[]", "remarks"));
        let shown = format!("{}\n{}", output.status, Vec::from_iter(keys).join("\n"));
        insta::with_settings!({ prepend_module_to_snapshot => false, omit_expression => true }, {
            insta::assert_snapshot!(format!("json-{name}"), shown);
        });
    }
}

#[test]
fn no_key_of_a_claim_or_a_policy_changes_by_accident() {
    let collection = Collection::bare_folder();

    for file in ["preregistration", "policy"] {
        let output = collection.sugarpill(["schema", file]).success().get_output().stdout.clone();
        insta::with_settings!({ prepend_module_to_snapshot => false, omit_expression => true }, {
            insta::assert_snapshot!(format!("schema-{file}"), String::from_utf8(output).unwrap());
        });
    }
}
