"""Reads the time limits in job files."""

import re

UNITS = {"h": 3600, "m": 60, "s": 1}


class DurationError(Exception):
    pass


def seconds(text: str) -> int:
    match = re.fullmatch(r"(\d+)([hms])", text)
    if not match:
        raise DurationError(text)
    return int(match[1]) * UNITS[match[2]]
