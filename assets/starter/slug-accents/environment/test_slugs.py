import unittest

from slugs import slug


class SlugsTest(unittest.TestCase):
    def test_words(self) -> None:
        self.assertEqual(slug("Hello, World!"), "hello-world")

    def test_limit(self) -> None:
        self.assertEqual(slug("one two", 4), "one")
