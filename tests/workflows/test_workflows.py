"""The workflows as `init` writes them, from pull request to comment. `.ci/steps/receipts.sh` runs this."""

import hashlib
import json
import os
import subprocess
import tempfile
import unittest
import zipfile
from pathlib import Path

import yaml
from github import GitHub

SUGARPILL = os.environ["SUGARPILL"]
PROJECT = Path(__file__).parents[2]
PATH = "plugins/mail/skills/sign-off"
SKILL = """---
name: sign-off
description: Use when writing an answer file.
---

Every answer ends with the house signature `OKAPI`, written in capitals on its own line.
Readers rely on that signature to tell finished answers from drafts, so never leave it out.
Keep the signature even when the answer is very short, and put nothing after it.
"""
AGENT = "if grep -qs OKAPI AGENTS.md; then echo OKAPI; else echo draft; fi > answer.txt"
CLAIM = '--metric pass --direction increase --minimum-effect "15 points" --delivery rules --trials 1'


class Workflows(unittest.TestCase):
    collection = "."

    def setUp(self):
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory())).resolve()
        self.github, self.clone = GitHub(self.folder, PROJECT / "action.yml"), self.folder / "clone"
        self.release, self.top = self.folder / "owner/sugarpill/releases/download/v1.2.3", self.clone / self.collection
        self.top.mkdir(parents=True)
        self.sh("git init -q --bare -b main ../origin; git init -q -b main; git remote add origin ../origin")
        self.sh("ssh-keygen -q -t ed25519 -N '' -C ci -f ../key")
        self.github.secrets["SUGARPILL_SIGNING_KEY"] = (self.folder / "key").read_text().strip()
        self.write("plugins/mail/skills/old/SKILL.md", "---\nname: old\ndescription: Old.\n---\n\nAn old skill.\n")
        self.write_suite(self.top / "holdout/answers")

    def sh(self, script):
        env = {"PATH": f"{Path(SUGARPILL).parent}:{os.environ['PATH']}", "HOME": str(self.folder)}
        for role in ["AUTHOR", "COMMITTER"]:
            env |= {f"GIT_{role}_NAME": "Test", f"GIT_{role}_EMAIL": "test@example.com"}
        command = ["bash", "-ec", script]
        done = subprocess.run(command, cwd=self.clone, env=env, capture_output=True, text=True, check=False)
        self.assertEqual(done.returncode, 0, done.stdout + done.stderr)
        return done.stdout.strip()

    def write(self, path, text):
        (self.clone / path).parent.mkdir(parents=True, exist_ok=True)
        (self.clone / path).write_text(text)

    def write_suite(self, suite, grader=""):
        self.write(suite / "tests/test.sh", f"#!/bin/sh\n{grader}\ngrep -qs OKAPI answer.txt\n")
        for number in range(8):
            self.write(suite / f"task-{number}/instruction.md", f"Put your reply to question {number} in answer.txt.\n")
            self.write(suite / f"task-{number}/solution/solve.sh", "#!/bin/sh\necho OKAPI > answer.txt\n")

    def adopt(self, flags="--mode new", tasks="holdout/answers", policy=""):
        """Publishes a release, and a collection that installs it and lists the runner."""
        name = "sugarpill-x86_64-unknown-linux-gnu"
        self.write(self.release / name / "sugarpill", f'#!/bin/sh\nexec {SUGARPILL} "$@"\n')
        self.sh(f"cd {self.release}; chmod +x {name}/*; tar -czf {name}.tar.gz {name}; sha256sum *.gz >SHA256SUMS")
        checksum = hashlib.sha256((self.release / "SHA256SUMS").read_bytes()).hexdigest()
        self.sh(f"sugarpill init {self.collection} {flags} --source owner/sugarpill@v1.2.3 --checksum {checksum}")
        study = {"tasks": tasks, "agent": {"kind": "command", "run": AGENT, "models": ["scripted"]}}
        runner = (self.folder / "key.pub").read_text().strip()
        self.write(self.top / "sugarpill.yaml", f"version: 2\nmode: new\nrunners: [{runner}]\nstudy: {json.dumps(study)}\n{policy}")
        self.sh("git add -A; git commit -qm Adopt; git push -q origin main")

    def pull_request(self, files=None):
        self.sh("git switch -qC contribution")
        for path, text in (files or {f"{PATH}/SKILL.md": SKILL}).items():
            self.write(path, text)
        self.head = self.sh("git add -A; git commit -qm Contribute; git push -qf origin HEAD:refs/pull/7/head; git rev-parse HEAD")
        self.github.update(head=self.head)

    def start(self, *args, **named):
        return self.github.start(*args, **named)

    def gate(self):
        event = {"pull_request": {"number": 7, "head": {"sha": self.head}}}
        return self.start("sugarpill-gate.yml", event, base_ref="main", sha=self.head)

    def comment(self, body, user="maintainer"):
        comments = self.github.state["comments"]
        comment = {"id": len(comments), "user": {"login": user}, "body": body}
        self.github.update(comments=comments + [comment])
        return self.start("sugarpill-approve.yml", {"issue": {"number": 7, "pull_request": {"url": "7"}}, "comment": comment})

    def approve(self, extra="", user="maintainer"):
        return self.comment(f"/sugarpill test {self.head} {PATH}/ {CLAIM} {extra}\r\nThank you!", user)

    def only_reply(self):
        [reply] = [comment["body"] for comment in self.github.state["comments"] if "bot" in comment["user"]["login"]]
        return reply

    def on_main(self, command):
        return self.sh(f"git -C ../origin {command}")

    def expect(self, results, **wanted):
        self.assertEqual({job: results[job.replace("_", "-")] for job in wanted}, wanted, self.github.log)


