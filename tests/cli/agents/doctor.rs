//! `doctor`, and the errors that it foretells. The agents here are scripts that call nothing.

use assert_cmd::assert::OutputAssertExt;
use predicates::prelude::*;
use predicates::str::contains;

use super::trial::{collection, pilot};
use crate::support::Collection;

/// A PATH on which these scripts come first.
fn with_programs(collection: &Collection, programs: &[(&str, &str)]) -> String {
    for (name, line) in programs {
        collection.write(collection.outside("programs").join(name), format!("#!/bin/sh\n{line}\n"));
    }
    format!("{}:{}", collection.outside("programs").display(), std::env::var("PATH").unwrap())
}

#[test]
fn each_agent_gets_its_version_or_its_fix_and_no_key_is_shown() {
    let collection = Collection::bare_folder();
    let programs = [
        ("claude", "echo '9.0.1 (Claude Code)'"),
        ("codex", "echo 1.0"),
        ("gemini", "exit 1"),
        ("copilot", "echo GitHub Copilot CLI 1.0.102."),
    ];

    let mut doctor = collection.command(["doctor"]);
    doctor
        .env("PATH", with_programs(&collection, &programs))
        .env("ANTHROPIC_API_KEY", "made-up-key");

    (doctor.assert().success())
        .stdout(contains("ok  claude-code  9.0.1 (tested: 2.1.358), with ANTHROPIC_API_KEY"))
        .stdout(contains("ok  copilot      1.0.102, with ANTHROPIC_API_KEY"))
        .stdout(contains("fix: set CODEX_API_KEY"))
        .stdout(contains("npm install -g @google/gemini-cli"))
        .stdout(contains("made-up-key").not());
}

#[test]
fn a_program_without_a_key_is_an_error_before_any_run() {
    let collection = collection();
    let path = with_programs(&collection, &[("claude", "echo 1.0")]);
    let mut pilot = pilot(&collection, "", "agent: {kind: claude-code, models: [m]}");
    pilot.env("PATH", path).assert().code(2).stderr(contains("claude setup-token"));
}

#[test]
#[cfg(target_os = "linux")]
fn a_sandbox_that_cannot_start_is_explained_and_never_skipped() {
    let collection = collection();
    let path = with_programs(&collection, &[("bwrap", "echo 'bwrap: no namespaces' >&2; exit 1")]);
    let broken = [("PATH", path.as_str()), ("SUGARPILL_SANDBOX", "bubblewrap")];

    collection.command(["doctor"]).envs(broken).assert().code(1).stdout(contains("no namespaces"));
    (pilot(&collection, "true", "").envs(broken).assert().code(2))
        .stderr(contains("no namespaces").and(contains("--no-sandbox")));
    (pilot(&collection, "true", "").env("SUGARPILL_SANDBOX", "none").assert().code(2))
        .stderr(contains("only `--no-sandbox` turns it off"));
}
