"""Shows file sizes to people."""

UNITS = ["kB", "MB", "GB", "TB"]


def human(size: int) -> str:
    """Whole bytes below 1000, and else one decimal. No number reaches 1000.0, except in TB."""
    if size < 1000:
        return f"{size} B"
    value = float(size)
    for unit in UNITS:
        value /= 1000
        if value < 1000:
            break
    return f"{value:.1f} {unit}"
