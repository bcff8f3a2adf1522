"""Ranks players by score."""

VERSION = "1.3.2"


def ranks(scores: dict[str, int]) -> list[tuple[int, str]]:
    """Each player's rank and name, best first."""
    names = sorted(scores, key=lambda name: -scores[name])
    return list(enumerate(names, 1))
