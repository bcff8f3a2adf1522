#!/usr/bin/env bash
# Checks `analyze` against published experiments and an independent implementation of the rule.
set -euo pipefail

# shellcheck disable=SC2086  # CARGO_FLAGS holds several words.
cargo test ${CARGO_FLAGS:-} --test cli -- --ignored verdict::published::
