import unittest

from billing import split, with_tip


class BillingTest(unittest.TestCase):
    def test_even_split(self) -> None:
        self.assertEqual(split(900, 3), [300, 300, 300])

    def test_tip(self) -> None:
        self.assertEqual(with_tip(1000, 15), 1150)
