"""Builds support tickets."""

DEFAULT_TAGS = ["new"]


def new_ticket(title: str, tags: list[str] = DEFAULT_TAGS, urgent: bool = False) -> tuple[str, list[str]]:
    """A ticket's title and its own list of tags."""
    if urgent:
        tags.append("urgent")
    return title.strip(), tags
