import unittest

from sizes import human


class SizesTest(unittest.TestCase):
    def test_bytes(self) -> None:
        self.assertEqual(human(12), "12 B")

    def test_rounds_up_to_the_next_unit(self) -> None:
        self.assertEqual(human(999999), "1.0 MB")