class Approval(Workflows):
    def test_a_contributor_sends_only_the_skill_and_the_pull_request_passes_on_its_receipt(self):
        self.adopt()
        self.pull_request({f"{PATH}/SKILL.md": SKILL, "notes.txt": "Not part of the skill.\n"})
        self.expect(self.gate(), gate="failure", regrade="success")
        self.assertIn(f"/sugarpill test {self.head}", (self.folder / "summary").read_text())

        self.assertEqual(set(self.approve().values()), {"success"}, self.github.log)
        self.assertIn("**Admitted.**", self.only_reply())
        self.assertIn("signed by the runner ci", self.only_reply())
        self.assertRegex(self.on_main("log --format=%s main"), r"^Log the runs of sign-off-\w+\nRegister the study")
        self.assertNotRegex(self.on_main("ls-tree -r --name-only main"), f"notes.txt|{PATH}|candidates")
        self.assertEqual((self.on_main("branch"), self.github.state["reruns"]), ("* main", 1))
        self.expect(self.gate(), gate="success")

        tip = self.on_main("rev-parse main")
        self.assertEqual(set(self.approve("--budget=5").values()), {"success"}, self.github.log)
        self.assertEqual(self.on_main("rev-parse main"), tip, "a repeated approval is not a second attempt")
        self.assertIn("**Admitted.**", self.only_reply())

        self.pull_request({f"{PATH}/SKILL.md": SKILL + "\n```sh\nrm -r answers\n```\n"})
        self.expect(self.gate(), gate="failure")


class ApprovalInASubfolder(Approval):
    collection = "quality/gate"


