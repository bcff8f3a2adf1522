#!/usr/bin/env bash
# Checks the generators and the lint on published skills and labelled cases, which are not ours to commit.
set -euo pipefail
source .ci/lib.sh

SUGARPILL_CORPUS=${SUGARPILL_CORPUS:-../shared/data}
if [ ! -d "$SUGARPILL_CORPUS/skills" ]; then
    echo "no corpus: set SUGARPILL_CORPUS to a folder with skills/ and lint-cases.jsonl" >&2
    exit 1
fi
export SUGARPILL_CORPUS

ignored_tests --lib placebo::tests::corpus --nocapture
