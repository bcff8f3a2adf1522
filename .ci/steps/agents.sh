#!/usr/bin/env bash
# Runs studies through the real coding agents, against a mock of their APIs on loopback.
set -euo pipefail
source .ci/lib.sh

shared=$(realpath ../shared)
tools=$PWD/target/agents
modules=$tools/npm/node_modules

install_packages bubblewrap iproute2 ripgrep
# On an older Node, npm picks an older Qwen Code.
[ -x "$tools/node/bin/node" ] || micromamba create --yes --quiet --prefix "$tools/node" --channel conda-forge nodejs=26.10.0
PATH=$tools/node/bin:$PATH
# An install script would start the program, outside the namespace below.
npm install --prefix "$tools/npm" --ignore-scripts --no-audit --no-fund --silent --save-exact \
    @anthropic-ai/claude-code@2.1.358 @openai/codex@0.177.3 @google/gemini-cli@0.72.0 opencode-ai@1.19.5 \
    @github/copilot@1.0.102 @qwen-code/qwen-code@0.24.4
platform=linux-$(node --print process.arch)
mkdir -p "$tools/bin"
ln -sf "$modules/@anthropic-ai/claude-code-$platform/claude" "$modules/opencode-$platform/bin/opencode" \
    "$modules"/.bin/{codex,gemini,copilot,qwen} "$(command -v node)" "$(command -v bwrap)" "$tools/bin"
[ -x "$tools/venv/bin/pytest" ] || { python3 -m venv "$tools/venv" && "$tools/venv/bin/pip" install --quiet pytest; }

CAPTURED_STREAMS=$shared/data/streams ignored_tests --lib runner::agent::programs
cargo build --quiet "${cargo_flags[@]}"
# Another step may build it again meanwhile.
cp "${CARGO_TARGET_DIR:-target}/debug/sugarpill" "$tools/sugarpill"

# An outage is mostly waiting, so CI meets them with one program. EVERY_CASE=1 takes all six, and five minutes more.
cases="claude-code or not (voids_the_run or a_refusal)"
[ -z "${EVERY_CASE:-}" ] || cases=
studies=$(mktemp -d)
trap 'rm -rf "$studies"' EXIT
# With no variable of ours and no network but loopback, no program can reach its maker's service.
isolate=(unshare --net)
[ "$(id -u)" = 0 ] || isolate+=(--map-root-user)
env -i PATH="$tools/bin:/usr/bin:/bin:/usr/sbin" PYTHONPATH="$shared/tools" PYTHONDONTWRITEBYTECODE=1 \
    SUGARPILL="$tools/sugarpill" \
    "${isolate[@]}" sh -c 'ip link set lo up && exec "$@"' sh \
    "$tools/venv/bin/pytest" --quiet -p no:cacheprovider --basetemp "$studies" -k "$cases" tests/agents/*.py

# The site shows what those programs did: a study by each of the six, and one of a plugin.
install_browser
collections=("$studies"/test_a_{skill_is_offered,study_reaches,plugin_whose}*[0-9]/collection)
for collection in "${collections[@]}"; do
    env --chdir "$collection" "$tools/sugarpill" report --html site
done
node tests/publish/transcripts.cjs "${collections[@]}"
