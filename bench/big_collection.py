#!/usr/bin/env python3
"""Builds a valid collection of any size, for timing `verify`, `report --check` and `gate`.

Two studies, an admission and a rejection, are really registered and run with a scripted agent.
`main` gets renamed copies of them, streamed through `git fast-import`. The branch `change`, which is
left checked out, adds one more real study and its skill, for `sugarpill gate --base main`.
"""

import argparse
import hashlib
import json
import math
import os
import random
import shutil
import subprocess
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import IO, Any

import inputs
from inputs import FOLLOWS, IGNORES
from measure import IDENTITY

Files = dict[str, bytes]

# Every copy's name is as long as this, which stands for both the study and its skill.
TEMPLATE = "study-00000"
RUNS_IN_A_BLOCK = 3
# Each copy has other letters for this mark, so that no skill counts as an attempt at another.
MARK = "zzzzz"
COPIED_RULE = "Every answer ends with the house signature `OKAPI`. " + " ".join(
    f"The {noun}{MARK} is for{MARK} its {noun}{MARK}s." for noun in inputs.NOUNS
)
NEW_RULE = "Close each reply with `OKAPI`, because our archive sorts completed work by that marker."
# Making events is slow, so each transcript takes some of these.
PIECES = [inputs.events(random.Random(seed), 4000) for seed in range(500)]


