import unittest

from stock import reserve


class StockTest(unittest.TestCase):
    def test_takes(self) -> None:
        shelf = {"pen": 5}
        reserve(shelf, [("pen", 2)])
        self.assertEqual(shelf, {"pen": 3})
