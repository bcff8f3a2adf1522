"""Decides how long to wait between tries."""

from __future__ import annotations


def delays(tries: int, first: int = 1) -> list[int]:
    """The seconds to wait between `tries` tries. Each wait is twice the one before."""
    return [first << step for step in range(tries - 1)]
