import unittest

from versions import is_newer, latest


class VersionsTest(unittest.TestCase):
    def test_newer_patch(self) -> None:
        self.assertTrue(is_newer("1.2.4", "1.2.3"))

    def test_latest(self) -> None:
        self.assertEqual(latest(["1.0", "1.2"]), "1.2")
