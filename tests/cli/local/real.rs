//! The default model.

use assert_cmd::assert::OutputAssertExt;

use super::*;

#[test]
#[ignore = "needs the default model, a download of 724 MB"]
fn an_audit_from_a_git_url_ends_in_a_verdict_that_a_fresh_clone_verifies() {
    let ours = Path::new(env!("CARGO_MANIFEST_DIR"));
    let publisher = Collection::bare_folder();
    publisher.git(["init", "-q"]);
    publisher.write("LICENSE", include_str!("../../../LICENSE"));
    publisher.write(
        "SKILL.md",
        publisher.read(ours.join("preregistrations/commit-subjects/on/SKILL.md")),
    );
    publisher.commit("Publish");

    let auditor = Collection::bare_folder();
    let mut audit = auditor.command(["audit", &format!("file://{}", publisher.root.display())]);
    audit.args(["--metric", "pass", "--direction", "increase", "--minimum-effect", "15 points"]);
    audit.args(["--mechanism", "fix,feat,docs", "--agent", "local", "--yes", "--format", "json"]);
    audit.arg("--tasks").arg(ours.join("holdout/commit-messages"));
    // The download needs this machine's cache, proxy and certificates.
    let is_passed = |name: &str| {
        ["HF_", "SSL_CERT_", "XDG_CACHE"].iter().any(|start| name.starts_with(start))
            || name.to_lowercase().ends_with("_proxy")
    };
    audit.env("XDG_CACHE_HOME", std::env::home_dir().unwrap().join(".cache"));
    let ended = audit.envs(std::env::vars().filter(|(name, _)| is_passed(name))).output().unwrap();

    let verdict: serde_json::Value =
        serde_json::from_slice(&ended.stdout).unwrap_or_else(|_| panic!("{ended:?}"));
    // A model's answers differ between processors, and so does the look at which the study stops.
    assert_eq!(verdict["runs"]["graded"], verdict["runs"]["due"]);
    assert!(verdict["runs"]["graded"].as_u64().unwrap() >= 24, "{verdict}");
    let decision = ["admit", "reject"].iter().position(|word| verdict["verdict"] == *word).unwrap();
    ended.assert().code(decision as i32);
    let sceptic = Collection::bare_folder();
    sceptic.git(["clone", "-q", auditor.root.to_str().unwrap(), "."]);
    sceptic.sugarpill(["verify", "--regrade"]).success();
    assert_eq!(sceptic.json(["verdict", "audit-commit-subjects"]), verdict);
}
