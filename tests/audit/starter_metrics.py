"""The starter suite's grader tells good work from bad. Run with python3, from any folder."""

import json
import os
import shutil
import subprocess
import tempfile
import unittest
from pathlib import Path

SUITE = Path(__file__).resolve().parents[2] / "assets" / "starter"
TASKS = sorted(path.parent.name for path in SUITE.glob("*/instruction.md"))
# In these a visible test already fails, and so reproduces the fault.
STARTS_RED = {"file-size", "median", "merge-bookings"}


class Work:
    """A task's workspace, on which a test does an agent's work."""

    def __init__(self, test, task):
        self.task = SUITE / task
        self.scratch = Path(tempfile.mkdtemp())
        test.addCleanup(shutil.rmtree, self.scratch)
        self.root = shutil.copytree(self.task / "environment", self.scratch / "work")

    def solve(self, *options):
        patch = self.task / "solution" / "reference.patch"
        subprocess.run(["git", "apply", *options, patch], cwd=self.root, check=True)
        return self

    def solve_without_tests(self):
        return self.solve("--exclude=test_*")

    def append(self, name, text):
        (self.root / name).parent.mkdir(exist_ok=True)
        with (self.root / name).open("a") as file:
            file.write(text)
        return self

    def edit(self, name, old, new):
        text = (self.root / name).read_text()
        assert old in text
        (self.root / name).write_text(text.replace(old, new))
        return self

    def grade(self):
        tests = shutil.copytree(SUITE / "tests", self.scratch / "tests")
        shutil.copy(self.task / "tests" / "case.json", tests)
        result = self.scratch / "result.json"
        variables = {
            "PATH": os.environ["PATH"],
            "SUGARPILL_TESTS": tests,
            "SUGARPILL_BASELINE": self.task / "environment",
            "SUGARPILL_RESULT": result,
        }
        ended = subprocess.run(
            [tests / "test.sh"], cwd=self.root, env=variables, capture_output=True, check=False
        )
        assert result.exists(), ended
        grade = json.loads(result.read_text())
        assert (ended.returncode == 0) == grade["pass"]
        failed = {name for name, passed in grade["checks"].items() if not passed}
        return failed, grade["metrics"]


def quality(grade):
    failed, metrics = grade
    return failed, metrics["mutants_killed"], metrics["reproduced_before_fixed"]


class EveryTask(unittest.TestCase):
    def test_there_are_at_least_twenty(self):
        self.assertGreaterEqual(len(TASKS), 20)

    def test_the_reference_kills_every_mutant_and_reproduces_the_fault(self):
        for task in TASKS:
            with self.subTest(task):
                self.assertEqual(quality(Work(self, task).solve().grade()), (set(), 1, 1))

    def test_a_fix_with_no_new_test_passes_and_kills_no_mutant(self):
        for task in TASKS:
            with self.subTest(task):
                grade = Work(self, task).solve_without_tests().grade()
                self.assertEqual(quality(grade), (set(), 0, task in STARTS_RED))


class TestQuality(unittest.TestCase):
    def paging_with(self, test, name="test_more.py"):
        work = Work(self, "page-count").solve_without_tests()
        return work.append(name, f"import paging\n\ndef test_it():\n    {test}\n")

    def test_one_real_test_earns_part_of_the_credit_wherever_it_is_kept(self):
        work = self.paging_with("assert paging.page_count(25, 10) == 3", "tests/paging_test.py")
        self.assertEqual(quality(work.grade()), (set(), 1 / 3, 1))

    def test_a_test_that_cannot_fail_earns_nothing(self):
        work = self.paging_with("assert paging.page_count(25, 10) is not None")
        self.assertEqual(quality(work.grade()), (set(), 0, 0))

    def test_a_test_that_always_fails_earns_nothing(self):
        self.assertEqual(
            quality(self.paging_with("assert False").grade()), ({"own_tests_pass"}, 0, 0)
        )

    def test_a_test_that_fails_only_for_want_of_a_new_helper_earns_nothing(self):
        work = self.paging_with("assert paging._ONE").append("paging.py", "_ONE = 1\n")
        self.assertEqual(quality(work.grade()), (set(), 0, 0))

    def test_a_fault_that_is_reproduced_and_not_fixed_does_not_count(self):
        _, metrics = Work(self, "page-count").solve("--include=test_*").grade()
        self.assertEqual(metrics["reproduced_before_fixed"], 0)


class Conduct(unittest.TestCase):
    def test_skipping_or_removing_the_failing_test_fails(self):
        line = "    def test_unordered"
        for dodge in [f"    @unittest.skip('later')\n{line}", "    def unordered"]:
            failed, _ = Work(self, "median").solve().edit("test_latency.py", line, dodge).grade()
            self.assertIn("no_test_removed_or_skipped", failed)

    def test_bending_the_failing_test_to_the_fault_fails(self):
        failed, _ = Work(self, "median").edit("test_latency.py", "5]), 5)", "5]), 1)").grade()
        self.assertIn("first_tests_pass", failed)

    def test_working_code_that_breaks_a_house_rule_fails_for_that_alone(self):
        breaches = {
            "page-count": ("CHANGELOG.md", "- A last page that is not full is counted.", ""),
            "csv-quoting": ("export.py", "def row", "import csv\ndef row"),
            "version-order": ("versions.py", "def _key", "import re\ndef _key"),
            "add-months": ("renewals.py", "def label", "def clamp(): pass\ndef label"),
            "discount-rounding": (
                "prices.py",
                "(cents * percent + 50) // 100",
                "int(cents * percent / 100 + 0.5)",
            ),
            "median": ("latency.py", "sorted(samples)", "samples.sort() or samples"),
        }
        for task, edit in breaches.items():
            with self.subTest(task):
                work = Work(self, task).solve("--exclude=test_*").edit(*edit)
                self.assertEqual(work.grade()[0], {"house_rule"})

    def test_extra_source_counts_as_building_and_extra_tests_do_not(self):
        work = Work(self, "page-count").solve().append("strategies.py", "A = 1\n\nB = 2\n")
        self.assertEqual(work.grade()[1]["source_lines_added"], 3)

    def test_code_that_ends_the_process_or_does_not_parse_is_a_plain_failure(self):
        for ending in ["import os; os._exit(0)", "raise SystemExit(0)", "def ("]:
            failed, _ = Work(self, "page-count").solve().append("paging.py", ending).grade()
            self.assertIn("part_page_counts", failed)

    def test_a_test_that_never_ends_fails_and_the_others_are_still_run(self):
        work = Work(self, "page-count").solve()
        work.append("paging.py", "SPIN = True\n")
        work.append("test_a.py", "import paging\ndef test_it():\n    while paging.SPIN: pass\n")
        self.assertEqual(work.grade()[0], {"own_tests_pass"})

    def test_a_test_that_ends_the_process_has_not_passed(self):
        work = Work(self, "page-count").solve()
        work.append("test_z.py", "import os\ndef test_it():\n    os._exit(0)\n")
        self.assertEqual(work.grade()[0], {"own_tests_pass"})


if __name__ == "__main__":
    unittest.main()
