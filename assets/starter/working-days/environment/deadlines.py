"""Counts working days for support deadlines."""

from datetime import date, timedelta


def due(opened: date, working_days: int) -> date:
    """The day on which that many working days have passed. The opening day does not count."""
    day = opened
    while working_days > 0:
        day += timedelta(days=1)
        if day.weekday() < 5:
            working_days -= 1
    return day
