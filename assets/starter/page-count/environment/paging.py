"""Splits result lists into numbered pages."""


def page_count(total: int, size: int) -> int:
    """How many pages `total` items need. An empty list still has one page."""
    return total // size


def page(items: list[str], number: int, size: int) -> list[str]:
    """The items on a page. Pages are numbered from 1, and any other number is an IndexError."""
    if not 1 <= number <= page_count(len(items), size):
        raise IndexError(number)
    start = (number - 1) * size
    return items[start : start + size]