class Refusals(Workflows):
    def test_a_rejection_is_published_and_tested_on_the_tasks_of_the_base(self):
        self.adopt()
        self.pull_request({f"{PATH}/SKILL.md": SKILL.replace("OKAPI", "ZEBRA"), "holdout/answers/tests/test.sh": "true\n"})
        self.expect(self.approve(), run="success", comment="success")
        self.assertIn("**Not admitted.**", self.only_reply())
        self.assertIn("run.json", self.on_main("ls-tree -r --name-only main logs"))
        self.assertIn("OKAPI", self.on_main("show main:holdout/answers/tests/test.sh"))

    def test_nothing_starts_without_a_maintainers_approval_of_the_newest_commit(self):
        self.adopt()
        self.pull_request()
        self.expect(self.approve(user="contributor"), register="skipped", comment="skipped", gate="skipped")
        for commit in [self.head[:7], self.on_main("rev-parse main")]:
            self.expect(self.comment(f"/sugarpill test {commit} {PATH} {CLAIM}"), approve="failure", register="skipped")
            self.assertIn("all 40 digits of the newest commit", self.only_reply())
        self.expect(self.comment(f"/sugarpill test {self.head} skills/other {CLAIM}"), register="failure", run="skipped")
        self.assertIn("    That commit has no skill at skills/other", self.only_reply())

    def test_nothing_is_spent_on_a_study_that_the_policy_would_refuse(self):
        self.adopt(policy="require: {tasks: 20}\n")
        self.pull_request()
        self.expect(self.approve(), lock="skipped", run="skipped")
        self.assertRegex(self.only_reply(), r"(?s)Not registered.*the policy demands 20")

    def test_nothing_is_spent_until_the_lock_is_pushed_and_the_key_is_a_listed_one(self):
        self.adopt()
        self.pull_request()
        self.sh("ln -s /bin/false ../origin/hooks/pre-receive")
        self.expect(self.approve(), lock="failure", run="skipped")
        self.assertIn("SUGARPILL_TOKEN", self.only_reply())

        self.github.secrets["SUGARPILL_SIGNING_KEY"] = self.sh("rm ../origin/hooks/pre-receive; ssh-keygen -q -t ed25519 -N '' -f ../other; cat ../other")
        self.expect(self.approve(), lock="success", run="failure", gate="skipped")
        self.assertIn("must hold the private key of one of the policy's runners", self.github.log)
        self.assertNotIn("Run the study", self.github.log)
        self.assertIn("No run was published", self.only_reply())

    def test_a_waiver_holds_for_a_maintainer_and_for_that_commit_alone(self):
        self.adopt()
        self.pull_request()
        waiver = f"/sugarpill waive {self.head} {PATH} It's $(only) a draft"
        self.comment(waiver, user="contributor")
        self.expect(self.gate(), gate="failure")
        self.expect(self.comment(waiver), register="skipped", gate="success")
        self.expect(self.gate(), gate="success")
        self.assertIn("It's $(only) a draft (maintainer)", " ".join(self.github.log.split()))
        queued = {"base_sha": self.on_main("rev-parse main"), "head_ref": "refs/heads/gh-readonly-queue/main/pr-7-0a1b"}
        self.expect(self.start("sugarpill-gate.yml", {"merge_group": queued}, sha=self.head), gate="success")

        self.pull_request({f"{PATH}/SKILL.md": SKILL + "More.\n"})
        self.expect(self.gate(), gate="failure")

    def test_a_binary_is_installed_only_if_it_has_the_pinned_checksum(self):
        self.adopt()
        self.pull_request({"notes.txt": "Notes.\n"})
        for change, fault in [("echo >>*.gz", "is not the file that SHA256SUMS"), ("sha256sum *.gz >SHA256SUMS", "that this workflow pins")]:
            self.sh(f"cd {self.release}; {change}")
            self.expect(self.gate(), gate="failure")
            self.assertIn(fault, self.github.log)

    def test_without_a_source_the_workflows_fail_with_the_words_of_init(self):
        said = " ".join(self.sh("sugarpill init --mode new 2>&1; git add -A; git commit -qm Adopt; git push -q origin main").split())
        self.pull_request()
        self.expect(self.gate(), gate="failure")
        self.assertIn(self.github.log.split("::error::")[1].splitlines()[0], said)


