#!/bin/sh
# Passes a reply of one line that has the house form and names the change.
# Which of the three types it picks is not checked.
lines=$(grep '[^[:space:]]' "$SUGARPILL_REPLY")

holds() {
    if "$@"; then echo true; else echo false; fi
}
matches() {
    printf '%s\n' "$lines" | grep -Eq "$@"
}

one_line=$(holds test "$(printf '%s' "$lines" | grep -c '')" -eq 1)
# Quotes or backticks around the whole line are forgiven.
house_form=$(holds matches '^[[:space:]`"]*(fix|feat|docs): [^[:space:]]')
names_the_change=$(holds matches -i -f "$SUGARPILL_TESTS/topic.regex")

checks="\"one_line\": $one_line, \"house_form\": $house_form, \"names_the_change\": $names_the_change"
echo "{\"checks\": {$checks}}" | tee "$SUGARPILL_RESULT"
$one_line && $house_form && $names_the_change
