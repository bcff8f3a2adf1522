"""Calls an imported check on the reply. It exits with 0 if the check holds, and 75 if it cannot load."""

from __future__ import annotations

import json
import math
import os
import re
import runpy
import sys
import textwrap
from pathlib import Path
from typing import Any

CHECKS = Path(__file__).parent / "checks"


def load(call: dict[str, Any]) -> Any:
    if "module" in call:
        return runpy.run_path(str(CHECKS / call["module"]))[call["function"]]
    names: dict[str, Any] = {"json": json, "math": math, "re": re}
    try:
        return eval(f"lambda output, context: ({call['code']}\n)", names)
    except SyntaxError:
        exec("def check(output, context):\n" + textwrap.indent(call["code"], "    "), names)
        return names["check"]


def holds(grade: object, threshold: float | None) -> bool:
    if isinstance(grade, dict):
        print(grade.get("reason", ""))
        return bool(grade.get("pass", grade.get("pass_")))
    if isinstance(grade, (int, float)) and not isinstance(grade, bool):
        return grade > 0 if threshold is None else grade >= threshold
    return bool(grade)


def main() -> int:
    call = json.loads((CHECKS / f"{sys.argv[1]}.json").read_text(encoding="utf-8"))
    try:
        check = load(call)
    except (ImportError, KeyError, OSError, SyntaxError) as error:
        print(repr(error), file=sys.stderr)
        return 75
    reply = Path(os.environ["SUGARPILL_REPLY"]).read_text(encoding="utf-8", errors="replace")
    return int(holds(check(reply, call["context"]), call["threshold"]) == call["negated"])


sys.exit(main())
