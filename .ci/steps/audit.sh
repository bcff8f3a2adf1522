#!/usr/bin/env bash
# The starter suite and its metrics, real licence texts, and real published skills.
set -euo pipefail
source .ci/lib.sh

tools=$PWD/target/starter-tools
[ -x "$tools/bin/mypy" ] || { python3 -m venv "$tools" && "$tools/bin/pip" install --quiet ruff mypy; }
"$tools/bin/ruff" check --no-cache assets/starter tests/audit tests/local
"$tools/bin/mypy" --strict --cache-dir "$tools/cache" assets/starter/tests assets/starter/*/environment/*.py
python3 -B tests/audit/starter_metrics.py

ignored_tests --lib upstream
ignored_tests --test=cli audit::
