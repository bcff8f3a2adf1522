#!/usr/bin/env bash
# The starter suite and its metrics, real licence texts, and real published skills.
set -euo pipefail
source .ci/lib.sh

python3 -B tests/audit/starter_metrics.py

ignored_tests --lib upstream
ignored_tests --test=cli audit::
