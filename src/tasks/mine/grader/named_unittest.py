"""`python -m unittest`, which also adds "pass NAME" or "fail NAME" to $SUGARPILL_NAMES for each test."""

from __future__ import annotations

import os
import sys
import unittest

NAMES = os.environ["SUGARPILL_NAMES"]


def note(result: str, test: unittest.TestCase) -> None:
    # A subtest fails the test that it is part of.
    name = getattr(test, "test_case", test).id().replace("\n", " ")
    with open(NAMES, "a", encoding="utf-8") as names:
        names.write(f"{result} {name}\n")


class Result(unittest.TextTestResult):
    def addSuccess(self, test: unittest.TestCase) -> None:
        super().addSuccess(test)
        note("pass", test)

    def stopTestRun(self) -> None:
        super().stopTestRun()
        for test in [test for test, _ in self.failures + self.errors] + self.unexpectedSuccesses:
            note("fail", test)


class Runner(unittest.TextTestRunner):
    def _makeResult(self) -> Result:
        return Result(self.stream, self.descriptions, self.verbosity)


if __name__ == "__main__":
    sys.path[0] = os.getcwd()
    unittest.main(module=None, testRunner=Runner)
