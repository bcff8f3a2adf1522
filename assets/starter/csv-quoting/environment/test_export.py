import unittest

from export import table


class ExportTest(unittest.TestCase):
    def test_plain(self) -> None:
        self.assertEqual(table(["id"], [["7"]]), "id\r\n7\r\n")
