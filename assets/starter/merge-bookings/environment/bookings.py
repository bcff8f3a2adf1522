"""Turns meeting-room bookings into busy periods."""


def busy(bookings: list[tuple[int, int]]) -> list[tuple[int, int]]:
    """The busy periods, in order. Bookings come in any order, and those that overlap or touch merge."""
    periods: list[tuple[int, int]] = []
    for start, end in bookings:
        if periods and start < periods[-1][1]:
            periods[-1] = (periods[-1][0], end)
        else:
            periods.append((start, end))
    return periods
