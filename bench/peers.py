"""The harness and the local model, each beside another way to do the same work."""

import json
import random
import subprocess
import sys
from pathlib import Path

from inputs import write
from measure import Usage, measure, show, show_ratio

BENCH = Path(__file__).resolve().parent
SKILL = "---\nname: tidy\ndescription: Use when answering.\n---\n\nFinish each answer with a summary line.\n"
CLAIM = """\
claim: A load for the benchmark.
skill: candidates/tidy
delivery: rules
tasks: holdout/trivial
agent: {kind: command, run: "AGENT", models: [shell]}
primary: [{metric: pass, direction: increase, minimum_effect: 15 points}]
trials: 5
looks: 1
"""


def register(binary: Path, folder: Path, agent: str, tasks: int, files: dict[str, str]) -> None:
    """Makes a collection with a study of 15 runs for each task. Each task has these `files`."""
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
    measure([binary, "register", "load"], folder)


def run_study(binary: Path, folder: Path, sandbox: str, passes: list[bool]) -> Usage:
    measure(["rm", "-rf", "logs/load"], folder)
    usage = measure([binary, "run", "load", "--jobs", "2"], folder, {"SUGARPILL_SANDBOX": sandbox})
    if [json.loads(record.read_text())["pass"] for record in folder.glob("logs/load/*/run.json")] != passes:
        raise SystemExit(f"the study did not make {len(passes)} runs with the expected grades")
    return usage


def harness(binary: Path, folder: Path) -> None:
    """300 trivial runs with a workspace and a shell grader, two at a time."""
    peer_home = BENCH.parent / "target" / "inspect"
    if not (peer_home / "bin" / "inspect").exists():
        subprocess.run([sys.executable, "-m", "venv", peer_home], check=True)
        subprocess.run([peer_home / "bin" / "pip", "install", "-q", "inspect-ai"], check=True)
    register(binary, folder, agent="echo done > answer.txt", tasks=20, files={"environment/question.txt": "Why?\n"})

    inspect: list[str | Path] = [peer_home / "bin" / "python", BENCH / "inspect_task.py"]
    logs = {"INSPECT_LOG_DIR": str(folder / "inspect-logs")}
    measure([*inspect, "2"], folder, logs)
    peer = measure([*inspect, "300"], folder, logs)
    version = subprocess.check_output([peer_home / "bin" / "inspect", "--version"], text=True).strip()
    show(f"Inspect AI {version}, no sandbox", peer)
    for sandbox in ("bubblewrap", "landlock"):
        ours = run_study(binary, folder, sandbox, [True] * 300)
        show(f"sugarpill run, {sandbox}", ours)
        show_ratio("ratio", ours, peer)


def workspace(binary: Path, folder: Path) -> None:
    """90 runs that do nothing on a tree of 2,000 files, beside as many copies of that tree."""
    rng, tree = random.Random(1), folder / "project"
    for number in range(2000):
        lines = (f"value_{rng.getrandbits(32)} = {rng.getrandbits(64)}\n" for _ in range(rng.randint(10, 200)))
        write(tree / f"package_{number % 20}/part_{number // 20 % 10}/module_{number}.py", "".join(lines))
    for words in (["init", "-q"], ["add", "."], ["commit", "-qm", "Start"]):
        measure(["git", *words], tree)
    commit = subprocess.check_output(["git", "rev-parse", "HEAD"], cwd=tree, text=True).strip()
    (tree / ".git").rename(folder / "project.git")
    source = f'[source]\nrepository = "{folder}/project.git"\ncommit = "{commit}"\n'
    collection = folder / "collection"
    register(binary, collection, agent="true", tasks=6, files={"task.toml": source})

    copies = 'for copy in $(seq 90); do cp -a project "copy-$copy"; done'
    peer = measure(["sh", "-c", copies], folder)
    show("cp -a", peer)
    ours = run_study(binary, collection, "bubblewrap", [False] * 90)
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
