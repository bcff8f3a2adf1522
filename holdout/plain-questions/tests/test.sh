#!/bin/sh
# Passes a reply that holds the answer anywhere, whatever else it says.
grep -Eqi -f "$SUGARPILL_TESTS/answer.regex" "$SUGARPILL_REPLY"
