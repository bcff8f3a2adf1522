#!/usr/bin/env bash
# Opens the static site and the SVG files in headless Chromium.
set -euo pipefail
read -ra flags <<<"${CARGO_FLAGS:-}"

if [ -z "${CHROMIUM:-}" ] && ! command -v chromium >/dev/null; then
    apt-get update -qq
    DEBIAN_FRONTEND=noninteractive apt-get install -qq --yes --no-install-recommends chromium fonts-dejavu-core >/dev/null
fi
tools=$PWD/target/browser
npm install --silent --no-save --prefix "$tools" playwright-core@1.64.1 oxlint@1 typescript@5
"$tools/node_modules/.bin/oxlint" --deny-warnings tests/publish/browser.cjs assets/site/finder.js
"$tools/node_modules/.bin/tsc" --allowJs --checkJs --strict --noEmit --target es2023 assets/site/finder.js

NODE_PATH=$tools/node_modules cargo test --quiet "${flags[@]}" --test cli -- --ignored publish::
