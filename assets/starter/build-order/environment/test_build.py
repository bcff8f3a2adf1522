import unittest

from build import BuildError, order


class BuildTest(unittest.TestCase):
    def test_unknown(self) -> None:
        with self.assertRaises(BuildError):
            order({"app": ["lib"]})

    def test_single(self) -> None:
        self.assertEqual(order({"app": []}), ["app"])
