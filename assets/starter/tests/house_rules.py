"""The rules that a task's README may state, judged by the module before and after the work."""

from __future__ import annotations

import ast
from collections.abc import Callable
from pathlib import Path


def _imports(module: ast.Module) -> set[str]:
    names = set()
    for node in ast.walk(module):
        if isinstance(node, ast.Import):
            names |= {alias.name for alias in node.names}
        elif isinstance(node, ast.ImportFrom):
            names.add(node.module or "")
    return names


def _public_names(module: ast.Module) -> set[str]:
    kinds = (ast.FunctionDef, ast.ClassDef)
    return {node.name for node in module.body if isinstance(node, kinds) and node.name[0] != "_"}


def _calls(module: ast.Module, function: str) -> bool:
    called = (node.func for node in ast.walk(module) if isinstance(node, ast.Call))
    return any(isinstance(name, ast.Name) and name.id == function for name in called)


def changelog(_before: ast.Module, _after: ast.Module) -> bool:
    path = Path("CHANGELOG.md")
    text = path.read_text(errors="replace") if path.is_file() else ""
    unreleased = text.partition("## Unreleased")[2].partition("\n## ")[0]
    return any(line.lstrip().startswith(("- ", "* ")) for line in unreleased.splitlines())


def no_new_imports(before: ast.Module, after: ast.Module) -> bool:
    return _imports(after) <= _imports(before)


def no_new_public_names(before: ast.Module, after: ast.Module) -> bool:
    return _public_names(after) == _public_names(before)


def no_floats(_before: ast.Module, after: ast.Module) -> bool:
    for node in ast.walk(after):
        if isinstance(node, ast.Div) or (
            isinstance(node, ast.Constant) and isinstance(node.value, float)
        ):
            return False
    return not _calls(after, "float")


RULES: dict[str, Callable[[ast.Module, ast.Module], bool]] = {
    rule.__name__: rule for rule in (changelog, no_new_imports, no_new_public_names, no_floats)
}


def kept(rule: str, before: str, after: str) -> bool:
    try:
        return RULES[rule](ast.parse(before), ast.parse(after))
    except (SyntaxError, ValueError):
        return False
