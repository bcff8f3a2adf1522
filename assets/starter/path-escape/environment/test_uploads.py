import unittest

from uploads import UnsafeName, destination


class UploadsTest(unittest.TestCase):
    def test_plain(self) -> None:
        self.assertEqual(destination("/srv/up", "a.txt"), "/srv/up/a.txt")

    def test_parent(self) -> None:
        with self.assertRaises(UnsafeName):
            destination("/srv/up", "../a.txt")
