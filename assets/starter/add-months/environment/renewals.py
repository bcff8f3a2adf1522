"""Works out when subscriptions renew."""

import calendar
from datetime import date


def add_months(start: date, months: int) -> date:
    year, month = divmod(start.year * 12 + start.month - 1 + months, 12)
    return date(year, month + 1, start.day)


def renewals(start: date, count: int) -> list[date]:
    """The next `count` monthly renewals."""
    dates = []
    for _ in range(count):
        start = add_months(start, 1)
        dates.append(start)
    return dates


def label(day: date) -> str:
    return f"{day.day} {calendar.month_abbr[day.month]} {day.year}"
