"""Runs the agent's code in a child process, on a copy of its files, so that it can crash or hang."""

from __future__ import annotations

import contextlib
import functools
import importlib
import inspect
import json
import os
import runpy
import shutil
import signal
import sys
import tempfile
import traceback
import unittest
from collections.abc import Callable, Iterator
from pathlib import Path

# CPU time, so that a busy machine fails nobody.
CPU_SECONDS_EACH = 2
SECONDS_IN_ALL = 45

Outcomes = Iterator["tuple[str, bool]"]


def run(job: Callable[[], Outcomes], replaced: dict[str, str], quiet: bool) -> dict[str, bool]:
    """What `job` reports by name, in a copy of the workspace with some files replaced."""
    with tempfile.TemporaryDirectory() as scratch:
        copy, report = Path(scratch, "work"), Path(scratch, "report")
        shutil.copytree(".", copy, symlinks=True)
        for name, text in replaced.items():
            (copy / name).unlink(missing_ok=True)
            (copy / name).write_text(text, encoding="utf-8")
        report.touch()
        sys.stdout.flush()
        child = os.fork()
        if child == 0:
            try:
                _serve(job, copy, report, quiet)
            finally:
                os._exit(0)
        os.waitpid(child, 0)
        return dict(json.loads(line) for line in report.read_text().splitlines())


def _serve(job: Callable[[], Outcomes], copy: Path, report: Path, quiet: bool) -> None:
    if quiet:
        for stream in (1, 2):
            os.dup2(os.open(os.devnull, os.O_WRONLY), stream)
    os.chdir(copy)
    sys.path[0] = str(copy)
    signal.signal(signal.SIGVTALRM, _give_up)
    # Unhandled, this one ends a child that sleeps, or swallows the other.
    signal.alarm(SECONDS_IN_ALL)
    with report.open("w", buffering=1) as lines:
        for outcome in job():
            lines.write(json.dumps(outcome) + "\n")


def _give_up(*_: object) -> None:
    raise TimeoutError(f"took more than {CPU_SECONDS_EACH} CPU seconds")


def holds(name: str, check: Callable[[], object]) -> bool:
    signal.setitimer(signal.ITIMER_VIRTUAL, CPU_SECONDS_EACH)
    try:
        return bool(check())
    except BaseException as fault:  # noqa: BLE001 - even sys.exit() only fails this check
        print(
            f"{name}: {traceback.format_exception_only(type(fault), fault)[-1]}", end="", flush=True
        )
        return False
    finally:
        signal.setitimer(signal.ITIMER_VIRTUAL, 0)


def is_test_file(path: Path) -> bool:
    return path.name.startswith("test") or path.stem.endswith("_test")


def python_files() -> list[Path]:
    found = sorted(Path().rglob("*.py"))
    return [path for path in found if not any(part.startswith(".") for part in path.parts)]


def project_tests() -> Outcomes:
    """Each test in the working folder. One that is skipped, or expected to fail, has not passed."""
    for path in filter(is_test_file, python_files()):
        tests: dict[str, unittest.TestCase] = {}
        # Each is failed first, which stands if it ends the process.
        yield str(path), False
        yield str(path), holds(str(path), functools.partial(_collect, path, tests))
        for name, test in tests.items():
            yield f"{path}::{name}", False
            yield f"{path}::{name}", holds(name, functools.partial(_passes, test))


def _collect(path: Path, tests: dict[str, unittest.TestCase]) -> bool:
    sys.path.append(str(path.parent.resolve()))
    module = importlib.import_module(".".join(path.with_suffix("").parts))
    for name, value in vars(module).items():
        if inspect.isclass(value) and issubclass(value, unittest.TestCase):
            for method in unittest.defaultTestLoader.getTestCaseNames(value):
                tests[f"{name}.{method}"] = value(method)
        elif inspect.isfunction(value) and name.startswith("test"):
            tests[name] = unittest.FunctionTestCase(value)
    return True


def _passes(test: unittest.TestCase) -> bool:
    result = unittest.TestResult()
    unittest.TestSuite([test]).run(result)
    return result.wasSuccessful() and not result.skipped and not result.expectedFailures


def hidden_checks(module: str, checks: dict[str, str]) -> Outcomes:
    """Whether the last expression of each check is true, among the module's names and `raises`."""

    def raises(error: type[BaseException], call: Callable[..., object], *args: object) -> bool:
        with contextlib.suppress(error):
            call(*args)
            return False
        return True

    def evaluate(check: str) -> object:
        # Loaded afresh, so that no check sees what another left behind.
        names = {**runpy.run_path(module), "raises": raises}
        steps, _, expression = check.rpartition("; ")
        exec(steps, names)  # noqa: S102 - the checks are the suite's own
        return eval(expression, names)

    for name, check in checks.items():
        yield name, holds(name, functools.partial(evaluate, check))
