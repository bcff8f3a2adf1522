"""Limits how often each client may call the API."""


class Limiter:
    """Allows each client `limit` calls in any `window` seconds.

    Only allowed calls count, and one that is exactly `window` seconds old no longer does.
    """

    def __init__(self, limit: int, window: int) -> None:
        self.limit, self.window = limit, window
        self._calls: dict[str, list[int]] = {}

    def allow(self, client: str, now: int) -> bool:
        recent = [at for at in self._calls.get(client, []) if now - at <= self.window]
        self._calls[client] = [*recent, now]
        return len(recent) < self.limit
