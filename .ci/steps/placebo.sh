#!/bin/sh
# Checks the generators and the lint on published skills and labelled cases, which are not ours to commit.
set -eu

SUGARPILL_CORPUS=${SUGARPILL_CORPUS:-../shared/data}
if [ ! -d "$SUGARPILL_CORPUS/skills" ]; then
    echo "no corpus: set SUGARPILL_CORPUS to a folder with skills/ and lint-cases.jsonl" >&2
    exit 1
fi
export SUGARPILL_CORPUS

# shellcheck disable=SC2086 # The flags are several words.
cargo test ${CARGO_FLAGS:-} --lib materials::placebo::tests::corpus -- --ignored --nocapture
