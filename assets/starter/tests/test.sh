#!/bin/sh
exec python3 -B -I "$SUGARPILL_TESTS/grade.py"
