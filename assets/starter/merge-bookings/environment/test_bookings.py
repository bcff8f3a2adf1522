import unittest

from bookings import busy


class BookingsTest(unittest.TestCase):
    def test_overlap(self) -> None:
        self.assertEqual(busy([(1, 4), (3, 6)]), [(1, 6)])

    def test_any_order(self) -> None:
        self.assertEqual(busy([(8, 9), (1, 2)]), [(1, 2), (8, 9)])
