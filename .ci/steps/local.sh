#!/usr/bin/env bash
# The real default model: its output against Transformers', and a whole audit from a git URL.
set -euo pipefail
source .ci/lib.sh

ignored_tests --lib runner::agent::local
ignored_tests --test=cli local::
