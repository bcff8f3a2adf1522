#!/usr/bin/env bash
# Runs the graders that `tasks import` writes, which need Perl.
set -euo pipefail
source .ci/lib.sh

install_packages perl-base
ignored_tests --test=cli tasks::
