#!/usr/bin/env bash
# Runs studies on real Podman. Their base image is made from BusyBox, so nothing is pulled.
set -euo pipefail
source .ci/lib.sh

install_packages podman runc busybox-static iproute2 iptables
# Root's Podman makes a bridge, which stays in a network of its own.
if [ "$(id -u)" = 0 ]; then
    unshare --net bash -ec 'source .ci/lib.sh; ip link set lo up; ignored_tests --test=cli containers::'
else
    ignored_tests --test=cli containers::
fi
