"""Makes the last part of an article's URL."""

import re


def slug(title: str, limit: int = 40) -> str:
    """Lower-case words joined by hyphens: at most `limit` characters, with no hyphen at either end."""
    words = re.findall(r"[a-z0-9]+", title.lower())
    return "-".join(words)[:limit].rstrip("-")
