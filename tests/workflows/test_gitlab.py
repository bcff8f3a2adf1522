"""The scripts of the template for GitLab, against a local remote."""

import shlex

import yaml
from collection import CLAIM, PATH, PROJECT, SKILL, Workflows

TEMPLATE = yaml.safe_load((PROJECT / "ci/gitlab/sugarpill.yml").read_text())


class GitLab(Workflows):
    def job(self, name, commit, **variables):
        """Runs a job on a fresh clone, and returns what it printed, then its exit code."""
        shared = TEMPLATE[TEMPLATE[name]["extends"]]
        project = f"file://{self.folder}/origin"
        given = {"SUGARPILL_RELEASE": self.release.as_uri(), "SUGARPILL_CHECKSUM": self.checksum, "SUGARPILL_TOKEN": "made-up"}
        given |= {"CI_PROJECT_DIR": f"{self.folder}/job", "CI_PROJECT_URL": project, "CI_DEFAULT_BRANCH": "main"}
        given |= {"CI_MERGE_REQUEST_PROJECT_URL": project, "CI_MERGE_REQUEST_TARGET_BRANCH_NAME": "main", "TMPDIR": self.folder}
        env = shlex.join(f"{key}={value}" for key, value in (shared["variables"] | given | variables).items())
        self.write("../job.sh", "\n".join(shared["before_script"] + TEMPLATE[name]["script"]))
        self.sh(f"cd ..; ln -sfn origin origin.git; rm -rf job; git clone -q origin job; git -C job switch -q --detach {commit}")
        return self.sh(f"cd ../job; PATH=$PWD/../tools:$PATH env {env} bash -eo pipefail ../job.sh 2>&1 && echo 0 || echo $?")

    def test_the_gate_takes_a_receipt_that_the_target_gained_and_the_readme_follows(self):
        self.adopt()
        self.pull_request()
        self.assertRegex(self.job("sugarpill gate", self.head), r"(?s)no study has tested this skill.*\n1$")
        self.assertRegex(self.job("sugarpill gate", self.head, SUGARPILL_CHECKSUM="0" * 64), r"(?s)SHA256SUMS: FAILED.*\n1$")

        self.sh("git switch -q main")
        self.write(f"{PATH}/SKILL.md", SKILL)
        self.sh(f"SUGARPILL_SIGNING_KEY=$(cat ../key) sugarpill test {PATH} {CLAIM} --yes; git push -q origin main; rm -r {PATH}")
        self.assertRegex(self.job("sugarpill gate", self.head), r"(?s)passes: 1 skill with a receipt.*\n0$")

        self.squash()
        for _ in range(2):
            self.assertRegex(self.job("sugarpill report", "origin/main"), r"\n0$")
        self.assertEqual(self.on_main("log -2 --format=%s main"), "Regenerate the results from the logs\nContribute (#7)")
        self.assertIn("sign-off", self.on_main("show main:README.md"))
