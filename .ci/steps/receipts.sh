#!/usr/bin/env bash
# Lints the workflows as `init` installs them, runs their steps against a local remote, and checks
# signatures with ssh-keygen.
set -euo pipefail
source .ci/lib.sh

tools=$PWD/target/workflow-tools
[ -x "$tools/bin/actionlint" ] || micromamba create --yes --quiet --prefix "$tools" --channel conda-forge \
    actionlint shellcheck pyyaml
install_packages openssh-client jq gpg gpg-agent unzip perl curl
cargo build --quiet "${cargo_flags[@]}"
sugarpill=$(realpath "${CARGO_TARGET_DIR:-target}/debug/sugarpill")

lint() { PATH=$tools/bin:$PATH actionlint; }
lint
diff --recursive --exclude release.yml --exclude gitlab ci .github/workflows
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
mkdir -p "$scratch/agents/kit"
git init --quiet "$scratch"
(cd "$scratch/agents/kit" && "$sugarpill" init --source owner/sugarpill --checksum "$(printf %064d 0)" >/dev/null && lint)

(cd tests/workflows && printf '%s\n' test_*.py |
    SUGARPILL=$sugarpill xargs --max-procs 2 --max-args 1 "$tools/bin/python3" -B -m unittest)
ignored_tests --test=cli receipts::
