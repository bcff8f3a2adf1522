//! Snapshots of what programs rely on: every command's flags, and the JSON that it prints.
//!
//! A release may add to them and reword their sentences. It may not drop a flag or a key.

use crate::frozen::release_0_1;
use crate::support::Collection;

/// Each command as it is typed after `sugarpill`, found by following `--help` down from the top.
fn commands(collection: &Collection, parent: &[String]) -> Vec<(Vec<String>, String)> {
    let output = collection.command(parent).arg("--help").output().unwrap();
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
    ("gate", "gate --base HEAD~"),
    ("placebo-lint", "placebo lint stops-early"),
    ("plan", "plan stops-early"),
    ("report", "report --check"),
    ("show", "show first-try/task-1.t1.on"),
    ("status", "status"),
    ("tasks-check", "tasks check --study stops-early --task task-1"),
    ("verdict", "verdict judged"),
    ("verify", "verify"),
];

#[test]
fn no_json_key_changes_by_accident() {
    let collection = release_0_1();
    let rows = (1..=8).map(|task| format!("t{task},on,1\nt{task},off,{}\n", u8::from(task == 1)));
    collection.write("../results.csv", format!("task,arm,pass\n{}", rows.collect::<String>()));

    for (name, line) in JSON_COMMANDS {
        let output =
            collection.command(line.split(' ')).args(["--format", "json"]).output().unwrap();
        let json = String::from_utf8(output.stdout).unwrap();
        let shown = format!("{}\n{json}", output.status);
        insta::with_settings!({ prepend_module_to_snapshot => false, omit_expression => true }, {
            insta::assert_snapshot!(format!("json-{name}"), shown.replace(collection.root.to_str().unwrap(), "."));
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
