#!/usr/bin/env python3
"""Measures sugarpill beside a peer, on this machine. Linux only.

python3 bench/run.py [start harness workspace model scale skills verdict]
"""

import argparse
import json
import random
import subprocess
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path

from measure import Usage, measure, median, show, show_ratio

BENCH = Path(__file__).resolve().parent
IDENTITY = {f"GIT_{role}_{part}": "bench" for role in ("AUTHOR", "COMMITTER") for part in ("NAME", "EMAIL")}
SKILL = "---\nname: tidy\ndescription: Use when answering.\n---\n\nFinish each answer with a summary line.\n"
CLAIM = """version: 2
claim: A load for the benchmark.
skill: candidates/tidy
delivery: rules
tasks: holdout/trivial
agent: {kind: command, run: "AGENT", models: [shell]}
primary: [{metric: pass, direction: increase, minimum_effect: 15 points}]
trials: 5
looks: 1
"""


def write(path: Path, text: str) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)


def register(binary: Path, folder: Path, agent: str, tasks: int, files: dict[str, str]) -> None:
    """Makes a collection with a study of 20 runs for each task. Each task has these `files`."""
    write(folder / "candidates/tidy/SKILL.md", SKILL)
    write(folder / "preregistrations/load.yaml", CLAIM.replace("AGENT", agent))
    write(folder / "holdout/trivial/tests/test.sh", "#!/bin/sh\ngrep -qs done answer.txt\n")
    for number in range(tasks):
        task = folder / f"holdout/trivial/task-{number}"
        write(task / "instruction.md", f"Answer question {number}.\n")
        write(task / "solution/solve.sh", "#!/bin/sh\necho done > answer.txt\n")
        for name, text in files.items():
            write(task / name, text)
    measure(["git", "init", "-q"], folder)
    measure([binary, "init"], folder)
    measure([binary, "register", "load"], folder, IDENTITY)


def run_study(binary: Path, folder: Path, sandbox: str, passes: list[bool]) -> Usage:
    measure(["rm", "-rf", "logs/load"], folder)
    usage = measure([binary, "run", "load", "--jobs", "2"], folder, {"SUGARPILL_SANDBOX": sandbox})
    if [json.loads(record.read_text())["pass"] for record in folder.glob("logs/load/*/run.json")] != passes:
        raise SystemExit(f"the study did not make {len(passes)} runs with the expected grades")
    return usage


def start(binary: Path, folder: Path) -> None:
    """Start-up, the median of 200."""
    ours, peer = (
        median([measure([program, "--version"], folder) for _ in range(200)]) for program in (str(binary), "git")
    )
    print(f"  sugarpill --version {ours.wall_s * 1000:.1f} ms, git --version {peer.wall_s * 1000:.1f} ms")


def harness(binary: Path, folder: Path) -> None:
    """400 trivial runs with a workspace and a shell grader, two at a time."""
    peer_home = BENCH.parent / "target" / "inspect"
    if not (peer_home / "bin" / "inspect").exists():
        subprocess.run([sys.executable, "-m", "venv", peer_home], check=True)
        subprocess.run([peer_home / "bin" / "pip", "install", "-q", "inspect-ai"], check=True)
    register(binary, folder, agent="echo done > answer.txt", tasks=20, files={"environment/question.txt": "Why?\n"})

    inspect: list[str | Path] = [peer_home / "bin" / "python", BENCH / "inspect_task.py"]
    logs = {"INSPECT_LOG_DIR": str(folder / "inspect-logs")}
    measure([*inspect, "2"], folder, logs)
    peer = measure([*inspect, "400"], folder, logs)
    version = subprocess.check_output([peer_home / "bin" / "inspect", "--version"], text=True).strip()
    show(f"Inspect AI {version}, no sandbox", peer)
    for sandbox in ("bubblewrap", "landlock"):
        ours = run_study(binary, folder, sandbox, [True] * 400)
        show(f"sugarpill run, {sandbox}", ours)
        show_ratio("ratio", ours, peer)


def workspace(binary: Path, folder: Path) -> None:
    """120 runs that do nothing on a tree of 2,000 files, beside as many copies of that tree."""
    rng, tree = random.Random(1), folder / "project"
    for number in range(2000):
        lines = (f"value_{rng.getrandbits(32)} = {rng.getrandbits(64)}\n" for _ in range(rng.randint(10, 200)))
        write(tree / f"package_{number % 20}/part_{number // 20 % 10}/module_{number}.py", "".join(lines))
    for words in (["init", "-q"], ["add", "."], ["commit", "-qm", "Start"]):
        measure(["git", *words], tree, IDENTITY)
    commit = subprocess.check_output(["git", "rev-parse", "HEAD"], cwd=tree, text=True).strip()
    (tree / ".git").rename(folder / "project.git")
    source = f'[source]\nrepository = "{folder}/project.git"\ncommit = "{commit}"\n'
    collection = folder / "collection"
    register(binary, collection, agent="true", tasks=6, files={"task.toml": source})

    copies = 'for copy in $(seq 120); do cp -a project "copy-$copy"; done'
    peer = measure(["sh", "-c", copies], folder)
    show("cp -a", peer)
    ours = run_study(binary, collection, "bubblewrap", [False] * 120)
    show("sugarpill run, bubblewrap", ours)
    show_ratio("ratio", ours, peer)


