//! The workflows' own shell steps, against a bare repository that stands in for GitHub.

use std::path::Path;

use assert_cmd::assert::OutputAssertExt;

use super::fixture::*;
use crate::support::Collection;

/// A fresh checkout of `main`, as one job has it.
struct Job<'a> {
    collection: &'a Collection,
    workflow: &'a str,
    name: &'a str,
    shard: &'a str,
}

impl Job<'_> {
    fn run(&self, steps: &[&str]) {
        let Self { collection, .. } = self;
        let checkout = collection.outside("checkout");
        let _ = std::fs::remove_dir_all(&checkout);
        collection.git([Path::new("clone"), &collection.outside("origin"), &checkout]);
        let workflow: serde_yaml::Value =
            serde_yaml::from_str(&collection.read(format!(".github/workflows/{}", self.workflow)))
                .unwrap();
        let tools = Path::new(env!("CARGO_BIN_EXE_sugarpill")).parent().unwrap();
        for name in steps {
            let step = workflow["jobs"][self.name]["steps"]
                .as_sequence()
                .unwrap()
                .iter()
                .find(|step| step["name"] == *name);
            let mut shell = collection.program("bash");
            shell
                .args(["-eo", "pipefail", "-c", step.unwrap()["run"].as_str().unwrap()])
                .current_dir(&checkout);
            shell.env("PATH", format!("{}:{}", tools.display(), std::env::var("PATH").unwrap()));
            shell
                .envs([("STUDY", STUDY), ("SHARD", self.shard), ("SHARDS", "3")])
                .env("GITHUB_OUTPUT", collection.outside("output"));
            // Shards pack their logs where the next job would download them.
            let temporary =
                collection.outside(if self.name == "run" { "temp/logs" } else { "temp" });
            std::fs::create_dir_all(&temporary).unwrap();
            shell.env("RUNNER_TEMP", temporary).assert().success();
        }
    }
}

fn publish_main(collection: &Collection) {
    collection.merge();
    collection.git(["switch", "-q", "main"]);
    collection.git([
        Path::new("clone"),
        Path::new("--bare"),
        Path::new("."),
        &collection.outside("origin"),
    ]);
}

#[test]
#[ignore = "needs bash and tar"]
fn shards_are_pushed_to_one_branch_and_a_later_start_goes_on_from_it() {
    let collection = &registered();
    publish_main(collection);
    for shards in [&["1", "2"][..], &[""]] {
        let job = |name, shard| Job { collection, workflow: "sugarpill-run.yml", name, shard };
        for shard in shards {
            job("run", shard).run(&[
                "Take up the runs made so far",
                "Run the study",
                "Pack the logs",
            ]);
        }
        job("propose", "").run(&["Push the logs"]);
        collection.remove(collection.outside("temp"));
    }
    assert_eq!(collection.read(collection.outside("output")), "verdict=3\nverdict=0\n");
    collection.git(["fetch", "-q", "../origin", "sugarpill/sign-off:logs"]);
    collection.git(["switch", "-q", "logs"]);
    collection.gate().success().says("valid sign-off admitted on 32 runs");
}

#[test]
#[ignore = "needs bash"]
fn the_results_are_regenerated_on_main_once() {
    let collection = &admitted();
    publish_main(collection);
    for _ in 0..2 {
        Job { collection, workflow: "sugarpill-report.yml", name: "report", shard: "" }
            .run(&["Regenerate the results", "Verify every receipt"]);
    }
    collection.git(["pull", "-q", "../origin", "main"]);
    assert_eq!(collection.git(["rev-list", "--count", "ORIG_HEAD.."]), "1");
    assert!(collection.read("README.md").contains(STUDY));
}
