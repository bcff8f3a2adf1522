"""Hides secrets before a request is logged."""

from typing import Any

SECRET_KEYS = {"authorization", "password", "token"}


def masked(data: Any) -> Any:
    """JSON-like data with `***` for the value of each secret key."""
    if isinstance(data, dict):
        return {key: "***" if key in SECRET_KEYS else value for key, value in data.items()}
    return data
