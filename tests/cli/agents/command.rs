//! What a `command` agent's line can count on.

use std::os::unix::fs::symlink;

use assert_cmd::assert::OutputAssertExt;
use predicates::str::contains;
use serde_json::json;

use super::trial::{Logged, collection, in_sandbox, pilot};
use crate::support::SANDBOXES;

#[test]
fn the_prompt_comes_on_standard_input_and_usage_from_the_last_line() {
    let collection = collection();
    let line = r#"cat; echo; echo '{"cost_usd": 0.25, "input_tokens": 9, "output_tokens": 4, "turns": 2}'"#;

    let logged = in_sandbox(&collection, &SANDBOXES[0], line, "");

    assert_eq!(logged.reply().trim(), "Put your reply to question 1 in answer.txt.");
    let measured = ["cost_usd", "input_tokens", "output_tokens", "turns"];
    assert_eq!(
        measured.map(|name| logged.record["metrics"][name].as_f64().unwrap()),
        [0.25, 9.0, 4.0, 2.0]
    );
}

#[test]
fn a_script_is_readable_and_the_files_beside_it_are_not() {
    let collection = collection();
    let script = "#!/bin/sh\necho ran; cat \"$(dirname \"$0\")/beside\"; true\n";
    for folder in [collection.path("my agents"), collection.outside("home/tools")] {
        collection.write(folder.join("agent.sh"), script);
        collection.write(folder.join("beside"), "private\n");
    }
    let absolute = collection.outside("home/tools/agent.sh");
    let line = format!("sh 'my agents/agent.sh'; {}; ~/tools/agent.sh", absolute.display());
    for sandbox in &*SANDBOXES {
        assert_eq!(
            in_sandbox(&collection, sandbox, &line, "").reply(),
            "ran\nran\nran\n",
            "{sandbox}"
        );
    }
}

#[test]
fn the_reference_solution_cannot_be_named_as_a_script() {
    let collection = collection();
    let line = "sh holdout/answers/task-1/solution/solve.sh; true";
    assert_eq!(in_sandbox(&collection, &SANDBOXES[0], line, "").record["pass"], false);
}

#[test]
fn toolchains_in_the_home_work_and_the_credentials_beside_them_stay_hidden() {
    let collection = collection();
    let home = collection.outside("home");
    let prints = |file: &str| format!("#!/bin/sh\ncat {}\n", home.join(file).display());
    for (path, content) in [
        (".cargo/bin/by-rustup", "#!/bin/sh\ncat \"$RUSTUP_HOME/toolchain\"\n".into()),
        (".rustup/toolchain", "rustup\n".into()),
        (".pyenv/shims/by-shim", prints(".pyenv/versions/3/python")),
        (".pyenv/versions/3/python", "pyenv\n".into()),
        (".local/share/pipx/tool/bin/by-link", prints(".local/share/pipx/tool/lib/module")),
        (".local/share/pipx/tool/lib/module", "pipx\n".into()),
        (".local/bin/other", String::new()),
        (".cargo/credentials.toml", "secret\n".into()),
        (".local/share/agent/auth.json", "secret\n".into()),
    ] {
        collection.write(home.join(path), content);
    }
    symlink("../share/pipx/tool/bin/by-link", home.join(".local/bin/by-link")).unwrap();
    let home = home.display();
    let path = format!(
        "{home}/.cargo/bin:{home}/.pyenv/shims:{home}/.local/bin:{}",
        std::env::var("PATH").unwrap()
    );
    let line = format!(
        "by-rustup; by-shim; by-link; cat {home}/.cargo/credentials.toml {home}/.local/share/agent/auth.json; \
         touch {home}/.cargo/bin/planted; true"
    );
    for sandbox in &*SANDBOXES {
        pilot(&collection, &line, "")
            .env("SUGARPILL_SANDBOX", sandbox)
            .env("PATH", &path)
            .assert()
            .success();
        assert_eq!(Logged::pilot(&collection).reply(), "rustup\npyenv\npipx\n", "{sandbox}");
        assert!(!collection.outside("home/.cargo/bin/planted").exists());
    }
}

#[test]
fn read_shows_a_folder_unless_it_holds_the_collection_or_its_evidence() {
    let collection = collection();
    collection.write("tools/settings.txt", "shown\n");
    symlink("holdout", collection.path("shortcut")).unwrap();
    let reading = |path: &str| {
        let run = format!("cat {}", collection.path("tools/settings.txt").display());
        format!(
            "agent: {}",
            json!({"kind": "command", "run": run, "models": ["m"], "read": [path]})
        )
    };
    for sandbox in &*SANDBOXES {
        assert_eq!(in_sandbox(&collection, sandbox, "", &reading("tools")).reply(), "shown\n");
    }
    for path in [".", "..", "/", "holdout/answers/tests", "shortcut", ".git", "~", "missing"] {
        let refusal = format!("`read` lists `{path}`");
        pilot(&collection, "", &reading(path)).assert().code(2).stderr(contains(refusal));
    }
}

#[test]
fn a_missing_program_or_variable_is_an_error_before_any_run() {
    let collection = collection();
    for (agent, fault) in [
        ("kind: command, run: no-such-agent --yes", "`no-such-agent` was not found"),
        ("kind: command, run: 'true', env: [UNSET_KEY]", "export UNSET_KEY="),
        ("kind: openai", "set OPENAI_BASE_URL"),
    ] {
        let agent = format!("agent: {{{agent}, models: [m]}}");
        pilot(&collection, "", &agent).assert().code(2).stderr(contains(fault));
        assert!(!collection.path("pilots/s").exists());
    }
}

#[test]
fn an_exit_of_75_is_void_and_any_other_a_failure() {
    let collection = collection();
    let crashed = in_sandbox(&collection, &SANDBOXES[0], "echo OKAPI > answer.txt; exit 3", "");
    assert_eq!(
        (&crashed.record["status"], &crashed.record["pass"]),
        (&json!("graded"), &json!(false))
    );

    pilot(&collection, "echo no route >&2; exit 75", "")
        .assert()
        .code(3)
        .stderr(contains("no route"));
}
