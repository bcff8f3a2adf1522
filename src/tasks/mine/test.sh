#!/bin/sh
# The grader of tasks that `sugarpill tasks mine` made from a repository's own fixes.
command -v git > /dev/null || exit 127
scratch=$(mktemp -d "${TMPDIR:-/tmp}/mined.XXXXXX") || exit 75
own=$SUGARPILL_TESTS

# Runs the repository's tests, and lists each that passed or failed where the runner names them.
run_tests() {
    PYTEST_ADDOPTS="-rpfE --continue-on-collection-errors" GOFLAGS=-v NO_COLOR=1 PYTHONDONTWRITEBYTECODE=1 \
        sh -c @COMMAND@ < /dev/null > "$scratch/output" 2>&1
    status=$?
    grep -a -v '^PASSED ' "$scratch/output" | tail -n 40
    case $status in 126 | 127) exit "$status" ;; esac
    LC_ALL=C awk -v expected="$own/expected.txt" -f "$own/results.awk" "$scratch/output" > "$scratch/results"
    if grep -a -q '^excused ' "$scratch/results" && ! grep -a -q '^fail ' "$scratch/results"; then status=0; fi
    passes=$(grep -a -c '^pass ' "$scratch/results")
    # While a task is being made it has no expected.txt, and is only measured.
    if [ ! -e "$own/expected.txt" ]; then
        sed 's/^/sugarpill-test: /' "$scratch/results"
        echo "sugarpill-test: status $status"
        exit 0
    fi
}

# Whether the tests did as well as on the real fix. expected.txt has that run's exit status and
# number of passes, the tests that failed even then, and those that are flaky.
as_expected() {
    [ "$status" = 0 ] || grep -q -x "status $status" "$own/expected.txt" || return 1
    [ "$passes" -ge "$(sed -n 's/^passes //p' "$own/expected.txt")" ] || return 1
    ! grep -a '^fail ' "$scratch/results" | grep -a -v -x -F -f "$own/expected.txt"
}

# Takes back the agent's changes to the tests (with `include`) or to all else (with `exclude`).
undo() {
    [ -s "$SUGARPILL_PATCH" ] || return 0
    git apply --reverse --whitespace=nowarn @GLOBS@ "$SUGARPILL_PATCH"
}

if [ -e "$own/bug.patch" ]; then
    undo exclude || exit 1
    run_tests
    as_expected || { echo "The tests must pass on the fixed code."; exit 1; }
    # With the bug back, every test that passed must have its chance to fail.
    before=$passes
    git apply --reverse --whitespace=nowarn "$own/bug.patch" || exit 75
    run_tests
    if as_expected && [ "$passes" -ge "$before" ]; then
        echo "No test fails when the bug is put back."
        exit 1
    fi
else
    undo include || exit 1
    [ ! -s "$own/tests.patch" ] || git apply --whitespace=nowarn "$own/tests.patch" || exit 1
    run_tests
    as_expected
fi
