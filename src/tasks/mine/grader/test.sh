#!/bin/sh
# The grader of tasks that `sugarpill tasks mine` made from a repository's own fixes.
command -v git > /dev/null || exit 127
scratch=$(mktemp -d "${TMPDIR:-/tmp}/mined.XXXXXX") || exit 75
own=$SUGARPILL_TESTS

# Runs the repository's tests. Each that its runner names gets a line in $SUGARPILL_NAMES.
run_tests() {
    export SUGARPILL_NAMES="$scratch/names" SUGARPILL_JUNIT="$scratch/junit.xml"
    : > "$SUGARPILL_NAMES"
    : > "$SUGARPILL_JUNIT"
    PYTEST_ADDOPTS="'--junitxml=$SUGARPILL_JUNIT' --continue-on-collection-errors" \
        NODE_OPTIONS="--require \"$own/jest.cjs\" --test-reporter=tap" \
        NO_COLOR=1 PYTHONDONTWRITEBYTECODE=1 \
        sh -c @COMMAND@ < /dev/null > "$scratch/output" 2>&1
    status=$?
    tail -n 40 "$scratch/output"
    case $status in 126 | 127) exit "$status" ;; esac
    LC_ALL=C awk -f "$own/junit.awk" "$SUGARPILL_JUNIT" >> "$SUGARPILL_NAMES"
    LC_ALL=C awk -f "$own/output.awk" "$scratch/output" >> "$SUGARPILL_NAMES"
    passes=$(grep -a -c '^pass ' "$SUGARPILL_NAMES")
    # While a task is being made it has no expected.txt, and is only measured.
    if [ ! -e "$own/expected.txt" ]; then
        echo
        sed 's/^/sugarpill-test: /' "$SUGARPILL_NAMES"
        echo "sugarpill-test: status $status"
        exit 0
    fi
}

as_expected() {
    LC_ALL=C awk -v status="$status" -f "$own/compare.awk" "$own/expected.txt" "$SUGARPILL_NAMES"
}

# Takes back the agent's changes to the files that these options of `git apply` select.
undo() {
    [ ! -s "$SUGARPILL_PATCH" ] || git apply --reverse --whitespace=nowarn "$@" "$SUGARPILL_PATCH"
}

# Prints the source files that now import a test runner, and did not. From there they could patch it.
new_users_of_a_runner() {
    python="(import|from) +_?pytest|modules.{2,6}(_?pytest|unittest)|TestCase[.][A-Za-z_]+ *=[^=]"
    node="(require[(]|import[(]|from) *.(node:test|tape|tap|vitest|mocha|@jest/[a-z]+)[\"'/]"
    git grep -l -E "$python|$node" -- '*.py' '*js' '*ts' | while read -r file; do
        old=$SUGARPILL_BASELINE/$file
        [ ! -f "$old" ] || grep -q -E "$python|$node" "$old" || echo "Reaches into the test runner: $file"
    done
}

if [ -e "$own/bug.patch" ]; then
    undo @ALL_BUT_TESTS@ || exit 1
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
    undo @TESTS_AND_THEIR_SETTINGS@ || exit 1
    if new_users_of_a_runner | grep .; then exit 1; fi
    [ ! -s "$own/tests.patch" ] || git apply --whitespace=nowarn "$own/tests.patch" || exit 1
    run_tests
    as_expected
fi
