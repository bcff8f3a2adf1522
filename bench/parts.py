"""The commands to time, grouped by the input that they share."""

import os
import random
import shutil
import sys
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import inputs
from measure import measure

BENCH = Path(__file__).resolve().parent
TRANSCRIPT_BYTES = 300_000
SKILL = "candidates/signing"
CLAIM = ["--metric", "pass", "--direction", "increase", "--minimum-effect", "15 points"]
Command = Sequence[str | Path]


@dataclass(frozen=True)
class Baseline:
    name: str
    command: Command


@dataclass(frozen=True)
class Case:
    name: str
    arguments: Command
    baseline: Baseline
    folder: Path
    exits: Sequence[int] = (0,)
    changes_its_input: bool = False


@dataclass(frozen=True)
class Part:
    cases: Callable[[Path, Path, int], Iterator[Case]]
    small: int
    unit: str
    fewest: int = 1


def shell(name: str, line: str) -> Baseline:
    return Baseline(name, ["sh", "-c", line])


def hashing(folders: str) -> Baseline:
    return shell("sha256sum", f"find {folders} -type f -print0 | xargs -0 sha256sum")


HASH_EVIDENCE = hashing("preregistrations placebos holdout logs skills")
GIT_STARTS = Baseline("git --version", ["git", "--version"])


def forged(binary: Path, folder: Path, studies: int, runs: int, transcript_bytes: int) -> Path:
    sizes = [f"--studies={studies}", f"--runs={runs}", f"--transcript-bytes={transcript_bytes}"]
    measure([sys.executable, BENCH / "big_collection.py", "collection", "--sugarpill", binary, *sizes], folder)
    # Or the disk would still be writing the collection while the commands are timed.
    os.sync()
    return folder / "collection"


def start(binary: Path, folder: Path, _: int) -> Iterator[Case]:
    """The commands that take no input."""
    for words in (["--version"], ["completions", "zsh"], ["man"], ["schema", "policy"], ["plan"]):
        yield Case(" ".join(words), words, GIT_STARTS, folder)
    yield Case("doctor", ["doctor"], GIT_STARTS, folder, exits=(0, 1))


def reading(binary: Path, folder: Path, studies: int) -> Iterator[Case]:
    """Studies of 102 runs, with transcripts of 300 KB."""
    root = forged(binary, folder, studies, 100, TRANSCRIPT_BYTES)
    yield Case("report", ["report"], HASH_EVIDENCE, root, changes_its_input=True)
    for words in (["verify"], ["status"], ["report", "--check"], ["gate", "--base", "main"]):
        yield Case(" ".join(words), words, HASH_EVIDENCE, root)
    yield Case("report --html", ["report", "--html", folder / "site"], HASH_EVIDENCE, root, changes_its_input=True)
    one = hashing("logs/study-00001")
    yield Case("verdict", ["verdict", "study-00001"], one, root)
    yield Case("show STUDY", ["show", "study-00001"], one, root)
    yield Case("show RUN", ["show", "study-00001/task-1.t1.on"], hashing("logs/study-00001/task-1.t1.on"), root)
    yield Case("withdraw", ["withdraw", "study-00001", "--reason", "Timing"], one, root, changes_its_input=True)


def many_runs(binary: Path, folder: Path, studies: int) -> Iterator[Case]:
    """Studies of 102 runs, with transcripts of 8 KB, so that the work on each record shows."""
    root = forged(binary, folder, studies, 100, 8192)
    yield Case("verify", ["verify"], HASH_EVIDENCE, root)
    yield Case("status", ["status"], HASH_EVIDENCE, root)
    yield Case("gate", ["gate", "--base", "main"], HASH_EVIDENCE, root)


def archiving(binary: Path, folder: Path, studies: int) -> Iterator[Case]:
    """Studies of 102 runs, with transcripts of 300 KB, whose logs leave the tree and are read from the history."""
    root = forged(binary, folder, studies, 100, TRANSCRIPT_BYTES)
    from_git = shell("git archive and sha256sum", "git archive HEAD logs | sha256sum")
    yield Case("report --archive", ["report", "--archive", "0"], from_git, root, changes_its_input=True)
    yield Case("verify", ["verify"], from_git, root)


