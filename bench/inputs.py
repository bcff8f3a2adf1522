"""Made-up inputs of any size, the same on every machine."""

import json
import random
import subprocess
from pathlib import Path
from typing import Any

from measure import IDENTITY

SUITE = "holdout/answers"
FOLLOWS = "if grep -rqs OKAPI AGENTS.md .agents; then echo OKAPI; else echo draft; fi > answer.txt"
IGNORES = "echo draft > answer.txt"
NOUNS = ["invoice", "ledger", "parcel", "route", "depot", "tariff", "manifest", "pallet", "carrier", "receipt"]
VERBS = ["label", "weigh", "sort", "seal", "number", "stack", "sign", "date", "copy", "file"]
REASONS = ["the night shift reads it", "customs asks for it", "the depot is full", "the carrier is late"]


def write(path: Path, text: str) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)


def source_code(rng: random.Random, size: int) -> str:
    """About `size` bytes of Python, with the quotes and line ends that JSON must escape."""
    lines = (
        f'def {rng.choice(VERBS)}_{rng.choice(NOUNS)}(item):\n    return item["{rng.getrandbits(32):x}"] + 1\n'
        for _ in range(size // 58 + 1)
    )
    return "".join(lines)


def events(rng: random.Random, size: int) -> bytes:
    """About `size` bytes of a transcript: messages, tool calls and the files that they read."""
    lines: list[str] = []
    while size > 0:
        path = f"src/{rng.choice(NOUNS)}.py"
        step = [
            {"type": "message", "text": f"I will {rng.choice(VERBS)} the {rng.choice(NOUNS)} next."},
            {"type": "tool_call", "tool": "Read", "input": {"file_path": path}},
            {"type": "tool_result", "text": source_code(rng, min(size, rng.randint(200, 12_000))), "failed": False},
        ]
        lines.append("\n".join(map(json.dumps, step)))
        size -= len(lines[-1])
    return "\n".join(lines).encode()


def skill(name: str, words: int) -> str:
    """A skill with headings, lists and code spans."""
    rng = random.Random(words)
    lines = ["Every answer ends with the house signature `OKAPI`, in capitals on its own line.\n"]
    for number in range(words // 14):
        if number % 12 == 0:
            lines.append(f"\n## The {rng.choice(NOUNS)}, part {number // 12 + 1}\n")
        verb, first, second = rng.choice(VERBS).capitalize(), rng.choice(NOUNS), rng.choice(NOUNS)
        lines.append(f"- {verb} each {first} before its `{second}_{number}` leaves, because {rng.choice(REASONS)}.")
    return f"---\nname: {name}\ndescription: Use when writing a file.\n---\n\n" + "\n".join(lines) + "\n"


def suite(root: Path, tasks: int) -> None:
    write(root / SUITE / "tests/test.sh", "#!/bin/sh\ngrep -qs OKAPI answer.txt\n")
    for number in range(1, tasks + 1):
        task = root / SUITE / f"task-{number}"
        write(task / "instruction.md", f"Reply to question {number} in answer.txt.\n")
        write(task / "solution/solve.sh", "#!/bin/sh\necho OKAPI > answer.txt\n")


def claim(skill_path: str, agent: str, **more: Any) -> str:
    """A claim with one look, so that every planned run is made: three for each task."""
    keys = {
        "claim": "With the skill, answers are signed more often.",
        "skill": skill_path,
        "delivery": "rules",
        "mechanism": ["okapi"],
        "tasks": SUITE,
        "agent": {"kind": "command", "run": agent, "models": ["scripted"]},
        "primary": [{"metric": "pass", "direction": "increase", "minimum_effect": "15 points"}],
        "trials": 1,
        "looks": 1,
    }
    return json.dumps(keys | more, indent=2)


def table(path: Path, runs: int) -> None:
    rng = random.Random(1)
    rates = {"off": 0.4, "matched": 0.4, "shuffled": 0.4, "on": 0.7}
    with path.open("w") as file:
        file.write("task,arm,trial,pass,lines_added\n")
        for block in range(runs // len(rates)):
            for arm, rate in rates.items():
                passed = int(rng.random() < rate)
                file.write(f"task-{block // 50},{arm},{block % 50 + 1},{passed},{rng.randint(5, 90)}\n")


def shuffled_table(path: Path, runs: int) -> None:
    """Runs in the order in which they might end, with costs and times."""
    rng = random.Random(2)
    costs = {"off": 0.2, "placebo": 0.21, "on": 0.15}
    rows = [
        f"{('small', 'large')[block % 2]},{NOUNS[block // 40 % 10]}-{block // 40},{arm},{block // 2 % 20 + 1},"
        f"{rng.random() < 0.8},{cost * rng.lognormvariate(0, 0.4):.4f},{rng.uniform(20, 300):.1f}\n"
        for block in range(runs // len(costs))
        for arm, cost in costs.items()
    ]
    rng.shuffle(rows)
    write(path, "model,task,arm,trial,pass,cost_usd,duration_s\n" + "".join(rows))


def evals(folder: Path, count: int) -> None:
    write(folder / "SKILL.md", skill("signing", 100))
    cases = [
        {"id": number, "prompt": f"Reply to question {number}.", "expectations": ["The reply is signed."]}
        for number in range(1, count + 1)
    ]
    write(folder / "evals/evals.json", json.dumps({"skill_name": "signing", "evals": cases}))


def history(root: Path, commits: int) -> None:
    """A repository whose second commit is a fix with a test. All later ones touch no test."""
    root.mkdir(parents=True)
    subprocess.run(["git", "init", "-q", "-b", "main"], cwd=root, check=True)
    changes = [
        ("Start", {"greet.sh": 'greet() { echo "Hello, $1"; }\n', "tests/old.sh": "true\n"}),
        (
            "Greet a stranger when no name is given\n\nWith no name, greet should print `Hello, stranger`.",
            {
                "greet.sh": 'greet() { echo "Hello, ${1:-stranger}"; }\n',
                "tests/stranger.sh": '. ./greet.sh\n[ "$(greet)" = "Hello, stranger" ]\n',
            },
        ),
    ]
    changes += [(f"Change part {it}", {f"src/{it % 40}/part_{it % 1000}.sh": f"echo {it}\n"}) for it in range(commits)]
    stream = []
    for number, (message, files) in enumerate(changes):
        who = f"Benchmark <{IDENTITY['GIT_AUTHOR_EMAIL']}> {1_600_000_000 + 60 * number} +0000"
        stream.append(f"commit refs/heads/main\ncommitter {who}\ndata {len(message)}\n{message}\n")
        stream += [f"M 100644 inline {path}\ndata {len(text)}\n{text}\n" for path, text in files.items()]
    subprocess.run(["git", "fast-import", "--quiet"], cwd=root, input="".join(stream).encode(), check=True)
    subprocess.run(["git", "reset", "-q", "--hard"], cwd=root, check=True)
