import unittest

from retry import delays


class RetryTest(unittest.TestCase):
    def test_doubles(self) -> None:
        self.assertEqual(delays(4), [1, 2, 4])
