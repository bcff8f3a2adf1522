#!/usr/bin/env bash
# Opens the static site and the SVG files in headless Chromium.
set -euo pipefail
source .ci/lib.sh

install_browser
"$NODE_PATH/.bin/oxlint" --deny-warnings tests/publish/*.cjs assets/site/finder.js
"$NODE_PATH/.bin/tsc" --allowJs --checkJs --strict --noEmit --target es2023 assets/site/finder.js

ignored_tests --test=cli publish::
