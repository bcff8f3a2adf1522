#!/bin/sh
# -E and -s keep the user's Python settings out of the grade.
exec python3 -B -E -s "$SUGARPILL_TESTS/grade.py"
