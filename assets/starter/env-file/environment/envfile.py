"""Reads files of NAME=value lines."""


class EnvError(Exception):
    pass


def parse(text: str) -> dict[str, str]:
    values = {}
    for line in text.splitlines():
        line = line.split("#")[0].strip()
        if not line:
            continue
        if "=" not in line:
            raise EnvError(line)
        name, value = line.split("=")
        values[name.strip()] = value.strip()
    return values
