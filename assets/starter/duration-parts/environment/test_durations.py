import unittest

from durations import seconds


class DurationsTest(unittest.TestCase):
    def test_minutes(self) -> None:
        self.assertEqual(seconds("5m"), 300)
