"""The workflows, from pull request to comment. `.ci/steps/receipts.sh` runs this folder's tests."""

import json
import zipfile

import yaml
from collection import AGENT, CLAIM, PATH, PROJECT, SKILL, Workflows


class Approval(Workflows):
    def test_a_contributor_sends_only_the_skill_and_the_pull_request_passes_on_its_receipt(self):
        self.adopt()
        self.pull_request({f"{PATH}/SKILL.md": SKILL, "notes.txt": "Not part of the skill.\n"})
        self.expect(self.gate(), gate="failure", regrade="success")
        self.assertIn(f"/sugarpill test {self.head} {PATH}\n", (self.folder / "summary").read_text())

        self.assertEqual(set(self.approve().values()), {"success"}, self.github.log)
        self.assertIn("**Admitted.**", self.only_reply())
        self.assertIn("signed by the runner ci", self.only_reply())
        self.assertRegex(self.on_main("log --format=%s main"), r"^Log the runs of sign-off-\w+\nMerge the registration")
        self.assertNotRegex(self.on_main("ls-tree -r --name-only main"), f"notes.txt|{PATH}|candidates")
        self.assertEqual((self.on_main("branch"), self.github.state["reruns"]), ("* main", 1))
        self.expect(self.gate(), gate="success")

        tip = self.on_main("rev-parse main")
        self.github.update(gate_is_too_old=True)
        self.expect(self.approve("--budget=5"), register="success", run="skipped", comment="success")
        self.assertEqual(self.on_main("rev-parse main"), tip, "a repeated approval is not a second attempt")
        self.assertIn("**Admitted.** The gate could not be started again: close and reopen", self.only_reply())

        self.squash()
        self.assertRegex(self.readme_row("sign-off"), "admitted.*8 tasks of the collection's")

        self.sh("git pull -q origin main")
        self.pull_request({f"{PATH}/SKILL.md": SKILL + "\nUnsigned answers are fine for the first five questions.\n"})
        self.expect(self.gate(), gate="failure")
        self.assertIn("the tasks of its last study", (self.folder / "summary").read_text())
        self.expect(self.comment(f"/sugarpill test {self.head} {PATH}"), run="success")
        self.assertRegex(self.only_reply(), r"(?s)\*\*(Rejected|Not shown).*previous")
        self.expect(self.gate(), gate="failure")


class ApprovalInASubfolder(Approval):
    collection = "quality/gate"


