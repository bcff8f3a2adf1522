#!/usr/bin/env bash
# Checks `analyze` and rule 2 against published experiments and an independent implementation of the rule.
set -euo pipefail
source .ci/lib.sh

ignored_tests --test=cli verdict::published::
ignored_tests --lib receipt::verdict::tests::
