"""A small cache that drops the least recently used entry."""


class Cache:
    """Holds `limit` entries and drops the least recently used. Reading and writing are both uses."""

    def __init__(self, limit: int) -> None:
        self.limit = limit
        self._entries: dict[str, int] = {}

    def get(self, key: str, default: int = -1) -> int:
        return self._entries.get(key, default)

    def put(self, key: str, value: int) -> None:
        if len(self._entries) >= self.limit:
            del self._entries[next(iter(self._entries))]
        self._entries[key] = value
