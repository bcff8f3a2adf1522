"""Input past each limit in the manual, which must be refused quickly and in little memory."""

from collections.abc import Callable
from pathlib import Path

import inputs
from measure import measure, show

MIB = 1 << 20
MOST_SECONDS = 2
SKILL = "candidates/signing"
CLAIM = "preregistrations/study.yaml"
TASK = f"{inputs.SUITE}/task-1"
REGISTER = ["register", "study"]
ANALYZE = ["analyze", "runs.csv", "--metric", "pass", "--direction", "increase", "--minimum-effect", "15 points"]
Spoil = Callable[[Path], None]


def text(name: str, make: Callable[[], str]) -> Spoil:
    return lambda root: inputs.write(root / name, make())


def hollow(name: str, size: int, count: int = 1) -> Spoil:
    """Files of this size that take no room on the disk. A `{}` in the name stands for their number."""

    def make(root: Path) -> None:
        for number in range(count):
            path = root / name.format(number)
            path.parent.mkdir(parents=True, exist_ok=True)
            with path.open("ab") as file:
                file.truncate(size)

    return make


def rows(count: int, row: Callable[[int], str]) -> Spoil:
    return text("runs.csv", lambda: "task,arm,model,pass\n" + "".join(row(it) + "\n" for it in range(count)))


def nested_aliases() -> str:
    return "a0: &a0 [x]\n" + "".join(f"a{it}: &a{it} [{', '.join([f'*a{it - 1}'] * 9)}]\n" for it in range(1, 12))


LIMITS: dict[str, tuple[Spoil, list[str]]] = {
    "a claim of 250 MiB": (hollow(CLAIM, 250 * MIB), REGISTER),
    "100,000 open brackets": (text(CLAIM, lambda: "claim: " + "[" * 100_000), REGISTER),
    "aliases of aliases": (text(CLAIM, nested_aliases), REGISTER),
    "10,001 trials": (text(CLAIM, lambda: inputs.claim(SKILL, "true", trials=10_001)), REGISTER),
    "a skill of 1.2 GiB": (hollow(SKILL + "/{}.bin", 200 * MIB, 6), REGISTER),
    "a skill's file of 257 MiB": (hollow(SKILL + "/big.bin", 257 * MIB), REGISTER),
    "a skill of 100,001 files": (hollow(SKILL + "/many/{}", 0, 100_001), REGISTER),
    "a skill 65 folders deep": (hollow(SKILL + "/a" * 66, 0), REGISTER),
    "a SKILL.md of 250 MiB": (hollow(SKILL + "/SKILL.md", 250 * MIB), REGISTER),
    "40 MiB of a skill's text": (text(SKILL + "/guide.md", lambda: "Seal it.\n" * (40 * MIB // 9)), REGISTER),
    "an audited skill of 300 MiB": (hollow(SKILL + "/{}.bin", 150 * MIB, 2), ["audit", SKILL]),
    "a suite of 1.2 GiB": (hollow(TASK + "/environment/{}.bin", 200 * MIB, 6), REGISTER),
    "an instruction of 250 MiB": (hollow(TASK + "/instruction.md", 250 * MIB), REGISTER),
    "a task.toml of 250 MiB": (hollow(TASK + "/task.toml", 250 * MIB), REGISTER),
    "a table of 257 MiB": (hollow("runs.csv", 257 * MIB), ANALYZE),
    "1,000,001 runs": (rows(1_000_001, lambda it: f"t{it // 2},{('on', 'off')[it % 2]},m,1"), ANALYZE),
    "100 million columns": (text("runs.csv", lambda: "," * 100 * MIB), ANALYZE),
    "101 models": (rows(202, lambda it: f"t,{('on', 'off')[it % 2]},m{it // 2},1"), ANALYZE),
    "51 arms": (rows(51, lambda it: f"t,{('on', 'off')[it] if it < 2 else f'arm{it}'},m,1"), ANALYZE),
    "JSON nested a million deep": (text("runs.json", lambda: "[" * MIB), ["analyze", "runs.json", *ANALYZE[2:]]),
}


def limits(binary: Path, folder: Path) -> None:
    """Each must exit with 2 within two seconds, with 1 GiB of address space."""
    missed = []
    for number, (name, (spoil, words)) in enumerate(LIMITS.items()):
        root = folder / str(number)
        inputs.suite(root, 8)
        inputs.write(root / SKILL / "SKILL.md", inputs.skill("signing", 100))
        inputs.write(root / CLAIM, inputs.claim(SKILL, "true"))
        inputs.write(root / "sugarpill.yaml", "mode: new\n")
        measure(["git", "init", "-q"], root)
        spoil(root)
        usage = measure(["prlimit", f"--as={1024 * MIB}", "--core=0", binary, *words], root, exits=None)
        show(name, usage)
        print(f"      exit {usage.exit}: {usage.complaint[:150]}")
        if usage.exit != 2 or usage.wall_s > MOST_SECONDS:
            missed.append(name)
    if missed:
        raise SystemExit(f"not refused in time: {', '.join(missed)}")