def model(binary: Path, folder: Path) -> None:
    """The demo's runs, with and without batching and prefix reuse."""
    measure([binary, "demo", "demo"], folder)
    demo = folder / "demo"

    def run_again(env: dict[str, str]) -> Usage:
        measure(["rm", "-rf", "logs/commit-form", "logs/white-label"], demo)
        return measure(["sh", "-c", '"$0" run commit-form && "$0" run white-label', binary], demo, env)

    ours, peer = run_again({}), run_again({"SUGARPILL_LOCAL_PLAIN": "1"})
    show("one plain forward loop for each run", peer)
    show("batched, with prefixes reused", ours)
    show_ratio("ratio", ours, peer)


def scale(binary: Path, folder: Path) -> None:
    """Checking 5,000 and 50,000 runs, at 100 runs and 10 commits a study. The median of 3."""
    commands = {"verify": ["verify"], "report --check": ["report", "--check"], "gate": ["gate", "--base", "main"]}
    hash_all = "find preregistrations placebos holdout logs skills -type f -print0 | xargs -0 sha256sum"
    verifying = []
    for studies in (50, 500):
        collection = folder / str(studies)
        measure(
            [sys.executable, BENCH / "big_collection.py", collection, "--sugarpill", binary, f"--studies={studies}"],
            folder,
        )
        measure([binary, "report"], collection)
        peer = median([measure(["sh", "-c", hash_all], collection) for _ in range(3)])
        show(f"{studies} studies: sha256sum", peer)
        ours = {
            name: median([measure([binary, *words], collection) for _ in range(3)]) for name, words in commands.items()
        }
        for name, usage in ours.items():
            show(f"{studies} studies: {name}, {usage.wall_s / peer.wall_s:.2f} x", usage)
        verifying.append(ours["verify"])
    show_ratio("verify, ten times the size", verifying[1], verifying[0])


def skills(binary: Path, folder: Path) -> None:
    """The gate on 2,000 skills, for a change that edits one and moves another. The median of 7."""
    repository = folder / "repository"
    measure([sys.executable, BENCH / "many_skills.py", repository, "--sugarpill", binary], folder)
    commands: list[list[str | Path]] = [
        [binary, "gate", "--base", "main"],
        ["sh", "-c", "git ls-files -z | xargs -0 sha256sum"],
    ]
    ours, peer = (median([measure(command, repository) for _ in range(7)]) for command in commands)
    show("sha256sum, of the repository's files", peer)
    show("sugarpill gate", ours)
    show_ratio("ratio", ours, peer)


def verdict(binary: Path, folder: Path) -> None:
    """A verdict on a table of 100,000 runs."""
    rng = random.Random(1)
    rates = {"off": 0.4, "matched": 0.4, "shuffled": 0.4, "on": 0.7}
    rows = [
        f"task-{task},{arm},{trial},{int(rng.random() < rate)},{rng.randint(5, 90)}\n"
        for task in range(500)
        for trial in range(1, 51)
        for arm, rate in rates.items()
    ]
    write(folder / "runs.csv", "task,arm,trial,pass,lines_added\n" + "".join(rows))
    claim = ["--metric", "pass", "--direction", "increase", "--minimum-effect", "15 points"]
    ours = median([measure([binary, "analyze", "runs.csv", *claim], folder) for _ in range(5)])
    peer = median([measure(["sort", "runs.csv"], folder) for _ in range(5)])
    show("sort, of the same file", peer)
    show("sugarpill analyze", ours)


PARTS: dict[str, Callable[[Path, Path], None]] = {
    part.__name__: part for part in (start, harness, workspace, model, scale, skills, verdict)
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=list(PARTS), help=", ".join(PARTS))
    parser.add_argument("--binary", type=Path, help="default: a fresh release build")
    args = parser.parse_args()
    if unknown := set(args.parts) - set(PARTS):
        parser.error(f"no such part: {', '.join(sorted(unknown))}")
    if args.binary is None:
        subprocess.run(["cargo", "build", "--release", "--locked"], cwd=BENCH.parent, check=True)
    binary = (args.binary or BENCH.parent / "target/release/sugarpill").resolve()
    for name in args.parts:
        print(f"{name}: {PARTS[name].__doc__}", flush=True)
        with tempfile.TemporaryDirectory() as folder:
            PARTS[name](binary, Path(folder))


if __name__ == "__main__":
    main()
