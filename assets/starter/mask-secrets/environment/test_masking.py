import unittest

from masking import masked


class MaskingTest(unittest.TestCase):
    def test_top_level(self) -> None:
        self.assertEqual(masked({"token": "x", "id": 1}), {"token": "***", "id": 1})
