#!/usr/bin/env bash
# Runs studies on real Podman. Their base image is made from BusyBox, so nothing is pulled.
set -euo pipefail
source .ci/lib.sh

install_packages podman runc busybox-static
ignored_tests --test=cli containers::