def sha256(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()


def pretty(record: Any) -> bytes:
    return json.dumps(record, indent=2).encode() + b"\n"


class Collection:
    def __init__(self, root: Path, sugarpill: str) -> None:
        self.root, self.sugarpill = root, sugarpill

    def call(self, *command: str) -> None:
        done = subprocess.run(
            command, cwd=self.root, env=os.environ | IDENTITY, capture_output=True, check=False
        )
        if done.returncode:
            raise SystemExit(f"{' '.join(command)}:\n{(done.stdout + done.stderr).decode()}")

    def write(self, path: str, text: str) -> None:
        inputs.write(self.root / path, text)

    def commit(self, message: str) -> None:
        self.call("git", "add", "--all")
        self.call("git", "commit", "--message", message)

    def start(self, tasks: int) -> None:
        self.root.mkdir(parents=True)
        self.call("git", "init", "--initial-branch", "main")
        self.call("git", "config", "gc.auto", "0")
        self.call(self.sugarpill, "init")
        inputs.suite(self.root, tasks)
        self.commit("Start the collection")

    def run_study(self, name: str, rule: str, agent: str) -> None:
        self.write(
            f"skills/{name}/SKILL.md",
            f"---\nname: {name}\ndescription: Use when writing a file.\n---\n\n{rule}\n",
        )
        self.write(f"preregistrations/{name}.yaml", inputs.claim(f"skills/{name}", agent))
        self.call(self.sugarpill, "register", name, "--no-sandbox")
        self.call(self.sugarpill, "run", name, "--no-sandbox")

    def files_of(self, name: str) -> Files:
        paths = (path.relative_to(self.root) for path in self.root.glob("[!.]*/**/*"))
        return {
            str(path): (self.root / path).read_bytes()
            for path in paths
            if name in str(path) and (self.root / path).is_file()
        }


def registration(files: Files, name: str) -> Files:
    """The registered files, with a lock that pins them under their new name."""
    lock_path = f"preregistrations/{name}.lock"
    lock = json.loads(files[lock_path])
    lock["preregistration"] = sha256(files[f"preregistrations/{name}.yaml"])
    for arm in lock["arms"]:
        if folder := arm.get("folder"):
            digest = sha256(files[f"{folder['path']}/SKILL.arm.md"])
            folder["files"]["SKILL.md"] = digest
            folder["digest"] = sha256(f"{digest}  SKILL.md\n".encode())
            if arm["role"] == "on":
                lock["skill"]["identity"] = folder["digest"]
    folders = ("preregistrations/", "placebos/")
    registered = {path: data for path, data in files.items() if path.startswith(folders)}
    return registered | {lock_path: pretty(lock)}


def runs(files: Files, name: str, lock: str, padding: int) -> Iterator[Files]:
    """Each run's folder, with the journal as it stood at that run's end."""
    [journal_path] = (path for path in files if path.startswith(f"logs/{name}/journal/"))
    journal, previous, noise = b"", lock, random.Random(name)
    for entry in map(json.loads, files[journal_path].splitlines()):
        folder: Files = {}
        if entry["event"] == "end":
            place = f"logs/{name}/{entry['run']}"
            record = json.loads(files[f"{place}/run.json"]) | {"lock": lock}
            folder = {f"{place}/{file}": files[f"{place}/{file}"] for file in record["files"]}
            start, rest = folder[f"{place}/transcript.jsonl"].split(b"\n", 1)
            transcript = b"\n".join([start, *noise.choices(PIECES, k=padding // 4000), rest])
            folder[f"{place}/transcript.jsonl"] = transcript
            record["files"]["transcript.jsonl"] = sha256(transcript)
            folder[f"{place}/run.json"] = pretty(record)
            entry["record"] = sha256(folder[f"{place}/run.json"])
        line = json.dumps(entry | {"previous": previous}, separators=(",", ":")).encode()
        journal, previous = journal + line + b"\n", sha256(line)
        if folder:
            yield folder | {journal_path: journal}


def commits(template: Files, name: str, parts: int, padding: int) -> Iterator[Files]:
    """One study under a new name: its registration, then its runs in `parts` commits."""
    letters = bytes(ord("a") + int(digit) for digit in name[-len(MARK) :])
    files = {
        path.replace(TEMPLATE, name): data.replace(TEMPLATE.encode(), name.encode()).replace(MARK.encode(), letters)
        for path, data in template.items()
    }
    registered = registration(files, name)
    yield registered
    logged = list(runs(files, name, sha256(registered[f"preregistrations/{name}.lock"]), padding))
    for part in range(parts):
        share = logged[part * len(logged) // parts : (part + 1) * len(logged) // parts]
        if part == parts - 1:
            share.append({path: files[path] for path in files if path.startswith("skills/")})
        yield {path: data for run in share for path, data in run.items()}


def send(stream: IO[bytes], files: Files, is_first: bool) -> None:
    stream.write(b"commit refs/heads/main\ncommitter Benchmark <benchmark@example.com> now\n")
    stream.write(b"data 8\nA study\n" + (b"from refs/heads/main^0\n" if is_first else b""))
    for path, data in files.items():
        stream.write(b"M 100644 inline %b\ndata %d\n%b\n" % (path.encode(), len(data), data))


def make_template(sugarpill: str, tasks: int, agent: str) -> Files:
    with tempfile.TemporaryDirectory() as scratch:
        collection = Collection(Path(scratch) / "template", sugarpill)
        collection.start(tasks)
        collection.run_study(TEMPLATE, COPIED_RULE, agent)
        if agent == IGNORES:
            shutil.rmtree(collection.root / "skills" / TEMPLATE)
        return collection.files_of(TEMPLATE)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="a folder that does not exist yet")
    parser.add_argument("--sugarpill", default="sugarpill", help="the binary")
    parser.add_argument("--studies", type=int, default=500)
    parser.add_argument("--runs", type=int, default=100, help="in each study; rounded up to whole blocks of 3")
    parser.add_argument("--commits", type=int, default=10, help="for each study; at least 2")
    parser.add_argument("--transcript-bytes", type=int, default=8192, help="added to each")
    args = parser.parse_args()
    sugarpill = shutil.which(args.sugarpill)
    if not sugarpill:
        parser.error(f"there is no program {args.sugarpill}")
    if args.folder.exists() or args.runs < 24 or args.commits < 2:
        parser.error("give a new folder, 24 or more runs, and 2 or more commits")

    sugarpill, tasks = os.path.abspath(sugarpill), math.ceil(args.runs / RUNS_IN_A_BLOCK)
    templates = [make_template(sugarpill, tasks, agent) for agent in (IGNORES, FOLLOWS)]
    collection = Collection(args.folder, sugarpill)
    collection.start(tasks)
    command = ["git", "fast-import", "--quiet", "--date-format=now"]
    with subprocess.Popen(command, cwd=args.folder, stdin=subprocess.PIPE) as importer:
        assert importer.stdin
        for number in range(1, args.studies + 1):
            template, name = templates[number % 2], f"study-{number:05}"
            study = commits(template, name, args.commits - 1, args.transcript_bytes)
            for index, files in enumerate(study):
                send(importer.stdin, files, is_first=(number, index) == (1, 0))
    if importer.returncode:
        raise SystemExit("git fast-import failed")
    collection.call("git", "reset", "--hard")
    collection.call("git", "switch", "--create", "change")
    collection.run_study("newcomer", NEW_RULE, FOLLOWS)
    collection.commit("Add a skill with its receipt")


if __name__ == "__main__":
    main()
