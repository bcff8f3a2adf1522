#!/usr/bin/env bash
# The real default model: its output against Transformers', and a whole audit from a git URL.
set -euo pipefail

cargo test --quiet --lib execution::agent::local -- --ignored
cargo test --quiet --test cli -- --ignored local::
