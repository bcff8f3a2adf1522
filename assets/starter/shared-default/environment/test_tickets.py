import unittest

from tickets import new_ticket


class TicketsTest(unittest.TestCase):
    def test_title(self) -> None:
        self.assertEqual(new_ticket(" Help ", ["a"]), ("Help", ["a"]))
