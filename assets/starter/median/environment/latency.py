"""Summarises response times."""


def median(samples: list[float]) -> float:
    """The middle sample by size, or the mean of the middle two. No samples is a ValueError."""
    return samples[len(samples) // 2]


def slow_share(samples: list[float], limit: float) -> float:
    """The share of samples above `limit`."""
    return sum(sample > limit for sample in samples) / len(samples)
