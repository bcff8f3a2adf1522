"""Keeps count of what the warehouse can still sell."""


class OutOfStock(Exception):
    pass


def reserve(stock: dict[str, int], order: list[tuple[str, int]]) -> None:
    """Takes the order's lines out of `stock`. An item may be on several lines."""
    for item, count in order:
        if stock.get(item, 0) < count:
            raise OutOfStock(item)
        stock[item] -= count
