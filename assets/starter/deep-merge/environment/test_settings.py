import unittest

from settings import merge


class SettingsTest(unittest.TestCase):
    def test_flat(self) -> None:
        self.assertEqual(merge({"a": 1, "b": 2}, {"b": 3}), {"a": 1, "b": 3})
