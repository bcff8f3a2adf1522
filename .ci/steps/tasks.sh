#!/usr/bin/env bash
# Runs the graders that `tasks import` writes, which need Perl.
set -euo pipefail
read -ra flags <<<"${CARGO_FLAGS:-}"

command -v perl >/dev/null || { apt-get update --quiet && apt-get install --yes --quiet perl-base; }
cargo test --quiet "${flags[@]}" --test cli -- --ignored tasks::
