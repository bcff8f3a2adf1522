"""Shares a bill among friends."""


def split(total_cents: int, people: int) -> list[int]:
    """Each person's share, in cents."""
    if people < 1:
        raise ValueError("nobody to pay")
    return [total_cents // people] * people


def with_tip(total_cents: int, percent: int) -> int:
    """The total with a tip, rounded down to a cent."""
    return total_cents + total_cents * percent // 100
