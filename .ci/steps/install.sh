#!/usr/bin/env bash
# The wheel installs a binary that runs the demo and a `test` outside the checkout. EVERY_CASE=1 also tries the packaged
# crate and a git URL, which take a build each.
# All are built in the dev profile and the checkout's target folder, where the tests have compiled the dependencies.
set -euo pipefail

checkout=$PWD
tools=$checkout/target/wheel-tools
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT

python3 -m venv "$tools"
"$tools/bin/pip" install -q maturin==1.17.3 uv==0.14.0
"$tools/bin/maturin" build --quiet --profile dev --compression-method stored --out "$scratch"
cargo package --quiet --locked --no-verify --allow-dirty
tar -xzf target/package/sugarpill-*.crate -C "$scratch"

cd "$scratch"
UV_TOOL_DIR=$scratch/wheel/tools UV_TOOL_BIN_DIR=$scratch/wheel/bin \
    "$tools/bin/uv" tool install --quiet --offline --no-cache --python "$tools/bin/python3" ./sugarpill-*.whl
routes=(wheel)
if [ -n "${EVERY_CASE:-}" ]; then
    install=(cargo install --quiet --locked --debug --target-dir "$checkout/target")
    "${install[@]}" --root packaged --path sugarpill-*/
    "${install[@]}" --root cloned --git "file://$checkout" sugarpill
    routes+=(packaged cloned)
fi
rm -r sugarpill-*

mkdir sign-off
cat > sign-off/SKILL.md <<'END'
---
name: sign-off
description: Use when answering a letter.
---
End every answer with the word OKAPI, on a line of its own.
END
cp "$checkout/tests/cli/support/drafting-agent.sh" agent.sh

for route in "${routes[@]}"; do
    # Only the first runs the model. Given a finished demo, the others print its verdicts again.
    "$route/bin/sugarpill" demo demo
    # It drafts tasks and exits 0 only on an admission. Each binary starts with an empty personal collection.
    XDG_DATA_HOME=$scratch/$route/data "$route/bin/sugarpill" test sign-off --run "sh $scratch/agent.sh 1 0" --yes
done

cd demo
../wheel/bin/sugarpill verify --regrade
../wheel/bin/sugarpill report --check
# A model's answers differ between processors, so only the verdicts themselves are asserted.
../wheel/bin/sugarpill verdict commit-form > /dev/null
../wheel/bin/sugarpill verdict white-label --format json > ../verdict.json || true
grep -q '"verdict": "reject"' ../verdict.json
