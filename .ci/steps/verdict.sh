#!/usr/bin/env bash
# Checks `analyze` and rule 2 against published experiments and an independent implementation of the rule.
set -euo pipefail

# shellcheck disable=SC2086  # CARGO_FLAGS holds several words.
cargo test ${CARGO_FLAGS:-} --test cli -- --ignored verdict::published::
# shellcheck disable=SC2086
cargo test ${CARGO_FLAGS:-} --lib -- --ignored analysis::tests::
