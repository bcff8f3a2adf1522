import unittest

from prices import total


class PricesTest(unittest.TestCase):
    def test_exact(self) -> None:
        self.assertEqual(total([600, 400], 10), 900)
