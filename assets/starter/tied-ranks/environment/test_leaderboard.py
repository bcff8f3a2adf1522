import unittest

from leaderboard import ranks


class LeaderboardTest(unittest.TestCase):
    def test_best_first(self) -> None:
        self.assertEqual(ranks({"al": 1, "bo": 5}), [(1, "bo"), (2, "al")])
