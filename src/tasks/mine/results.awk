# Prints "pass NAME" or "fail NAME" for each test that a runner's output names. A test that the
# file `expected` lists as flaky passes, with whatever parameters it has.

BEGIN {
    while ((getline line < expected) > 0) if (sub(/^flaky /, "", line)) flaky[line] = 1
}

function result(passed, name,    bare) {
    bare = name; sub(/\[.*/, "", bare)
    if (!passed && bare in flaky) { passed = 1; print "excused " name }
    print (passed ? "pass " : "fail ") name
}

{ sub(/\r$/, ""); line = $0; sub(/^[ \t]+/, "", line) }

# pytest
/^(PASSED|FAILED|ERROR) [^ ]+\.py/ {
    sub(/^[A-Z]+ /, "", line); sub(/ - .*/, "", line)
    result($1 == "PASSED", line); next
}
# go test, which gives a package that does not build no lines of its own
line ~ /^--- (PASS|FAIL): / { result($2 == "PASS:", $3); next }
/^FAIL\t.*\[(build|setup) failed\]$/ { result(0, $2); next }
# cargo test, and unittest with -v
/ \.\.\. (ok|FAIL|FAILED|ERROR)$/ {
    sub(/( \(line [0-9]+\))? \.\.\. [A-Za-z]+$/, "", line)
    result($NF == "ok", line); next
}
# TAP, as from node --test, tape and bats
line ~ /^(not )?ok [0-9]+/ && line !~ /# (SKIP|TODO|skip|todo)/ {
    sub(/^(not )?ok [0-9]+ (- )?/, "", line); sub(/ # time=.*/, "", line)
    result($1 == "ok", line); next
}
