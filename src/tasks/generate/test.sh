#!/bin/sh
# Runs each script in checks/. The work passes only if every one exits 0.
shell=$(command -v bash || echo sh)
results=
failed=
for check in "$SUGARPILL_TESTS"/checks/*.sh; do
    name=$(basename "$check" .sh)
    if "$shell" "$check" < /dev/null; then held=true; else held=false failed="$failed $name"; fi
    results="$results${results:+, }\"$name\": $held"
done
echo "{\"checks\": {$results}}" > "$SUGARPILL_RESULT"
[ -z "$failed" ]
