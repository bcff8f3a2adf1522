#!/usr/bin/env bash
# Opens the static site and the SVG files in headless Chromium.
set -euo pipefail
source .ci/lib.sh

[ -n "${CHROMIUM:-}" ] || install_packages chromium fonts-dejavu-core
tools=$PWD/target/browser
npm install --silent --no-save --prefix "$tools" playwright-core@1.64.1 oxlint@1 typescript@5
"$tools/node_modules/.bin/oxlint" --deny-warnings tests/publish/browser.cjs assets/site/finder.js
"$tools/node_modules/.bin/tsc" --allowJs --checkJs --strict --noEmit --target es2023 assets/site/finder.js

NODE_PATH=$tools/node_modules ignored_tests --test=cli publish::
