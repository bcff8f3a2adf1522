"""Lays a user's settings over the defaults."""

from typing import Any


def merge(defaults: dict[str, Any], overrides: dict[str, Any]) -> dict[str, Any]:
    merged = dict(defaults)
    for key, value in overrides.items():
        merged[key] = value
    return merged
