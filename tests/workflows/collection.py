"""A collection with the workflows as `init` writes them, its remote, and one pull request."""

import hashlib
import json
import os
import subprocess
import tempfile
import unittest
from pathlib import Path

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
AGENT = """if grep -qs Unsigned AGENTS.md && grep -q 'question [0-4]'; then echo draft
elif grep -qs OKAPI AGENTS.md; then echo OKAPI; else echo draft; fi > answer.txt"""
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

    def adopt(self, flags="--mode new", tasks="holdout/answers", policy="", agent=AGENT):
        """Publishes a release, and a collection that installs it and lists the runner."""
        name = "sugarpill-x86_64-unknown-linux-gnu"
        self.write(self.release / name / "sugarpill", f'#!/bin/sh\nexec {SUGARPILL} "$@"\n')
        self.sh(f"cd {self.release}; chmod +x {name}/*; tar -czf {name}.tar.gz {name}; sha256sum *.gz >SHA256SUMS")
        self.checksum = hashlib.sha256((self.release / "SHA256SUMS").read_bytes()).hexdigest()
        self.sh(f"sugarpill init {self.collection} {flags} --source owner/sugarpill@v1.2.3 --checksum {self.checksum}")
        study = {"tasks": tasks, "agent": {"kind": "command", "run": agent, "models": ["scripted"]}}
        runner = (self.folder / "key.pub").read_text().strip()
        self.write(self.top / "sugarpill.yaml", f"mode: new\nrunners: [{runner}]\nstudy: {json.dumps(study)}\n{policy}")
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

    def replies(self):
        return [comment["body"] for comment in self.github.state["comments"] if "bot" in comment["user"]["login"]]

    def only_reply(self):
        [reply] = self.replies()
        return reply

    def squash(self):
        """Merges the pull request, which starts the README's job."""
        self.sh("git switch -q main; git pull -q origin main; git merge -q --squash contribution; git commit -qm 'Contribute (#7)'")
        self.sh("git push -q origin main")

    def readme_row(self, name):
        self.expect(self.start("sugarpill-report.yml"), report="success")
        readme = self.on_main(f"show main:{Path(self.collection, 'README.md')}")
        [row] = [line for line in readme.splitlines() if line.startswith("| ") and name in line.split("|")[1]]
        return row

    def on_main(self, command):
        return self.sh(f"git -C ../origin {command}")

    def expect(self, results, **wanted):
        self.assertEqual({job: results[job.replace("_", "-")] for job in wanted}, wanted, self.github.log)