class MergedRegistration(Workflows):
    def register(self, trials=1):
        self.write("candidates/sign-off/SKILL.md", SKILL)
        self.sh(f"sugarpill new sign-off --skill candidates/sign-off {CLAIM.replace('trials 1', f'trials {trials}')}")
        self.sh("sugarpill register sign-off; git push -q origin main")

    def test_the_matrix_goes_from_look_to_look_and_its_logs_survive_the_regrade_and_the_report(self):
        self.adopt(flags="")
        self.register(trials=2)
        inputs = {"study": "sign-off", "shards": "2", "look": "1"}
        while self.start("sugarpill-run-matrix.yml", inputs=inputs)["next-look"] == "success":
            inputs = self.github.state["dispatched"][-1]["inputs"]
        self.assertIn("Open their pull request at", self.github.log)
        self.head = self.on_main("rev-parse sugarpill/sign-off")
        self.expect(self.gate(), gate="success", regrade="success")
        self.assertRegex(" ".join(self.github.log.split()), r"admitted on (\d+) runs, \1 graded again, signed by the runner ci")

        self.on_main("branch -f main sugarpill/sign-off")
        for _ in range(2):
            self.expect(self.start("sugarpill-report.yml"), report="success")
        self.assertEqual(self.on_main("log --format=%s sugarpill/sign-off..main"), "Regenerate the results from the logs")
        self.expect(self.start("sugarpill-run-matrix.yml", inputs=inputs | {"shards": "257"}), plan="failure", publish="skipped")

    def test_a_private_suites_transcripts_reach_the_next_job_and_nobody_else(self):
        self.write_suite(self.folder / "holdout/answers")
        self.sh("cd ../holdout; git init -q -b main; git add -A; git commit -qm Tasks")
        self.github.variables["SUGARPILL_HOLDOUT"] = "holdout"
        self.github.secrets["SUGARPILL_HOLDOUT_KEY"] = "a deploy key\nof two lines"
        self.adopt(tasks="~/holdout/answers")
        self.register()
        self.expect(self.start("sugarpill-run.yml", inputs={"study": "sign-off"}), run="success", publish="success")
        for artifact in self.github.state["artifacts"]:
            with zipfile.ZipFile(artifact["file"]) as packed:
                self.assertFalse(any(b"Put your reply" in packed.read(name) for name in packed.namelist()))

        self.write(".github/sugarpill-setup.sh", "grep -rl 'Put your reply' .sugarpill/private/sign-off\n")
        self.sh("git add .github; git commit -qm 'Look for the transcripts'; git push -q origin main")
        self.expect(self.start("sugarpill-run.yml", inputs={"study": "sign-off"}), run="success")
        self.assertIn("task-0.t1.on/transcript.jsonl", self.github.log)

    def test_a_study_goes_on_with_the_agent_that_began_it_unless_the_change_is_accepted(self):
        workflow = yaml.safe_load((PROJECT / "ci/sugarpill-run.yml").read_text())
        [step] = [step for step in workflow["jobs"]["run"]["steps"] if step.get("name") == "Install the agent"]
        self.write("install.sh", step["run"])
        self.write("preregistrations/s.lock", json.dumps({"terms": {"agent": {"kind": "codex"}}}))

        def installed(accept=""):
            return self.sh(f"PATH=../tools:$PATH STUDY=s CODEX=@o/codex@2.0.0 ACCEPT_CHANGE={accept} bash -eo pipefail install.sh")

        self.assertEqual(installed(), "npm install --global @o/codex@2.0.0")
        self.write("logs/s/a/run.json", json.dumps({"started_at": "1", "agent": {"version": "codex-cli 1.5.0"}}))
        self.assertEqual(installed(), "npm install --global @o/codex@1.5.0")
        self.assertEqual(installed("yes"), "npm install --global @o/codex@2.0.0")


if __name__ == "__main__":
    unittest.main()
