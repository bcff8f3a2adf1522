#!/usr/bin/env bash
# The packaged crate and a git URL each install a binary that runs the demo outside the checkout.
# They are built in the dev profile, whose dependencies the tests have compiled already.
set -euo pipefail

checkout=$PWD
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
install=(cargo install --quiet --locked --debug --target-dir "$checkout/target")

cargo package --quiet --locked --no-verify --allow-dirty
tar -xzf target/package/sugarpill-*.crate -C "$scratch"
cd "$scratch"
"${install[@]}" --root packaged --path sugarpill-*/
"${install[@]}" --root cloned --git "file://$checkout" sugarpill
rm -r sugarpill-*/

packaged/bin/sugarpill demo demo
# Given a finished demo, it prints the verdicts again without running the model.
cloned/bin/sugarpill demo demo > /dev/null

cd demo
../cloned/bin/sugarpill verify --regrade
../cloned/bin/sugarpill report --check
# A model's answers differ between processors, so only the verdicts themselves are asserted.
../packaged/bin/sugarpill verdict commit-form > /dev/null
../packaged/bin/sugarpill verdict white-label --format json > ../verdict.json || true
grep -q '"verdict": "reject"' ../verdict.json
