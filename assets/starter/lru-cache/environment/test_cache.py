import unittest

from cache import Cache


class CacheTest(unittest.TestCase):
    def test_stores(self) -> None:
        c = Cache(2)
        c.put("a", 1)
        self.assertEqual(c.get("a"), 1)

    def test_drops_oldest(self) -> None:
        c = Cache(1)
        c.put("a", 1)
        c.put("b", 2)
        self.assertEqual(c.get("a"), -1)
