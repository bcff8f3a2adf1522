#!/usr/bin/env bash
# The starter suite and its metrics, real licence texts, and real published skills.
set -euo pipefail
read -ra flags <<<"${CARGO_FLAGS:-}"

tools=$PWD/target/starter-tools
[ -x "$tools/bin/mypy" ] || { python3 -m venv "$tools" && "$tools/bin/pip" install --quiet ruff mypy; }
"$tools/bin/ruff" check --no-cache assets/starter tests/audit tests/local
"$tools/bin/mypy" --strict --cache-dir "$tools/cache" assets/starter/tests assets/starter/*/environment/*.py
python3 -B tests/audit/starter_metrics.py

cargo test --quiet "${flags[@]}" --lib upstream -- --ignored
cargo test --quiet "${flags[@]}" --test cli -- --ignored audit::
