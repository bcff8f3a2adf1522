import unittest

from envfile import parse


class EnvfileTest(unittest.TestCase):
    def test_pairs(self) -> None:
        self.assertEqual(parse("A=1\n\nB = 2"), {"A": "1", "B": "2"})
