"""As much of GitHub Actions as the workflows use, with a bare repository for the remote.

Each job gets a fresh folder and a token with its own permissions, and the secrets only if it names their
environment. Shell steps run as they are written.
"""

import fnmatch
import glob
import json
import os
import re
import shutil
import subprocess
import tempfile
import zipfile
from pathlib import Path

import yaml

HERE = Path(__file__).parent
TOKEN = re.compile(r"'[^']*'|[A-Za-z_][\w.-]*\(?|&&|\|\||!(?!=)")


def evaluate(expression, context, status=None):
    def look_up(path):
        value = context
        for key in path.split("."):
            value = value.get(key, "") if isinstance(value, dict) else ""
        return value

    def python(match):
        token = match[0]
        if token[0] == "'" or token[-1] == "(":
            return token
        return {"&&": " and ", "||": " or ", "!": " not "}.get(token, f"look_up({token!r})")

    functions = {
        "look_up": look_up,
        "always": lambda: True,
        "cancelled": lambda: False,
        "success": lambda: status,
        "startsWith": str.startswith,
        "format": str.format,
        "fromJSON": json.loads,
    }
    return eval(f"({TOKEN.sub(python, expression)})", functions)


def text(value):
    return json.dumps(value) if isinstance(value, bool) else str(value)


def expand(value, context):
    if isinstance(value, dict):
        return {key: expand(inner, context) for key, inner in value.items()}
    if not isinstance(value, str):
        return value
    if whole := re.fullmatch(r"\$\{\{([^}]*(?:\}'[^}]*)?)\}\}", value):
        return evaluate(whole[1], context)
    return re.sub(r"\$\{\{(.*?)\}\}", lambda match: text(evaluate(match[1], context)), value)


def holds(item, context, all_succeeded):
    condition = item.get("if", "success()").removeprefix("${{").removesuffix("}}")
    if not re.search(r"(always|cancelled|success)\(\)", condition):
        condition = f"success() && ({condition})"
    return evaluate(condition, context, all_succeeded)


