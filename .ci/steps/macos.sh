#!/usr/bin/env bash
# Type-checks the crate and its tests for macOS. Nothing is linked or run, so it needs no Apple SDK.
set -euo pipefail

platform=aarch64-apple-darwin
toolchain=${MACOS_TOOLCHAIN:-$PWD/target/macos-toolchain}
[ -x "$toolchain/bin/cargo" ] ||
    micromamba create -q -y -p "$toolchain" -c conda-forge rust=1.96.0 "rust-std-$platform=1.96.0"

# Settings for a native library stand in for its build script, which would need that SDK.
settings=(--config 'profile.dev.package."*".opt-level=0')
for library in git2 z zstd "ring_core_$(cargo pkgid ring | sed 's/.*@//; s/\./_/g')_"; do
    settings+=(--config "target.$platform.$library.rustc-link-lib=[]")
done
PATH=$toolchain/bin:$PATH cargo check --all-targets --quiet --locked --no-default-features "${settings[@]}" \
    --config "target.$(rustc --print host-tuple).linker='cc'" --target "$platform" --target-dir target/macos
