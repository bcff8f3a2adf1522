# Prints "pass NAME" or "fail NAME" for each test in the output of `go test -json`, of `cargo test`,
# or of a runner that prints TAP. Skipped tests are left out.

function result(passed, name) { print (passed ? "pass " : "fail ") name }

function field(key) {
    if (!match($0, "\"" key "\":\"([^\"\\\\]|\\\\.)*\"")) return ""
    return substr($0, RSTART + length(key) + 4, RLENGTH - length(key) - 5)
}

{ sub(/\r$/, ""); line = $0; sub(/^[ \t]+/, "", line); indent = length($0) - length(line) }

# Go. A package that fails with no failing test did not build, or crashed.
/^[{]("Time":"[^"]*",)?"Action":"(pass|fail)"/ {
    package = field("Package"); test = field("Test"); passed = field("Action") == "pass"
    if (test != "") result(passed, package " " test)
    else if (!passed && !(package in has_failure)) result(0, package)
    if (!passed) has_failure[package] = 1
    next
}

# Cargo. These lines are libtest's one stable format. What a test printed stands under `failures:`.
line ~ /^Running .* \(.*\)$/ {
    target = $NF; sub(/.*\//, "", target); sub(/-[0-9a-f]+\)$/, "", target)
    target = target " " $(NF - 1); is_quoting = 0; next
}
line ~ /^Doc-tests / { target = $2 " doc"; is_quoting = 0; next }
target != "" && /^(failures|successes):$/ { is_quoting = 1 }
/^test result: / { is_quoting = 0; next }
is_quoting { next }
target != "" && /^test .* \.\.\. / {
    running = substr($0, 6); sub(/( \(line [0-9]+\))?( - [a-z ]+)? \.\.\. .*/, "", running)
    if (/ \.\.\. ignored/) running = ""
}
# A test's child process may print between its name and its result.
running != "" && /(^| \.\.\. )(ok|FAILED)$/ { result($NF == "ok", target " " running); running = ""; next }

# TAP. Node nests tests under `# Subtest:`. Tape names a test in a comment, and then its assertions.
in_details { if (line == "..." && indent == in_details) in_details = 0; next }
line == "---" && indent > 0 && NR == result_line + 1 { in_details = indent; next }
/^TAP version 13/ { has_headings = 1; heading = "" }
line ~ /^# Subtest: / { has_headings = 0; heading = ""; parents[indent] = substr(line, 12) " > "; next }
has_headings && /^# / { heading = substr($0, 3) " > " }
line ~ /^(not )?ok [0-9]+/ {
    result_line = NR
    if (toupper(line) ~ /[^\\]# (SKIP|TODO)/) next
    sub(/^(not )?ok [0-9]+ ?(- )?/, "", line); sub(/ # time=.*/, "", line)
    path = heading
    for (level = 0; level < indent; level += 4) path = path parents[level]
    result($1 == "ok", path line)
}
