#!/usr/bin/env bash
# Runs the graders that `tasks import` writes, which need Perl, Python and Node.
set -euo pipefail
source .ci/lib.sh

install_packages perl-base python3
command -v node >/dev/null || install_packages nodejs
ignored_tests --test=cli tasks::
