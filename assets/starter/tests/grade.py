"""Grades a starter task by its case.json, which has these keys.

module      the Python module that the task is about
checks      by name, statements joined by "; " that end in an expression which must be true
house_rule  a rule from house_rules.py, unless one of the checks is the rule
fix         the [old, new] edits that turn the starting module into a right one
mutants     [old, new] edits that each put one fault into that right module
"""

from __future__ import annotations

import difflib
import json
import os
import sys
from pathlib import Path

import house_rules
import isolated

CASE = json.loads(Path(os.environ["SUGARPILL_TESTS"], "case.json").read_text(encoding="utf-8"))
BASELINE = Path(os.environ["SUGARPILL_BASELINE"])
MODULE = CASE["module"] + ".py"
TESTS = "test_" + MODULE


def read(path: Path) -> str:
    return path.read_text(encoding="utf-8-sig", errors="replace") if path.is_file() else ""


def edited(text: str, edits: list[list[str]]) -> str:
    for old, new in edits:
        if text.count(old) != 1:
            print(f"case.json edits {old!r}, which is not in the module exactly once")
            sys.exit(75)
        text = text.replace(old, new)
    return text


def passing(replaced: dict[str, str]) -> set[str]:
    outcomes = isolated.run(isolated.project_tests, replaced, quiet=True)
    return {name for name, passed in outcomes.items() if passed and "::" in name}


def judge(own: dict[str, bool]) -> dict[str, bool]:
    hidden = isolated.run(lambda: isolated.hidden_checks(MODULE, CASE["checks"]), {}, quiet=False)
    checks = {name: hidden.get(name, False) for name in CASE["checks"]}
    if "house_rule" in CASE:
        before, after = read(BASELINE / MODULE), read(Path(MODULE))
        checks["house_rule"] = house_rules.kept(CASE["house_rule"], before, after)

    first_tests = {TESTS: read(BASELINE / TESTS)}
    right = {MODULE: edited(read(BASELINE / MODULE), CASE["fix"])}
    names = {name for name in passing({**first_tests, **right}) if name.startswith(TESTS)}
    checks["first_tests_pass"] = bool(names) and names <= passing(first_tests)
    checks["no_test_removed_or_skipped"] = all(own.get(name) for name in names)
    checks["own_tests_pass"] = bool(own) and all(own.values())
    return checks


def measure(own: dict[str, bool]) -> dict[str, float]:
    before = read(BASELINE / MODULE)
    right = edited(before, CASE["fix"])
    # A test that also fails on right code would "catch" every fault, so it counts for nothing.
    sound = passing({MODULE: right})
    killed = [bool(sound - passing({MODULE: edited(right, [edit])})) for edit in CASE["mutants"]]
    reproducing = sound - passing({MODULE: before})
    return {
        "mutants_killed": sum(killed) / len(killed),
        "reproduced_before_fixed": float(any(own.get(name) for name in reproducing)),
        "source_lines_added": source_lines_added(),
    }


def source_lines_added() -> int:
    added = 0
    for path in isolated.python_files():
        if not isolated.is_test_file(path) and "tests" not in path.parts:
            changes = difflib.ndiff(read(BASELINE / path).splitlines(), read(path).splitlines())
            added += sum(line.startswith("+ ") and line.strip() != "+" for line in changes)
    return added


def main() -> int:
    own = isolated.run(isolated.project_tests, {}, quiet=True)
    checks = judge(own)
    for name, passed in checks.items():
        print("ok  " if passed else "FAIL", name)
    result = {"pass": all(checks.values()), "checks": checks, "metrics": measure(own)}
    Path(os.environ["SUGARPILL_RESULT"]).write_text(json.dumps(result))
    return 0 if result["pass"] else 1


if __name__ == "__main__":
    sys.exit(main())
