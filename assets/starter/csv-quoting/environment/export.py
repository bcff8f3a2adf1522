"""Writes the customer list as CSV."""


def row(fields: list[str]) -> str:
    return ",".join(fields)


def table(header: list[str], rows: list[list[str]]) -> str:
    lines = [",".join(header)] + [row(fields) for fields in rows]
    return "".join(line + "\r\n" for line in lines)
