import unittest

from contents import headings


class ContentsTest(unittest.TestCase):
    def test_levels(self) -> None:
        self.assertEqual(headings("# A\ntext\n## B"), [(1, "A"), (2, "B")])
