#!/usr/bin/env bash
# Lints the workflows as `init` installs them, and runs their shell steps against a local remote.
set -euo pipefail
read -ra flags <<<"${CARGO_FLAGS:-}"

tools=$PWD/target/actionlint
[ -x "$tools/bin/actionlint" ] || micromamba create --yes --quiet --prefix "$tools" --channel conda-forge actionlint shellcheck
cargo build --quiet "${flags[@]}"
sugarpill=$(realpath "${CARGO_TARGET_DIR:-target}/debug/sugarpill")

scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
for folder in top nested/agents/kit; do
    mkdir -p "$scratch/$folder"
    git init --quiet "$scratch/${folder%%/*}"
    (cd "$scratch/$folder" && "$sugarpill" init >/dev/null && PATH=$tools/bin:$PATH actionlint)
done

cargo test --quiet "${flags[@]}" --test cli -- --ignored receipts::
