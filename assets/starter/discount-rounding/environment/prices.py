"""Prices a basket."""


def discount(cents: int, percent: int) -> int:
    """What `percent` takes off a price."""
    return cents * percent // 100


def total(prices: list[int], percent: int) -> int:
    """The basket after its discount, which is worked out once on the sum."""
    subtotal = sum(prices)
    return subtotal - subtotal * percent // 100