class GitHub:
    def __init__(self, folder, action):
        self.folder, self.action, self.origin = folder, action, folder / "origin"
        self.secrets, self.variables, self.log = {}, {}, ""
        self.state_file, self.tools = folder / "state.json", folder / "tools"
        empty = {"comments": [], "artifacts": [], "dispatched": [], "reruns": 0, "head": ""}
        empty |= {"mergeable": True, "gate_is_too_old": False, "events": []}
        self.state_file.write_text(json.dumps({"permissions": {"maintainer": "write"}, **empty}))
        self.tools.mkdir()
        shutil.copy(HERE / "gh", self.tools)
        for name in ["sudo", "npm", "apt-get"]:
            (self.tools / name).write_text(f'#!/bin/sh\necho "{name} $*"\n')
            (self.tools / name).chmod(0o755)

    @property
    def state(self):
        return json.loads(self.state_file.read_text())

    def update(self, **changes):
        self.state_file.write_text(json.dumps(self.state | changes))

    def start(self, name, event=None, inputs=None, **github):
        """Runs a workflow of `main`, and returns each job's result. `self.log` has what the steps printed."""
        event = {"repository": {"default_branch": "main"}, **(event or {})}
        events = self.state["events"]
        self.update(events=events + ["issue_comment" if "comment" in event else "other"])
        github = {"event": event, "repository": "owner/skills", "run_id": len(events), "run_attempt": 1} | github
        github = {"server_url": f"file://{self.folder}", "ref": "main", "ref_name": "main"} | github
        self.log, self.uploaded = "", {}
        jobs, _ = self.workflow(f".github/workflows/{name}", github, inputs or {})
        return {name: job["result"] for name, job in jobs.items()}

    def workflow(self, path, github, inputs, allowed=None):
        source = subprocess.check_output(["git", "-C", self.origin, "show", f"main:{path}"])
        workflow, jobs = yaml.safe_load(source), {}
        for name, job in workflow["jobs"].items():
            needs = job.get("needs", [])
            needs = {need: jobs[need] for need in ([needs] if isinstance(needs, str) else needs)}
            context = {"github": github, "inputs": inputs, "needs": needs}
            secrets = self.secrets if job.get("environment") == "sugarpill" else {}
            context |= {"secrets": secrets, "vars": self.variables}
            permissions = job.get("permissions", workflow["permissions"])
            for scope, level in permissions.items():
                assert allowed is None or allowed.get(scope) in (level, "write"), f"{name} may not {level} {scope}"
            if not holds(job, context, all(need["result"] == "success" for need in needs.values())):
                jobs[name] = {"result": "skipped"}
            elif "uses" in job:
                jobs[name] = self.call(job, context, permissions)
            else:
                jobs[name] = self.job(workflow, job, context, permissions)
        # YAML 1.1 reads the key `on` as true.
        outputs = (workflow[True].get("workflow_call") or {}).get("outputs", {})
        return jobs, {key: expand(output["value"], {"jobs": jobs}) for key, output in outputs.items()}

    def call(self, job, context, permissions):
        failed = False
        for shard in expand(job.get("strategy", {}), context).get("matrix", {}).get("shard", [None]):
            inputs = expand(job["with"], context | {"matrix": {"shard": shard}})
            jobs, outputs = self.workflow(job["uses"][2:], context["github"], inputs, permissions)
            failed |= any(inner["result"] == "failure" for inner in jobs.values())
        return {"result": "failure" if failed else "success", "outputs": outputs}

    def job(self, workflow, job, context, permissions):
        machine = Path(tempfile.mkdtemp(dir=self.folder))
        work, temp, home = machine / "work", machine / "temp", machine / "home"
        for folder in [work, temp, home]:
            folder.mkdir()
        token = " ".join(["metadata:read"] + [f"{scope}:{level}" for scope, level in permissions.items()])
        github = context["github"] | {"token": token, "workspace": str(work)}
        context = context | {"github": github, "runner": {"temp": str(temp)}, "steps": {}}
        named = ["repository", "workspace", "server_url", "run_id", "run_attempt", "ref_name"]
        env = {f"GITHUB_{name.upper()}": github[name] for name in named}
        env |= {"HOME": home, "RUNNER_TEMP": temp, "RUNNER_OS": "Linux", "RUNNER_ARCH": "X64", "LANG": "C.UTF-8"}
        env |= {"GH_STATE": self.state_file, "GITHUB_STEP_SUMMARY": self.folder / "summary", "GITHUB_ACTIONS": True}
        env |= {"PATH": f"{self.tools}:{os.environ['PATH']}", "GIT_CONFIG_NOSYSTEM": 1}
        env |= expand(workflow.get("env", {}) | job.get("env", {}), context)
        usual = workflow.get("defaults", {}).get("run", {}).get("working-directory", ".")
        succeeded = True
        for step in job["steps"]:
            if holds(step, context, succeeded):
                done = self.step({"working-directory": usual} | step, context, env, machine)
                succeeded &= done or step.get("continue-on-error", False)
        if (home / ".gnupg").exists():
            subprocess.run(["gpgconf", "--homedir", home / ".gnupg", "--kill", "gpg-agent"], check=False)
        outputs = expand(job.get("outputs", {}), context)
        return {"result": "success" if succeeded else "failure", "outputs": outputs}

    def step(self, step, context, env, machine):
        given = expand(step.get("with", {}), context)
        match step.get("uses", "").partition("@")[0]:
            case "":
                return self.shell(step, context, env, machine)
            case "actions/checkout":
                return self.checkout(given, context["github"], machine / "work" / given.get("path", ""))
            case "actions/setup-node":
                return True
            case "actions/upload-artifact":
                return self.upload(given, context["github"]["run_id"])
            case "actions/download-artifact":
                names = fnmatch.filter(self.uploaded, given.get("pattern") or given["name"])
                for name in names:
                    shutil.unpack_archive(self.uploaded[name], given["path"])
                return bool(names) or "pattern" in given
            case repository:
                context = context | {"inputs": given, "github": {"action_repository": repository}}
                steps = yaml.safe_load(self.action.read_text())["runs"]["steps"]
                return all(self.shell({"working-directory": "."} | inner, context, env, machine) for inner in steps)

    def shell(self, step, context, env, machine):
        files = {name: machine / name for name in ["GITHUB_OUTPUT", "GITHUB_ENV", "GITHUB_PATH"]}
        for file in files.values():
            file.write_text("")
        own = env | expand(step.get("env", {}), context) | files
        folder = machine / "work" / expand(step["working-directory"], context)
        if not folder.is_dir():
            self.log += f"--- {step['name']}: there is no {folder}\n"
            return False
        done = subprocess.run(
            ["bash", "--noprofile", "--norc", "-eo", "pipefail", "-c", expand(step["run"], context)],
            cwd=folder,
            check=False,
            env={name: text(value) for name, value in own.items()},
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
        )
        self.log += f"--- {step['name']}: exit {done.returncode}\n{done.stdout}"
        outputs, variables, paths = (file.read_text().splitlines() for file in files.values())
        env.update([line.split("=", 1) for line in variables], PATH=":".join(paths + [env["PATH"]]))
        context["steps"][step.get("id")] = {"outputs": dict(line.split("=", 1) for line in outputs)}
        return done.returncode == 0

    def checkout(self, given, github, folder):
        def git(*words):
            subprocess.run(["git", "-C", folder, *words], check=True, capture_output=True)

        remote = self.folder / given["repository"] if "repository" in given else self.origin
        depth = [] if given.get("fetch-depth") == 0 else ["--depth=1"]
        folder.mkdir(exist_ok=True)
        git("clone", *depth, f"file://{remote}", ".")
        if "ref" not in given and "sha" in github:
            git("fetch", "origin", github["sha"])
            git("checkout", github["sha"])
        credential = given.get("ssh-key", given.get("token", github["token"]))
        if not given.get("persist-credentials", True) or "contents:write" not in credential:
            git("config", "remote.origin.pushurl", "/this-token-cannot-write")
        return True

    def upload(self, given, run_id):
        path, artifacts = Path(given["path"]), self.state["artifacts"]
        files = list(path.iterdir()) if path.is_dir() else glob.glob(str(path))
        if files:
            assert given["name"] not in self.uploaded, "an artifact's name is used twice"
            archive = self.uploaded[given["name"]] = self.folder / f"artifact-{len(artifacts)}.zip"
            with zipfile.ZipFile(archive, "w") as packed:
                for file in files:
                    packed.write(file, Path(file).name)
            run = {"id": run_id}
            listed = {"id": len(artifacts), "name": given["name"], "expired": False, "workflow_run": run}
            self.update(artifacts=artifacts + [listed | {"file": str(archive)}])
        return True
