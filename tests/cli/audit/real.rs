//! Real skills and the starter suite.

use std::path::Path;

use super::*;

#[test]
#[ignore = "needs ../shared"]
fn every_published_skill_can_be_scaffolded() {
    let skills = Path::new(env!("CARGO_MANIFEST_DIR")).join("../shared/data/skills");
    let skills = skills.read_dir().unwrap().map(|skill| skill.unwrap().path());
    let collection = Collection::new();
    for skill in skills.filter(|skill| skill.is_dir()) {
        let study = skill.file_name().unwrap().to_str().unwrap();
        collection.sugarpill(["audit", skill.to_str().unwrap(), "--study", study]).success();
        collection.sugarpill(["placebo", "generate", study]).success();
    }
    let claims = collection.path("preregistrations").read_dir().unwrap().flatten();
    assert!(
        claims.filter(|claim| claim.path().extension().is_some_and(|end| end == "yaml")).count()
            >= 35
    );
}

#[test]
#[ignore = "needs Python"]
fn every_starter_task_passes_its_check() {
    Collection::new().sugarpill(["tasks", "check", "starter"]).success();
}

#[test]
#[ignore = "needs Python"]
fn an_audit_on_the_starter_suite_logs_the_graders_metrics() {
    let (repository, collection) = (licensed_skill(), Collection::new());
    let claim =
        ["--metric", "mutants_killed", "--direction", "increase", "--minimum-effect", "10 points"];
    let mut command = collection.command(["audit", &url(&repository), "--tasks", "starter"]);

    command.args(claim).args(["--run", "true", "--trials", "1"]).assert().code(3);
    collection.sugarpill(["register", STUDY]).success();
    collection.sugarpill(["run", STUDY, "--shard", "1/24"]).success();

    let runs = collection.runs(STUDY);
    assert_eq!(runs.len(), 3);
    for metric in ["mutants_killed", "reproduced_before_fixed", "source_lines_added"] {
        assert!(runs.iter().all(|run| run["metrics"][metric] == 0.0), "{metric}");
    }
}
