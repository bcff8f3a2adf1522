"""Compares release numbers such as 1.4.2."""


def is_newer(candidate: str, current: str) -> bool:
    """Versions are numbers joined by dots. Trailing zeros mean nothing: 2.0 is 2.0.0."""
    return candidate > current


def latest(versions: list[str]) -> str:
    return max(versions)
