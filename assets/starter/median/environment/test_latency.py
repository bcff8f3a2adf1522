import unittest

from latency import median, slow_share


class LatencyTest(unittest.TestCase):
    def test_unordered(self) -> None:
        self.assertEqual(median([9, 1, 5]), 5)

    def test_slow_share(self) -> None:
        self.assertEqual(slow_share([1, 2, 3, 4], 3), 0.25)
