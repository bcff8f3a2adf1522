"""A comment with no flags, in a collection that has no suite: from the pull request to the README."""

import json
import shlex
import shutil

from collection import PROJECT, SKILL, Workflows

PHRASE = "Readers rely on that signature to tell finished answers"
EVALS = {
    "skill_name": "sign-off",
    "evals": [
        {"id": n, "prompt": f"Reply to customer {n}.", "expected_output": "A signed reply.", "assertions": ["Is signed"], "files": []}
        for n in range(6)
    ],
}
MODEL_KEY = "made-up-model-key-0123"


class Contribution(Workflows):
    def contribute(self, path, files, phrase=PHRASE):
        """Opens a pull request, and returns the gate's summary and the comment that it offers."""
        shutil.rmtree(self.top / "holdout")
        agent = shutil.copy(PROJECT / "tests/workflows/agent.sh", self.folder)
        self.github.secrets["ANTHROPIC_API_KEY"] = MODEL_KEY
        self.adopt(tasks=None, agent=shlex.join([agent, phrase]))
        self.pull_request(files)
        self.expect(self.gate(), gate="failure")
        summary, line = (self.folder / "summary").read_text(), f"/sugarpill test {self.head} {path}"
        self.assertIn(f"    {line}\n", summary)
        return summary, line

    def let_in(self, line, name, label):
        """Comments, merges, and returns the skill's row in the README."""
        self.assertEqual(set(self.comment(line).values()), {"success"}, self.github.log)
        self.assertRegex(self.only_reply(), rf"(?s)\*\*{label.title()}.* {label} on \d+ runs, signed by the runner ci")
        self.assertEqual([run["workflow"] for run in self.github.state["dispatched"]], ["sugarpill-report.yml"])
        self.expect(self.gate(), gate="success")
        self.assertIn(f"## The gate passes: 1 skill with a receipt ({label})", (self.folder / "summary").read_text())
        self.squash()
        row = self.readme_row(name)
        self.assertIn(label, row)
        return row


class FromOneComment(Contribution):
    def test_a_skill_with_its_own_evals_is_followed(self):
        files = {"skills/sign-off/SKILL.md": SKILL, "skills/sign-off/evals/evals.json": json.dumps(EVALS)}
        summary, line = self.contribute("skills/sign-off", files)
        self.assertIn("its own 6 evals, and up to 6 tasks drafted from its description", summary)
        self.assertIn("12 tasks, 6 of them drafted", self.let_in(line, "sign-off", "followed"))

    def test_a_skill_with_none_is_admitted_on_tasks_drafted_from_its_description_which_are_paid_for_once(self):
        path = "plugins/mail/skills/sign-off"
        _, line = self.contribute(path, {f"{path}/SKILL.md": SKILL, f"{path}/references/details.md": "Capitals only.\n"})
        self.sh("ln -s /bin/false ../origin/hooks/pre-receive")
        self.expect(self.comment(line), lock="failure", run="skipped")
        self.assertIn("SUGARPILL_TOKEN", self.only_reply())

        # From here on the agent cannot draft.
        self.sh("rm ../origin/hooks/pre-receive; sed -i 's/Answer with these sections/Never asked/' ../agent.sh")
        self.assertIn("12 tasks drafted from its description", self.let_in(line, "sign-off", "admitted"))
        self.assertIn("blind-12", self.on_main("ls-tree --name-only main holdout/sign-off/"))

    def test_a_rejection_is_published_and_evals_beside_the_skill_reach_no_key_or_token(self):
        look = "! env | cat - /proc/*/environ 2>/dev/null | grep -qaE 'made-up-mode[l]|PRIVATE KE[Y]|contents:[rw]'"
        stimuli = [{"name": f"reply-{n}", "prompt": f"Reply to customer {n}.", "rubric": ["Is signed"]} for n in range(8)]
        evals = json.dumps({"environment": {"commands": [look]}, "stimuli": stimuli})
        files = {"skills/sign-off/SKILL.md": SKILL, "tests/sign-off/eval.yaml": evals}
        # Its placebos have this phrase too.
        summary, line = self.contribute("skills/sign-off", files, phrase="name: sign-off")
        self.assertIn("its own 8 evals:", summary)

        self.assertEqual(set(self.comment(line).values()), {"success"}, self.github.log)

        self.assertIn("npm install --global --allow-scripts=@anthropic-ai/claude-code ", self.github.log)
        self.assertIn("/proc/*/environ", self.on_main("show main:holdout/sign-off/reply-0/setup.sh"))
        self.assertRegex(self.only_reply(), r"(?s)\*\*Rejected.*signed by the runner ci")
        self.assertRegex(self.readme_row("sign-off"), "rejected.*8 tasks of the author's")
        self.expect(self.gate(), gate="failure")
