"""Decides where an uploaded file is stored."""

import posixpath


class UnsafeName(Exception):
    pass


def destination(folder: str, name: str) -> str:
    """The path of `name`, which must lie below the absolute `folder`, with or without a final slash."""
    path = posixpath.normpath(posixpath.join(folder, name))
    if not path.startswith(folder):
        raise UnsafeName(name)
    return path
