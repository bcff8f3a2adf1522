import unittest
from datetime import date

from renewals import add_months, renewals


class RenewalsTest(unittest.TestCase):
    def test_new_year(self) -> None:
        self.assertEqual(add_months(date(2023, 12, 5), 1), date(2024, 1, 5))

    def test_two_renewals(self) -> None:
        self.assertEqual(len(renewals(date(2023, 1, 5), 2)), 2)
