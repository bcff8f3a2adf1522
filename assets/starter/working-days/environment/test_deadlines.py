import unittest
from datetime import date

from deadlines import due


class DeadlinesTest(unittest.TestCase):
    def test_weekend(self) -> None:
        self.assertEqual(due(date(2024, 3, 1), 1), date(2024, 3, 4))
