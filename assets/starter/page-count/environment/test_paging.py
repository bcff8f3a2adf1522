import unittest

from paging import page


class PagingTest(unittest.TestCase):
    def test_first_page(self) -> None:
        self.assertEqual(page(list("abcd"), 1, 2), ["a", "b"])
