import unittest

from limiter import Limiter


class LimiterTest(unittest.TestCase):
    def test_limits(self) -> None:
        gate = Limiter(1, 10)
        self.assertEqual([gate.allow("a", 0), gate.allow("a", 1)], [True, False])