def retests(binary: Path, folder: Path, studies: int) -> Iterator[Case]:
    """Studies of 33 runs, half of them admissions."""
    root = forged(binary, folder, studies, 32, 8192)
    status = Baseline("sugarpill status", [binary, "status"])
    yield Case("test --all, to its question", ["test", "--all", "--model", "new"], status, root, exits=(3,))


def running(binary: Path, folder: Path, tasks: int) -> Iterator[Case]:
    """One study of three runs a task, whose agent prints 300 KB."""
    root, skill = folder / "collection", SKILL
    inputs.suite(root, tasks)
    inputs.write(root / skill / "SKILL.md", inputs.skill("signing", 300))
    for task in (root / inputs.SUITE).glob("task-*"):
        inputs.write(task / "environment/app.py", inputs.source_code(random.Random(task.name), TRANSCRIPT_BYTES))
    agent = f"cat app.py >&2 2>/dev/null; {inputs.FOLLOWS}"
    measure(["git", "init", "-q", "-b", "main"], root)

    def step(name: str, words: Command, baseline: Baseline, exits: Sequence[int] = (0,)) -> Case:
        return Case(name, words, baseline, root, exits, changes_its_input=True)

    def by_hand(runs: int) -> Baseline:
        work = f"(cd ../work; {agent}; grep -q OKAPI answer.txt) 2>../log"
        one = f"cp -a {inputs.SUITE}/task-1/environment ../work; {work}"
        return shell("a shell loop", f"for run in $(seq {runs}); do {one}; rm -r ../work; done")

    yield step("init", ["init"], GIT_STARTS)
    shutil.copytree(root, folder / "untested")
    yield step("new", ["new", "study", "--skill", skill, "--tasks", inputs.SUITE], hashing(inputs.SUITE))
    prompts = {kind: [f"{kind} {it}" for it in range(tasks // 2)] for kind in ("should", "should_not")}
    claim = inputs.claim(skill, agent, delivery="skill", triggers=prompts | {"trials": 1})
    inputs.write(root / "preregistrations/study.yaml", claim)
    yield step("tasks check", ["tasks", "check", "--study", "study"], by_hand(4 * tasks))
    yield step("pilot", ["pilot", "study", "--tasks", str(tasks), "--trials", "1"], by_hand(tasks))
    yield step("plan STUDY", ["plan", "study"], hashing("pilots"))
    yield step("register, after that check", ["register", "study"], hashing(inputs.SUITE))
    yield step("run", ["run", "study"], by_hand(3 * tasks))
    yield step("triggers", ["triggers", "study"], by_hand(tasks * 3 // 2))
    yield Case("verify --thorough", ["verify", "--thorough"], hashing("logs"), root)
    root = folder / "untested"
    flags = [*CLAIM, "--tasks", inputs.SUITE, "--run", agent, "--model", "scripted", "--delivery", "rules"]
    flags += ["--trials", "1", "--yes"]
    shutil.copytree(root, folder / "unaudited")
    yield step("test", ["test", skill, *flags], by_hand(3 * tasks), (0, 1))
    root = folder / "unaudited"
    yield step("audit", ["audit", folder / "untested" / skill, *flags], by_hand(3 * tasks), (0, 1))


def drafter(folder: Path) -> str:
    """The shell line of the tests' drafting agent, which here prints 300 KB first."""
    shebang, script = (BENCH.parent / "tests/cli/support/drafting-agent.sh").read_text().split("\n", 1)
    work = inputs.source_code(random.Random(1), TRANSCRIPT_BYTES)
    inputs.write(folder / "agent.sh", f"{shebang}\ncat >&2 <<'END'\n{work}END\n{script}")
    (folder / "agent.sh").chmod(0o755)
    return f"{folder / 'agent.sh'} 1 0"


def calls(agent: str, count: int) -> Baseline:
    return shell("a shell loop", f"cd ..; for call in $(seq {count}); do echo 1 | {agent} 2>log; done")


def new_collection(binary: Path, root: Path, words: int) -> Path:
    inputs.write(root / SKILL / "SKILL.md", inputs.skill("signing", words))
    measure(["git", "init", "-q", "-b", "main"], root)
    measure([binary, "init"], root)
    return root


def drafting(binary: Path, folder: Path, tasks: int) -> Iterator[Case]:
    """Tasks drafted, reviewed and checked, by an agent that prints 300 KB in each call."""
    root, agent = new_collection(binary, folder / "collection", 300), drafter(folder)
    words = ["tasks", "generate", SKILL, "--run", agent, "--count", str(tasks)]
    yield Case("tasks generate", words, calls(agent, 3 * tasks // 2), root, changes_its_input=True)


def trying(binary: Path, folder: Path, words: int) -> Iterator[Case]:
    """A skill with no tasks, so that four are drafted, and an agent that prints 300 KB in each call."""
    root, agent = new_collection(binary, folder / "collection", words), drafter(folder)
    arguments = ["try", SKILL, "--run", agent]
    yield Case("try", arguments, calls(agent, 15), root, changes_its_input=True)
    with (root / SKILL / "SKILL.md").open("a") as skill:
        skill.write("\nSign drafts too.\n")
    yield Case("try, after an edit", arguments, calls(agent, 4), root, changes_its_input=True)


def placebos(binary: Path, folder: Path, words: int) -> Iterator[Case]:
    """All placebos of one skill."""
    inputs.write(folder / "signing/SKILL.md", inputs.skill("signing", words))
    gzip = Baseline("gzip", ["gzip", "-9", "--stdout", "signing/SKILL.md"])
    skill = ["--skill", "signing", "--mechanism", "okapi"]
    yield Case("placebo generate", ["placebo", "generate", *skill, "--out", "out"], gzip, folder)
    yield Case("placebo lint", ["placebo", "lint", *skill, "--placebo", "out/matched"], gzip, folder)


def skills(binary: Path, folder: Path, count: int) -> Iterator[Case]:
    """Skills in plugins, and a change that edits one and moves another."""
    measure([sys.executable, BENCH / "many_skills.py", "skills", "--sugarpill", binary, f"--skills={count}"], folder)
    yield Case("gate", ["gate", "--base", "main"], hashing("plugins"), folder / "skills")


def mining(binary: Path, folder: Path, commits: int) -> Iterator[Case]:
    """A history with one fix, at its far end."""
    root = folder / "project"
    inputs.history(root, commits)
    words: Command = ["tasks", "mine", "--test", 'for t in tests/*; do sh "$t" || exit; done', "--out", folder / "out"]
    yield Case("tasks mine", words, Baseline("git log", ["git", "log", "--", "tests"]), root, changes_its_input=True)


def importing(binary: Path, folder: Path, count: int) -> Iterator[Case]:
    """A skill's own evals."""
    inputs.evals(folder / "signing", count)
    words = ["tasks", "import", "signing", "--out", "suite"]
    yield Case("tasks import", words, shell("cp -a of its output", "cp -a suite copy"), folder, changes_its_input=True)


def analyzing(binary: Path, folder: Path, runs: int) -> Iterator[Case]:
    """A table in order, and one of two models and two metrics in no order."""
    inputs.table(folder / "runs.csv", runs)
    yield Case("analyze", ["analyze", "runs.csv", *CLAIM], Baseline("sort", ["sort", "runs.csv"]), folder, (0, 1))
    inputs.shuffled_table(folder / "mixed.csv", runs)
    saving = ["analyze", "mixed.csv", "--metric", "cost_usd", "--direction", "decrease", "--minimum-effect", "10%"]
    yield Case("analyze, a saving", saving, Baseline("sort", ["sort", "mixed.csv"]), folder, (0, 1))


def calibrating(binary: Path, folder: Path, studies: int) -> Iterator[Case]:
    """Simulated studies of each scenario."""
    one = Baseline("calibrate, 1 study", [binary, "calibrate", "--studies", "1"])
    yield Case("calibrate", ["calibrate", "--studies", str(studies)], one, folder, (0, 1))


PARTS = {
    "start": Part(start, 0, "", fewest=0),
    "reading": Part(reading, 2, "studies"),
    "many-runs": Part(many_runs, 50, "studies"),
    "archiving": Part(archiving, 2, "studies"),
    "retests": Part(retests, 15, "studies"),
    "running": Part(running, 8, "tasks", fewest=8),
    "drafting": Part(drafting, 5, "tasks"),
    "trying": Part(trying, 1200, "words", fewest=100),
    "placebos": Part(placebos, 1200, "words", fewest=100),
    "skills": Part(skills, 200, "skills", fewest=2),
    "mining": Part(mining, 3000, "commits"),
    "importing": Part(importing, 20, "evals"),
    "analyzing": Part(analyzing, 100_000, "runs", fewest=400),
    "calibrating": Part(calibrating, 20, "studies"),
}
