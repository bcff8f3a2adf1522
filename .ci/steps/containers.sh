#!/usr/bin/env bash
# Runs studies on real Podman. Their base image is made from BusyBox, so nothing is pulled.
set -euo pipefail
read -ra flags <<<"${CARGO_FLAGS:-}"

apt-get update --quiet
apt-get install --yes --quiet --no-install-recommends podman runc busybox-static
cargo test --quiet "${flags[@]}" --test cli -- --ignored containers::
