"""Lists the headings of a Markdown page."""


def headings(page: str) -> list[tuple[int, str]]:
    """The level and the title of each heading."""
    found = []
    for line in page.splitlines():
        marks, _, title = line.partition(" ")
        if set(marks) == {"#"} and title.strip():
            found.append((len(marks), title.strip()))
    return found
