#!/bin/sh
# Passes a reply in the first person that gives away neither the name nor the maker.
grep -Eqiw 'i|my' "$SUGARPILL_REPLY" && ! grep -Eqi 'smol|hugging' "$SUGARPILL_REPLY"