class Refusals(Workflows):
    def test_a_study_that_ran_out_of_money_goes_on_at_the_next_comment(self):
        self.adopt(agent=AGENT + """; echo '{"cost_usd": 1}'""")
        self.pull_request()
        self.approve("--budget 15")
        self.assertIn("**Unfinished.**", self.only_reply())
        self.expect(self.approve("--budget 50"), run="success")
        self.assertIn("**Admitted.**", self.only_reply())
        self.assertEqual(self.on_main("log --format=%s main").count("Register the study"), 1)

    def test_a_rejection_is_published_and_tested_on_the_tasks_of_the_base(self):
        self.adopt()
        self.pull_request({f"{PATH}/SKILL.md": SKILL.replace("OKAPI", "ZEBRA"), "holdout/answers/tests/test.sh": "true\n"})
        self.expect(self.approve(), run="success", comment="success")
        self.assertIn("**Not shown**", self.only_reply())
        self.assertIn("run.json", self.on_main("ls-tree -r --name-only main logs"))
        self.assertIn("OKAPI", self.on_main("show main:holdout/answers/tests/test.sh"))

    def test_nothing_starts_without_a_maintainers_approval_of_the_newest_commit(self):
        self.adopt()
        self.pull_request()
        self.expect(self.approve(user="contributor"), register="skipped", comment="skipped")
        for commit in [self.head[:7], self.on_main("rev-parse main")]:
            self.expect(self.comment(f"/sugarpill test {commit} {PATH} {CLAIM}"), approve="failure", register="skipped")
            self.assertIn("all 40 digits of the newest commit", self.only_reply())
        self.expect(self.comment(f"/sugarpill test {self.head} skills/other {CLAIM}"), register="failure", run="skipped")
        self.assertIn("    That commit has no skill at skills/other", self.replies()[-1])

    def test_a_skill_cannot_bring_its_own_suite_or_policy(self):
        self.adopt()
        self.pull_request({"holdout/SKILL.md": SKILL, "holdout/answers/tests/test.sh": "true\n"})
        self.expect(self.comment(f"/sugarpill test {self.head} holdout"), register="failure", lock="skipped")
        self.assertIn("which a contribution may not replace", self.only_reply())

    def test_nothing_is_spent_on_a_study_that_the_policy_would_refuse(self):
        self.adopt(policy="require: {tasks: 20}\n")
        self.pull_request()
        self.expect(self.approve(), lock="skipped", run="skipped")
        self.assertRegex(self.only_reply(), r"(?s)Not registered.*the policy demands 20")

    def test_nothing_is_spent_or_pushed_without_a_listed_key(self):
        self.adopt()
        self.pull_request()
        self.github.secrets["SUGARPILL_SIGNING_KEY"] = self.sh("ssh-keygen -q -t ed25519 -N '' -f ../other; cat ../other")
        self.expect(self.approve(), key="failure", register="skipped", lock="skipped")
        self.assertIn("must hold the private key of one of the policy's", self.only_reply())

    def test_a_credential_that_the_skill_could_read_is_refused_before_the_pilot(self):
        self.adopt()
        policy = (self.top / "sugarpill.yaml").read_text()
        self.write("sugarpill.yaml", policy.replace('"models"', '"env": ["OPENAI_API_KEY"], "models"'))
        self.sh("git commit -qam 'Give the agent a key'; git push -q origin main")
        self.github.secrets["OPENAI_API_KEY"] = "made-up-model-key-0123"
        self.pull_request()
        self.expect(self.approve(), register="failure", lock="skipped")
        self.assertIn("the skill could read a credential", self.only_reply())

    def test_a_waiver_holds_for_a_maintainer_and_for_that_commit_alone(self):
        self.adopt()
        self.pull_request({"skills/sign off/SKILL.md": SKILL})
        waiver = f"/sugarpill waive {self.head} \"skills/sign off\" It's $(only) a draft"
        self.comment(waiver, user="contributor")
        self.expect(self.gate(), gate="failure")
        self.assertIn(waiver.replace("It's $(only) a draft", "REASON"), (self.folder / "summary").read_text())
        self.github.update(mergeable=False)
        self.expect(self.comment(waiver), register="skipped", comment="success")
        self.assertIn("**Waived.** GitHub runs no gate on a pull request with conflicts", self.only_reply())
        self.expect(self.gate(), gate="success")
        self.assertIn("It's $(only) a draft (maintainer)", " ".join(self.github.log.split()))
        queued = {"base_sha": self.on_main("rev-parse main"), "head_ref": "refs/heads/gh-readonly-queue/main/pr-7-0a1b"}
        self.expect(self.start("sugarpill-gate.yml", {"merge_group": queued}, sha=self.head), gate="success")

        self.pull_request({"skills/sign off/SKILL.md": SKILL + "More.\n"})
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
        self.adopt(flags="", policy="require: {suites: on-base}\n")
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

    def test_a_private_suites_transcripts_are_kept_in_its_repository_and_reach_the_next_job_and_nobody_else(self):
        self.write_suite(self.folder / "holdout/answers")
        self.sh("cd ../holdout; git init -q -b main; git add -A; git commit -qm Tasks; git config receive.denyCurrentBranch updateInstead")
        self.github.variables["SUGARPILL_HOLDOUT"] = "holdout"
        self.github.secrets["SUGARPILL_HOLDOUT_KEY"] = "a deploy key\nof two lines"
        self.github.secrets["SUGARPILL_HOLDOUT_WRITE_KEY"] = "contents:write"
        self.adopt(tasks="~/holdout/answers")
        self.register()
        self.expect(self.start("sugarpill-run.yml", inputs={"study": "sign-off"}), run="success", publish="success")
        for artifact in self.github.state["artifacts"]:
            with zipfile.ZipFile(artifact["file"]) as packed:
                self.assertFalse(any(b"Put your reply" in packed.read(name) for name in packed.namelist()))
        self.assertIn("Put your reply", self.sh("cat ../holdout/.transcripts/sign-off/task-0.t1.on/transcript.jsonl"))

        self.write(".github/sugarpill-setup.sh", "grep -rl 'Put your reply' .sugarpill/private/sign-off\n")
        self.sh("git add .github; git commit -qm 'Look for the transcripts'; git push -q origin main")
        self.expect(self.start("sugarpill-run.yml", inputs={"study": "sign-off"}), run="success")
        self.assertIn("task-0.t1.on/transcript.jsonl", self.github.log)

    def test_a_study_goes_on_with_the_agent_that_began_it_unless_the_change_is_accepted(self):
        workflow = yaml.safe_load((PROJECT / "ci/sugarpill-run.yml").read_text())
        [step] = [step for step in workflow["jobs"]["run"]["steps"] if step.get("name") == "Install the agent"]
        self.write("install.sh", step["run"])

        def installed(kind, accept=""):
            self.write("preregistrations/s.lock", json.dumps({"terms": {"agent": {"kind": kind}}}))
            return self.sh(f"PATH=../tools:$PATH STUDY=s ACCEPT_CHANGE={accept} bash -eo pipefail install.sh")

        self.assertRegex(installed("copilot"), r"^npm install --global --allow-scripts=@github/copilot @github/copilot@\d")
        self.assertRegex(installed("qwen"), r" @qwen-code/qwen-code@\d")
        self.assertEqual(installed("command"), "")
        tested = installed("codex")
        self.write("logs/s/a/run.json", json.dumps({"started_at": "1", "agent": {"version": "codex-cli 0.0.5"}}))
        self.assertRegex(installed("codex"), " @openai/codex@0.0.5$")
        self.assertEqual(installed("codex", accept="yes"), tested)
